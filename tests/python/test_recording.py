import asyncio
import contextlib
import logging
import pickle
import sqlite3
import struct
from pathlib import Path

import numpy as np
import pytest

import reel
from support import fails_with, in_loop, until


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.db"


def payloads(file, *streams, **options):
    return [row.payload for row in reel.Recording(file).read(streams, **options)]


def test_what_is_published_and_appended_reads_back(file):
    lines = []
    with (
        reel.Recorder(
            file, exclude=["/debug"], meta={"site": "quarry"}, on_log=lambda *line: lines.append(line)
        ) as run,
        reel.Publisher("/imu", message_bytes_max=8) as imu,
        reel.Publisher("/debug") as debug,
    ):
        run.append("/note", np.uint8([1, 2]))
        run.mark("lap one")
        debug.publish(b"unwanted")
        for number in range(3000):
            imu.publish(struct.pack("<Q", number))
    assert run.status().accepted == 3001
    assert any(level == logging.INFO and "new stream imu" in text for level, text in lines)

    with reel.Recording(file) as recording:
        report = recording.report()
        assert (report.state, report.causes, report.meta["site"]) == ("closed", {}, "quarry")
        assert [(stream.name, stream.count) for stream in report.streams] == [("note", 1), ("imu", 3000)]
        assert [(event.text, event.arrival) for event in report.events if event.kind == "mark"] == [("lap one", 1)]
        rows = list(recording.read())
        assert [row.arrival for row in rows] == list(range(3001))
        assert (rows[0].topic, rows[0].payload, rows[0].message, rows[0].pose) == ("/note", b"\1\2", None, None)
        assert [row.payload for row in rows[1:]] == [struct.pack("<Q", number) for number in range(3000)]
        checked = recording.verify()
        assert (checked.rows_checked, checked.problems) == (3001, [])
    assert payloads(file, exclude="imu", order="time") == [b"\1\2"]
    assert payloads(file, ts_max=0) == payloads(file, start=1000) == []


def test_keywords_override_a_config_file(file, tmp_path):
    config = tmp_path / "robot.toml"
    config.write_text('output = "run.db"\n[streams.a]\ncodec = "lz4+lcm"\npose = "none"\n')
    with reel.Recorder(config=config, from_=[], memory="8MiB", streams={"a": {"pose": "identity"}}) as run:
        run.append("/a", bytes(1000))
    (row,) = reel.Recording(file).read(decode=True)
    assert (row.codec, row.message, row.pose) == ("lz4+lcm", bytes(1000), reel.Pose(0, 0, 0, 0, 0, 0, 1))
    assert len(row.payload) < 100


def test_mistakes_fail_before_anything_is_recorded(file):
    with pytest.raises(ValueError, match="did you mean 'memory'"):
        reel.Recorder(file, memroy=1)
    with pytest.raises(FileNotFoundError):
        reel.Recording(file)
    reel.Recorder(file).close()
    with pytest.raises(FileExistsError):
        reel.Recorder(file, on_existing="error")
    with fails_with("not_found", "nothing"):
        payloads(file, "nothing")


def test_leaving_the_block_raises_if_anything_is_missing(file):
    with pytest.raises(reel.RecorderError) as caught, reel.Recorder(file, streams={"a": {"codec": "jpeg"}}) as run:
        run.append("/a", b"no image")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.report.set_aside) == ("messages_lost", 1)
    assert payloads(file, set_aside=True) == [b"no image"]
    with fails_with("messages_lost"):
        run.run()


def test_controls(file):
    with reel.Recorder(file, memory="1MiB") as run:
        assert run.try_append("/a", b"1") == "accepted"
        run.pause()
        assert (run.try_append("/a", b"2"), run.status().paused) == ("paused", True)
        run.resume()
        assert payloads(run.split()) == [b"1"]
        with fails_with("too_large"):
            run.append("/a", bytes(2 << 20))
        with fails_with("invalid_argument", "no black box"):
            run.snapshot()
        run.append("/a", b"3")
        run.sync()
        assert payloads(run.status().file) == [b"3"]
    assert run.try_append("/a", b"4") == "stopped"
    with fails_with("stopped"):
        run.append("/a", b"4")
    assert payloads(file) == [b"1", b"3"]


def test_run_returns_after_the_duration(file):
    assert reel.Recorder(file, duration=0.05).run().state == "closed"
    assert [path.name for path in file.parent.iterdir()] == ["run.db"]


def test_the_recorder_needs_no_gil_for_its_log(file):
    held = []
    with reel.Recorder(file, on_log=lambda *_: until(lambda: held)) as run:
        run.append("/a", b"1")
        run.sync()
        held.append(payloads(file))
    assert held == [[b"1"]]


def test_closing_a_recording_ends_its_readers(file):
    with reel.Recorder(file) as run:
        run.append("/a", b"1")
        run.sync()
        with reel.Recording(file) as recording:
            rows = recording.read(follow=True)
            assert next(rows).payload == b"1"
        with fails_with("stopped"):
            next(rows)


@in_loop
async def test_coroutines_wait_for_room_and_follow_the_file(file):
    sent = []
    async with reel.Recorder(file, memory="64KiB") as run:
        blocker = sqlite3.connect(file, isolation_level=None, timeout=60)
        blocker.execute("BEGIN IMMEDIATE")
        while run.try_append("/a", payload := bytes([len(sent)]) * 4096) == "accepted":
            sent.append(payload)
        waiting = asyncio.create_task(run.append_async("/a", payload))
        await asyncio.sleep(0)
        assert not waiting.done()
        blocker.close()
        await waiting
        await run.sync_async()

        async def follow():
            return [row.payload async for row in reel.Recording(file).read(follow=True)]

        following = asyncio.create_task(follow())
        await run.append_async("/a", b"last")
    assert await following == [*sent, payload, b"last"]
    assert (await reel.Recording(file).verify_async()).problems == []


@in_loop
async def test_cancelling_a_run_closes_the_file_first(file):
    run = reel.Recorder(file, snapshot=10)
    await run.append_async("/a", b"1")
    part = await run.snapshot_async()
    running = asyncio.create_task(run.run_async())
    await asyncio.sleep(0)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert run.status().report.state == "closed"
    assert (await reel.Recording(part).report_async()).streams[0].count == 1


def test_on_log_may_close_while_another_thread_does(file):
    def on_log(level, _):
        if level == logging.ERROR:
            until(lambda: run.status().stopping)
            with contextlib.suppress(reel.RecorderError):
                run.close()

    with fails_with("messages_lost"), reel.Recorder(file, streams={"a": {"codec": "jpeg"}}, on_log=on_log) as run:
        run.append("/a", b"no image")


def test_every_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "types").mkdir()
    (tmp_path / "types" / "note.lcm").write_text("package p; struct Note { int8_t value; }")
    (tmp_path / "robot.toml").write_text('meta = ["site=quarry"]')
    with reel.Recorder("~/run.db", config=Path("~/robot.toml"), types=[Path("~/types")]) as run:
        run.append("/a#p.Note", b"")
    recording = reel.Recording(Path("~/run.db"))
    assert (run.status().file, recording.report().meta["site"]) == (tmp_path / "run.db", "quarry")
    assert "struct Note" in recording.schema("a")


def test_a_log_and_a_bag_read_as_a_recording_does(tmp_path, caplog):
    events = [struct.pack(">IqqII", 0xEDA1DA01, i, 3_000_000 - i, 1, 1) + b"a" + bytes([i]) for i in range(3)]
    log = tmp_path / "run.lcm"
    log.write_bytes(b"".join(events)[:-1])
    assert payloads(log, order="time") == [b"\1", b"\0"]
    assert ["cut short" in line for line in caplog.messages] == [True]
    assert reel.Recording(log).verify().report.causes == {"input_damaged": 0}

    def record(opcode, content):
        return struct.pack("<BQ", opcode, len(content)) + content

    magic, time_ns = b"\x89MCAP0\r\n", 2**60 + 1
    channel = record(4, struct.pack("<HHI2sI4sI", 1, 0, 2, b"/a", 4, b"json", 0))
    message = record(5, struct.pack("<HIQQ", 1, 9, time_ns, time_ns - 1) + b"{}")
    bag = tmp_path / "run.mcap"
    bag.write_bytes(
        magic + record(1, bytes(8)) + channel + message + record(15, bytes(4)) + record(2, bytes(20)) + magic
    )
    (row,) = reel.Recording(bag).read()
    assert (row.stream, row.payload, row.envelope) == ("a", b"{}", reel.Envelope(time_ns, time_ns - 1, 9))
    assert [(stream.encoding, stream.count) for stream in reel.Recording(bag).report().streams] == [("json", 1)]

    # Damage behind a sound summary shows only while reading.
    data = magic + record(1, bytes(8)) + channel + message + record(15, bytes(4))
    statistics = record(11, struct.pack("<QHIIIIQQIHQ", 2, 0, 1, 0, 0, 0, time_ns, time_ns, 10, 1, 2))
    bag.write_bytes(data + channel + statistics + record(2, struct.pack("<QQI", len(data), 0, 0)) + magic)
    recording = reel.Recording(bag)
    assert recording.report().causes == {}
    assert len(list(recording.read())) == 1
    assert recording.report().causes == {"input_damaged": 0}
    assert "lacks 1 message" in caplog.messages[-1]
