"""Messages, calls and files cross between Python and C++, both ways."""

import json
import signal
import struct

import reel
from support import PATIENCE, await_ready, finish


def test_python_hears_cpp(program):
    with reel.Subscriber("/count", delivery="queued", queue_messages=16) as subscriber:
        child = program("pub", "/count", "--count", 1000, "--size", 64, "--wait", "--rate", 0)
        numbers = [struct.unpack_from("<Q", subscriber.receive(PATIENCE).data)[0] for _ in range(1000)]
    assert numbers == list(range(1000))
    finish(child)


def test_cpp_records_python_and_python_reads_that(program, tmp_path):
    child = program("record", "-o", tmp_path / "run.db", "--json")
    await_ready(child)
    sent = [b"%d" % number for number in range(1000)]
    with reel.Publisher("/count", message_bytes_max=8) as publisher:
        for payload in sent:
            publisher.publish(payload)
    child.send_signal(signal.SIGTERM)
    assert json.loads(finish(child))["streams"][0]["count"] == 1000
    assert [row.payload for row in reel.Recording(tmp_path / "run.db").read()] == sent


def test_cpp_controls_and_verifies_a_python_recorder(program, tmp_path):
    with reel.Recorder(tmp_path / "run.db") as run:
        finish(program("pub", "/count", "--count", 10, "--rate", 0))
        finish(program("ctl", "stop"))
        assert run.run().streams[0].count == 10
    finish(program("verify", tmp_path / "run.db"))


def test_python_calls_cpp(program):
    await_ready(program("serve", "mirror"))
    with reel.Client("mirror") as client:
        assert client.call("echo", b"\0one", timeout=PATIENCE) == b"\0one"
        assert client.submit("other", timeout=PATIENCE).exception().type == "unknown_method"


def test_cpp_calls_python(program):
    with reel.Server("sums") as server:
        server.serve("echo", lambda request: b"%d" % (int(request.payload) + 1))
        server.start()
        assert finish(program("call", "sums", "--data", "41", "--timeout", PATIENCE)).strip() == "42"
        child = program("call", "sums", "--data", "many", "--timeout", PATIENCE)
        assert child.wait(PATIENCE) == 1
        assert "ValueError: invalid literal" in child.stderr.read()
