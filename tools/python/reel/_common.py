"""What the classes share: closing, callbacks, and the asyncio form of a blocking wait."""

from __future__ import annotations

import asyncio
import functools
import importlib
import itertools
import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._native import Stop

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

# Anything with the buffer protocol. There is no type for that which NumPy's arrays have before Python 3.12.
Payload: TypeAlias = Any
StrPath: TypeAlias = str | os.PathLike[str]
# NumPy's, which need not be installed.
Array: TypeAlias = Any

# For the waits that only Ctrl-C ends.
NEVER = Stop()

# How long close() waits for a callback that does not return.
CALLBACK_PATIENCE = 5.0

logger = logging.getLogger("reel")


class Closing:
    """Makes an object with close() a context manager of both kinds."""

    def close(self) -> None:
        raise NotImplementedError

    async def close_async(self) -> None:
        """As close(), without holding up the event loop."""
        await in_thread(lambda _: self.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close_async()


def start_thread(name: str, target: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, name=name, daemon=True)
    thread.start()
    return thread


def call_back(callback: Callable[..., object], *args: object) -> None:
    """Calls the user from a thread of ours, which others rely on, and so must survive even sys.exit()."""
    try:
        callback(*args)
    except SystemExit:
        logger.exception("sys.exit() in a callback does not end the program; tell the main thread instead")
    except BaseException:
        logger.exception("the callback %r raised", callback)


def await_callbacks(thread: threading.Thread, progress: Callable[[], object]) -> None:
    """Waits for the end of a thread that calls the user, for as long as `progress` keeps changing.

    Not for ever: this may be a signal's handler, which has interrupted the holder of a lock that a callback needs.
    """
    seen = object()
    while thread.is_alive() and thread is not threading.current_thread() and seen != (seen := progress()):
        thread.join(CALLBACK_PATIENCE)


async def in_thread(wait: Callable[[Stop], T]) -> T:
    """Awaits `wait`, which cancelling stops. Its thread is its own, since long waits would use up the loop's pool."""
    stop = Stop()
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(wait(stop))
        except BaseException as error:
            future.set_exception(error)

    start_thread("reel-wait", run)
    try:
        return await asyncio.wrap_future(future)
    finally:
        stop.request()


def results_of(function: Callable[..., T], *args: object) -> Iterator[T]:
    """Makes the call at each step. Ctrl-C strikes as a plain call returns, and takes its result, but not at a step."""
    return itertools.starmap(function, itertools.repeat(args))


def as_list(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@functools.cache
def need(package: str) -> Any:
    """Imports a package that only some features need."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs the package {package}; install it with pip or conda", name=package
        ) from error


def as_paths(paths: StrPath | Iterable[StrPath]) -> list[bytes]:
    """Absolute, so that another process finds them too."""
    each = [paths] if isinstance(paths, (str, os.PathLike)) else paths
    return [os.path.abspath(as_path(path)) for path in each]


def as_path(path: StrPath) -> bytes:
    return os.path.expanduser(os.fsencode(path))
