from __future__ import annotations

import asyncio
import contextlib
import threading
import weakref
from concurrent.futures import Future, InvalidStateError

from . import _native
from ._common import Closing, Payload, start_thread


class Client(Closing):
    """Calls the server that has `name`, whichever process that is at the time of each call.

    A call runs at most once. It ends in its reply, a RemoteError, or an Error whose code is `no_server` or `busy` (the
    handler has not run), `too_large`, `timeout`, `cancelled` or `server_died`. `spin` is how long to spin for a reply
    before sleeping.
    """

    def __init__(self, name: str, *, spin: float = 0) -> None:
        self._native = _native.Client(name, spin)
        self._pending: dict[int, Future[bytes]] = {}
        self._lock = threading.Lock()
        self._driver: threading.Thread | None = None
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

        The future's callbacks run on the client's one thread, and hold up its other futures.
        """
        native, pending = self._native, self._pending
        call_id = native.new_id()
        with self._lock:
            if self._driver is None:
                self._driver = start_thread("reel-client", _drive, native.driver(), pending)
        future = pending[call_id] = Future[bytes]()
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
        if self._driver is not None and self._driver is not threading.current_thread():
            self._driver.join()


def _drive(driver: _native.Driver, pending: dict[int, Future[bytes]]) -> None:
    while outcomes := driver.outcomes():
        for call_id, outcome in outcomes:
            _settle(pending.pop(call_id, None), outcome)


def _settle(future: Future[bytes] | None, outcome: bytes | Exception) -> None:
    if future is None:
        return
    with contextlib.suppress(InvalidStateError):  # It was cancelled.
        if isinstance(outcome, Exception):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)
