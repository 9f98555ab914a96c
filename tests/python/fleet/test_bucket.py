"""`reel offload` to a real S3 server."""

import os
import random
import struct
import subprocess
import threading
import time

import pytest

import reel
from bucket import KEY, READER_KEY, SECRET
from robots import (
    counters,
    entered_as_lost,
    flip,
    listed,
    names_in,
    needs_rclone,
    offload,
    part,
    parts_in,
    place,
    record,
    require_true_manifests,
    result,
)
from scenes import run
from support import until

pytestmark = needs_rclone


def fetch(s3, bucket, folder):
    s3.rclone("copy", f"s3:{bucket}", folder)
    require_true_manifests(folder)
    return folder


def test_kills_at_random_points_lose_and_change_nothing(s3, robot, remote, start):
    before = parts_in(record(robot / "run.db", 6, size=50_000).parent)
    chance = random.Random(1)
    for attempt in range(200):
        killed = start("offload", robot, "s3:kills", "--delete")
        try:
            assert killed.process.wait(chance.uniform(0, 1 + attempt / 5)) == 0, killed.log.read_text()
            break
        except subprocess.TimeoutExpired:
            killed.kill()
    assert attempt > 1
    assert parts_in(robot) == {}
    assert parts_in(place(fetch(s3, "kills", remote))) == before
    # The server may finish a killed request late, and so bring back a hidden claim.
    assert len(list(place(remote).glob("[!.]*"))) == 12


def test_a_part_that_goes_in_pieces_is_confirmed(s3, robot, remote):
    before = parts_in(record(robot / "run.db", 1, size=1_200_000).parent)
    offload(robot, "s3:pieces", "--delete", env=os.environ | {"RCLONE_S3_UPLOAD_CUTOFF": "5M"})
    assert list(parts_in(place(fetch(s3, "pieces", remote))).values()) == list(before.values())


def test_a_damaged_copy_keeps_its_original(s3, robot, remote):
    name = record(robot / "run.db", 2)
    offload(robot, "s3:damage")
    copy = place(fetch(s3, "damage", remote)) / part(name, 2).name
    flip(copy, 9000)
    s3.rclone("copyto", "--ignore-times", copy, f"s3:damage/{copy.relative_to(remote)}")
    assert "is damaged" in offload(robot, "s3:damage", "--delete", status=1)["left"][0]["reason"]
    assert list(parts_in(robot)) == [copy.name]


def test_a_refusing_remote_deletes_nothing_and_no_key_is_told(s3, robot):
    record(robot / "run.db", 1)
    s3.rclone("mkdir", "s3:refusing")
    said = ""

    def string(key, secret, endpoint=f"'{s3.endpoint}'"):
        return f":s3,provider=SeaweedFS,endpoint={endpoint},access_key_id={key},secret_access_key={secret}:refusing"

    for remote in (string(READER_KEY, SECRET), string(KEY, f"'{SECRET}:\"wrong'")):
        done = run("offload", robot, remote, "--delete", "--json", status=1, env=os.environ | {"RCLONE_VERBOSE": "2"})
        assert "403" in done.stderr
        said += done.stdout + done.stderr
    assert list(parts_in(robot)) == ["run.db"]
    good = string(KEY, SECRET)
    for status, arguments in (
        (0, ["offload", robot, good, "--delete"]),
        (0, ["ls", good]),
        (1, ["ls", string(KEY, SECRET + "x"), "--json"]),
        (1, ["info", robot]),
        (1, ["info", good]),
        (1, ["offload", good, robot]),
        (2, ["offload", robot, robot, good]),
    ):
        done = run(*arguments, status=status)
        said += done.stdout + done.stderr
    said += "".join(file.read_text() for file in robot.rglob("receipt"))
    assert "secret_access_key=***" in said
    assert [key for key in (KEY, READER_KEY, SECRET) if key in said] == []


class Robot:
    """A sensor that never stops, a recorder and an offload. All robots have this computer's name."""

    def __init__(self, folder, start, monkeypatch):
        self.folder, self.start = folder, start
        (folder / "data").mkdir(parents=True)
        monkeypatch.setenv("REEL_SHM_DIR", f"{self.domains}/{folder.name}")
        self.environment = dict(os.environ)
        self.publisher = reel.Publisher("/count")
        self.published = 0
        self.record()
        self.offload()

    def record(self):
        flags = ["--on-existing", "append", "--split-time", "4s", "--meta", f"robot={self.folder.name}"]
        self.recorder = self.start("record", "-o", self.folder / "data/run.db", *flags, env=self.environment)
        until(lambda: self.recorder.has_said("ready"))

    def offload(self):
        self.offloader = self.start("offload", self.folder / "data", "s3:fleet", "--follow", "--delete")

    def publish(self):
        self.publisher.publish(struct.pack("<Q", self.published))
        self.published += 1


def test_three_robots_lose_nothing_unsaid_through_kills_and_an_outage(s3, tmp_path, remote, start, monkeypatch):
    Robot.domains = os.environ["REEL_SHM_DIR"]
    monkeypatch.setenv("RCLONE_LOW_LEVEL_RETRIES", "1")
    robots = [Robot(tmp_path / f"robot{number}", start, monkeypatch) for number in range(3)]
    chance, over = random.Random(2), threading.Event()

    def sense():
        while not over.wait(0.01):
            for robot in robots:
                robot.publish()

    def havoc(blows):
        for _ in range(blows):
            time.sleep(chance.uniform(0, 1))  # The moment is the input, and nothing waits for it.
            robot = chance.choice(robots)
            victims = chance.choice([["recorder"], ["offloader"], ["offloader", "recorder"]])
            for victim in victims:
                getattr(robot, victim).kill()
            if "offloader" in victims:
                robot.offload()
            if "recorder" in victims:
                time.sleep(chance.choice([0, 0, 3]))  # Time enough, perhaps, to offload the crashed part.
                robot.record()

    sensors = threading.Thread(target=sense)
    sensors.start()
    try:
        until(lambda: all(robot.offloader.has_said("deleted") for robot in robots))
        havoc(8)
        s3.kill()
        havoc(3)
        until(lambda: all(robot.offloader.has_said("tried again") for robot in robots))
        s3.start()
        until(lambda: all(robot.offloader.has_said("works again") for robot in robots))
        havoc(8)
        robots[0].recorder.kill()  # Its battery is empty.
    finally:
        over.set()
        sensors.join()
    for robot in robots[1:]:
        robot.publish()
        assert robot.recorder.stop() in (0, 3)
    for robot in robots:
        while left := names_in(robot.folder / "data"):
            until(lambda: names_in(robot.folder / "data") != left)  # noqa: B023
        assert robot.offloader.stop() == 0
        robot.publisher.close()

    fetch(s3, "fleet", remote)
    recordings = {one["meta"]["robot"]: one for one in listed("s3:fleet")}
    assert len(recordings) == len(list(remote.glob("*/*/*"))) == 3
    assert len({one["host"] for one in recordings.values()}) == 1
    for robot in robots:
        one = recordings[robot.folder.name]
        folder = remote / one["path"].removeprefix("s3:fleet/")
        stored, lost = counters(folder), entered_as_lost(folder)
        assert stored == sorted(stored)
        assert (one["lost"], one["notices"], one["state"]) == (len(lost), [], "closed")
        assert result("verify", folder, status=3 if one["causes"] else 0)["problems"] == []
        # Only the end of a run that never came back is of unknown size.
        known = robot.published if robot is not robots[0] else len(stored + lost)
        assert sorted(stored + lost) == list(range(known))
    assert "recorder_died" in recordings["robot0"]["causes"]
    assert not recordings["robot0"]["loss_exact"]
    assert sum(one["lost"] for one in recordings.values()) > 0


@pytest.mark.parametrize("command", ["offload", "ls"])
def test_without_follow_a_server_that_has_gone_is_a_failure(s3, robot, command):
    record(robot / "run.db", 5)
    s3.kill()
    quick = os.environ | {"RCLONE_LOW_LEVEL_RETRIES": "1"}
    done = run(*([command, robot, "--delete"] if command == "offload" else [command]), "s3:gone", status=1, env=quick)
    assert "connection refused" in done.stderr
    assert len(parts_in(robot)) == 5
