from __future__ import annotations

from . import _native
from ._common import NEVER, Closing, Payload, in_thread
from ._native import Loan


class Publisher(Closing):
    """Publishes one topic, `/name` or `/name#pkg.Type`, in the domain that REEL_DOMAIN names.

    A full queue costs that one subscriber the message, so publishing never waits and needs no asyncio form.
    Each queued message occupies `message_bytes_max`, so keep that close to the real maximum. A `latched` publisher
    hands its newest message to subscribers that arrive later.
    """

    def __init__(self, topic: str, *, type: str = "", message_bytes_max: int = 64 << 10, latched: bool = False) -> None:
        self._native = _native.Publisher(topic, type, message_bytes_max, latched)

    @property
    def id(self) -> int:
        """The random id that its messages carry."""
        return self._native.id()

    def publish(self, payload: Payload) -> None:
        """Copies `payload` into a slot and commits it. An array goes in C order."""
        self._native.publish(payload)

    def loan(self, size: int) -> Loan:
        """Lends `size` bytes. At most two loans can be open at once."""
        return self._native.loan(size)

    def wait_for_room(self, timeout: float | None = None) -> bool:
        """Waits until every queued subscriber has room for one more message, or has gone. False on timeout."""
        return self._native.wait_for_room(timeout, NEVER)

    async def wait_for_room_async(self, timeout: float | None = None) -> bool:
        return self.wait_for_room(0) or await in_thread(lambda stop: self._native.wait_for_room(timeout, stop))

    def wait_for_subscribers(self, count: int = 1, timeout: float | None = None) -> bool:
        """Waits until the topic has at least `count` subscribers. False on timeout."""
        return self._native.wait_for_subscribers(count, timeout, NEVER)

    async def wait_for_subscribers_async(self, count: int = 1, timeout: float | None = None) -> bool:
        return await in_thread(lambda stop: self._native.wait_for_subscribers(count, timeout, stop))

    def close(self) -> None:
        """Ends the publisher, once its loans have ended too. Messages already published are still delivered."""
        self._native.close()
