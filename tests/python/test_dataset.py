import math
import multiprocessing
import pickle

import numpy as np
import pytest

import reel
import scenes
from scenes import START, imu, odom, picture, recording_of, tf
from support import fails_with


def frame(t, topic="camera"):
    return picture(t, np.full((2, 3), round(t * 8), "u1"), topic)


FRAMES = [frame(t) for t in range(10)]
IMU = [imu(i / 8) for i in range(73)]


def times_of(dataset):
    return [sample["ts"] - START for sample in dataset]


def dataset_of(folder, events, **partners):
    return reel.Dataset(recording_of(folder / "run.db", FRAMES + events), "camera", partners)


def test_a_sample_has_each_kind_of_partner(tmp_path):
    dataset = dataset_of(
        tmp_path,
        IMU + [frame(t + 0.25, "depth") for t in range(9)] + [odom(t / 2 - 0.125) for t in range(20)],
        near=reel.Nearest("depth", 0.25),
        last=reel.Previous("depth", 1),
        pose=reel.Interpolated("odom", 0.5),
        window=reel.Windowed("imu", 0.2, before=0.25, after=0.125, fields="linear_acceleration.x"),
        rows=reel.Windowed("imu", 0.2, before=0.5, rows=2),
        plain=reel.Nearest("imu", 0),
        frames=reel.Windowed("camera", 1, before=1),
    )
    assert times_of(dataset) == list(range(1, 9))
    assert dataset.left_out == {("near", "unmatched"): 1, ("last", "unmatched"): 1}
    sample = dataset[-6]
    assert (sample["camera"].tolist(), sample["near"][0, 0], sample["last"][0, 0]) == ([[24] * 3] * 2, 26, 18)
    assert sample["pose"].tolist() == [3, 0, 0, 0, 0, 0, 1]
    assert sample["window"].tolist() == [[2.75], [2.875], [3], [3.125]]
    assert (sample["rows"]["linear_acceleration.y"].tolist(), sample["rows"]["header.frame_id"]) == (
        [5.75, 6],
        ["base_link"] * 2,
    )
    assert (sample["plain"]["linear_acceleration.x"], sample["frames"][:, 0, 0].tolist()) == (3, [16, 24])
    with pytest.raises(IndexError):
        dataset[8]


def test_a_silence_is_not_filled_in(tmp_path):
    events = [event for event in IMU if not 3.6 < event[0] < 3.9] + [odom(t) for t in (-0.25, 0.5, 1, 5, 5.5)]
    window = dataset_of(tmp_path, events, imu=reel.Windowed("imu", 0.2, before=0.75))
    assert (times_of(window), window.left_out) == ([1, 2, 3, 5, 6, 7, 8, 9], {("imu", "unmatched"): 2})
    assert times_of(dataset_of(tmp_path, events, pose=reel.Interpolated("odom", 0.5))) == [0, 1, 5]


@pytest.mark.parametrize(
    ("partner", "lost"),
    [
        (reel.Nearest("imu", 1), [4]),
        (reel.Previous("imu", 1), [4]),
        (reel.Windowed("imu", 1, before=1.5), [4, 5]),
        (reel.Windowed("imu", 1, after=1), [3, 4]),
    ],
)
@pytest.mark.parametrize("cause", ["imu", "an unknown stream", "pause"])
def test_a_sample_that_reaches_into_a_loss_is_left_out_and_counted(partner, lost, cause, tmp_path, caplog):
    file = recording_of(tmp_path / "run.db", FRAMES + [imu(i / 8) for i in range(-16, 90) if i != 32])
    scenes.add_loss(file, "camera", 7.5)
    scenes.add_event(file, "pause", 4.01, 53) if cause == "pause" else scenes.add_loss(file, cause, 4.01)
    dataset = reel.Dataset(file, "camera", {"imu": partner})
    assert (times_of(dataset), dataset.left_out) == (
        [t for t in range(10) if t not in lost],
        {("imu", "loss"): len(lost)},
    )
    assert f"{len(lost)} in a loss of imu" in caplog.text


def test_a_missing_part_is_a_loss(tmp_path):
    file = scenes.parts_of(tmp_path / "run.db", [[frame(t), imu(t + 0.25), frame(t + 0.5)] for t in range(4)])
    (tmp_path / "run_part00000002.db").unlink()
    dataset = reel.Dataset(file, "camera", {"imu": reel.Previous("imu", math.inf)})
    assert (times_of(dataset), dataset.left_out) == ([0.5, 2.5, 3, 3.5], {("imu", "loss"): 1, ("imu", "unmatched"): 1})


def tagged(arrival, t, tag):
    fields = {"header": scenes.header(t), "angular_velocity": (tag, 0, 0)}
    return arrival, "/imu#sensor_msgs.Imu", scenes.schema("sensor_msgs.Imu").encode(fields)


TAG = {"imu": reel.Nearest("imu", 0.1, fields=["angular_velocity.x"])}


@pytest.mark.parametrize("latency", [-0.6, -0.01, 0.01, 0.6])
@pytest.mark.parametrize("laps", [(0, 1, 2), (0,), (1,), (0, 2)])
def test_rows_are_not_paired_across_a_restart_of_the_clock(latency, laps, tmp_path):
    ticks = [(lap, t / 4) for lap in range(3) for t in range(16)]
    events = [(4 * lap + t, *frame(t)[1:]) for lap, t in ticks]
    events += [tagged(4 * lap + t + latency, t, 4 * lap + t) for lap, t in ticks if lap in laps]
    frames = reel.Recording(recording_of(tmp_path / "run.db", events))["camera"]
    expected = [4 * lap + t for lap, t in ticks if lap in laps]
    assert [sample["imu"][0] for sample in reel.Dataset(frames, "camera", TAG)] == expected
    assert [sample["imu"][0] for sample in reel.Dataset(frames[::-16], "camera", TAG)] == expected[::-16]


def test_one_late_row_is_no_restart(tmp_path):
    events = [*(tagged(t, t, t) for t in range(10) if t != 2), tagged(6.5, 2, 2)]
    assert [sample["imu"][0] for sample in dataset_of(tmp_path, events, **TAG)] == list(range(10))


def test_a_row_that_holds_is_not_undone_by_what_comes_later(tmp_path):
    file = recording_of(tmp_path / "run.db", [imu(-1), *FRAMES])
    scenes.execute(file, "UPDATE _reel_runs SET state = 'recording'")
    assert len(reel.Dataset(file, "camera", {"imu": reel.Previous("imu", math.inf)})) == 10
    scenes.add_event(file, "pause", 7.5, 9)
    assert times_of(reel.Dataset(file, "camera", {"imu": reel.Previous("imu", math.inf)})) == list(range(8))
    assert times_of(reel.Dataset(file, "camera", {"imu": reel.Previous("imu", 60)})) == list(range(6))
    scenes.add_loss(file, "imu", 8.5)
    assert len(reel.Dataset(file, "camera", {"imu": reel.Previous("imu", math.inf)})) == 0


def test_a_pose_comes_from_the_tf_that_is_named_and_a_run_without_it_is_counted(tmp_path, caplog):
    truth = [scenes.transform(t, "world", "lens", 500) for t in range(10)]
    kind = scenes.schema("tf2_msgs.TFMessage")
    events = [(t, f"/truth#{kind.name}", kind.encode(transforms=[one])) for t, one in enumerate(truth)]
    good = recording_of(tmp_path / "good.db", FRAMES + events + [tf(t) for t in range(10)])
    bad = recording_of(tmp_path / "bad.db", [*FRAMES, (0, events[0][1], kind.encode())])
    dataset = reel.Dataset([good, bad], "camera", {"truth": reel.Interpolated("truth", 1)})
    assert ([sample["truth"][0] for sample in dataset], dataset.left_out) == ([500] * 10, {("truth", "unmatched"): 10})
    assert "bad.db has no tf" in caplog.text
    assert reel.Dataset(good, "camera", {"tf": reel.Interpolated("tf", 1)})[3]["tf"][0] == 103


def test_streams_of_one_recording_share_its_indexes(tmp_path):
    frames = reel.Recording(scenes.log_of(tmp_path / "run.lcm", FRAMES + IMU))["camera"]
    partners = {"imu": reel.Nearest("imu", 0)}
    whole, pieces = (
        reel.Dataset(frames, "camera", partners),
        reel.Dataset([frames[i : i + 1] for i in range(10)], "camera", partners),
    )
    assert len(pickle.dumps(pieces)) < 3 * len(pickle.dumps(whole))
    with fails_with("invalid_argument", "camera is not the anchor"):
        reel.Dataset(frames, "imu")


@pytest.mark.parametrize("name", ["run.db", "run.lcm"])
def test_a_pose_is_interpolated_in_tf(name, tmp_path):
    file = recording_of(tmp_path / "run.db", FRAMES + [tf(t / 4 - 0.125) for t in range(26)])
    scenes.add_loss(file, "tf", 2)
    partners = {"lens": reel.Interpolated("tf", 0.13), "base": reel.Interpolated("tf", 0.13, frame="base_link")}
    dataset = reel.Dataset(tmp_path / name, "camera", partners)
    times = [t for t in range(7) if t != 2 or name == "run.lcm"]
    assert [(sample["lens"][0], sample["base"][0]) for sample in dataset] == [(100 + t, t) for t in times]
    assert dataset.left_out["lens", "unmatched"] == 3
    with fails_with("not_found", "does not lead from 'world' to its frame 'hand'"):
        reel.Dataset(tmp_path / name, "camera", {"pose": reel.Interpolated("tf", 1, frame="hand")})


def brightness(sample):
    return sample["recording"], int(sample["camera"][0, 0])


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_many_recordings_are_read_in_worker_processes(method, tmp_path, caplog):
    first = reel.Recording(recording_of(tmp_path / "a.db", FRAMES + IMU))
    without_imu = recording_of(tmp_path / "b.db", FRAMES)
    inputs = [first["camera"][:2], without_imu, str(tmp_path / "a.lcm")]
    dataset = reel.Dataset(inputs, "camera", {"imu": reel.Nearest("imu", 0)}, transform=brightness)
    assert dataset.left_out == {("imu", "unmatched"): 10}
    assert "b.db has no stream 'imu'" in caplog.text
    assert len(pickle.dumps(dataset)) < 50_000
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(dataset.__getitem__, range(len(dataset))) == [(0, 0), (0, 8)] + [(2, 8 * t) for t in range(10)]


def test_a_cloud_s_fields_are_columns(tmp_path):
    cloud = scenes.schema("sensor_msgs.PointCloud2")
    file = recording_of(tmp_path / "run.db", [(0, f"/lidar#{cloud.name}", cloud.encode_array([[1, 2, 3]]))])
    assert reel.Dataset(file, "lidar", fields=["z", "x"])[0]["lidar"].tolist() == [[3, 1]]


def test_a_mistake_shows_when_the_dataset_is_made(tmp_path):
    file = recording_of(tmp_path / "run.db", [*FRAMES, *IMU, tf(-99)])
    for anchor, partners, cause in [
        ("cam", {}, "no stream 'cam'"),
        ("camera", {"imu": reel.Nearest("gyro", 1)}, "no stream 'gyro'"),
        ("camera", {"imu": reel.Nearest("imu", 1, fields=["gyro"])}, "no field `gyro`"),
        ("camera", {"imu": "imu"}, "use reel.Nearest"),
        ("camera", {"tf": reel.Nearest("tf", 1)}, "use reel.Interpolated"),
        ("camera", {"ts": reel.Nearest("imu", 1)}, "another name"),
        ("camera", {"pose": reel.Interpolated("imu", 1)}, "no row of imu has a pose"),
    ]:
        with pytest.raises(reel.Error, match=cause):
            reel.Dataset(file, anchor, partners)
    with fails_with("invalid_argument", "window of imu is empty"):
        reel.Windowed("imu", 1)
