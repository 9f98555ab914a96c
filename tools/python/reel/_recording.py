from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Any, Literal

from . import _native
from ._common import NEVER, Closing, StrPath, as_list, as_path, as_paths, in_thread, logger, results_of
from ._errors import NoStreamError, check_word, invalid
from ._index import Index, make_indexes
from ._schema import Schema
from ._source import Source, Time
from ._stream import Stream
from ._values import Report, Row, Verification


class Rows:
    """What Recording.read() returns: iterate it once, with `for` or `async for`. A thread reads a few MiB ahead.

    Threads and tasks that share it get each row once, and each of them in order. Cancelling a wait loses none.
    """

    def __init__(self, reader: _native.Reader, recording: Recording) -> None:
        self._reader = reader
        self._recording = recording
        self._taken = results_of(reader.take, {}, Schema._of)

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
    `recording[name]` is a Stream, and iterating gives the names. `types` are folders of `.lcm` and `.msg` files, for
    types that the input does not describe. A forked child may use it, and it can be pickled.
    """

    def __init__(self, file: StrPath, types: StrPath | Iterable[StrPath] = ()) -> None:
        self.__setstate__(Source(os.path.abspath(as_path(file)), as_paths(types)))
        _native.check_recording(self._file)

    @classmethod
    def _of(cls, source: Source) -> Recording:
        """The one that a stream came from, or if that has gone, its like."""
        recording: Recording | None = source.recording and source.recording()
        if recording is None:
            recording = cls.__new__(cls)
            recording.__setstate__(source)
        return recording

    def __getstate__(self) -> Source:
        return self._source

    def __setstate__(self, source: Source) -> None:
        self._source = source
        source.recording = weakref.ref(self)
        self._file = source.file
        self._readers: weakref.WeakSet[_native.Reader] = weakref.WeakSet()
        self._met_damage = False
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._labels: list[Any] = []
        self._told: set[str] = set()

    def __repr__(self) -> str:
        return f"reel.Recording({os.fsdecode(self._file)!r})"

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for name, *_ in self._list()))

    def __contains__(self, stream: object) -> bool:
        return bool(self._named(stream))

    def __getitem__(self, stream: str) -> Stream:
        """The rows of a stream, by its name or its topic, with those that were set aside.

        The first call for a stream lists its rows, without their payloads; for a bag or a log, those of all streams.
        Of a recording that is being written, each call gives the rows so far.
        """
        found = self._named(stream)
        if not found:
            raise NoStreamError(
                "not_found", f"{os.fsdecode(self._file)} has no stream {stream!r}; it has {', '.join(self) or 'none'}"
            )
        if len(found) > 1:
            choices = ", ".join(f"{name} ({topic}#{type})" for name, topic, type, _ in found)
            raise invalid(f"{stream!r} can mean {choices}; name one, or if they look alike, read the parts one by one")
        name, *_, places = found[0]
        index = self._indexes.get(places) or next(
            (one for one in self._index(name) if one.places[0] == places[0]), None
        )
        if index is None:
            raise NoStreamError("not_found", f"{name} has gone from {os.fsdecode(self._file)}; open it anew")
        return Stream(index)

    def _named(self, stream: object) -> list[Any]:
        labels = self._list()
        return [one for one in labels if one[0] == stream] or [one for one in labels if names_stream(stream, *one[:3])]

    def _list(self) -> list[Any]:
        # Until one is kept, the recording may still be growing.
        if not self._indexes:
            self._index(None)
        return self._labels

    def _index(self, name: str | None) -> list[Index]:
        found, indexes = make_indexes(self._source, name)
        self._labels = [(*label, tuple(places)) for *label, places, _ in found["streams"]]
        if not found["is_live"]:
            self._indexes.update((tuple(index.places), index) for index in indexes)
        self._met_damage |= found["is_damaged"]
        for notice in found["notices"]:
            if notice not in self._told:
                self._told.add(notice)
                logger.warning("%s", notice)
        return indexes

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
        start: Time = 0,
        duration: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        before: Time | None = None,
        after: Time | None = None,
        ts_min: float = -math.inf,
        ts_max: float = math.inf,
        order: Literal["arrival", "time"] = "arrival",
        decode: bool = False,
        set_aside: bool = False,
        follow: bool = False,
    ) -> Rows:
        """The rows of `streams` (names, topics or globs; by default all), without those of `exclude`.

        The window goes by arrival, as in Stream.window(), and `ts_min <= ts < ts_max` is by stamp. `decode` fills in
        Row.message, and `set_aside` adds the messages that were set aside. `follow` waits for more until the run ends.
        """
        check_word("order", order, "arrival", "time")
        window = (*self._source.window(start, duration, end, around, before, after), ts_min, ts_max)
        reader = _native.Reader(
            self._file,
            self._source.types,
            as_list(streams),
            as_list(exclude),
            *window,
            order == "time",
            decode,
            set_aside,
            follow,
        )
        self._readers.add(reader)
        return Rows(reader, self)

    def verify(self) -> Verification:
        """Reads the whole file, and checks its checksums, its order and its ledger."""
        return _native.verify(self._file, NEVER)

    async def verify_async(self) -> Verification:
        return await in_thread(lambda stop: _native.verify(self._file, stop))

    def close(self) -> None:
        """Ends the iterations under way, and closes the files that its streams keep open. They stay usable."""
        _native.close_files(self._source.owner)
        with contextlib.suppress(KeyError):
            while True:  # Another thread may be adding one.
                self._readers.pop().close()


def names_stream(text: object, name: str, topic: str, type: str) -> bool:
    """Whether `text` is the stream's name or a spelling of its topic, as the commands take it."""
    if not isinstance(text, str):
        return False
    # A word from the command line may hold surrogates, which are no UTF-8.
    return _native.names_stream(*(word.encode(errors="surrogatepass") for word in (text, name, topic, type)))
