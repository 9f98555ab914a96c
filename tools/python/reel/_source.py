"""What a Recording shares with its streams: its name, its open files, and what is known of its time line."""

from __future__ import annotations

import datetime
import math
import numbers
import secrets
import weakref
from typing import Any, TypeAlias

from . import _native
from ._errors import invalid

# Seconds, text as the command takes it, or the standard library's objects.
Time: TypeAlias = float | str | datetime.timedelta | datetime.datetime

# No run is so long.
_FOR_EVER = 1e9


class Source:
    def __init__(self, file: bytes, types: list[bytes]) -> None:
        self.file = file
        self.types = types
        self.owner = secrets.randbits(64)
        self.recording: Any = None  # A weak reference.
        self._finder = _native.WindowFinder(file)
        weakref.finalize(self, _native.close_files, self.owner)

    def __reduce__(self) -> tuple[object, ...]:
        return Source, (self.file, self.types)

    def window(
        self, start: Time | None, duration: Time | None, end: Time | None, around: Time | None, *reach: Time | None
    ) -> tuple[float, float | None]:
        """The start and the duration, in seconds. `reach` is before and after."""
        mark = f"#{around}" if isinstance(around, numbers.Integral) else _words(around)
        first = "" if start == 0 else _words(start)
        if isinstance(duration, (int, float)) and duration >= _FOR_EVER:
            duration = None
        return self._finder.window([first, _words(duration), _words(end), mark, *map(_words, reach)])

    def moment(self, time: Time) -> float:
        return self._finder.moment(_words(time))


def as_length(name: str, time: Time | None) -> float | None:
    return None if time is None else _native.length(name, _words(time))


def as_stamp(time: float | datetime.datetime) -> float:
    if isinstance(time, datetime.datetime):
        return time.timestamp()
    if not isinstance(time, numbers.Real):
        raise invalid(f"{time!r} is no stamp; give Unix seconds or a datetime, or for a time in the run, use window()")
    return float(time)


def _words(time: Time | None) -> str:
    if time is None:
        return ""
    if isinstance(time, str):
        return time or "''"  # An empty mark is none, and must not select everything.
    if isinstance(time, datetime.datetime):
        return f"@{time.timestamp()!r}"
    if isinstance(time, datetime.timedelta):
        return f"{time.total_seconds()!r}s"
    return repr(_FOR_EVER if time == math.inf else float(time))
