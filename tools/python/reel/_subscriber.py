from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from typing import Literal

from . import _native
from ._common import Closing, as_list, results_of
from ._errors import Error, check_word
from ._native import Message
from ._values import Loss

# How many messages a coroutine takes in a row before it gives the loop's other work a turn.
_TURN = 64


class Subscriber(Closing):
    """Receives what is published from now on, on topics that match any of `patterns` (shell globs).

    `latest` delivery gives each topic's newest message. `queued` gives every one, through a queue for each publisher
    that `queue_messages` and `queue_bytes` bound; messages that are still borrowed count. `on_loss` is called inside
    the receiving call, before the message that follows the loss. With `type`, a publisher of any other type raises
    Error once, and is ignored. `spin` is how long to spin before sleeping.

    Iterating, with `for` or `async for`, goes on until it is closed. Threads and tasks that share it get each message
    once, and each of them in order.
    """

    # Whether its queues take memory only as they fill, and make do with less where it is short.
    _elastic = False

    def __init__(
        self,
        patterns: str | Iterable[str],
        *,
        delivery: Literal["latest", "queued"] = "latest",
        queue_messages: int = 1024,
        queue_bytes: int = 16 << 20,
        type: str = "",
        spin: float = 0,
        on_loss: Callable[[Loss], object] | None = None,
    ) -> None:
        check_word("delivery", delivery, "latest", "queued")
        self._native = _native.Subscriber(
            as_list(patterns), delivery == "queued", queue_messages, queue_bytes, type, spin, self._elastic
        )
        self._on_loss = on_loss
        self._lost = 0
        self._taken = results_of(self._native.take, Loss)
        self._idle_watches: list[_native.Watch] = []
        self._steps = 0

    @property
    def lost(self) -> int:
        """How many messages the receiving calls have so far found to be lost."""
        return self._lost

    def receive(self, timeout: float | None = None) -> Message | None:
        """The next message, or None once `timeout` has passed. A timeout of zero never waits."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            # What is fetched waits to be taken, so that neither Ctrl-C nor an on_loss that raises can lose it.
            fetched = self._native.fetch(deadline - time.monotonic())
            for taken in self._taken:
                if taken.__class__ is Message:  # Not isinstance(), which is a call.
                    return taken
                if taken.__class__ is not Loss:
                    break
                self._lost += taken.count
                if self._on_loss is not None:
                    self._on_loss(taken)
            if not fetched and time.monotonic() >= deadline:
                return None

    async def receive_async(self) -> Message:
        """The next message. Cancelling loses nothing."""
        while True:
            self._steps += 1
            if self._steps % _TURN == 0:
                await asyncio.sleep(0)
            if (message := self.receive(0)) is not None:
                return message
            # One for each coroutine that waits, since an event loop keeps one reader for a descriptor.
            idle = self._idle_watches
            watch = idle.pop() if idle else _native.Watch()
            try:
                if self._native.prepare(watch):
                    await _readable(watch.fileno())
            finally:
                idle.append(watch)

    def close(self) -> None:
        """Unsubscribes. A wait on another thread raises Error(`stopped`) within a tenth of a second."""
        self._idle_watches = []
        self._native.close()

    def __iter__(self) -> Subscriber:
        return self

    def __next__(self) -> Message:
        try:
            for message in results_of(self.receive):
                if message is not None:
                    return message
        except Error as error:
            if error.code != "stopped":
                raise
        raise StopIteration

    def __aiter__(self) -> Subscriber:
        return self

    async def __anext__(self) -> Message:
        try:
            return await self.receive_async()
        except Error as error:
            if error.code == "stopped":
                raise StopAsyncIteration from None
            raise


async def _readable(descriptor: int) -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
