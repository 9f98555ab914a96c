"""reel.dimos, over stand-ins for the few classes of dimos that it builds on."""

import json
import logging
import os
import queue
import sys
from pathlib import Path

import numpy as np
import pytest

import reel
from support import PATIENCE, fails_with, finish, until, with_child

STAND_INS = """
import logging, sys, types

def module(name, **members):
    parent, _, child = name.rpartition(".")
    if parent and parent not in sys.modules:
        module(parent)
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members, __path__=[])
    if parent:
        setattr(sys.modules[parent], child, sys.modules[name])

module("dimos.core.transport", PubSubTransport=type("PubSubTransport", (), {}))
module("dimos.protocol.pubsub.spec", PubSub=type("PubSub", (), {}))
module("dimos.protocol.pubsub.impl.lcmpubsub", Topic=None)
module("dimos.protocol.rpc.rpc_utils", serialize_exception=None, deserialize_exception=None)
module("dimos.protocol.rpc.spec", DEFAULT_RPC_TIMEOUT=60, DEFAULT_RPC_TIMEOUTS={}, RPCSpec=type("RPCSpec", (), {}))
module("dimos.utils.logging_config", setup_logger=lambda: logging.getLogger("dimos"))
import reel.dimos
"""
exec(STAND_INS, {})


@pytest.fixture
def bus():
    bus = reel.dimos.PubSub(queue_size=1000)
    yield bus
    bus.stop()


def listen(bus):
    heard = queue.SimpleQueue()
    bus.subscribe("/a", lambda value, _: heard.put(value))
    return lambda count: [heard.get(timeout=PATIENCE) for _ in range(count)]


def shared_mib():
    return sum(file.stat().st_blocks for file in Path(os.environ["REEL_SHM_DIR"]).glob("pub-*")) * 512 / 2**20


def test_one_large_message_sizes_only_its_own_slot(bus, monkeypatch):
    hear = listen(bus)
    sent = [0, bytes(3 << 20), *range(1, 900), bytes(3 << 20), 900]
    for value in sent:
        bus.publish("/a", value)
    assert hear(len(sent)) == sent
    assert 6 < shared_mib() < 40

    monkeypatch.setattr("reel.dimos._pubsub._IDLE_MAX", 0)
    bus.publish("/a", 901)
    assert hear(1) == [901]
    until(lambda: shared_mib() < 6)


def test_a_message_over_the_limit_is_refused_and_changes_nothing(bus):
    hear = listen(bus)
    with fails_with("too_large", "split it"):
        bus.publish("/a", np.zeros(513 << 20, np.uint8))  # Its pages are never touched.
    assert shared_mib() == 0
    bus.publish("/a", "small")
    assert hear(1) == ["small"]


def test_a_subscription_outlives_a_callback_that_exits(bus):
    heard = []
    bus.subscribe("/a", lambda value, _: sys.exit(heard.append(value)))
    bus.publish("/a", 1)
    bus.publish("/a", 2)
    until(lambda: heard == [1, 2])


def test_a_handler_stops_the_bus_inside_a_publish(bus, monkeypatch):
    publish = reel.Publisher.publish
    monkeypatch.setattr(reel.Publisher, "publish", lambda *arguments: (bus.stop(), publish(*arguments)))
    with fails_with("stopped"):
        bus.publish("/a", 1)


def test_calls_go_on_after_a_callback_that_exits():
    rpc, results, gate = reel.dimos.RPC(), queue.SimpleQueue(), queue.SimpleQueue()
    rpc.serve_rpc(gate.get, "Arm/home")
    rpc.call("Arm/home", ((), {}), sys.exit)
    gate.put(1)
    rpc.call("Arm/home", ((), {}), results.put)
    gate.put(1)
    assert results.get(timeout=PATIENCE) == 1
    rpc.stop()


def test_a_forked_child_goes_on_with_its_parents_bus_and_rpc(python):
    code = """
        import queue, threading
        bus, rpc, heard = reel.dimos.PubSub(10), reel.dimos.RPC(), queue.SimpleQueue()
        bus.subscribe("/a", lambda value, _: heard.put(value))
        rpc.serve_rpc(os.getpid, "Arm/pid")

        def use():
            bus.publish("/a", rpc.call_sync("Arm/pid", ((), {}))[0])

        use()
        holder = threading.Thread(target=lambda: (bus._lock.acquire(), rpc._lock.acquire()))  # As if it were busy.
        holder.start()
        holder.join()
        join(fork(lambda: (use(), bus.stop(), rpc.stop())))
        print([heard.get(timeout=60), heard.get(timeout=60)] == [os.getpid()] * 2)
    """
    assert finish(python(STAND_INS + with_child(code))) == "True\n"


def test_the_recorder_only_warns_of_keys_that_a_newer_dimos_sends(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    private = {"listen": ["tcp/127.0.0.1:0"], "multicast": False, "gossip": False}
    launch = {
        "topics": {"odom": "dimos/odom"},
        "config": {"db_path": "~/run.db", "transports": {"odom": "zenoh"}},
        "session": {**private, "scout_addr": "", "novelty": 1},
        "fashion": {},
    }
    lines, run = [], reel.Recorder.__new__(reel.Recorder)
    try:
        run._start(lambda log: reel._native.Recorder.launch(json.dumps(launch), log), lambda *line: lines.append(line))
    except reel.Error as error:
        if "has no Zenoh" in str(error):
            pytest.skip(str(error))
        raise
    run.close()
    warnings = " ".join(text for level, text in lines if level == logging.WARNING)
    assert ("novelty" in warnings, "fashion" in warnings, "scout_addr" in warnings) == (True, True, False)
    assert run.status().file == tmp_path / "run.db"
