"""A recorder beside and after `reel offload`."""

import contextlib
import fcntl
import json
import os
import sqlite3
import struct
import time

import pytest

import reel
from robots import (
    counters,
    entered_as_lost,
    listed,
    needs_rclone,
    offload,
    part,
    parts_in,
    place,
    record,
    result,
    set_note,
    wrapped_rclone,
)
from scenes import imu, run, schema, transform
from support import until

pytestmark = needs_rclone


def events(info, kind):
    return [event["text"] for event in info["events"] if event["kind"] == kind]


def stored(command, name):
    status = json.loads(run("status", command.process.pid, "--json", status=None).stdout)
    return sum(stream["stored"] for stream in status["recorders"][0]["streams"] if stream["name"] == name)


@pytest.mark.parametrize("flags", [[], ["--delete"]])
@pytest.mark.parametrize("parts", [1, 3])
def test_append_goes_on_in_a_new_part(robot, remote, flags, parts):
    name = record(robot / "run.db", parts)
    offload(robot, remote, *flags)
    before = parts_in(place(remote))
    record(name, 1, on_existing="append")
    assert offload(robot, remote, *flags)["copied"] == 1
    assert before.items() < parts_in(place(remote)).items()
    assert parts_in(robot) == ({} if flags else parts_in(place(remote)))
    info = result("verify", place(remote))
    assert (info["parts"], info["state"], info["loss_exact"]) == (parts + 1, "closed", True)


def test_a_part_is_sealed_before_it_begins_to_leave(robot, remote, tmp_path):
    name = record(robot / "run.db", 2)
    script = """[[ $* == *moveto*2.db ]] && "$real" "$@" && kill -9 $PPID && exit; exec "$real" "$@" """
    run("offload", robot, remote, status=-9, env=wrapped_rclone(tmp_path, script))
    record(name, 1, on_existing="append")
    assert offload(robot, remote)["copied"] == 2
    assert parts_in(place(remote)) == parts_in(robot)


def test_a_black_box_leaves_an_offloaded_part_as_it_is(robot, remote):
    name = record(robot / "run.db", 2)
    with reel.Recorder(name, from_=[], on_existing="append", snapshot="1h") as box:
        offload(robot, remote)
        box.append("/count", bytes(8))
        box.snapshot()
    assert offload(robot, remote, "--delete")["deleted"] == 3


@pytest.mark.parametrize("flags", [[], ["--delete"]])
@pytest.mark.parametrize("deaf_runs", [0, 3])
def test_a_restart_counts_its_gap_and_keeps_its_context(robot, remote, start, flags, deaf_runs):
    def begin(*more):
        recorder = start("record", "-o", robot / "run.db", "--on-existing", "append", *more)
        until(lambda: recorder.has_said("ready"))
        return recorder

    def publish(numbers):
        for number in numbers:
            counter.publish(struct.pack("<Q", number))

    tf = schema("tf2_msgs.TFMessage")
    with (
        reel.Publisher("/count") as counter,
        reel.Publisher("/tf_static", type=tf.name, latched=True) as static,
        reel.Publisher("/imu", type="sensor_msgs.Imu") as sensor,
    ):
        recorder = begin()
        static.publish(tf.encode(transforms=[transform(0, "world", "base_link", 7)]))
        publish(range(10))
        until(lambda: (stored(recorder, "count"), stored(recorder, "tf_static")) == (10, 1))
        recorder.kill()
        assert "recovered" in run("offload", robot, remote, *flags).stderr
        for _ in range(deaf_runs):  # They do not hear the counter, and crash too.
            recorder = begin("/imu")
            sensor.publish(imu(0)[2])
            until(lambda: stored(recorder, "imu") == 1)  # noqa: B023
            recorder.kill()
            offload(robot, remote, *flags)
        publish(range(10, 15))
        recorder = begin()
        publish(range(15, 20))
        sensor.publish(imu(1)[2])
        assert recorder.stop() == 3
    offload(robot, remote, *flags)
    assert counters(place(remote)) == [*range(10), *range(15, 20)]
    assert entered_as_lost(place(remote)) == list(range(10, 15))
    last = reel.Recording(max(place(remote).glob("*.db")))
    assert len(last["tf_static"]) == len(reel.Recording(place(remote))["tf_static"]) == 1
    assert last["imu"].poses[-1][0] == 7
    assert len(list(robot.rglob("*.stub"))) == (2 if flags else 0)


def test_deleted_parts_are_named_and_are_no_hole_here(robot, remote, tmp_path):
    name = record(robot / "run.db", 5)
    for number in (1, 2, 5):
        offload(part(name, number), remote, "--delete")
    where = f"offloaded to {place(remote)}"
    info = result("verify", name)
    assert events(info, "parts_offloaded") == [f"parts 1 to 2 were {where}", f"part 5 was {where}"]
    assert (info["state"], info["causes"], info["loss_exact"]) == ("closed", {}, True)
    assert "Nothing lost in the parts that are here" in run("info", name).stdout
    assert listed(robot)[0]["notices"] == events(info, "parts_offloaded")
    assert where in run("info", part(name, 1), status=1).stderr
    run("cut", name, "-o", tmp_path / "cut.db")
    assert len(events(result("verify", tmp_path / "cut.db"), "parts_offloaded")) == 2
    assert listed(remote)[0]["notices"] == ["parts 3 to 4 are not here"]

    part(name, 3).rename(tmp_path / "aside.db")
    assert events(result("verify", name, status=3), "parts_missing") == ["part 3 is not here"]
    offload(name, remote, "--delete")
    for path in (name, robot):
        assert where in run("info", path, status=1).stderr
        assert where in run("ls", path).stderr


def test_a_backup_takes_its_receipt_along(robot, remote):
    name = record(robot / "run.db")
    offload(part(name, 1), remote, "--delete")
    record(name, 2)
    (backup,) = robot.glob("*.parts")
    assert len(events(result("verify", backup), "parts_offloaded")) == 1
    offload(robot, remote, "--delete")
    assert [(one["parts"], one["notices"]) for one in listed(remote)] == [(3, []), (2, [])]


def test_damage_to_the_receipts_keeps_no_run_from_starting(robot, remote):
    name = record(robot / "run.db", 2)
    offload(robot, remote)
    (receipt,) = robot.rglob("receipt")
    receipt.write_text("{")
    record(name, 1, on_existing="append")
    assert "delete it" in offload(robot, remote, status=1)["left"][0]["reason"]
    receipt.unlink()
    assert offload(robot, remote)["copied"] == 1
    assert parts_in(place(remote)) == parts_in(robot)


def test_keep_deletes_offloaded_parts_first_and_says_when_it_cannot(robot, remote):
    name, lines = robot / "run.db", []

    def next_part():
        recorder.append("/count", os.urandom(1 << 20))
        recorder.split()

    def numbers():
        return [int(file[-5:-3]) for file in sorted(parts_in(robot))]

    settings = {"keep": "5MiB", "split_size": "2MiB", "on_log": lambda _, line: lines.append(line)}
    with reel.Recorder(name, from_=[], **settings) as recorder:
        for _ in range(3):
            next_part()
        offload(part(name, 2), remote)
        next_part()
        assert numbers() == [1, 3, 4, 5]
        assert result("info", name)["loss_exact"]
        next_part()
        assert numbers() == [3, 4, 5, 6]
    assert ["not offloaded" in line for line in lines if "deleted" in line] == [False, True]
    offload(robot, remote)
    (recording,) = listed(remote, "--lossy")
    assert (recording["notices"], recording["loss_exact"]) == (["part 1 was removed by --keep"], False)
    assert not result("info", place(remote))["loss_exact"]
    # No part excuses the loss of a copy.
    for file in place(remote).glob("*2.*"):
        file.unlink()
    assert "part 2 is not here" in listed(remote)[0]["notices"]


@pytest.mark.parametrize("is_followed", [False, True])
def test_keep_minds_only_recordings_that_are_to_be_offloaded(robot, remote, start, is_followed):
    offload(record(robot / "other.db", 1), remote, "--delete")
    if is_followed:
        following = start("offload", robot, "typo:bucket", "--follow")
        until(lambda: list(robot.rglob("*.followed")))
        following.kill()
    record(robot / "run.db", 6, size=100_000, keep="4MiB", split_size="2MiB")
    (recording,) = listed(robot)
    assert "removed by --keep" in recording["notices"][0]
    assert recording["loss_exact"] != is_followed


def test_keep_does_not_take_a_changed_part_for_offloaded(robot, remote):
    name, lines = record(robot / "run.db", 3, size=100_000), []
    offload(robot, remote)
    set_note(part(name, 1), "host", "changed")
    record(name, 1, on_existing="append", keep="3MiB", split_size="2MiB", on_log=lambda _, line: lines.append(line))
    assert [line for line in lines if "deleted" in line and part(name, 2).name not in line] == []
    assert sorted(parts_in(robot)) == [part(name, number).name for number in (1, 3, 4)]


def test_a_sealed_file_that_is_locked_is_not_added_to(robot, remote, start):
    name = record(robot / "run.db", 1)
    offload(robot, remote)
    with contextlib.closing(sqlite3.connect(name)) as other:
        other.execute("BEGIN EXCLUSIVE")
        recorder = start("record", "-o", name, "--on-existing", "append")
        time.sleep(7)  # The length of the lock is the input: it outlasts one look at the file.
    until(lambda: recorder.has_said("ready"))
    recorder.stop()
    assert offload(robot, remote)["copied"] == 1
    assert parts_in(place(remote)) == parts_in(robot)


@contextlib.contextmanager
def holding_the_gate(folder, byte):
    """As docs/format.md has it: 0 is a starting recorder's byte, and 1 an offload's."""
    fd = os.open(folder, os.O_RDONLY)
    fcntl.fcntl(fd, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_RDLCK, os.SEEK_SET, (1 << 62) + byte, 1, 0))
    yield
    os.close(fd)


def test_a_part_does_not_leave_while_a_recorder_starts(robot, remote, start, tmp_path):
    record(robot / "run.db", 1)
    with holding_the_gate(robot, 0):
        waiting = start("offload", robot, remote, "--delete")
        until(lambda: list(robot.rglob("receipt")))
        offload(record(tmp_path / "other/run.db", 1), tmp_path / "elsewhere")  # One that began later has ended.
        assert not remote.exists()
    assert waiting.process.wait() == 0


def test_a_recorder_waits_for_a_deletion(robot, start, tmp_path):
    with holding_the_gate(robot, 1):
        waiting = start("record", "-o", robot / "run.db")
        later = start("record", "-o", tmp_path / "other.db")
        until(lambda: later.has_said("ready"))
        later.stop()
        assert parts_in(robot) == {}
    until(lambda: waiting.has_said("ready"))
