from __future__ import annotations

import functools
import pickle
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dimos.core.transport import PubSubTransport
from dimos.protocol.pubsub import spec
from dimos.protocol.pubsub.impl.lcmpubsub import Topic
from dimos.utils.logging_config import setup_logger

from .._common import start_thread
from .._errors import Error, make_error
from .._process import PerProcess
from .._publisher import Publisher
from .._subscriber import Subscriber
from .._values import Loss

logger = setup_logger()

_SLOT_BYTES_MIN = 4 << 10
_SLOT_BYTES_MAX = 512 << 20
# A message takes no slot of more than so many times its size.
_WASTE_MAX = 8
# Slots of a size that no message has needed for so long are given back.
_IDLE_MAX = 5.0


class _Chunks:
    """A file that only refers to what is written, so that a large array in a pickle is copied once: into the slot."""

    def __init__(self) -> None:
        self._views: list[memoryview] = []
        self.size = 0

    def write(self, chunk: Any) -> None:
        self._views.append(pickle.PickleBuffer(chunk).raw())
        self.size += len(self._views[-1])

    def publish(self, publisher: Publisher) -> None:
        if len(self._views) == 1:
            publisher.publish(self._views[0])
            return
        with publisher.loan(self.size) as loan:
            end = 0
            for view in self._views:
                start, end = end, end + len(view)
                loan.data[start:end] = view


@dataclass
class _Size:
    publisher: Publisher
    slot_bytes: int
    used: float


class _Outlet:
    """A topic's publishers, one for each size of message: dimos declares none, and a publisher has one size of slot.

    Subscribers merge by publish time, so the order is kept.
    """

    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._sizes: list[_Size] = []  # The smallest first.

    def publish(self, chunks: _Chunks) -> None:
        if chunks.size > _SLOT_BYTES_MAX:
            text = f"a message of {chunks.size} bytes on {self._channel} is over the limit of {_SLOT_BYTES_MAX}"
            raise make_error("too_large", f"{text}; split it")
        now = time.monotonic()
        size = self._size_for(chunks.size)
        size.used = now
        chunks.publish(size.publisher)
        if len(self._sizes) > 1:
            self._sizes = [each for each in self._sizes if now - each.used <= _IDLE_MAX]

    def close(self) -> None:
        for size in self._sizes:
            size.publisher.close()

    def _size_for(self, needed: int) -> _Size:
        for size in self._sizes:
            if needed <= size.slot_bytes <= max(needed, _SLOT_BYTES_MIN) * _WASTE_MAX:
                return size
        slot_bytes = min(max(needed * 3 // 2, _SLOT_BYTES_MIN), _SLOT_BYTES_MAX)
        size = _Size(Publisher(self._channel, message_bytes_max=slot_bytes), slot_bytes, 0)
        self._sizes = sorted([*self._sizes, size], key=lambda each: each.slot_bytes)
        return size


class _Subscriber(Subscriber):
    # A queue_size that suits small messages would reserve gigabytes for one large one.
    _elastic = True


class PubSub(PerProcess, spec.PubSub):
    """dimos's pub/sub over reel's shared memory.

    A topic is a name, whose messages are pickled, or dimos's Topic, whose type gives their LCM encoding. A subscriber
    gets the latest value, or with `queue_size` every message, as long as it is no more than so many behind a publisher.
    Each subscription has a thread, on which its callback runs. A forked child starts without subscriptions.
    """

    def __init__(self, queue_size: int | None = None) -> None:
        if queue_size is not None and queue_size < 1:
            raise make_error("invalid_argument", "a queue_size under 1 holds nothing; use None for the latest value")
        self.queue_size = queue_size
        PerProcess.__init__(self)

    def _start_over(self) -> None:
        self._lock = threading.RLock()  # A signal's handler may publish or stop too.
        self._outlets: dict[str, _Outlet] = {}
        self._subscriptions: dict[threading.Thread, Callable[[], None]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.queue_size,)

    def start(self) -> None:
        """There is nothing to connect to."""

    def stop(self) -> None:
        with self._lock:
            outlets, self._outlets = self._outlets, {}
            subscriptions, self._subscriptions = self._subscriptions, {}
        for outlet in outlets.values():
            outlet.close()
        for unsubscribe in subscriptions.values():
            unsubscribe()
        for thread in subscriptions:
            if thread is not threading.current_thread():
                thread.join(timeout=2)  # As long as dimos waits for a callback.

    def publish(self, topic: Any, message: Any) -> None:
        chunks = _Chunks()
        if getattr(topic, "lcm_type", None) is None:
            pickle.dump(message, chunks, protocol=5)
        else:
            chunks.write(message if isinstance(message, bytes) else message.lcm_encode())
        channel = str(topic)
        with self._lock:
            outlet = self._outlets.get(channel) or self._outlets.setdefault(channel, _Outlet(channel))
            outlet.publish(chunks)

    def subscribe(self, topic: Any, callback: Callable[[Any, Any], object]) -> Callable[[], None]:
        if getattr(topic, "is_pattern", False):
            raise make_error("invalid_argument", f"{topic} is a pattern; name one topic, or use reel.Subscriber")
        kind = getattr(topic, "lcm_type", None)
        if hasattr(kind, "lcm_warmup"):
            topic.lcm_type.lcm_warmup()  # Its imports would hold up the first message for seconds.
        # As on LCM, a topic with a type is another channel than the same without one.
        pattern = re.sub(r"([*?[\\])", r"\\\1", str(topic)) + ("#" if kind is None else "")
        subscriber = _Subscriber(
            pattern,
            delivery="latest" if self.queue_size is None else "queued",
            queue_messages=self.queue_size or 1,
            queue_bytes=1 << 62,
            on_loss=_log_loss,
        )
        ended = threading.Event()

        def unsubscribe() -> None:
            ended.set()
            subscriber.close()

        # Either way a copy, so that the slot goes back before the callback runs.
        decode = pickle.loads if kind is None else lambda view: kind.lcm_decode(bytes(view))
        with self._lock:
            self._subscriptions = {thread: end for thread, end in self._subscriptions.items() if thread.is_alive()}
            thread = start_thread("reel-subscriber", _deliver, subscriber, ended, decode, callback, topic)
            self._subscriptions[thread] = unsubscribe
        return unsubscribe


def _deliver(
    subscriber: Subscriber,
    ended: threading.Event,
    decode: Callable[[memoryview], Any],
    callback: Callable[[Any, Any], object],
    topic: Any,
) -> None:
    while not ended.is_set():
        try:
            value = decode(next(subscriber).data)
            if not ended.is_set():
                callback(value, topic)
        except BaseException as error:  # Even sys.exit() must not end the subscription.
            if not ended.is_set():
                logger.error(f"{topic}: {error}", exc_info=not isinstance(error, Error))


def _log_loss(loss: Loss) -> None:
    logger.warning(
        f"{loss.topic}: lost {loss.count or 'some'} messages ({loss.cause}); if the queue overflowed, raise queue_size "
        "or make the callback quicker"
    )


class Transport(PubSubTransport):
    """A dimos stream over reel's shared memory: LCM-encoded if `type` has that encoding, and otherwise pickled.

    It gives the latest value, or with `queue_size` every message. reel's recorder has its own queue either way.
    """

    def __init__(self, topic: str, type: type | None = None, *, queue_size: int | None = None) -> None:
        super().__init__(Topic(topic, type if hasattr(type, "lcm_encode") else None))
        self._pubsub = PubSub(queue_size)

    def __reduce__(self) -> tuple[object, ...]:
        return functools.partial(type(self), queue_size=self._pubsub.queue_size), (
            self.topic.topic,
            self.topic.lcm_type,
        )

    def start(self) -> None:
        self._pubsub.start()

    def stop(self) -> None:
        self._pubsub.stop()

    def broadcast(self, selfstream: object, value: Any) -> None:
        self._pubsub.publish(self.topic, value)

    def subscribe(self, callback: Callable[[Any], object], selfstream: object = None) -> Callable[[], None]:
        return self._pubsub.subscribe(self.topic, lambda value, _: callback(value))
