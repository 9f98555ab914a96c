from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Literal

from . import _native
from ._common import NEVER, Closing, StrPath, as_list, as_path, in_thread, logger, results_of
from ._errors import check_word
from ._values import Envelope, Pose, Report, Row, Verification


class Rows:
    """What Recording.read() returns: iterate it once, with `for` or `async for`. A thread reads a few MiB ahead.

    Threads and tasks that share it get each row once, and each of them in order. Cancelling a wait loses none.
    """

    def __init__(self, reader: _native.Reader, recording: Recording) -> None:
        self._reader = reader
        self._recording = recording
        self._taken = results_of(reader.take, Row, Pose, Envelope)

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        for row in self._taken:
            if row is not None:
                return row
            if not self._reader.wait(NEVER):
                break
        self._tell_findings()
        raise StopIteration

    def __aiter__(self) -> AsyncIterator[Row]:
        return self

    async def __anext__(self) -> Row:
        for row in self._taken:
            if row is not None:
                return row
            if not await in_thread(self._reader.wait):
                break
        self._tell_findings()
        raise StopAsyncIteration

    def _tell_findings(self) -> None:
        is_damaged, notices = self._reader.take_findings()
        if is_damaged:
            self._recording._met_damage = True
        for notice in notices:
            logger.warning("%s", notice)


class Recording(Closing):
    """Reads a recording made by reel or dimos, finished or not, and never changes it. A folder reads as one recording.

    It reads an MCAP file, a ROS 2 bag and an LCM log too. Damage in them is skipped, and logged after the last row.
    It keeps the file open only while a call or an iteration is under way, and a forked child may use it.
    """

    def __init__(self, file: StrPath) -> None:
        self._file = os.path.abspath(as_path(file))
        self._readers: weakref.WeakSet[_native.Reader] = weakref.WeakSet()
        self._met_damage = False
        _native.check_recording(self._file)

    def report(self) -> Report:
        """What it holds and what it lacks, from the ledger's totals, and the damage that an iteration has skipped."""
        report = _native.report(self._file)
        if self._met_damage:  # It may lie among the messages of a bag whose index is sound.
            return dataclasses.replace(report, causes={"input_damaged": 0, **report.causes})
        return report

    async def report_async(self) -> Report:
        return await in_thread(lambda _: self.report())

    def schema(self, stream: str) -> str:
        """The stream's message type, in LCM's type language or as its bag had it. Empty if the file lacks it."""
        return _native.schema(self._file, stream)

    def read(
        self,
        streams: str | Iterable[str] = (),
        *,
        exclude: str | Iterable[str] = (),
        start: float = 0,
        duration: float | None = None,
        ts_min: float = -math.inf,
        ts_max: float = math.inf,
        order: Literal["arrival", "time"] = "arrival",
        decode: bool = False,
        set_aside: bool = False,
        follow: bool = False,
    ) -> Rows:
        """The rows of `streams` (names, topics or globs; by default all), without those of `exclude`.

        `start` and `duration` count from the first arrival, and `ts_min <= ts < ts_max` is by stamp. `decode` fills in
        Row.message, and `set_aside` adds the messages that were set aside. `follow` waits for more until the run ends.
        """
        check_word("order", order, "arrival", "time")
        window = (start, duration, ts_min, ts_max)
        reader = _native.Reader(
            self._file, as_list(streams), as_list(exclude), *window, order == "time", decode, set_aside, follow
        )
        self._readers.add(reader)
        return Rows(reader, self)

    def verify(self) -> Verification:
        """Reads the whole file, and checks its checksums, its order and its ledger."""
        return _native.verify(self._file, NEVER)

    async def verify_async(self) -> Verification:
        return await in_thread(lambda stop: _native.verify(self._file, stop))

    def close(self) -> None:
        """Ends the iterations under way, which would otherwise keep the file open until they are dropped."""
        with contextlib.suppress(KeyError):
            while True:  # Another thread may be adding one.
                self._readers.pop().close()
