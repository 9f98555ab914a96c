"""What happens to our objects when the process forks or ends."""

from __future__ import annotations

import atexit
import multiprocessing
import multiprocessing.util
import os
import threading
import weakref
from collections.abc import Callable

_hooks: dict[Callable[[], None], None] = {}
_renewable: weakref.WeakValueDictionary[int, PerProcess] = weakref.WeakValueDictionary()


class PerProcess:
    """An object that connects on demand, and so can start over in a forked child."""

    def __init__(self) -> None:
        self._start_over()
        _renewable[id(self)] = self

    def _start_over(self) -> None:
        """Makes the locks and the connections' tables, without using any earlier ones."""
        raise NotImplementedError


def at_exit(hook: Callable[[], None]) -> None:
    """As atexit.register(), but also in a forked worker of multiprocessing, which ends without running those."""
    _hooks[hook] = None
    atexit.register(hook)


def not_at_exit(hook: Callable[[], None]) -> None:
    _hooks.pop(hook, None)
    atexit.unregister(hook)


def _watch_worker(_: object = None) -> None:
    multiprocessing.util.Finalize(None, _end_worker, exitpriority=0)


def _end_worker() -> None:
    # The worker has yet to wait for its threads, which may still record. It then waits for this one too.
    if _awaited_threads():
        threading.Thread(target=_run_hooks, name="reel-exit", daemon=False).start()
    else:
        _run_hooks()


def _awaited_threads() -> list[threading.Thread]:
    ours = threading.current_thread()
    return [each for each in threading.enumerate() if each is not ours and not each.daemon and each.is_alive()]


def _run_hooks() -> None:
    while threads := _awaited_threads():
        threads[0].join()
    for hook in reversed(list(_hooks)):
        hook()


def _begin_child() -> None:
    for each in list(_renewable.values()):
        each._start_over()


os.register_at_fork(after_in_child=_begin_child)
# A worker drops the finalizers that it inherits, and then makes this call.
multiprocessing.util.register_after_fork(_watch_worker, _watch_worker)
if multiprocessing.parent_process() is not None:
    _watch_worker()
