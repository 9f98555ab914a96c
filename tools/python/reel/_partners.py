"""What a Dataset takes from another stream for each of its anchor's rows, and how that is found."""

from __future__ import annotations

import dataclasses
import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._common import Array, as_list, need
from ._episodes import LATENCY, episodes, gaps_between, holds_loss, overlap
from ._errors import invalid, make_error
from ._index import as_poses, entries_of
from ._stream import Stream


class Match(NamedTuple):
    """For each of the anchor's rows: whether it has its partner, whether it reaches into a loss, and what to load."""

    found: Array
    in_loss: Array
    picks: Array


@dataclasses.dataclass(frozen=True)
class Partner:
    stream: str
    tolerance: float

    def __post_init__(self) -> None:
        if not self.tolerance >= 0:
            raise invalid(f"the tolerance for {self.stream} is {self.tolerance}; give seconds, from 0 to math.inf")

    def _match(self, anchor: Stream, stream: Stream) -> tuple[Match, Any]:
        """The match, and what _load() needs beside a pick."""
        raise NotImplementedError

    def _load(self, kept: Any, pick: Array) -> Any:
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class _Rows(Partner):
    """Picks a run of rows, in the order of their stamps."""

    fields: Sequence[str] = dataclasses.field(default=(), kw_only=True)

    def _pick(self, stamps: Array, ts: Array) -> tuple[Array, Array, Array]:
        """For each `ts`: whether `stamps` has what it needs, and the first and the end of that. They are not empty."""
        raise NotImplementedError

    def _reach(self, ts: Array) -> tuple[Array, Array]:
        return ts, ts

    def _takes_repeats(self) -> bool:
        return False

    def _match(self, anchor: Stream, stream: Stream, usable: Array = None) -> tuple[Match, Any]:
        numpy = need("numpy")
        if stream.schema._native.kind() == "tf":
            raise invalid(f"a row of {stream.name} has only some of tf's edges; use reel.Interpolated for a pose")
        match = Match(
            numpy.zeros(len(anchor), bool), numpy.zeros(len(anchor), bool), numpy.zeros((len(anchor), 2), int)
        )
        orders, count = [numpy.empty(0, int)], 0
        for anchors, rows, holes in episodes(anchor, stream, self._takes_repeats()):
            ts = anchor.ts[anchors]
            match.in_loss[anchors] = overlap(*holes, *self._reach(ts), touching=False)
            order = rows if usable is None else rows[usable[rows]]
            order = order[stream.ts[order].argsort(kind="stable")]
            if len(order):
                match.found[anchors], *ends = self._pick(stream.ts[order], ts)
                match.picks[anchors] = numpy.column_stack(ends) + count
                orders.append(order)
                count += len(order)
        return match, (stream, numpy.concatenate(orders))

    def _load(self, kept: Any, pick: Array) -> Any:
        stream, order = kept
        return load_one(stream, int(order[pick[0]]), self.fields)


@dataclasses.dataclass(frozen=True)
class Nearest(_Rows):
    """The row whose stamp is nearest to the anchor's, at most `tolerance` seconds away."""

    def _pick(self, stamps: Array, ts: Array) -> tuple[Array, Array, Array]:
        later = stamps.searchsorted(ts).clip(max=len(stamps) - 1)
        earlier = (later - 1).clip(0)
        nearest = need("numpy").where(abs(stamps[earlier] - ts) <= abs(stamps[later] - ts), earlier, later)
        return abs(stamps[nearest] - ts) <= self.tolerance, nearest, nearest + 1


@dataclasses.dataclass(frozen=True)
class Previous(_Rows):
    """The last row whose stamp is not after the anchor's, and at most `tolerance` seconds before it."""

    def _pick(self, stamps: Array, ts: Array) -> tuple[Array, Array, Array]:
        end = stamps.searchsorted(ts, "right")
        return (end > 0) & (ts - stamps[end - 1] <= self.tolerance), end - 1, end

    def _takes_repeats(self) -> bool:
        return self.tolerance == math.inf  # A repeat does not tell its age.

    def _match(self, anchor: Stream, stream: Stream, usable: Array = None) -> tuple[Match, Any]:
        numpy = need("numpy")
        match, (_, order) = super()._match(anchor, stream)
        # A row that holds for long is not undone by a pause or a crash that comes after the anchor's.
        _, lasts, earliest = stream._index.gaps.T
        slack = 0.0
        if self.tolerance < math.inf:
            slack = LATENCY
            earliest = earliest.clip(max=entries_of(anchor._index.lines)["reception_ts"].max(initial=0))
        since = numpy.full(len(anchor), -numpy.inf)
        since[match.found] = stream.reception_ts[order[match.picks[match.found, 0]]]
        in_loss = match.in_loss & overlap(earliest, lasts, since, anchor.reception_ts + slack, touching=True)
        return match._replace(in_loss=in_loss), (stream, order)


@dataclasses.dataclass(frozen=True)
class Windowed(_Rows):
    """The rows from `before` seconds before the anchor's stamp to `after` seconds after it.

    They must fill that time, with no silence longer than `tolerance`. With `rows`, the last so many of them are taken,
    so that every sample has one shape.
    """

    before: float = dataclasses.field(default=0, kw_only=True)
    after: float = dataclasses.field(default=0, kw_only=True)
    rows: int | None = dataclasses.field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.before + self.after > 0 or (self.rows is not None and self.rows < 1):
            raise invalid(f"the window of {self.stream} is empty; give `before` or `after`, and `rows` of 1 or more")

    def _reach(self, ts: Array) -> tuple[Array, Array]:
        return ts - self.before, ts + self.after

    def _pick(self, stamps: Array, ts: Array) -> tuple[Array, Array, Array]:
        numpy = need("numpy")
        low, high = self._reach(ts)
        first, end = stamps.searchsorted(low), stamps.searchsorted(high, "right")
        head, tail = first.clip(max=len(stamps) - 1), (end - 1).clip(0)
        silences = (numpy.diff(stamps, prepend=stamps[0]) > self.tolerance).cumsum()
        found = (end - first >= (self.rows or 1)) & (silences[head] == silences[tail])
        found &= (stamps[head] - low <= self.tolerance) & (high - stamps[tail] <= self.tolerance)
        return found, end - self.rows if self.rows else first, end

    def _load(self, kept: Any, pick: Array) -> Any:
        stream, order = kept
        return load_many(stream._take(order[pick[0] : pick[1]]), self.fields)


class _Around(_Rows):
    """The rows on either side of the anchor's stamp, or the one that has it."""

    def _pick(self, stamps: Array, ts: Array) -> tuple[Array, Array, Array]:
        earlier, later = stamps.searchsorted(ts, "right") - 1, stamps.searchsorted(ts)
        found = (earlier >= 0) & (later < len(stamps))
        later = later.clip(max=len(stamps) - 1)
        return found & (ts - stamps[earlier] <= self.tolerance) & (stamps[later] - ts <= self.tolerance), earlier, later


@dataclasses.dataclass(frozen=True)
class Interpolated(Partner):
    """The pose at the anchor's stamp, as x, y, z, qx, qy, qz, qw, from the rows within `tolerance` on either side.

    They are the messages' own poses if the type has one, as odometry does, and else the rows'. Of a tf stream it is the
    pose of `frame`, by default the anchor's own, in `world`, by default the first of `world`, `map` and `odom`.
    """

    frame: str = dataclasses.field(default="", kw_only=True)
    world: str = dataclasses.field(default="", kw_only=True)

    def _match(self, anchor: Stream, stream: Stream) -> tuple[Match, Any]:
        numpy = need("numpy")
        native = stream.schema._native
        if native.kind() == "tf":
            return self._match_tf(anchor, stream), None
        if self.frame or self.world:
            raise invalid(f"`frame` and `world` are for tf, which {stream.name} is not; leave them out")
        poses = (
            as_poses(stream._index.shelf.own_poses(stream._lines, native)) if native.kind() == "pose" else stream.poses
        )
        if len(poses) and numpy.isnan(poses).all():
            file = os.fsdecode(stream._index.source.file)
            raise make_error(
                "not_found", f"no row of {stream.name} has a pose in {file}; name the odometry or tf instead"
            )
        match, (_, order) = _Around(self.stream, self.tolerance)._match(anchor, stream, numpy.isfinite(poses).all(1))
        earlier, later = order[match.picks[match.found]].T
        span = stream.ts[later] - stream.ts[earlier]
        shares = (anchor.ts[match.found] - stream.ts[earlier]) / numpy.where(span > 0, span, 1)
        picks = numpy.zeros((len(anchor), 7))
        picks[match.found] = as_poses(_native.interpolate(poses[earlier], poses[later], shares))
        return match._replace(picks=picks), None

    def _match_tf(self, anchor: Stream, stream: Stream) -> Match:
        poses = anchor._of_rows(anchor._index.tf_poses(self.tolerance, stream.name, self.frame, self.world))
        # By arrival, since the stamps of tf's rows are those of many edges.
        arrivals, reach = stream.reception_ts, _native.TF_REACH * self.tolerance
        low, high = gaps_between(arrivals)
        is_hole = holds_loss(stream, low, high)
        measured = anchor.reception_ts - (anchor.reception_ts - anchor.ts).clip(0, LATENCY)
        in_loss = overlap(low[is_hole], high[is_hole], measured - reach, anchor.reception_ts + reach, touching=False)
        return Match(need("numpy").isfinite(poses).all(1), in_loss, poses)

    def _load(self, kept: Any, pick: Array) -> Any:
        return pick.copy()


def load_one(stream: Stream, place: int, fields: Sequence[str]) -> Any:
    """A row as part of a sample."""
    kind = stream.schema._native.kind()
    if kind == "cloud" or (kind in ("image", "picture") and not fields):
        array = stream[place].array()
        return _columns_of(array, as_list(fields)) if fields else array
    if fields:
        return stream[place : place + 1].matrix(*as_list(fields))[0]
    if kind == "unknown":
        return stream[place]._value()
    return {path: _plain(column[0]) for path, column in stream[place : place + 1].arrays().items()}


def load_many(rows: Stream, fields: Sequence[str]) -> Any:
    kind = rows.schema._native.kind()
    if kind in ("cloud", "unknown"):
        return [load_one(rows, place, fields) for place in range(len(rows))]
    if fields:
        return rows.matrix(*as_list(fields))
    if kind in ("image", "picture"):
        return need("numpy").stack([row.array() for row in rows])
    return {path: _plain(column) for path, column in rows.arrays().items()}


def _plain(value: Any) -> Any:
    """PyTorch makes no batch of an array of texts, but does of a list."""
    return value.tolist() if hasattr(value, "dtype") and value.dtype.hasobject else value


def _columns_of(points: Array, fields: list[str]) -> Array:
    if missing := set(fields) - set(points.dtype.names):
        raise invalid(f"the cloud has no field {missing.pop()!r}; it has {', '.join(points.dtype.names)}")
    return need("numpy").stack([points[name] for name in fields], axis=-1)
