"""Runs docs/fleet.md from top to bottom, with the real DuckDB and Dask."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import reel
from robots import needs_rclone, result
from scenes import add_loss, execute, imu
from support import PATIENCE

PYTHON = os.environ.get("REEL_FLEET_PYTHON")
pytestmark = [needs_rclone, pytest.mark.skipif(not PYTHON, reason="needs REEL_FLEET_PYTHON, with DuckDB and Dask")]
BLOCKS = re.findall(r"```(python|sh)\n(.*?)```", (Path(__file__).parents[3] / "docs/fleet.md").read_text(), re.DOTALL)
OFFLOAD, FIND, FETCH, DUCKDB, DASK = BLOCKS

READ_BACK = """
import collections, pyarrow.dataset
rows = pyarrow.dataset.dataset("imu").to_table().to_pylist()
for key, count in sorted(collections.Counter((row["recording"], row["lacks"] != "") for row in rows).items()):
    print(*key, count)
print(sum(row["linear_acceleration.x"] for row in rows))
"""

ON_A_CLUSTER = """
import os, subprocess, sys
from distributed import LocalCluster

if __name__ == "__main__":
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
        address = {"DASK_SCHEDULER_ADDRESS": cluster.scheduler_address}
        subprocess.run([sys.executable, "-B", "guide.py"], env=os.environ | address, check=True)
        print(cluster.scheduler.n_tasks, "tasks")
"""


def follow(block, folder):
    """Gives what the block prints."""
    language, code = block
    (folder / "step.py").write_text(code)
    command = [PYTHON, "-B", "step.py"] if language == "python" else ["sh", "-e", "step.py"]
    environment = os.environ | {"PATH": f"{Path(os.environ['REEL_PROGRAM']).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=2 * PATIENCE, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_guide(s3, tmp_path):
    version = subprocess.check_output([PYTHON, "-c", "import sys; print(sys.version_info[:2])"], text=True)
    assert version.strip() == str(sys.version_info[:2]), "REEL_FLEET_PYTHON must be able to import this build"
    ids = {}
    for name in ("whole", "lossy", "old", "other", "crashed"):
        file = tmp_path / "recordings" / f"{name}.db"
        with reel.Recorder(file, from_=[]) as recorder:
            for t in range(1, 11):
                recorder.append(*imu(t)[1:])
                recorder.append("/lidar", b"scan")
                if t == 5 and name == "whole":
                    recorder.split()
        ids[name] = result("info", file)["meta"]["recording"]
        if name in ("lossy", "old", "other"):
            add_loss(file, "imu" if name == "other" else "lidar", 5)
        if name == "crashed":
            execute(file, "UPDATE _reel_runs SET state = 'recording'")
        for stream in ("imu", "lidar") if name == "old" else ():
            earlier = "json_object('reception_ts', json_extract(tags, '$.reception_ts') - 8 * 86400)"
            execute(file, f"UPDATE {stream} SET tags = {earlier}, reel_pose_checksum = NULL")

    assert "Offloaded 6 files" in follow(OFFLOAD, tmp_path)
    assert re.findall(r"/(\w{16}) ", follow(FIND, tmp_path))[5:] == [ids["lossy"], ids["crashed"]]
    follow(FETCH, tmp_path)
    answer = [line.split() for line in follow(DUCKDB, tmp_path).splitlines()]
    assert [(row[1], *row[-2:]) for row in answer] == [(ids["lossy"], "1", "True"), (ids["crashed"], "0", "False")]

    assert follow(DASK, tmp_path) == "50 rows of 5 recordings\n"
    s3.rclone("move", "s3:datasets/imu", tmp_path / "imu")
    *counts, total = follow(("python", READ_BACK), tmp_path).splitlines()
    assert counts == sorted(f"{id} {name != 'whole'} 10" for name, id in ids.items())
    assert float(total) == 5 * 55

    (tmp_path / "guide.py").write_text(DASK[1])
    assert follow(("python", ON_A_CLUSTER), tmp_path) == "50 rows of 5 recordings\n5 tasks\n"
