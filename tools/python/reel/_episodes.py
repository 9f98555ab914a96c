"""Where two streams' stamps can be compared: between the restarts of their clock, and outside their losses."""

from __future__ import annotations

from collections.abc import Iterator

from . import _native
from ._common import Array, need
from ._index import entries_of
from ._stream import Stream

# Stamps that go back by more, and stay there, are from a clock that has started again, as a simulator's does.
_RESTART = 1.0
# How long after its stamp a row is taken to arrive, at most.
LATENCY = 2.0


def is_repeat(stream: Stream) -> Array:
    return entries_of(stream._lines)["flags"] & _native.REPEAT != 0


def gaps_between(times: Array) -> tuple[Array, Array]:
    """The lower and the upper ends of the stretches before, between and after `times`."""
    numpy = need("numpy")
    edges = numpy.concatenate([[-numpy.inf], times, [numpy.inf]])
    return numpy.minimum(edges[:-1], edges[1:]), numpy.maximum(edges[:-1], edges[1:])


def overlap(firsts: Array, lasts: Array, low: Array, high: Array, *, touching: bool) -> Array:
    """For each stretch from `low` to `high`: whether any of those from `firsts` to `lasts` overlaps it."""
    numpy = need("numpy")
    order = firsts.argsort()
    begun = firsts[order].searchsorted(high, "right" if touching else "left")
    reached = numpy.concatenate([[-numpy.inf], numpy.maximum.accumulate(lasts[order])])[begun]
    return (begun > 0) & (reached >= low if touching else reached > low)


def holds_loss(stream: Stream, low: Array, high: Array) -> Array:
    """For each stretch of arrival times: whether the stream may lack a message there."""
    firsts, lasts, _ = stream._index.gaps.T
    return overlap(firsts, lasts, low, high, touching=True)


def episodes(anchor: Stream, stream: Stream, with_repeats: bool) -> Iterator[tuple[Array, Array, tuple[Array, Array]]]:
    """Between each two restarts of the stream's clock: the anchor's rows, the stream's, and its holes by stamp."""
    numpy = need("numpy")
    rows = numpy.flatnonzero(with_repeats | ~is_repeat(stream))
    theirs = entries_of(stream._lines)[rows]
    is_hole = holds_loss(stream, *gaps_between(theirs["reception_ts"]))
    firsts, ends = _runs(theirs["ts"])
    episode = numpy.zeros(len(anchor), int)
    if len(rows) and len(anchor):
        episode = anchor._of_rows(_episode_of_each(entries_of(anchor._index.lines), theirs, firsts, ends))
    by_episode = episode.argsort(kind="stable")
    groups = numpy.split(by_episode, episode[by_episode].searchsorted(numpy.arange(len(firsts))))[1:]
    for anchors, first, end in zip(groups, firsts, ends, strict=True):
        if len(anchors):
            low, high = gaps_between(theirs["ts"][first:end])
            yield anchors, rows[first:end], (low[is_hole[first : end + 1]], high[is_hole[first : end + 1]])


def _runs(stamps: Array) -> tuple[Array, Array]:
    """The first row and the end of each episode. A single late row begins none."""
    numpy = need("numpy")
    behind = stamps[:-1] - _RESTART
    restarts = numpy.flatnonzero((stamps[1:] < behind) & (numpy.append(stamps[2:], -numpy.inf)[: len(behind)] < behind))
    return numpy.append(0, restarts + 1), numpy.append(restarts + 1, len(stamps))


def _episode_of_each(ours: Array, theirs: Array, firsts: Array, ends: Array) -> Array:
    """For each of our rows: which of their episodes it belongs to, or -1.

    That is the one during which it arrived. But two streams do not restart at the same arrival, so it must be one that
    was under way in the middle of our own.
    """
    numpy = need("numpy")
    # dimos numbers no arrivals.
    key = "arrival" if (theirs["arrival"] >= 0).all() and (ours["arrival"] >= 0).all() else "reception_ts"
    begun, ended = theirs[key][firsts], theirs[key][ends - 1]
    our_firsts, our_ends = _runs(ours["ts"])
    clock = numpy.diff(ours["reception_ts"], prepend=ours["reception_ts"][0]).clip(0).cumsum()
    margin = numpy.minimum(LATENCY, (clock[our_ends - 1] - clock[our_firsts]) / 2)
    early = clock.searchsorted(clock[our_firsts] + margin).clip(our_firsts, our_ends - 1)
    late = (clock.searchsorted(clock[our_ends - 1] - margin, "right") - 1).clip(early, our_ends - 1)
    least, most = ended.searchsorted(ours[key][early]), begun.searchsorted(ours[key][late], "right") - 1
    least[0], most[-1] = 0, len(firsts) - 1
    least, most = (numpy.repeat(bound, our_ends - our_firsts) for bound in (least, most))
    return numpy.where(least <= most, (begun.searchsorted(ours[key], "right") - 1).clip(least, most), -1)
