from __future__ import annotations

import datetime
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Any, overload

from . import _columns
from ._common import Array, need
from ._errors import invalid
from ._index import Index, entries_of
from ._schema import Schema
from ._source import Time, as_stamp
from ._values import Pose, Row

_POSE_COLUMNS = [f"pose_{part}" for part in Pose._fields]
_ROW_COLUMNS = ("ts", "reception_ts", *_POSE_COLUMNS)


class Stream(Sequence[Row]):
    """The rows of one stream in arrival order, as `recording[name]` gives them, or some of them.

    A slice, an array of positions or a mask gives another Stream, and reads nothing. A payload is read when its row is
    asked for, and is not kept. Threads may share a stream, a forked child may use it, and it can be pickled.
    """

    def __init__(self, index: Index, rows: Array = None) -> None:
        self._index = index
        self._rows = rows
        self._lines = self._of_rows(index.lines)
        self._sorted: tuple[Array, Array] | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return Stream, (self._index, self._rows)

    def __repr__(self) -> str:
        return f"<reel.Stream {self.name}: {len(self):,} rows of {self.type or 'bytes'}>"

    def __len__(self) -> int:
        return len(self._lines)

    @overload
    def __getitem__(self, which: int) -> Row: ...
    @overload
    def __getitem__(self, which: slice | Sequence[int]) -> Stream: ...
    def __getitem__(self, which: Any) -> Row | Stream:
        if isinstance(which, slice) or getattr(which, "ndim", isinstance(which, Sequence)):
            return self._take(which)
        place = operator.index(which)
        if not -len(self) <= place < len(self):
            raise IndexError(f"{self.name} has {len(self):,} rows, so there is no row {place:,}")
        return self._index.shelf.row(self._lines[place], self._index.schema)

    def __iter__(self) -> Iterator[Row]:
        return (self._index.shelf.row(line, self._index.schema) for line in self._lines)

    @property
    def name(self) -> str:
        return self._index.name

    @property
    def topic(self) -> str:
        return self._index.topic

    @property
    def type(self) -> str:
        return self.schema.name

    @property
    def schema(self) -> Schema:
        return self._index.schema

    @property
    def ts(self) -> Array:
        """Each row's stamp, or else its arrival, in Unix seconds. They need not rise."""
        return _read_only(entries_of(self._lines)["ts"])

    @property
    def reception_ts(self) -> Array:
        return _read_only(entries_of(self._lines)["reception_ts"])

    @property
    def poses(self) -> Array:
        """Each row's pose as x, y, z, qx, qy, qz, qw, or NaNs. Those of a bag or a log are looked up in its tf."""
        return _read_only(self._of_rows(self._index.poses()))

    def nearest(self, ts: float | datetime.datetime, tolerance: float = math.inf) -> Row | None:
        """The row whose stamp is nearest to `ts`. None if none is within the tolerance."""
        stamps, order = self._by_time()
        wanted = as_stamp(ts)
        later = int(stamps.searchsorted(wanted))
        near = [i for i in (later - 1, later) if 0 <= i < len(stamps) and abs(stamps[i] - wanted) <= tolerance]
        return self[int(order[min(near, key=lambda i: abs(stamps[i] - wanted))])] if near else None

    def between(
        self, ts_min: float | datetime.datetime = -math.inf, ts_max: float | datetime.datetime = math.inf
    ) -> Stream:
        """The rows with `ts_min <= ts < ts_max`."""
        stamps, order = self._by_time()
        first, end = stamps.searchsorted([as_stamp(ts_min), as_stamp(ts_max)])
        return self._take(need("numpy").sort(order[first:end]))

    def window(
        self,
        start: Time | None = None,
        duration: Time | None = None,
        *,
        end: Time | None = None,
        around: Time | None = None,
        before: Time | None = None,
        after: Time | None = None,
    ) -> Stream:
        """The rows that arrived within a window, as `reel cut` takes it. An int for `around` is a mark's number."""
        first, length = self._index.source.window(start, duration, end, around, before, after)
        since = self._of_rows(self._index.elapsed_ns()) - round(first * 1e9)
        return self._take((since >= 0) & (since < (math.inf if length is None else round(length * 1e9))))

    def near(self, place: Sequence[float], radius: float) -> Stream:
        """The rows whose pose is within `radius` of `place`: x, y and z, or a pose, or x and y at any height."""
        numpy = need("numpy")
        point = numpy.asarray(place, float)
        if point.shape not in ((2,), (3,), (7,)):
            raise invalid(f"{place!r} is no place; give x and y, or x, y and z, or a pose")
        if len(self) and numpy.isnan(self._index.poses()[:, 0]).all():
            raise invalid(
                f"no row of {self.name} has a pose; `reel convert --repose` gives them poses from tf or odometry"
            )
        return self._take(numpy.linalg.norm(self.poses[:, : len(point[:3])] - point[:3], axis=1) <= radius)

    def arrays(self, *fields: str) -> dict[str, Array]:
        """`ts`, and each number and text of the messages by its path, such as `angular_velocity.z`.

        `fields` keeps only those paths, with all that they hold. An array in a message adds an axis, or where its
        length differs between the rows, becomes an array of objects.
        """
        if not fields and len(self) and self.schema._native.kind() == "unknown" and self[0].is_number:
            return {"ts": self.ts.copy(), "value": need("numpy").array([row._value() for row in self])}
        columns = _columns.to_numpy(self._columns(fields), len(self))
        return {"ts": self.ts.copy(), **{f"message.{path}" if path == "ts" else path: leaf for path, leaf in columns}}

    def matrix(self, *fields: str) -> Array:
        """All the numbers of `fields`, in that order, as float64 with a line for each row."""
        numpy = need("numpy")
        leaves = dict(_columns.to_numpy(self._columns(fields), len(self)))
        chosen = (
            [path for field in fields for path in leaves if f"{path}.".startswith(f"{field}.")] if fields else leaves
        )
        for path in chosen:
            if leaves[path].dtype.hasobject:
                raise invalid(
                    f"{path} is text, or differs in length between the rows; name other fields, or use arrays()"
                )
        blocks = [leaves[path].reshape(len(self), math.prod(leaves[path].shape[1:])) for path in chosen]
        return numpy.hstack([numpy.empty((len(self), 0)), *blocks])

    def to_arrow(self, *fields: str) -> Any:
        """A pyarrow.Table of `ts`, `reception_ts`, the pose and the messages' fields, which `fields` chooses among.

        Messages of an unknown type are the column `value`. The metadata `reel.lacks` says what the recording lacks.
        """
        arrow = need("pyarrow")
        table = {"ts": arrow.array(self.ts), "reception_ts": arrow.array(self.reception_ts)}
        for name, column in zip(_POSE_COLUMNS, self.poses.T, strict=True):
            table[name] = arrow.array(column, from_pandas=True)
        if self.schema._native.kind() == "unknown" and not fields:
            table["value"] = arrow.array([row._value() for row in self])
        else:
            for path, column in _columns.to_arrow(self._columns(fields), len(self)):
                table[f"message.{path}" if path in _ROW_COLUMNS else path] = column
        return arrow.table(
            table, metadata={"reel.topic": self.topic, "reel.type": self.type, "reel.lacks": self._index.lacks}
        )

    def _columns(self, fields: Sequence[str]) -> Any:
        if not all(isinstance(field, str) for field in fields):
            raise invalid("give each field as an argument of its own, as in arrays(*fields)")
        return self._index.shelf.columns(self._lines, self.schema._native, list(fields))

    def _of_rows(self, array: Array) -> Array:
        return array if self._rows is None else array[self._rows]

    def _take(self, which: Any) -> Stream:
        numpy = need("numpy")
        if isinstance(which, slice):
            places = numpy.arange(*which.indices(len(self)))
        else:
            places = numpy.asarray(which, None if len(which) else int)
            if places.ndim != 1 or places.dtype.kind not in "biu":
                raise invalid(
                    "rows are chosen by a position, a slice, a list of positions or a mask; for a field, use arrays()"
                )
            if places.dtype.kind == "b" and len(places) != len(self):
                raise IndexError(f"{self.name} has {len(self):,} rows, and the mask has {len(places):,}")
            if places.dtype.kind == "b":
                places = numpy.flatnonzero(places)
        return Stream(self._index, places if self._rows is None else self._rows[places])

    def _by_time(self) -> tuple[Array, Array]:
        if self._sorted is None:
            order = self.ts.argsort(kind="stable")
            self._sorted = self.ts[order], order
        return self._sorted


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
