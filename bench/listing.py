"""How the time of `reel ls` grows with the number of recordings, and with their size.

Usage: PYTHONPATH=build/release/python python3 bench/listing.py build/release/bin/reel
It needs rclone and 1 GiB of disk. Files are in the page cache, and the cases take turns.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import reel

ROUNDS = 5
CASES = [(200, 100), (2000, 100), (200, 100_000)]  # Recordings, and the messages of each.


def record(file: Path, messages: int) -> None:
    odometry = reel.Schema("nav_msgs.Odometry")
    with reel.Recorder(file, from_=[], streams={"odom": {"pose": "self"}}, on_log=lambda *_: None) as recorder:
        for number in range(messages):
            recorder.append(f"/odom#{odometry.name}", odometry.encode(pose={"pose": {"position": (number, 0, 0)}}))


def multiply(files: list[Path], count: int, folder: Path) -> Path:
    """Hard links, so that large recordings fit the disk. `ls` opens each all the same."""
    for number in range(count):
        place = folder / f"robot{number % 20}" / str(number)
        place.mkdir(parents=True)
        for file in files:
            os.link(file, place / file.name)
    return folder


def timed(program: str, path: str, count: int) -> float:
    began = time.perf_counter()
    listing = subprocess.check_output([program, "ls", path, "--json"])
    seconds = time.perf_counter() - began
    if len(json.loads(listing)["recordings"]) != count:
        sys.exit(f"{path} should have listed {count} recordings")
    return seconds


def main(program: str, work: Path) -> None:
    paths: dict[tuple[str, int, int], str] = {}
    sizes = {}
    for count, messages in CASES:
        case = work / f"{count}x{messages}"
        record(case / "run.db", messages)
        sizes[messages] = (case / "run.db").stat().st_size
        subprocess.run([program, "offload", case / "run.db", case / "one"], capture_output=True, check=True)
        bucket = multiply(list(case.glob("one/*/*/*/*")), count, case / "bucket")
        paths["files", count, messages] = str(multiply([case / "run.db"], count, case / "files"))
        paths["manifests in a folder", count, messages] = str(bucket)
        paths["manifests through rclone", count, messages] = f":local:{bucket}"
    times: dict[tuple[str, int, int], list[float]] = {key: [] for key in sorted(paths, key=lambda key: key[0])}
    for _ in range(ROUNDS + 1):
        for key, each in times.items():
            each.append(timed(program, paths[key], key[1]))
    medians = {key: statistics.median(each[1:]) for key, each in times.items()}
    print(f"{'':26}{'recordings':>11}{'MiB each':>10}{'ms':>8}  against the first")
    for (kind, count, messages), seconds in medians.items():
        ratio = seconds / medians[(kind, *CASES[0])]
        print(f"{kind:26}{count:11}{sizes[messages] / 2**20:10.1f}{seconds * 1e3:8.0f}  {ratio:.2f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
