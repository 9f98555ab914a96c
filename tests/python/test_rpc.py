import asyncio
import contextlib
import gc
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reel
from support import PATIENCE, fails_with, in_loop, until


class JammedError(Exception):
    pass


@contextlib.contextmanager
def serving(**handlers):
    with reel.Server("arm") as server, reel.Client("arm") as client:
        for method, handler in handlers.items():
            server.serve(method, handler)
        server.start()
        yield server, client


def raising(error):
    def handler(_):
        raise error

    return handler


def test_a_reply_is_any_buffer_or_nothing():
    handlers = {"double": lambda request: np.frombuffer(request.payload, np.int32) * 2, "none": lambda _: None}
    with serving(**handlers) as (_, client):
        assert client.call("double", np.int32([1, 2]), timeout=PATIENCE) == np.int32([2, 4]).tobytes()
        assert client.submit("none", timeout=None).result(PATIENCE) == b""


@pytest.mark.parametrize(
    ("handler", "kind", "message"),
    [
        (raising(ValueError("too far")), "ValueError", "too far"),
        (raising(JammedError("joint \udcff")), f"{__name__}.JammedError", "joint \\udcff"),
        (raising(reel.RemoteError("chosen", "why")), "chosen", "why"),
        (raising(SystemExit(4)), "SystemExit", "4"),
        (lambda _: "text", "TypeError", "a bytes-like object is required, not 'str'"),
    ],
)
def test_what_a_handler_raises_reaches_the_caller(handler, kind, message):
    with serving(move=handler) as (_, client), pytest.raises(reel.RemoteError) as caught:
        client.call("move", timeout=PATIENCE)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.code, copy.type, copy.message) == ("remote", kind, message)


def test_calls_that_cannot_run_fail_by_name():
    with serving(large=lambda _: bytes(1 << 20)) as (_, client):
        with fails_with("in_use"):
            reel.Server("arm")
        with fails_with("remote", "unknown_method"):
            client.call("other", timeout=PATIENCE)
        with fails_with("too_large"):
            client.call("large", timeout=PATIENCE)
    with reel.Client("arm") as client, fails_with("no_server"):
        client.submit("large", timeout=PATIENCE)


def test_a_timeout_reaches_the_handler():
    seen = []

    def linger(request):
        seen.append(request)
        until(lambda: request.cancelled)

    with serving(linger=linger) as (_, client):
        while not seen:  # A call that is late already never runs.
            with pytest.raises(TimeoutError):
                client.call("linger", timeout=0.05)
    assert seen[0].deadline <= time.monotonic()


def test_no_call_waits_for_another():
    together = threading.Barrier(40, timeout=PATIENCE)
    with serving(meet=lambda _: bytes([together.wait()])) as (_, client), ThreadPoolExecutor(20) as pool:
        futures = [client.submit("meet", timeout=PATIENCE) for _ in range(20)]
        futures += [pool.submit(client.call, "meet", timeout=PATIENCE) for _ in range(20)]
        assert sorted(future.result()[0] for future in futures) == list(range(40))


def test_a_handler_calls_its_own_server_and_closes_it():
    def descend(request):
        if request.payload:
            return client.call("descend", request.payload[1:], timeout=PATIENCE) + b"+"
        server.close()
        return b"bottom"

    with serving(descend=descend) as (server, client):
        assert client.call("descend", b"...", timeout=PATIENCE) == b"bottom+++"
        server.run()
        reel.Server("arm").close()


def test_closing_a_client_ends_its_calls():
    began = threading.Semaphore(0)

    def linger(request):
        began.release()
        until(lambda: request.cancelled)

    with serving(linger=linger) as (_, client), ThreadPoolExecutor(1) as pool:
        futures = [client.submit("linger", timeout=None), pool.submit(client.call, "linger", timeout=None)]
        assert all(began.acquire(timeout=PATIENCE) for _ in futures)
        client.close()
        assert [future.exception(PATIENCE).code for future in futures] == ["cancelled", "cancelled"]


def test_a_notification_runs():
    heard = []
    with serving(note=lambda request: heard.append((request.payload, request.deadline))) as (_, client):
        client.notify("note", b"hi")
        assert until(lambda: heard) == [(b"hi", None)]


def test_a_killed_server_is_named(python):
    child = python("""
        import os
        server = reel.Server("arm")
        server.serve("die", lambda _: os._exit(1))
        print()
        server.run()
    """)
    child.stdout.readline()
    with reel.Client("arm") as client, fails_with("server_died"):
        client.submit("die", timeout=None).result(PATIENCE)


@in_loop
async def test_coroutine_handlers_run_together_on_the_loop():
    arrived, everyone = [], asyncio.Event()

    async def meet(request):
        arrived.append(threading.current_thread())
        if len(arrived) == 200:
            everyone.set()
        await everyone.wait()
        return request.payload

    async with reel.Server("arm") as server, reel.Client("arm") as client:
        server.serve("meet", meet)
        running = asyncio.create_task(server.run_async())
        payloads = [bytes([number]) for number in range(200)]
        assert await asyncio.gather(*(client.call_async("meet", each, timeout=None) for each in payloads)) == payloads
        assert set(arrived) == {threading.current_thread()}
        server.stop()
        await running


@pytest.mark.parametrize("cause", ["the caller", "the server"])
@in_loop
async def test_cancelling_reaches_a_coroutine_handler(cause):
    began, ended = asyncio.Event(), asyncio.Event()

    async def linger(_):
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async with reel.Server("arm") as server, reel.Client("arm") as client:
        server.serve("linger", linger)
        running = asyncio.create_task(server.run_async())
        call = asyncio.create_task(client.call_async("linger", timeout=None))
        await began.wait()
        if cause == "the caller":
            call.cancel()
        else:
            running.cancel()
            with fails_with("cancelled"):
                await call
        await ended.wait()


def test_a_coroutine_handler_without_a_loop_says_so():
    async def handler(_):
        pass

    with serving(move=handler) as (_, client), fails_with("remote", "no event loop"):
        client.call("move", timeout=PATIENCE)


def test_a_call_under_way_keeps_its_client():
    dropped = threading.Event()
    with serving(wait=lambda _: bytes([dropped.wait(PATIENCE)])):
        future = reel.Client("arm").submit("wait", timeout=None)
        gc.collect()
        dropped.set()
        assert future.result(PATIENCE) == b"\1"
        del future


def test_closing_gives_up_the_calls_of_a_loop_that_no_longer_runs():
    loop, handed = asyncio.new_event_loop(), threading.Event()

    async def start():
        server.serve("never", lambda _: (handed.set(), loop.create_future())[1])
        server.start()

    with contextlib.closing(loop), reel.Server("arm") as server, reel.Client("arm") as client:
        loop.run_until_complete(start())
        future = client.submit("never", timeout=None)
        assert handed.wait(PATIENCE)
        server.close()
        assert future.exception(PATIENCE).code == "cancelled"
