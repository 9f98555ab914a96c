from __future__ import annotations

import asyncio
import inspect
import itertools
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeAlias

from . import _native
from ._common import Closing, Payload, logger, start_thread
from ._errors import RemoteError, make_error
from ._process import at_exit, not_at_exit


class Request:
    """A call as its handler sees it."""

    __slots__ = ("_call", "method", "payload")

    def __init__(self, call: _native.Call) -> None:
        self._call = call
        self.method = call.method()
        self.payload = call.payload()

    @property
    def deadline(self) -> float | None:
        """When the caller stops waiting, on the clock of time.monotonic()."""
        return self._call.deadline()

    @property
    def cancelled(self) -> bool:
        """Whether the deadline has passed, the caller has cancelled or died, or the server is stopping."""
        return self._call.cancelled()


Handler: TypeAlias = Callable[[Request], Payload]


class Server(Closing):
    """Takes `name` in the domain, and serves its methods from start() or run() on. Raises Error if it is in use.

    `message_bytes_max` bounds each request and reply, and `calls_max` the handlers that run at once. `spin` is how long
    to spin before sleeping. `same_user_only` refuses other users, also in a domain that is shared with them.
    """

    def __init__(
        self,
        name: str,
        *,
        message_bytes_max: int = 64 << 10,
        calls_max: int = 16384,
        spin: float = 0,
        same_user_only: bool = False,
    ) -> None:
        self._native = _native.Server(name, message_bytes_max, calls_max, spin, same_user_only)
        self._handlers: dict[str, Handler] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tickets = itertools.count()
        self._on_loop: dict[int, tuple[_native.Call, Callable[[], object]]] = {}  # With what cancels each.
        self._tasks: set[asyncio.Future[Payload]] = set()
        self._started = False
        self._is_over = False
        # Only the server's own threads take the lock. A signal's handler, which may close, never runs on those.
        self._lock = threading.Lock()
        self._threads: set[threading.Thread] = set()
        self._ended: Future[None] = Future()
        self._ended.set_running_or_notify_cancel()

    def serve(self, method: str, handler: Handler) -> None:
        """Has `handler` answer `method`, in place of any earlier one. It returns the reply, or None for an empty one.

        What it raises reaches the caller as a RemoteError. Handlers run concurrently. A plain function runs on a thread
        that no other call waits for, so it may block and make calls of its own. An `async def` runs on the event loop
        that called serve() or started the server, and is cancelled when its request is.
        """
        self._note_loop()
        self._handlers[method] = handler
        self._native.serve(method)

    def start(self) -> None:
        """Serves in the background. Calls wait until then. Idempotent."""
        self._native.check_process()
        self._note_loop()
        if not self._started:  # Should two get here at once, the spare thread retires.
            at_exit(self._native.stop)
            start_thread("reel-handler", self._work)
            self._started = True

    def run(self) -> None:
        """Serves until stop(), and returns once every handler has and the name is free. Ctrl-C stops it too."""
        self.start()
        try:
            self._ended.result()
        finally:
            self.stop()

    async def run_async(self) -> None:
        """As run(). Cancelling it stops the server."""
        self.start()
        try:
            await asyncio.wrap_future(self._ended)
        finally:
            self.stop()

    def stop(self) -> None:
        """Refuses new calls, cancels the running ones, and returns at once. Their replies still count."""
        self._native.stop()

    def close(self) -> None:
        """Stops, and waits until every handler has returned and the name is free.

        Where that would never end, in a handler or on the event loop while a handler needs it, it only stops.
        """
        if not self._native.usable():
            return
        self.stop()
        self.start()  # Calls that have been waiting are told that there is no server.
        if threading.current_thread() in self._threads:
            return
        while not self._is_over:
            time.sleep(0.001)
            if self._loop is None or not self._on_loop:
                continue
            if self._loop is _running_loop():
                return
            if not self._loop.is_running():
                for call, _ in list(self._on_loop.values()):
                    call.abandon()

    async def close_async(self) -> None:
        if asyncio.current_task() in self._tasks:
            self.stop()
        else:
            await super().close_async()

    def _note_loop(self) -> None:
        if self._loop is None or self._loop.is_closed():
            self._loop = _running_loop()

    def _work(self) -> None:
        ours = threading.current_thread()
        with self._lock:
            if self._is_over:
                return
            self._threads.add(ours)
        while (taken := self._native.take()) is not None:
            work, last = taken
            if last:
                try:
                    start_thread("reel-handler", self._work)
                except RuntimeError as error:
                    logger.warning("calls must wait for each other: %s; raise the limit of threads", error)
            if not isinstance(work, int):
                self._handle(work)
            elif (unwanted := self._on_loop.get(work)) is not None:
                unwanted[1]()
        with self._lock:
            self._threads.remove(ours)
            if self._threads:
                return
            failure = self._native.failure()
            self._native.close()
            self._is_over = True
        not_at_exit(self._native.stop)
        if failure is None:
            self._ended.set_result(None)
        else:
            logger.error("a server has stopped serving: %s", failure)
            self._ended.set_exception(failure)

    def _handle(self, call: _native.Call) -> None:
        if call.cancelled():
            call.abandon()
            return
        request = Request(call)
        try:
            reply = self._handlers[request.method](request)
            if type(reply) is not bytes and inspect.isawaitable(reply):
                self._hand_to_loop(call, reply)
            else:
                call.reply(b"" if reply is None else reply)
        except BaseException as error:
            _fail(call, error)

    def _hand_to_loop(self, call: _native.Call, awaitable: Awaitable[Payload]) -> None:
        loop = self._loop
        if loop is None or loop.is_closed():
            if inspect.iscoroutine(awaitable):
                awaitable.close()
            raise make_error("invalid_argument", "an async handler has no event loop; start the server inside one")
        ticket = next(self._tickets)
        tasks: list[asyncio.Future[Payload]] = []

        def begin() -> None:
            tasks.append(task := asyncio.ensure_future(awaitable))
            self._tasks.add(task)
            task.add_done_callback(end)

        def end(task: asyncio.Future[Payload]) -> None:
            self._tasks.discard(task)
            del self._on_loop[ticket]
            try:
                reply = task.result()
                call.reply(b"" if reply is None else reply)
            except BaseException as error:
                _fail(call, error)

        def cancel() -> None:
            try:
                loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            except RuntimeError:  # The loop has closed, and will never answer.
                call.abandon()

        self._on_loop[ticket] = call, cancel
        loop.call_soon_threadsafe(begin)
        self._native.watch(call, ticket)


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _fail(call: _native.Call, error: BaseException) -> None:
    if isinstance(error, RemoteError):
        name, text = error.type, error.message
    else:
        logger.info("the handler of %s raised", call.method(), exc_info=error)
        kind = type(error)
        name = kind.__qualname__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"
        try:
            text = str(error)
        except Exception:
            text = "its text cannot be made"
    call.fail(name.encode(errors="backslashreplace"), text.encode(errors="backslashreplace"))
