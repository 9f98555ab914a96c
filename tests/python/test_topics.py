import asyncio
import copy
import gc
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reel
from support import PATIENCE, fails_with, in_loop

# The second releases its export at once and keeps the pointer, and the third keeps only a slice.
VIEWERS = [
    lambda data: np.frombuffer(data, np.uint8),
    lambda data: np.ndarray(len(data), np.uint8, buffer=data),
    lambda data: data[0:],
]


def test_a_message_carries_its_payload_and_origin():
    with reel.Subscriber("/cam/*") as subscriber, reel.Publisher("/cam/left#pkg.Type") as publisher:
        assert subscriber.receive(0) is None
        before = time.monotonic()
        publisher.publish(b"abc")
        message = subscriber.receive(0)
        assert (bytes(message), message.topic, message.type) == (b"abc", "/cam/left", "pkg.Type")
        assert (message.publisher, message.sequence, message.latched) == (publisher.id, 0, False)
        assert before <= message.publish_time <= time.monotonic()
        assert message.data.readonly
        assert bytes(copy.copy(message)) == b"abc"


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24, dtype=np.uint16).reshape(2, 3, 4),
        np.arange(24.0).reshape(4, 6).T,
        np.arange(300_000, dtype=np.uint8).reshape(100, 1000, 3)[::2, :, ::-1],
        np.zeros(0),
    ],
    ids=["contiguous", "transposed", "large and strided", "empty"],
)
def test_an_array_goes_in_c_order(array):
    with reel.Subscriber("/a") as subscriber, reel.Publisher("/a", message_bytes_max=1 << 20) as publisher:
        publisher.publish(array)
        assert subscriber.receive(0).data == array.tobytes()


def test_a_frame_is_filled_and_viewed_in_place():
    with reel.Subscriber("/a") as subscriber, reel.Publisher("/a", message_bytes_max=1 << 20) as publisher:
        with publisher.loan(480 * 640) as loan:
            np.frombuffer(loan.data, np.uint8).reshape(480, 640)[:] = np.arange(640) % 256
        frame = np.frombuffer(subscriber.receive(0).data, np.uint8).reshape(480, 640)
        assert frame[479, 300] == 44
        with open("/proc/self/maps") as maps:
            ranges = [line.split()[0].split("-") for line in maps if "/dev/shm/" in line]
        assert any(int(low, 16) <= frame.ctypes.data < int(high, 16) for low, high in ranges)


@pytest.mark.parametrize("view_of", VIEWERS)
def test_a_view_keeps_its_slot_whatever_is_closed(view_of):
    subscriber = reel.Subscriber("/a", delivery="queued", queue_messages=1)
    publisher = reel.Publisher("/a")
    publisher.publish(b"first")
    with subscriber.receive(0) as message:
        view = view_of(message.data)
    with fails_with("invalid_argument", "released"):
        bytes(message)
    assert not publisher.wait_for_room(0)
    for _ in range(20):
        publisher.publish(b"other")
    publisher.close()
    subscriber.close()
    gc.collect()
    assert bytes(view) == b"first"


def test_the_last_view_gives_the_slot_back():
    with reel.Subscriber("/a", delivery="queued", queue_messages=1) as subscriber, reel.Publisher("/a") as publisher:
        publisher.publish(b"x")
        view = subscriber.receive(0).data
        assert not publisher.wait_for_room(0)
        del view
        assert publisher.wait_for_room(0)


@pytest.mark.parametrize("view_of", VIEWERS)
def test_a_loan_is_not_published_while_it_can_be_written(view_of):
    with reel.Subscriber("/a") as subscriber, reel.Publisher("/a") as publisher:
        loan = publisher.loan(4)
        loan.data[:] = b"abcd"
        view = view_of(loan.data)
        with pytest.raises(BufferError, match="`del`"):
            loan.commit()
        assert subscriber.receive(0) is None
        del view
        loan.commit(3)
        assert bytes(subscriber.receive(0)) == b"abc"
        with fails_with("invalid_argument", "has ended"):
            loan.commit()


def test_a_block_that_raises_publishes_nothing_and_its_view_stays_harmless():
    with reel.Subscriber("/a", delivery="queued") as subscriber, reel.Publisher("/a") as publisher:
        views = []

        def fill():
            with publisher.loan(4) as loan:
                views.append(loan.data)
                raise KeyError

        with pytest.raises(KeyError):
            fill()
        publisher.publish(b"good")
        publisher.close()
        views[0][:] = b"evil"
        assert bytes(subscriber.receive(0)) == b"good"
        assert subscriber.receive(0) is None


def test_latest_skips_and_queued_counts_its_loss_in_place():
    seen = []
    with (
        reel.Subscriber("/a") as latest,
        reel.Subscriber("/a", delivery="queued", queue_messages=2, on_loss=seen.append) as queued,
        reel.Publisher("/a") as publisher,
    ):
        for number in range(5):
            publisher.publish(bytes([number]))
        assert bytes(latest.receive(0)) == b"\4"
        seen += [bytes(queued.receive(0)), bytes(queued.receive(0))]
        publisher.publish(b"\5")
        seen.append(bytes(queued.receive(0)))
        assert seen == [b"\0", b"\1", reel.Loss("/a", "", "queue_overflow", publisher.id, 2, 3), b"\5"]
        assert (latest.lost, queued.lost) == (0, 3)


def test_a_loss_callback_that_raises_costs_no_message():
    with (
        reel.Subscriber("/a", delivery="queued", queue_messages=1, on_loss=lambda _: 1 / 0) as subscriber,
        reel.Publisher("/a") as publisher,
    ):
        publisher.publish(b"0")
        publisher.publish(b"1")
        subscriber.receive(0)
        publisher.publish(b"2")
        with pytest.raises(ZeroDivisionError):
            subscriber.receive(0)
        assert bytes(subscriber.receive(0)) == b"2"


def test_errors_have_codes_and_the_usual_bases():
    with reel.Publisher("/a", type="pkg.One", message_bytes_max=8) as publisher:
        with fails_with("too_large"):
            publisher.publish(bytes(9))
        with pytest.raises(TypeError, match="bytes-like"):
            publisher.publish("text")
        with reel.Subscriber("/a", type="pkg.Other") as subscriber:
            publisher.publish(b"")
            with fails_with("type_mismatch"):
                subscriber.receive(0)
    with fails_with("stopped", "publisher is closed"):
        publisher.publish(b"")
    with pytest.raises(ValueError, match="'latest' or 'queued'"):
        reel.Subscriber("/a", delivery="all")


def test_threads_share_a_publisher_and_closing_ends_an_iteration():
    with reel.Subscriber("/a", delivery="queued") as subscriber, reel.Publisher("/a", message_bytes_max=8) as publisher:
        numbers = []

        def listen():
            for message in subscriber:
                numbers.append(int(bytes(message)))
                if len(numbers) == 500:
                    pool.submit(subscriber.close)

        with ThreadPoolExecutor(5) as pool:
            listener = pool.submit(listen)
            list(pool.map(lambda number: publisher.publish(b"%d" % number), range(500)))
            listener.result(PATIENCE)
        assert sorted(numbers) == list(range(500))


@in_loop
async def test_coroutines_lose_nothing_through_a_small_queue_and_cancellations():
    async with reel.Publisher("/a") as publisher:
        assert not await publisher.wait_for_subscribers_async(timeout=0.01)
        waiting = asyncio.create_task(publisher.wait_for_subscribers_async())
        async with reel.Subscriber("/a", delivery="queued", queue_messages=2) as subscriber:
            assert await waiting

            async def send():
                for number in range(100):
                    assert await publisher.wait_for_room_async()
                    publisher.publish(bytes([number]))

            sending = asyncio.create_task(send())
            received = []
            while len(received) < 100:
                attempt = asyncio.create_task(subscriber.receive_async())
                await asyncio.sleep(0)
                attempt.cancel()
                (outcome,) = await asyncio.gather(attempt, return_exceptions=True)
                if isinstance(outcome, reel.Message):
                    with outcome:
                        received += bytes(outcome)
            await sending
            assert received == list(range(100))


@in_loop
async def test_several_coroutines_wait_on_one_subscriber_until_it_closes():
    subscriber = reel.Subscriber("/a", delivery="queued")
    received = asyncio.Queue()

    async def listen():
        async for message in subscriber:
            received.put_nowait(bytes(message))

    listeners = asyncio.gather(listen(), listen())
    with reel.Publisher("/a") as publisher:
        for payload in (b"1", b"2", b"3"):
            await asyncio.sleep(0)
            publisher.publish(payload)
            assert await received.get() == payload
    subscriber.close()
    await listeners


def test_threads_and_their_loops_share_a_subscriber():
    with reel.Subscriber("/a", delivery="queued") as subscriber, reel.Publisher("/a") as publisher:

        def in_new_loop():
            async def two():
                return await asyncio.gather(subscriber.receive_async(), subscriber.receive_async())

            return [bytes(message) for message in asyncio.run(asyncio.wait_for(two(), PATIENCE))]

        with ThreadPoolExecutor(3) as pool:
            loops = [pool.submit(in_new_loop), pool.submit(in_new_loop)]
            blocking = pool.submit(lambda: [bytes(subscriber.receive(PATIENCE))])
            for number in range(5):
                publisher.publish(bytes([number]))
            assert sorted(each for done in [*loops, blocking] for each in done.result()) == [
                bytes([n]) for n in range(5)
            ]
