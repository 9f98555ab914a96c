from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError

from . import _native
from ._common import Closing, Payload, await_callbacks, call_back, start_thread

_DRIVER = "reel-client"


class _Reply(Future[bytes]):
    def add_done_callback(self, fn: Callable[[Future[bytes]], object]) -> None:
        super().add_done_callback(functools.partial(_call_back, fn))


class Client(Closing):
    """Calls the server that has `name`, whichever process that is at the time of each call.

    A call runs at most once. It ends in its reply, a RemoteError, or an Error whose code is `no_server` or `busy` (the
    handler has not run), `too_large`, `timeout`, `cancelled` or `server_died`. `spin` is how long to spin for a reply
    before sleeping.
    """

    def __init__(self, name: str, *, spin: float = 0) -> None:
        self._native = _native.Client(name, spin)
        self._pending: dict[int, Future[bytes]] = {}
        # Nothing here waits for a lock, since a signal's handler may submit too. So several of these threads may start,
        # and the one that gets the wheel stays.
        self._drivers: list[threading.Thread] = []
        self._wheel = threading.Lock()
        # The driving thread holds no reference to us, so that a client that is dropped ends it.
        weakref.finalize(self, self._native.close)

    def call(self, method: str, payload: Payload = b"", *, timeout: float | None) -> bytes:
        """Blocks until the call ends. Ctrl-C cancels it."""
        return self._native.call(method, payload, timeout)

    async def call_async(self, method: str, payload: Payload = b"", *, timeout: float | None) -> bytes:
        """Cancelling reaches the handler."""
        return await asyncio.wrap_future(self.submit(method, payload, timeout=timeout))

    def submit(self, method: str, payload: Payload = b"", *, timeout: float | None) -> Future[bytes]:
        """Sends the call, and raises what is known at once. Cancelling the future reaches the handler.

        The future's callbacks run on the client's one thread, and hold up its other futures. What they raise is logged.
        """
        native, pending = self._native, self._pending
        call_id = native.new_id()
        if not self._drivers:
            self._drivers.append(start_thread(_DRIVER, _drive, self._wheel, native.driver(), pending))
        future = pending[call_id] = _Reply()
        try:
            native.begin(call_id, method, payload, timeout)
        except BaseException:
            pending.pop(call_id, None)
            raise
        # Through `self`, so that a call under way keeps its client.
        future.add_done_callback(lambda ended: self._native.cancel(call_id) if ended.cancelled() else None)
        return future

    def notify(self, method: str, payload: Payload = b"") -> None:
        """Fire and forget: the server runs it even if this process now exits. Raises only what is known at once."""
        self._native.notify(method, payload)

    def close(self) -> None:
        """Ends the calls under way with `cancelled`."""
        self._native.close()
        for thread in self._drivers:
            await_callbacks(thread, self._pending.__len__)


def _drive(wheel: threading.Lock, driver: _native.Driver, pending: dict[int, Future[bytes]]) -> None:
    if not wheel.acquire(blocking=False):
        return
    while outcomes := driver.outcomes():
        for call_id, outcome in outcomes:
            _settle(pending.pop(call_id, None), outcome)


def _call_back(callback: Callable[[Future[bytes]], object], future: Future[bytes]) -> None:
    if threading.current_thread().name == _DRIVER:
        call_back(callback, future)
    else:
        callback(future)


def _settle(future: Future[bytes] | None, outcome: bytes | Exception) -> None:
    if future is None:
        return
    with contextlib.suppress(InvalidStateError):  # It was cancelled.
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
