"""A Recorder on ROS 2's transports, which hears `reel play` in a network of their own."""

import subprocess
import sys

import pytest

import reel
from support import PATIENCE, finish

ALONE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
MESSAGES = [b"\0\1\0\0\4\0\0\0no" + bytes([digit, 0]) for digit in b"123"]

RECORD = """
import contextlib, os, reel, subprocess, sys, time
folder, source = sys.argv[1:]
settings = {"ros2": {"qos": "/chat=transient-local"}}
if source == "ros2-zenoh":
    settings["zenoh"] = {"mode": "router", "listen": "tcp/127.0.0.1:7447"}
try:
    recorder = reel.Recorder(f"{folder}/heard.db", from_=source, **settings)
except reel.Error as error:
    print(error)
    sys.exit()
play = [os.environ["REEL_PROGRAM"], "play", f"{folder}/sent.db", "--to", source, "--loop"]
# A busy machine may lose some of a loop this fast.
may_lose = contextlib.suppress(reel.RecorderError)
with may_lose, recorder, subprocess.Popen([*play, "--ros2-qos", "*=transient-local"]) as player:
    while player.poll() is None and sum(stream.messages for stream in recorder.status().report.streams) < 6:
        time.sleep(0.01)
    player.terminate()
"""


@pytest.mark.parametrize("source", ["ros2", "ros2-zenoh"])
def test_a_recorder_hears_ros2(spawn, tmp_path, source):
    if subprocess.run(["env", *ALONE, "true"], capture_output=True, timeout=PATIENCE, check=False).returncode != 0:
        pytest.skip("needs a network namespace, and iproute2")
    with reel.Recorder(tmp_path / "sent.db", from_=[]) as sent:
        for message in MESSAGES:
            sent.append("/chat#std_msgs/msg/String", message)

    said = finish(spawn(*ALONE, sys.executable, "-Bc", RECORD, tmp_path, source))
    if "has no" in said:
        pytest.skip(said)
    heard = reel.Recording(tmp_path / "heard.db")
    messages = [row.message for row in heard.read("chat", decode=True)]
    assert len(messages) >= 6
    assert set(messages) <= set(MESSAGES)
    assert heard.report().state == "closed"
    assert not heard.report().loss_exact
