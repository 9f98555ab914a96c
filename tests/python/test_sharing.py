"""An iterator gives each item once and in order, however it is shared, cancelled or interrupted."""

import asyncio
import contextlib
import gc
import itertools
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import reel
from support import in_loop

COUNT = 2000


@pytest.fixture(params=["rows", "messages"])
def items(request, tmp_path):
    """An iterator of COUNT items, and what gives an item's number."""
    if request.param == "rows":
        with reel.Recorder(tmp_path / "run.db", from_=[]) as run:
            for number in range(COUNT):
                run.append("/a", b"%d" % number)
        with reel.Recording(tmp_path / "run.db") as recording:
            yield recording.read(), lambda row: int(row.payload)
        return
    with (
        reel.Subscriber("/a", delivery="queued", queue_messages=COUNT) as subscriber,
        reel.Publisher("/a", message_bytes_max=8) as publisher,
    ):
        for number in range(COUNT):
            publisher.publish(b"%d" % number)
        yield subscriber, lambda message: int(bytes(message))


@pytest.fixture
def _restless_threads():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.usefixtures("_restless_threads")
def test_threads_share_it(items):
    iterator, number_of = items
    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(lambda _: list(map(number_of, itertools.islice(iterator, COUNT // 4))), range(4)))
    assert sorted(itertools.chain(*shares)) == list(range(COUNT))
    assert all(share == sorted(share) for share in shares)


@pytest.mark.usefixtures("_restless_threads")
@in_loop
async def test_its_steps_are_cancelled(items):
    iterator, number_of = items
    numbers, steps = [], 0
    while len(numbers) < COUNT:
        step, steps = asyncio.ensure_future(anext(iterator)), steps + 1
        await asyncio.sleep(0)
        if steps % 4:
            step.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            numbers.append(number_of(await step))
    assert numbers == list(range(COUNT))


@in_loop
async def test_cancelled_waits_for_a_row_take_none_later(tmp_path):
    async with reel.Recorder(tmp_path / "run.db", from_=[]) as run:
        rows = reel.Recording(tmp_path / "run.db").read(follow=True)
        abandoned = [asyncio.ensure_future(anext(rows)) for _ in range(8)]
        await asyncio.sleep(0)
        for step in abandoned:
            step.cancel()
        for number in range(COUNT):
            run.append("/a", b"%d" % number)
    assert [int(row.payload) async for row in rows] == list(range(COUNT))


def test_a_signals_handler_keeps_raising(items):
    iterator, number_of = items
    taken, count, interrupted_at, armed = [None] * COUNT, 0, 0, False

    def interrupt(*_):
        nonlocal armed, interrupted_at
        if armed and count > interrupted_at:  # So that the slowest computer gets on too.
            armed, interrupted_at = False, count
            raise InterruptedError

    # A function of its own, since Python 3.13 lets what a handler raises at a loop's jump escape the blocks around it.
    def take_the_rest():
        nonlocal armed, count
        armed = True
        for taken[count] in iterator:
            count += 1
            if count == COUNT:
                break
        else:
            pytest.fail(f"it ended after {count} items")
        armed = False

    gc.collect()  # Or the handler might raise in a finaliser of an earlier test's garbage.
    usual = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
    try:
        while count < COUNT:
            with contextlib.suppress(InterruptedError):
                take_the_rest()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)
    assert interrupted_at > 0
    assert list(map(number_of, taken)) == list(range(COUNT))
