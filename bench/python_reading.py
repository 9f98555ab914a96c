"""How fast Python reads: random rows of a run in parts, an IMU against rosbags, and camera frames against dimos.

Usage: PYTHONPATH=build/release/python python3 bench/python_reading.py [--frame FILE]
A peer that is not installed is left out. Files are in the page cache. Each contestant has a process, so that none
inherits another's heap or open files, and they take turns.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import multiprocessing
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import reel

ROUNDS = 7
START = 1_800_000_000
FIELDS = ("orientation", "angular_velocity", "linear_acceleration")
random = np.random.default_rng(1)


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(contestants: dict[str, Callable[[], object]], count: int) -> dict[str, float]:
    """The median of the microseconds that each takes for one of the `count` things that it does."""
    processes = {name: ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for name in contestants}
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS + 1):
        for name, work in contestants.items():
            times[name].append(processes[name].submit(timed, work).result() / count * 1e6)
    for process in processes.values():
        process.shutdown()
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def show(title: str, times: dict[str, float], ratio: Callable[[float], float], meaning: str) -> None:
    print(f"\n{title:46}{'us':>9}  {meaning}")
    for name, us in times.items():
        print(f"  {name:44}{us:9.2f}  {ratio(us):.2f}")


def record(file: Path, channel: str, messages: Iterable[bytes], part_rows: int = 0, **settings: Any) -> Path:
    with reel.Recorder(file, from_=[], on_log=lambda *_: None, **settings) as recorder:
        for number, message in enumerate(messages):
            if part_rows and number and number % part_rows == 0:
                recorder.split()
            recorder.append(channel, message)
    return file


def imu_messages(schema: reel.Schema, count: int) -> list[bytes]:
    return [
        schema.encode(
            dict(zip(FIELDS, np.split(numbers, [4, 7]), strict=True)),
            header={"stamp": START + i / 200, "frame_id": "imu_link"},
        )
        for i, numbers in enumerate(random.normal(size=(count, 10)))
    ]


@cache
def listed(file: Path, name: str) -> reel.Stream:
    return reel.Recording(file)[name]


def pick_rows(file: Path, count: int) -> None:
    stream = listed(file, "imu")
    for place in random.integers(len(stream), size=count).tolist():
        stream[place]


def random_rows(folder: Path) -> None:
    count, schema = 20_000, reel.Schema("sensor_msgs.Imu")
    messages = imu_messages(schema, 10 * count)
    contestants: dict[str, Callable[[], object]] = {}
    for rows, parts in ((count, 1), (count, 200), (10 * count, 1), (10 * count, 200)):
        file = record(folder / f"{rows}-{parts}.db", f"/imu#{schema.name}", messages[:rows], rows // parts)
        contestants[f"{rows:,} rows in {parts}"] = partial(pick_rows, file, count)
    times = race(contestants, count)
    show("A random row, by the number of files", times, next(iter(times.values())).__rtruediv__, "of the first")


def write_bag(folder: Path, storage: str, messages: list[bytes]) -> Path:
    """Without compression, as rosbag2 writes by default."""
    bags, types = importlib.import_module("rosbags.rosbag2"), importlib.import_module("rosbags.typesys")
    with bags.Writer(folder, version=9, storage_plugin=bags.StoragePlugin[storage]) as writer:
        topic = writer.add_connection(
            "/imu", "sensor_msgs/msg/Imu", typestore=types.get_typestore(types.Stores.ROS2_JAZZY)
        )
        for i, message in enumerate(messages):
            writer.write(topic, START * 10**9 + i * 5_000_000, message)
    return folder


def imu_by_rosbags(file: Path) -> Any:
    reader_class = importlib.import_module("rosbags.highlevel").AnyReader
    lines = []
    with reader_class([file]) as reader:
        for connection, _, data in reader.messages():
            imu = reader.deserialize(data, connection.msgtype)
            stamp, q, w, a = imu.header.stamp, imu.orientation, imu.angular_velocity, imu.linear_acceleration
            lines.append((stamp.sec + stamp.nanosec / 1e9, q.x, q.y, q.z, q.w, w.x, w.y, w.z, a.x, a.y, a.z))
    return np.array(lines)


def imu_by_reel(file: Path) -> Any:
    with reel.Recording(file) as recording:
        return recording["imu"].arrays(*FIELDS)


def imu_of_listed(file: Path) -> Any:
    return listed(file, "imu").arrays(*FIELDS)


def imu_arrays(folder: Path) -> None:
    count, schema = 100_000, reel.Schema("sensor_msgs/msg/Imu")
    messages = imu_messages(schema, count)
    recording = record(folder / "imu.db", f"/imu#{schema.name}", messages)
    for storage in ("MCAP", "SQLITE3"):
        bag = write_bag(folder / storage, storage, messages)
        assert np.array_equal(np.column_stack(list(imu_by_reel(bag).values())), imu_by_rosbags(bag))
        contestants: dict[str, Callable[[], object]] = {"rosbags": partial(imu_by_rosbags, bag)}
        for name, file in (("the bag", bag), ("a recording", recording)):
            contestants[f"reel, {name}, from its path"] = partial(imu_by_reel, file)
            contestants[f"reel, {name}, once its rows are listed"] = partial(imu_of_listed, file)
        times = race(contestants, count)
        show(f"An IMU message into arrays; the bag is {storage}", times, times["rosbags"].__truediv__, "times as fast")


@cache
def dimos_camera(file: Path, copy: str) -> Any:
    # dimos writes to a file that it opens.
    store = importlib.import_module("dimos.memory.store.sqlite").SqliteStore(path=shutil.copy(file, f"{file}.{copy}"))
    return store, store.stream("camera")


def frame_by_position(file: Path, place: int) -> Any:
    return dimos_camera(file, "position")[1].offset(place).first().data.data


def frame_by_time(file: Path, place: int) -> Any:
    return dimos_camera(file, "time")[1].at(START + place / 30, 1e-3).first().data.data


def frame_by_reel(file: Path, place: int) -> Any:
    return listed(file, "camera")[place].array()


def pick_frames(load: Callable[[Path, int], Any], file: Path, rows: int, count: int) -> None:
    for place in random.integers(rows, size=count).tolist():
        assert load(file, place).ndim == 3


def camera_frames(folder: Path, pixels: Any, codec: str) -> None:
    rows, count, schema = 1000, 200, reel.Schema("sensor_msgs.Image")
    frames = (schema.encode_array(np.roll(pixels, i, 1), header={"stamp": START + i / 30}) for i in range(rows))
    file = record(folder / f"{codec}.db", f"/camera#{schema.name}", frames, streams={"camera": {"codec": codec}})
    loaders = {"dimos, by position": frame_by_position, "dimos, by time": frame_by_time, "reel": frame_by_reel}
    times = race({name: partial(pick_frames, load, file, rows, count) for name, load in loaders.items()}, count)
    best = min(us for name, us in times.items() if name != "reel")
    show(f"A random frame of {pixels.shape} in {codec}", times, best.__truediv__, "times as fast as dimos's best")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frame", type=Path, help="an rgb8 sensor_msgs.Image in LCM, in place of a made-up one")
    options = parser.parse_args()
    pixels = (np.indices((480, 640, 3)).sum(0) / 5 + random.normal(0, 2, (480, 640, 3))).clip(0, 255).astype("u1")
    if options.frame:
        pixels = reel.Schema("sensor_msgs.Image").decode_array(options.frame.read_bytes())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        random_rows(folder)
        peers = [peer for peer in ("rosbags", "dimos") if importlib.util.find_spec(peer)]
        if "rosbags" in peers:
            imu_arrays(folder)
        for codec in ("lz4+lcm", "jpeg") if "dimos" in peers else ():
            camera_frames(folder, pixels, codec)
        print(f"\nPeers that are installed: {', '.join(peers) or 'neither rosbags nor dimos'}.")


if __name__ == "__main__":
    main()
