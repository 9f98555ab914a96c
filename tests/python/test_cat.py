"""The files of `reel cat` that other programs must open."""

import csv
import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import scenes
import sensor_log
from scenes import imu, log_of, picture, recording_of, run, schema

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def probe(video):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_frames", "-show_format", f"file:{video}"]
    return json.loads(subprocess.check_output(command))


def pixels_of(video, shape):
    # At an even rate, so that each frame comes once.
    command = ["ffmpeg", "-v", "error", "-i", f"file:{video}", "-vf", "setpts=N/TB", "-r", "1"]
    command += ["-pix_fmt", "rgb24", "-f", "rawvideo", "-"]
    return np.frombuffer(subprocess.check_output(command), "u1").reshape(-1, *shape, 3).astype(int)


@needs_ffmpeg
def test_a_video_has_every_frame_at_its_own_time(tmp_path):
    stamps = [0, 0.033, 0.1, 2.5, -50, -49.9]  # The clock goes back, and the arrival stands in.
    colours = [(200, 20 * i, 30) for i in range(6)]
    frames = [np.full((33, 47, 3), colour[::-1], "u1") for colour in colours]
    frames[2] = frames[2][:20, :20]
    messages = [picture(t, frame)[1:] for t, frame in zip(stamps, frames, strict=True)]
    image = schema("sensor_msgs.Image")
    events = [
        (i, channel, image.encode(image.decode(data), encoding="bgr8")) for i, (channel, data) in enumerate(messages)
    ]
    file = recording_of(tmp_path / "run.db", [*events, imu(1)])
    scenes.add_loss(file, "camera", 2.5)
    name = "-a:b %d; $(x).mp4"
    assert "Wrote 6 frames over 3.6 s" in run("cat", file, f"--video={name}", cwd=tmp_path).stdout
    found = probe(tmp_path / name)
    assert [float(frame["best_effort_timestamp_time"]) for frame in found["frames"]] == pytest.approx(
        [0, 0.033, 0.1, 2.5, 3.5, 3.6], abs=1e-4
    )
    assert "lacks 1 messages" in found["format"]["tags"]["comment"]
    assert abs(pixels_of(tmp_path / name, (34, 48))[:6, 10, 10] - colours).max() < 12
    assert "exists" in run("cat", file, "--video", tmp_path / name, status=1).stderr


@needs_ffmpeg
@pytest.mark.parametrize("stamps", [[0, 0, 0, 0.3, 0.3, 0.3, 0.6], [0, 0.1, 0.2, 0.1, 0.4, 0.3, 0.6]])
def test_stamps_that_repeat_or_stray_do_not_stretch_a_video(stamps, tmp_path):
    events = [(i / 10, *picture(t, np.zeros((16, 16, 3), "u1"))[1:]) for i, t in enumerate(stamps)]
    run("cat", log_of(tmp_path / "run.lcm", events), "--video", tmp_path / "out.mp4")
    times = [float(frame["best_effort_timestamp_time"]) for frame in probe(tmp_path / "out.mp4")["frames"]]
    assert times == pytest.approx(np.arange(7) / 10, abs=1e-4)


@needs_ffmpeg
def test_a_video_of_deep_colours_does_not_flicker(tmp_path):
    frames = np.full((4, 32, 32, 3), 800, "u2")
    frames[:, 0, 0, 0] = [1030, 1000, 1030, 1000]  # Either side of 10 bits.
    log = log_of(tmp_path / "run.lcm", [picture(t, frame) for t, frame in enumerate(frames)])
    run("cat", log, "--video", tmp_path / "out.mp4")
    assert list(pixels_of(tmp_path / "out.mp4", (32, 32))[:4, 24, 24, 1]) == pytest.approx([50] * 4, abs=4)


@needs_ffmpeg
def test_a_depth_keeps_its_colour_through_a_video(tmp_path):
    near, far = np.tile(np.linspace(1, 2, 64, dtype="f4"), (32, 1)), np.full((32, 64), 2, "f4")
    run("cat", log_of(tmp_path / "run.lcm", [picture(0, near), picture(1, far)]), "--video", tmp_path / "depth.mp4")
    first, second = pixels_of(tmp_path / "depth.mp4", (32, 64))
    assert abs(first[16, -1] - second[16, 0]).max() < 20 < abs(first[16, 0] - second[16, 0]).max()


def test_a_video_that_cannot_be_made_names_the_cause_and_leaves_no_file(tmp_path):
    pixels = np.zeros((400, 400, 3), "u1")
    log = log_of(tmp_path / "run.lcm", [picture(t, pixels, topic) for t in range(9) for topic in ("left", "right")])
    (tmp_path / "bin").mkdir()

    def refusal(*more, status=1):
        env = {**os.environ, "PATH": str(tmp_path / "bin")}
        return run("cat", log, *more, "--video", tmp_path / "out.mp4", status=status, env=env).stderr

    assert "name one of left, right" in refusal(status=2)
    assert "install the package ffmpeg" in refusal("left")
    (tmp_path / "bin/ffmpeg").write_text("#!/bin/sh\necho 'no encoder' >&2; exit 8")
    (tmp_path / "bin/ffmpeg").chmod(0o755)
    assert "ffmpeg failed with the status 8: no encoder" in refusal("left")
    assert "no frame" in refusal("left", "--start", "1h")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bin", "run.lcm"]


def test_clouds_become_pcd_files(tmp_path):
    scan = sensor_log.scan(">", 4, 9, np.random.RandomState(1))
    kind, message = sensor_log.cloud(scan)
    log = log_of(tmp_path / "run.lcm", [(0, f"/lidar#{kind}", message), imu(1), (2, f"/lidar#{kind}", message[:-9])])
    done = run("cat", log, "--clouds", tmp_path / "scans", status=3)
    assert "lidar: a cloud is not written, because its message is not a whole point cloud" in done.stderr
    good, bad = map(json.loads, done.stdout.splitlines())
    assert (good["file"], "file" in bad) == (str(tmp_path / "scans/lidar_000000.pcd"), False)
    head, data = (tmp_path / "scans/lidar_000000.pcd").read_bytes().split(b"DATA binary\n")
    lines = {name: words for name, *words in map(str.split, head.decode().splitlines())}
    assert [lines[name] for name in ("WIDTH", "HEIGHT", "POINTS", "COUNT")] == [["9"], ["4"], ["36"], ["1"] * 6]
    columns = zip(lines["FIELDS"], lines["TYPE"], lines["SIZE"], strict=True)
    points = np.frombuffer(data, [(name, f"<{kind.lower()}{size}") for name, kind, size in columns])
    assert (points.dtype.names, points.tolist()) == (scan.dtype.names, scan.ravel().tolist())


@pytest.mark.parametrize("encoding", ["lcm", "cdr"])
def test_csv_has_transforms_and_joints_by_name(encoding, tmp_path):
    joints, tf = schema("sensor_msgs.JointState", encoding), schema("tf2_msgs.TFMessage", encoding)
    odd = '=1,"x"'
    transforms = [scenes.transform(2, "world", "base", 7), scenes.transform(2, "base", odd, 8)]
    events = [
        (0, f"/joints#{joints.name}", joints.encode(name=["hip", "knee"], position=[1, 2], velocity=[3])),
        (1, f"/joints#{joints.name}", joints.encode(name=[odd, "hip"], position=[4, 5])),
        (2, f"/tf#{tf.name}", tf.encode(transforms=transforms)),
    ]
    for file in (recording_of(tmp_path / "run.db", events), tmp_path / "run.lcm"):
        done = run("cat", file, "--csv")
        assert "no columns" not in done.stderr
        names = [
            "position.hip",
            "position.knee",
            "velocity.hip",
            f"position.{odd}",
            "child_frame_id",
            "transform.translation.x",
        ]
        assert [[row[name] for name in names] for row in csv.DictReader(done.stdout.splitlines())] == [
            ["1", "2", "3", "", "", ""],
            ["5", "", "", "4", "", ""],
            ["", "", "", "", "base", "7"],
            ["", "", "", "", f"'{odd}", "8"],
        ]


def test_csv_drops_no_joint_silently(tmp_path):
    joints = schema("sensor_msgs.JointState")
    message = joints.encode(name=["a", "a"], position=[1, 2, 3])
    done = run("cat", log_of(tmp_path / "run.lcm", [(0, f"/joints#{joints.name}", message)]), "--csv")
    assert next(csv.DictReader(done.stdout.splitlines()))["position.2"] == "3"
    assert "no columns for joints that share a name" in done.stderr
