import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import threading

import pytest

from support import PATIENCE, until


@pytest.fixture(autouse=True)
def _own_domain(monkeypatch):
    folder = tempfile.mkdtemp(prefix="reel-python-test-", dir="/dev/shm")
    monkeypatch.setenv("REEL_SHM_DIR", folder)
    yield
    shutil.rmtree(folder)
    until(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith("reel-")])


@pytest.fixture
def spawn():
    """Starts a process, and ends it after the test."""
    children = []

    def start(*command):
        pipe = subprocess.PIPE
        children.append(subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, text=True))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate(timeout=PATIENCE)


@pytest.fixture
def python(spawn):
    return lambda code, *arguments: spawn(sys.executable, "-Buc", "import reel\n" + textwrap.dedent(code), *arguments)


@pytest.fixture
def program(spawn):
    """The reel command, as a peer written in C++."""
    return lambda *arguments: spawn(os.environ["REEL_PROGRAM"], *arguments)
