"""One-way latency and round trip between two Python processes: reel, and where dimos is installed, dimos's own.

Usage: PYTHONPATH=build/release/python python3 bench/python_latency.py [--count N] [--rounds N]
"""

from __future__ import annotations

import argparse
import importlib.util
import multiprocessing
import os
import random
import statistics
import struct
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import reel

STAMP = struct.Struct("<d")
WARM_UP = 50


def dimos_queue(size: int) -> Any:
    from dimos.protocol.pubsub.impl.shmpubsub import PickleSharedMemory
    from dimos.protocol.pubsub.shm.ipc_factory import CpuShmQueue

    bus = PickleSharedMemory(prefer="cpu", default_capacity=size + 1024)
    bus._channel_class, bus._channel_kwargs = CpuShmQueue, {"slots": 16}
    return bus


def adapter_queue(size: int) -> Any:
    from reel.dimos import PubSub

    return PubSub(queue_size=16)


class PlainQueue:
    """reel's own classes, in the shape of dimos's."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.ends: dict[str, Any] = {}

    def publish(self, topic: str, payload: bytes) -> None:
        if topic not in self.ends:
            self.ends[topic] = reel.Publisher(topic, message_bytes_max=self.size)
        self.ends[topic].publish(payload)

    def subscribe(self, topic: str, callback: Callable[[memoryview, str], None]) -> None:
        subscriber = self.ends[topic] = reel.Subscriber(topic, delivery="queued", queue_messages=16)

        def deliver() -> None:
            for message in subscriber:
                callback(message.data, topic)

        threading.Thread(target=deliver).start()

    def stop(self) -> None:
        for end in self.ends.values():
            end.close()


def dimos_rpc() -> Any:
    from dimos.protocol.rpc.pubsubrpc import ShmRPC

    return ShmRPC()


def adapter_rpc() -> Any:
    from reel.dimos import RPC

    return RPC()


class PlainRpc:
    """reel's own classes, in the shape of dimos's."""

    end: Any = None

    def serve_rpc(self, function: Callable[[bytes], bytes], name: str) -> None:
        self.end = reel.Server(name)
        self.end.serve("call", lambda request: function(request.payload))
        self.end.start()

    def call_sync(self, name: str, arguments: tuple[list[bytes], object]) -> tuple[bytes, None]:
        self.end = self.end or reel.Client(name)
        return self.end.call("call", arguments[0][0], timeout=10), None

    def stop(self) -> None:
        self.end.close()


def rest() -> None:
    """Long enough for the peer to fall asleep, and irregular, so that it locks on to no polling interval."""
    time.sleep(random.uniform(0.002, 0.004))


def listen(make: Callable[[int], Any], size: int, topic: str, parent: Connection) -> None:
    delays: list[float] = []
    bus = make(size)
    bus.subscribe(topic, lambda payload, _: delays.append(time.monotonic() - STAMP.unpack_from(payload)[0]))
    parent.send(None)
    parent.recv()
    parent.send(delays)
    bus.stop()


def serve(make: Callable[[], Any], name: str, parent: Connection) -> None:
    rpc = make()
    rpc.serve_rpc(lambda payload: payload, name)
    parent.send(None)
    parent.recv()
    rpc.stop()


def start(target: Callable[..., None], *arguments: object) -> tuple[Any, Connection]:
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=target, args=(*arguments, theirs))
    process.start()
    ours.recv()
    return process, ours


def one_way(make: Callable[[int], Any], size: int, count: int) -> list[float]:
    topic = f"/bench_{os.getpid()}_{time.monotonic_ns()}"
    process, peer = start(listen, make, size, topic)
    bus, payload = make(size), bytearray(size)
    for _ in range(WARM_UP + count):
        STAMP.pack_into(payload, 0, time.monotonic())
        bus.publish(topic, payload)
        rest()
    peer.send(None)
    delays: list[float] = peer.recv()
    process.join()
    bus.stop()
    return delays[WARM_UP:]


def round_trip(make: Callable[[], Any], size: int, count: int) -> list[float]:
    name = f"bench_{os.getpid()}_{time.monotonic_ns()}"
    process, peer = start(serve, make, name)
    rpc, payload, delays = make(), bytes(size), []
    for _ in range(WARM_UP + count):
        began = time.monotonic()
        reply, _ = rpc.call_sync(name, ([payload], {}))
        delays.append(time.monotonic() - began)
        assert reply == payload
        rest()
    peer.send(None)
    process.join()
    rpc.stop()
    return delays[WARM_UP:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="messages in each round")
    parser.add_argument("--rounds", type=int, default=3, help="how often the contestants take turns")
    options = parser.parse_args()
    os.environ["REEL_DOMAIN"] = f"python-latency-{os.getpid()}"
    queues: dict[str, Any] = {"reel": PlainQueue}
    rpcs: dict[str, Any] = {"reel": PlainRpc}
    if importlib.util.find_spec("dimos") is None:
        print("dimos is not installed, so there is nothing to compare with.")
    else:
        queues |= {"reel.dimos": adapter_queue, "dimos": dimos_queue}
        rpcs |= {"reel.dimos": adapter_rpc, "dimos": dimos_rpc}

    print(f"{'':22}{'':12}{'p50 us':>9}{'p99 us':>9}{'dimos / this':>14}")
    for title, measure, contestants, size in (
        ("one way, 64 B", one_way, queues, 64),
        ("one way, 900 KB", one_way, queues, 900_000),
        ("round trip, 64 B", round_trip, rpcs, 64),
    ):
        delays: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(options.rounds):
            for name, make in contestants.items():
                delays[name] += measure(make, size, options.count)
        for name, times in delays.items():
            median, tail = statistics.median(times), statistics.quantiles(times, n=100)[98]
            ratio = f"{statistics.median(delays['dimos']) / median:.1f}" if "dimos" in delays else "-"
            print(f"{title:22}{name:12}{median * 1e6:9.0f}{tail * 1e6:9.0f}{ratio:>14}")


if __name__ == "__main__":
    main()
