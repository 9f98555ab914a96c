from __future__ import annotations

import bisect
import collections
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._common import Array, StrPath, logger, need
from ._episodes import is_repeat
from ._errors import Error, invalid
from ._partners import Partner, load_one
from ._recording import Recording, names_stream
from ._stream import Stream

Input: TypeAlias = StrPath | Recording | Stream


class _Run(NamedTuple):
    number: int
    anchors: Stream
    # By partner: what it keeps, and a pick for each of `anchors`.
    picks: dict[str, tuple[Any, Array]]


class Dataset:
    """A sample for each row of the stream `anchor`, with what each of `partners` takes from its stream, by stamp.

    `recordings` are one or many paths or Recordings, or Streams that hold some of the anchor's rows. A sample is a dict
    of `ts`, `recording` (a position in `recordings`), the anchor and the partners, or what `transform` makes of that.
    An image or a cloud is its array, and any other message a dict as from Stream.arrays(). With `fields`, here for the
    anchor, it is one array of those fields' numbers.

    A row that lacks a partner, or for which a lost message could have mattered, gives no sample, and `left_out` counts
    it by the first such partner and by `unmatched` or `loss`. It holds no payloads, pickles and survives a fork, so
    PyTorch's DataLoader takes it.
    """

    def __init__(
        self,
        recordings: Input | Iterable[Input],
        anchor: str,
        partners: Mapping[str, Partner] | None = None,
        *,
        fields: Sequence[str] = (),
        transform: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:
        self._anchor, self._partners = anchor, dict(partners or {})
        self._fields, self._transform = fields, transform
        for name, partner in self._partners.items():
            if name in ("ts", "recording", anchor):
                raise invalid(f"a sample has the key {name!r} already; give that partner another name")
            if not isinstance(partner, Partner):
                raise invalid(
                    f"the partner {name!r} is {partner!r}; use reel.Nearest, Previous, Windowed or Interpolated"
                )
        self.left_out: collections.Counter[tuple[str, str]] = collections.Counter()
        self._runs: list[_Run] = []
        self._ends = [0]
        each = [recordings] if isinstance(recordings, (str, os.PathLike, Recording, Stream)) else list(recordings)
        if not each:
            raise invalid("there is no recording to make a dataset of; check the paths")
        absences: dict[str, list[Error]] = collections.defaultdict(list)
        # All at once, so that the streams of one recording share its indexes.
        owners = {one: Recording._of(one._index.source) for one in each if isinstance(one, Stream)}
        searched = sum(self._add(number, one, owners, absences) for number, one in enumerate(each))
        for name, errors in absences.items():
            if len(errors) == (len(each) if name == anchor else searched):
                raise errors[0]
            logger.warning("%d of the recordings give no samples, such as this: %s", len(errors), errors[0])
        if self.left_out:
            logger.warning("%r", self)
        if self:
            self._sample(0)  # A wrong field shows now, and not in a worker.

    def _add(
        self, number: int, given: Input, owners: dict[Stream, Recording], absences: dict[str, list[Error]]
    ) -> bool:
        """False if the recording lacks the anchor."""
        numpy = need("numpy")
        if isinstance(given, Stream):
            if not names_stream(self._anchor, given.name, given.topic, given.type):
                raise invalid(f"the stream {given.name} is not the anchor, {self._anchor!r}; give rows of that one")
            recording = owners[given]
        else:
            recording = given if isinstance(given, Recording) else Recording(given)

        def unless_absent(key: str, find: Callable[..., Any], *arguments: object) -> Any:
            try:
                return find(*arguments)
            except Error as error:
                if error.code != "not_found":
                    raise
                absences[key].append(error)
                return None

        anchors = (
            given if isinstance(given, Stream) else unless_absent(self._anchor, recording.__getitem__, self._anchor)
        )
        if anchors is None:
            return False
        anchors = anchors._take(~is_repeat(anchors))
        kept = numpy.ones(len(anchors), bool)
        picks = {}
        for name, partner in self._partners.items():
            found = unless_absent(name, lambda one: one._match(anchors, recording[one.stream]), partner)
            faults = {"unmatched": numpy.ones(len(anchors), bool)}
            if found is not None:
                match, loader = found
                faults = {"loss": match.in_loss, "unmatched": ~match.found}
                picks[name] = loader, match.picks
            for cause, fault in faults.items():
                self.left_out += collections.Counter({(name, cause): int((kept & fault).sum())})
                kept &= ~fault
        if kept.any():
            self._runs.append(
                _Run(number, anchors._take(kept), {name: (one, rows[kept]) for name, (one, rows) in picks.items()})
            )
            self._ends.append(self._ends[-1] + int(kept.sum()))
        return True

    def __repr__(self) -> str:
        reasons = {"unmatched": "without", "loss": "in a loss of"}
        left_out = [f"{count:,} {reasons[cause]} {name}" for (name, cause), count in self.left_out.items()]
        return f"<reel.Dataset of {self._anchor}: {len(self):,} samples; left out: {', '.join(left_out) or 'none'}>"

    def __len__(self) -> int:
        return self._ends[-1]

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, place: int) -> Any:
        if not -len(self) <= operator.index(place) < len(self):
            raise IndexError(f"the dataset has {len(self):,} samples, so there is no sample {place:,}")
        sample = self._sample(operator.index(place) % len(self))
        return self._transform(sample) if self._transform else sample

    def _sample(self, place: int) -> dict[str, Any]:
        which = bisect.bisect_right(self._ends, place) - 1
        run, row = self._runs[which], place - self._ends[which]
        return {
            "ts": float(run.anchors.ts[row]),
            "recording": run.number,
            self._anchor: load_one(run.anchors, row, self._fields),
            **{name: self._partners[name]._load(kept, picks[row]) for name, (kept, picks) in run.picks.items()},
        }
