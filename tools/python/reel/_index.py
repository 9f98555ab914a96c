"""All rows of a stream, without their payloads. It is plain data, so that another process need not list them again."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

from . import _native
from ._common import Array, logger, need
from ._errors import Error, make_error
from ._schema import Schema
from ._source import Source

# As a recorder's.
TF_TOLERANCE = 0.5


@dataclasses.dataclass(eq=False)
class Index:
    source: Source
    files: list[bytes]
    name: str
    topic: str
    type: str
    places: list[int]
    schema: Schema
    # A line of bytes for each row, in arrival order. NumPy would leave the native side's fields out of a copy.
    lines: Array
    # None while they are still to be looked up in tf, and empty if no row has one.
    stored_poses: Array
    # For each gap: the arrival times between which it was noted, and the earliest at which it may have begun.
    gaps: Array
    has_timeline: bool
    lacks: str

    def __post_init__(self) -> None:
        self.shelf = _native.Shelf(self.source.owner, self.files, self.name, self.topic, self.type)

    def __reduce__(self) -> tuple[object, ...]:
        return Index, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    def poses(self) -> Array:
        numpy = need("numpy")
        if self.stored_poses is None:
            try:
                self.stored_poses = self.tf_poses(TF_TOLERANCE)
            except Error as error:
                if error.code != "not_found":
                    raise
                logger.warning("%s has no poses: %s", self.name, error)
                self.stored_poses = numpy.empty((0, 7))
        return self.stored_poses if len(self.stored_poses) else numpy.full((len(self.lines), 7), numpy.nan)

    def tf_poses(self, tolerance: float, tf: str = "", frame: str = "", world: str = "") -> Array:
        source = self.source
        poses = as_poses(_native.tf_poses(source.file, source.types, self.places, tf, frame, world, tolerance))
        self._require_rows(len(poses) >= len(self.lines))
        return poses[: len(self.lines)]

    def elapsed_ns(self) -> Array:
        """Each row's place on the time line of windows."""
        if not self.has_timeline:
            _, again = make_indexes(self.source, self.name, timeline=True)
            now = next((entries_of(one.lines) for one in again if one.places == self.places), None)
            then = entries_of(self.lines)
            self._require_rows(now is not None and need("numpy").array_equal(now["ts"][: len(then)], then["ts"]))
            assert now is not None
            self.lines = self.lines.copy()  # A pickled array may be read-only.
            entries_of(self.lines)["elapsed_ns"] = now["elapsed_ns"][: len(then)]
            self.has_timeline = True
        return entries_of(self.lines)["elapsed_ns"]

    def _require_rows(self, are_there: bool) -> None:
        if not are_there:
            raise make_error(
                "damaged", f"the recording has changed since the rows of {self.name} were listed; open it anew"
            )


@functools.cache
def _entry_type() -> Any:
    return need("numpy").dtype(_native.ENTRY)


def entries_of(lines: Array) -> Array:
    return lines.reshape(-1).view(_entry_type())


def as_poses(view: memoryview) -> Array:
    return need("numpy").frombuffer(view, "f8").reshape(-1, 7)


def make_indexes(source: Source, name: str | None, timeline: bool = False) -> tuple[dict[str, Any], list[Index]]:
    """What the input says of itself, and the indexes of the streams of that name. Of a bag or a log, of all streams."""
    numpy = need("numpy")
    found = _native.index(source.file, source.types, name, timeline)
    indexes = []
    for stream, topic, type, places, rows in found["streams"]:
        if rows is None:
            continue
        recipe, entries, poses, gaps = rows
        indexes.append(
            Index(
                source,
                found["files"],
                stream,
                topic,
                type,
                places,
                Schema._of(recipe),
                lines=numpy.frombuffer(entries, "u1").reshape(-1, _native.ENTRY["itemsize"]),
                stored_poses=None if found["is_log"] else as_poses(poses),
                gaps=numpy.frombuffer(gaps, "f8").reshape(-1, 3),
                has_timeline=timeline or found["is_log"],
                lacks=found["lacks"],
            )
        )
    return found, indexes
