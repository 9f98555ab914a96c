"""Inputs whose every message and time a test chooses."""

import os
import sqlite3
import struct
import subprocess

import reel

START = 1_800_000_000
SPELLINGS = {"lcm": "{}.{}", "cdr": "{}/msg/{}"}


def schema(name, encoding="lcm"):
    return reel.Schema(SPELLINGS[encoding].format(*name.split(".")))


def header(t, frame="base_link"):
    return {"stamp": START + t, "frame_id": frame}


def imu(t, encoding="lcm"):
    """An event: its arrival, its channel and its message. Times count from START."""
    kind = schema("sensor_msgs.Imu", encoding)
    return t, f"/imu#{kind.name}", kind.encode(header=header(t), linear_acceleration=(t, 2 * t, 9.81))


def odom(t):
    pose = {"pose": {"position": (t, 0, 0)}}
    return t, "/odom#nav_msgs.Odometry", schema("nav_msgs.Odometry").encode(header=header(t, "odom"), pose=pose)


def transform(t, parent, child, x):
    return {"header": header(t, parent), "child_frame_id": child, "transform": {"translation": (x, 0, 0)}}


def tf(t):
    transforms = [transform(t, "world", "base_link", t), transform(t, "base_link", "lens", 100)]
    return t, "/tf#tf2_msgs.TFMessage", schema("tf2_msgs.TFMessage").encode(transforms=transforms)


def picture(t, pixels, topic="camera", encoding="lcm", **more):
    kind = schema("sensor_msgs.Image", encoding)
    return t, f"/{topic}#{kind.name}", kind.encode_array(pixels, header=header(t, "lens"), **more)


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [os.environ["REEL_PROGRAM"], *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
    assert status in (None, done.returncode), done.stderr
    return done


def log_of(file, events):
    with file.open("wb") as log:
        for number, (t, channel, message) in enumerate(sorted(events, key=lambda event: event[0])):
            arrival = START * 10**6 + round(t * 1e6)
            log.write(struct.pack(">Iqqii", 0xEDA1DA01, number, arrival, len(channel), len(message)))
            log.write(channel.encode() + message)
    return file


def recording_of(file, events, *flags):
    run("convert", log_of(file.with_suffix(".lcm"), events), file, "--force", *flags)
    return file


def execute(file, sql, *values):
    database = sqlite3.connect(file)
    with database:
        database.execute(sql, values)
    database.close()


def add_event(file, kind, t, arrival, text=""):
    sql = "INSERT INTO _reel_events (run, arrival, ts, kind, text) VALUES (1, ?, ?, ?, ?)"
    execute(file, sql, arrival, START + t, kind, text)


def add_loss(file, stream, t):
    sql = """INSERT INTO _reel_losses (run, stream, cause, count, first_ts, last_ts)
             VALUES (1, coalesce((SELECT id FROM _reel_streams WHERE name = ?1), 0), 'queue_overflow', 1, ?2, ?2)"""
    execute(file, sql, stream, START + t)
    execute(file, "INSERT INTO _reel_causes SELECT stream, cause, 1, 0, 0 FROM _reel_losses ORDER BY id DESC LIMIT 1")


def parts_of(file, parts):
    """A run with a part for each list of events. They arrive when they are appended."""
    with reel.Recorder(file, from_=[]) as recorder:
        for number, events in enumerate(parts):
            if number > 0:
                recorder.split()
            for _, channel, message in events:
                recorder.append(channel, message)
    return file


def db3_of(file, events):
    """A bag as rosbag2's first schema has it."""
    database = sqlite3.connect(file)
    with database:
        database.execute(
            "CREATE TABLE topics (id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT)"
        )
        database.execute(
            "CREATE TABLE messages (id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB)"
        )
        channels = list(dict.fromkeys(channel for _, channel, _ in events))
        for number, channel in enumerate(channels):
            database.execute("INSERT INTO topics VALUES (?, ?, ?, 'cdr')", (number, *channel.split("#")))
        for t, channel, message in sorted(events, key=lambda event: event[0]):
            row = (channels.index(channel), START * 10**9 + round(t * 1e9), message)
            database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)
    database.close()
    return file


def plain_mcap_of(file, events):
    """Without chunks and without a summary."""

    def text(word):
        return struct.pack("<I", len(word)) + word.encode()

    records = [(1, text("ros2") + text("test"))]
    channels = list(dict.fromkeys(channel for _, channel, _ in events))
    for number, channel in enumerate(channels, 1):
        topic, kind = channel.split("#")
        records.append((3, struct.pack("<H", number) + text(kind) + text("ros2msg") + text("")))
        records.append((4, struct.pack("<HH", number, number) + text(topic) + text("cdr") + bytes(4)))
    for t, channel, message in sorted(events, key=lambda event: event[0]):
        ns = START * 10**9 + round(t * 1e9)
        records.append((5, struct.pack("<HIQQ", channels.index(channel) + 1, 7, ns, ns) + message))
    records += [(15, bytes(4)), (2, bytes(20))]
    magic = b"\x89MCAP0\r\n"
    file.write_bytes(magic + b"".join(struct.pack("<BQ", op, len(body)) + body for op, body in records) + magic)
    return file
