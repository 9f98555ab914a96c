from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TypeAlias

from . import _native
from ._common import await_callbacks, call_back, start_thread

OnLog: TypeAlias = Callable[[int, str], object]

_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)


class Log:
    """Passes the lines of a recorder or a player on."""

    def __init__(self, on_log: OnLog) -> None:
        self.lines = _native.LogLines()
        self._passed = 0
        self._thread = start_thread("reel-log", self._pass_on, on_log)

    def end(self) -> None:
        self.lines.close()
        await_callbacks(self._thread, lambda: self._passed)

    def _pass_on(self, on_log: OnLog) -> None:
        for level, text in iter(self.lines.take, None):
            call_back(on_log, _LEVELS[level], text)
            self._passed += 1
