"""Runs docs/datasets.md from top to bottom."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import reel
from support import PATIENCE

BLOCKS = re.findall(
    r"```(python|sh)\n(.*?)```", (Path(__file__).parents[2] / "docs/datasets.md").read_text(), re.DOTALL
)
RECORD, CLIP, ANSWER, PARQUET, BATCHES = BLOCKS

# What PyTorch's does, where that is not installed.
LOADER = """
import multiprocessing, random
import numpy

def collate(dataset, places):
    samples = [dataset[place] for place in places]
    return {key: numpy.stack([sample[key] for sample in samples]) for key in samples[0]}

def DataLoader(dataset, batch_size, shuffle, num_workers, drop_last):
    order = random.Random(1).sample(range(len(dataset)), len(dataset))
    batches = [order[first : first + batch_size] for first in range(0, len(order) - batch_size + 1, batch_size)]
    with multiprocessing.get_context("fork").Pool(num_workers) as pool:
        return pool.starmap(collate, [(dataset, places) for places in batches])
"""


def follow(block, folder):
    """Gives what the block prints."""
    language, code = block
    script = folder / "step"
    script.write_text(code)
    path = f"{Path(os.environ['REEL_PROGRAM']).parent}:{os.environ['PATH']}"
    command = [sys.executable, "-B", script] if language == "python" else ["sh", "-e", script]
    done = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def promised(block):
    return re.findall(r"print\(.*\s+# (.*)", block[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REEL_SHM_DIR", str(tmp_path_factory.mktemp("shm")))
        follow(RECORD, folder)
    assert reel.Recording(folder / "run.db").report().parts > 1
    return folder


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_it_makes_a_clip_and_a_video(folder):
    out = follow(CLIP, folder)
    assert re.search(r"#1 at .*mark: stumble", out)
    frames = reel.Recording(folder / "stumble.db")["camera"]
    whole = reel.Recording(folder / "run.db")["camera"]
    assert list(frames.ts) == list(whole.window(around="stumble", before=1, after=1).ts)
    assert 0 < len(frames) < len(whole)
    assert f"Wrote {len(frames)} frames" in out
    assert (folder / "stumble.mp4").read_bytes()[4:8] == b"ftyp"


def test_it_finds_the_answer(folder):
    assert [line[:15] for line in follow(ANSWER, folder).splitlines()] == promised(ANSWER)


def test_it_writes_a_parquet_file(folder):
    parquet = pytest.importorskip("pyarrow.parquet")
    follow(PARQUET, folder)
    assert max(parquet.read_table(folder / "imu.parquet")["linear_acceleration.z"].to_pylist()) == pytest.approx(29.81)


def test_it_loads_batches_in_two_workers(folder):
    if not importlib.util.find_spec("torch"):
        (folder / "torch/utils").mkdir(parents=True)
        (folder / "torch/utils/data.py").write_text(LOADER)
    summary, shapes = promised(BATCHES)
    assert follow(BATCHES, folder).splitlines() == [summary] + [shapes] * 7
