from __future__ import annotations

import functools
import pickle
import re
import threading
from collections.abc import Callable
from typing import Any

from dimos.core.transport import PubSubTransport
from dimos.protocol.pubsub import spec
from dimos.protocol.pubsub.impl.lcmpubsub import Topic
from dimos.utils.logging_config import setup_logger

from .._common import start_thread
from .._errors import Error, make_error
from .._publisher import Publisher
from .._subscriber import Subscriber
from .._values import Loss

logger = setup_logger()

_SLOT_BYTES_MIN = 4 << 10
_SLOT_BYTES_MAX = 512 << 20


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


class PubSub(spec.PubSub):
    """dimos's pub/sub over reel's shared memory.

    A topic is a name, whose messages are pickled, or dimos's Topic, whose type gives their LCM encoding. A subscriber
    gets the latest value, or with `queue_size` every message, as long as it is no more than so many behind a publisher.
    Each subscription has a thread, on which its callback runs.
    """

    def __init__(self, queue_size: int | None = None) -> None:
        if queue_size is not None and queue_size < 1:
            raise make_error("invalid_argument", "a queue_size under 1 holds nothing; use None for the latest value")
        self.queue_size = queue_size
        self._lock = threading.Lock()
        self._publishers: dict[str, tuple[Publisher, int]] = {}
        self._subscriptions: dict[threading.Thread, Callable[[], None]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.queue_size,)

    def start(self) -> None:
        """There is nothing to connect to."""

    def stop(self) -> None:
        with self._lock:
            publishers, self._publishers = self._publishers, {}
            subscriptions, self._subscriptions = self._subscriptions, {}
        for publisher, _ in publishers.values():
            publisher.close()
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
            publisher, slot_bytes = self._publishers.get(channel, (None, 0))
            if publisher is None or chunks.size > slot_bytes:
                # dimos declares no sizes. Subscribers merge by publish time, so a successor keeps the order.
                slot_bytes = min(max(chunks.size * 3 // 2, _SLOT_BYTES_MIN), _SLOT_BYTES_MAX)
                publisher = Publisher(channel, message_bytes_max=slot_bytes)
                self._publishers[channel] = publisher, slot_bytes
            chunks.publish(publisher)

    def subscribe(self, topic: Any, callback: Callable[[Any, Any], object]) -> Callable[[], None]:
        if getattr(topic, "is_pattern", False):
            raise make_error("invalid_argument", f"{topic} is a pattern; name one topic, or use reel.Subscriber")
        kind = getattr(topic, "lcm_type", None)
        if hasattr(kind, "lcm_warmup"):
            topic.lcm_type.lcm_warmup()  # Its imports would hold up the first message for seconds.
        # As on LCM, a topic with a type is another channel than the same without one.
        pattern = re.sub(r"([*?[\\])", r"\\\1", str(topic)) + ("#" if kind is None else "")
        subscriber = Subscriber(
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
        except Exception as error:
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
