"""`reel ls` on folders, and on remotes from their manifests."""

import datetime
import json
import os
import shutil
from pathlib import Path

import pytest

import reel
from robots import listed, needs_rclone, offload, part, place, record, result, set_note
from scenes import START, add_event, add_loss, imu, odom, recording_of, run


def names(*arguments):
    return sorted(one["meta"]["name"] for one in listed(*arguments))


@pytest.fixture(params=["folder", pytest.param("remote", marks=needs_rclone)])
def fleet(request, robot, remote):
    """Three recordings, as files or behind rclone."""
    for name, host, first in (("a", "rover1", 0), ("b", "rover2", 100)):
        settings = {"meta": {"name": name, "site": f"pit {name}"}, "streams": {"odom": {"pose": "self"}}}
        with reel.Recorder(robot / name / "run.db", from_=[], **settings) as recorder:
            for t in range(first + 1, first + 11):
                recorder.append(*odom(t)[1:])
                recorder.append("/lidar" if name == "a" else "/sonar", b"scan")
        set_note(robot / name / "run.db", "host", host)
    add_loss(robot / "a/run.db", "lidar", 5)
    add_event(robot / "b/run.db", "mark", 5, 3, "Hit a *Rock*")
    record(robot / "c.db", meta={"name": "c"})
    if request.param == "folder":
        return robot
    offload(robot, remote)
    return f":local:{remote}"


def test_it_filters(fleet):
    for flags, expected in {
        (): "abc",
        ("--host", "ROVER*"): "ab",
        ("--host", "rover2"): "b",
        ("--note", "site"): "ab",
        ("--note", "site=pit a"): "a",
        ("--note", "site=pit a", "--note", "name=b"): "",
        ("--stream", "/lidar"): "a",
        ("--stream", "odom", "--stream", "son*"): "b",
        ("--marked",): "b",
        ("--mark", "*rock*"): "b",
        ("--mark", "h*t"): "",
        ("--lossy",): "a",
        ("--lossy", "--stream", "odom"): "",
        ("--lossy", "--stream", "lidar"): "a",
        ("--near", "105,0.5"): "b",
        ("--near", "-2,0,4", "--within", "5"): "a",
        ("--near", "-2,0,4", "--within", "4.9"): "",
        ("--since", "1h"): "abc",
        ("--until", "1h"): "",
    }.items():
        assert "".join(names(fleet, *flags)) == expected, flags


def test_it_says_what_info_says(fleet):
    recordings = listed(fleet)
    assert [one["meta"]["name"] for one in recordings] == ["a", "b", "c"]
    for one in recordings:
        path = one["path"].removeprefix(":local:")
        info = result("info", path)
        for key in ("state", "lost", "loss_exact", "causes", "parts", "duration_s"):
            assert one[key] == info[key], key
        assert (one["id"], one["host"]) == (info["meta"]["recording"], info["meta"]["host"])
        assert one["start_ts"] == next(iter(reel.Recording(path).read())).reception_ts
    lines = run("ls", fleet).stdout.splitlines()
    assert [line.split()[-3:] for line in lines[1:]] == [["1", "0", "1"], ["1", "1", "0"], ["3", "0", "0"]]


def test_times_are_typed_as_people_do(robot):
    recording_of(robot / "log.db", [imu(0), imu(90)])
    start = datetime.datetime.fromtimestamp(START)
    day, minute = f"{start:%F}", f"{start + datetime.timedelta(minutes=2):%F %R}"
    for flags, count in {
        ("--since", day, "--until", day): 1,
        ("--since", START + 60): 1,
        ("--since", minute): 0,
        ("--until", f"@{START - 1}"): 0,
    }.items():
        assert len(listed(robot, *flags)) == count, flags
    for flags in (["--since", "2026"], ["--near", "1"], ["--within", "3"], ["--since", "1h", "--until", "2h"]):
        run("ls", robot, *flags, status=2)


def test_it_names_what_is_missing_or_unreadable_and_goes_on(robot):
    name = record(robot / "run.db", 4)
    part(name, 2).unlink()
    part(name, 4).write_bytes(b"torn")
    os.mkfifo(robot / "pipe.db")
    shutil.copy(record(robot / "one.db", 1), robot / "12:30 copy.db")
    (robot / "latest.db").symlink_to("one.db")
    (robot / "loop").symlink_to(".")
    done = run("ls", ".", "typo", "one.db", "--json", status=1, cwd=robot)
    found = json.loads(done.stdout)
    assert sorted(one["path"] for one in found["recordings"]) == ["./12:30 copy.db", "./one.db", "./run.db", "one.db"]
    assert [Path(one["path"]).name for one in found["unreadable"]] == ["pipe.db", part(name, 4).name, "typo"]
    assert "part 2 is not here" in done.stderr
    assert "part 4 and any later ones are not here" in done.stderr
    assert [one["path"] for one in listed("12:30 copy.db", cwd=robot)] == ["12:30 copy.db"]
    assert [(one["parts"], one["notices"]) for one in listed(part(name, 3))] == [(1, [])]


def test_it_lists_a_run_that_is_being_recorded(robot):
    with reel.Recorder(robot / "run.db", from_=[]) as recorder:
        recorder.append("/count", b"1")
        recorder.split()
        assert [(one["state"], one["parts"]) for one in listed(robot)] == [("recording", 2)]


@needs_rclone
@pytest.mark.parametrize("prefix", ["", ":local:"])
def test_on_a_remote_it_reads_only_manifests(robot, remote, prefix):
    name = record(robot / "run.db", 5)
    offload(robot, remote)
    copies = [place(remote) / part(name, number).name for number in range(1, 6)]
    before = listed(f"{prefix}{remote}")
    for copy in copies:
        copy.write_bytes(bytes(copy.stat().st_size))
    assert listed(f"{prefix}{remote}") == before
    assert before[0]["path"] == f"{prefix}{place(remote)}"

    copies[0].unlink()
    copies[1].write_bytes(b"short")
    copies[3].with_suffix(".json").write_text('{"reel_manifest": 1, "part": []}')
    copies[4].with_suffix(".json").write_text('{"reel_manifest": 2}')
    found = result("ls", f"{prefix}{remote}", status=1)
    (recording,) = found["recordings"]
    assert (recording["parts"], recording["state"], recording["loss_exact"]) == (1, "unclean", False)
    assert [notice[:17] for notice in recording["notices"]] == [
        "part 1 is not her",
        "part 2 is damaged",
        "part 4 and any la",
    ]
    errors = [one["error"] for one in found["unreadable"] if one["path"].endswith(".json")]
    assert ["upgrade reel" in error for error in errors] == [False, True]


@needs_rclone
def test_parts_that_came_without_manifests_are_named(robot):
    record(robot / "run.db", 1)
    found = result("ls", f":local:{robot}")
    assert found["recordings"] == []
    assert "has no manifest" in found["unreadable"][0]["error"]
    assert "no such folder" in run("ls", f":local:{robot}/typo", status=1).stderr
