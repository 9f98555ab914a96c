import logging
import os
import re
import subprocess
import time

import pytest

import reel
import scenes
from scenes import START, imu, odom, recording_of, tf
from support import PATIENCE, fails_with, finish, in_loop, until


@pytest.fixture
def file(tmp_path):
    file = recording_of(tmp_path / "run.db", [tf(0), *(imu(t) for t in (0.5, 1, 2, 900)), odom(1.5), odom(901)])
    scenes.add_event(file, "mark", 1.75, 4, "here")
    return file


def test_a_step_gives_what_it_has_sent(file):
    with reel.Subscriber("*", delivery="queued") as heard, reel.Player(file, paused=True) as player:
        assert player.step().fields.transforms[1].child_frame_id == "lens"
        sent = player.step("/odom")
        assert (sent.stream, sent.ts, sent.fields.pose.pose.position.x) == ("odom", START + 1.5, 1.5)
        assert (player.paused, player.position) == (True, 1.5)
        assert [heard.receive(0).topic for _ in range(4)] == ["/tf", "/imu", "/imu", "/odom"]
        assert heard.receive(0) is None
        with fails_with("not_found", "no stream 'gyro' is being played; step to one of tf, imu, odom"):
            player.step("gyro")
        assert player.step("tf") is player.step() is None
        player.seek(901)
        assert player.step("odom").ts == START + 901, "a paused play waits at its end"
        player.resume()
        assert player.wait().published == 10
        with fails_with("stopped", "has ended"):
            player.seek(0)


def test_a_seek_goes_to_a_mark_or_a_time(file):
    with reel.Player(file, paused=True) as player:
        for place, t in [("here", 2), (0.75, 1), ("#1", 2), ("+14:00", 900), (START + 0.25, 0.5)]:
            player.seek(place)
            assert [player.step().stream, player.step("imu").ts] == ["tf", START + t]


@in_loop
async def test_a_silence_is_named_and_skipped(file, caplog):
    caplog.set_level(logging.INFO, "reel")
    async with reel.Player(file, start=2) as player:
        until(lambda: player.silence > 800)
        assert await player.wait_async(0) is None
        player.speed = 50
        player.skip_silence()
        assert (await player.wait_async(PATIENCE)).published == 5  # With the two transforms of its context.
        assert player.speed == 50
    assert "a silence of 0:14:58 follows at 2.0 s" in caplog.text


def test_every_silence_is_shortened(file):
    with reel.Player(file, skip_silence="1ms") as player:
        assert player.wait(PATIENCE).published == 7


def test_restamped_messages_are_of_the_present(file):
    before = time.time()
    with reel.Player(file, around="here", before=1, after=1, restamp=True, paused=True) as player:
        first, second = player.step("imu"), player.step("imu")
    assert before <= first.ts <= time.time()
    assert second.ts - first.ts == pytest.approx(1, abs=1e-5)
    assert first.fields.header.stamp.sec == int(first.ts)


def test_what_keeps_it_from_playing_is_raised_at_once(file):
    with fails_with("not_found", "no stream 'gyro'"):
        reel.Player(file, "gyro")
    with fails_with("invalid_argument", "shm"):
        reel.Player(file, to="pigeon")
    with reel.Player(file, paused=True) as player, fails_with("invalid_argument", "above 0"):
        player.speed = 0


def test_damage_is_raised_by_the_step_that_meets_it(file):
    scenes.execute(file, "UPDATE imu_blob SET data = x'00' WHERE id = 2")
    with reel.Player(file, paused=True) as player, fails_with("damaged", "checksum"):
        player.step("odom")


def test_one_that_is_never_closed_lets_the_program_end(python, file):
    finish(python("import sys; player = reel.Player(sys.argv[1], loop=True)", file))


def test_the_command_s_keys_seek_and_step_and_show_what_was_sent(tmp_path):
    file = recording_of(
        tmp_path / "run.db", [imu(t) for t in range(20)] + [scenes.odom(t + 0.5) for t in range(0, 20, 2)]
    )
    scenes.add_event(file, "mark", 16.75, 26, "quiet spot")
    keys = ["s", "n", "\x1b[C", "s", "gquiet spox\x7ft\n", "s", "b", "s", "gnowhere\n", "+", "s"]
    player = subprocess.Popen(
        [os.environ["REEL_PROGRAM"], "play", file, "--paused", "--step", "odom"],
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        text=True,
    )
    with player:
        sent = []
        for key in keys:
            player.stdin.write(key)
            player.stdin.flush()
            if key in "sn" or "nowhere" in key:
                sent.append(next(line for line in player.stderr if re.search("sent |no mark", line)))
        player.communicate("q")
    assert player.returncode == 0
    assert "has no mark 'nowhere'; it has #1 'quiet spot'" in sent.pop(-2)
    stamps = [re.search(r"sent (\w+) .*stamp ([\d.]+)", line).groups() for line in sent]
    expected = [("imu", 0), ("odom", 0.5), ("imu", 6), ("imu", 17), ("imu", 12), ("odom", 12.5)]
    assert [(name, float(ts) - scenes.START) for name, ts in stamps] == expected
    assert '"linear_acceleration":{"x":6,"y":12,"z":9.81}' in sent[2]


def test_the_seek_keys_count_from_the_window_s_start(tmp_path):
    file = recording_of(tmp_path / "run.db", [imu(t) for t in range(100)])
    done = scenes.run("play", file, "--start", "60s", "--paused", input="bbffs", status=1)
    assert f"stamp {START + 70:.6f}" in done.stderr


def test_a_space_ends_a_running_step_and_the_play_stays_paused(tmp_path):
    file = recording_of(tmp_path / "run.db", [*(imu(t) for t in range(3000)), odom(3000)])
    done = scenes.run("play", file, "--paused", "--step", "odom", input="n ", status=1, timeout=PATIENCE)
    assert "no key could resume the play" in done.stderr
    assert "sent odom" not in done.stderr
