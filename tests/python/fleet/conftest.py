import itertools
import os

import pytest

from bucket import Server
from robots import Background


@pytest.fixture(autouse=True)
def _no_other_remote(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("RCLONE_", "AWS_", "DASK_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RCLONE_CONFIG", os.devnull)


@pytest.fixture
def robot(tmp_path):
    """A folder to record into."""
    (tmp_path / "robot").mkdir()
    return tmp_path / "robot"


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote"


@pytest.fixture
def start(tmp_path):
    """Starts a reel command, and ends it after the test."""
    started, numbers = [], itertools.count()

    def begin(*arguments, **options):
        started.append(Background(tmp_path / f"{next(numbers)}.log", *arguments, **options))
        return started[-1]

    yield begin
    for command in started:
        command.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not os.environ.get("REEL_SEAWEEDFS"):
        pytest.skip("needs REEL_SEAWEEDFS to name SeaweedFS's program, weed")
    server = Server(tmp_path_factory.mktemp("s3"))
    try:
        server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
def s3(server, monkeypatch, _no_other_remote):
    """The running server, as the remote `s3`."""
    if server.process.poll() is not None:
        server.start()
    for name, value in server.variables.items():
        monkeypatch.setenv(name, value)
    return server
