"""Plain values. They have the fields of the C++ structs of the same names, whose headers explain each."""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from . import _native
from ._errors import make_error
from ._schema import Decodable


@dataclass(frozen=True, slots=True)
class Loss:
    """Consecutive messages of one publisher that a subscriber will never get. A `count` of 0 is an unknown number."""

    topic: str
    type: str
    cause: str
    publisher: int
    first_sequence: int
    count: int


class Pose(NamedTuple):
    """A position in metres, and an orientation as a quaternion."""

    x: float
    y: float
    z: float
    qx: float
    qy: float
    qz: float
    qw: float


class Envelope(NamedTuple):
    """What a ROS 2 bag keeps beside each message. Times are Unix nanoseconds."""

    reception_ns: int
    publish_ns: int
    sequence: int


@dataclass(frozen=True, slots=True)
class Row(Decodable):
    """One stored row. `payload` is as stored, and `message` is decoded, if `decode` was asked for."""

    pose: Pose | None
    stream: str
    topic: str
    type: str
    codec: str
    arrival: int | None
    ts: float
    reception_ts: float
    payload: bytes
    message: bytes | None
    set_aside: str
    is_number: bool
    repeat: bool
    damaged: bool
    envelope: Envelope | None = None

    def decode(self) -> bytes:
        """The message as it was sent, out of its codec. A JPEG stays one, unless `message` is set."""
        return _native.decode(self.stream, *self._content())

    def _content(self) -> tuple[str, bytes]:
        if self.damaged:
            raise make_error(
                "damaged", f"a row of {self.stream} does not match its checksum; `reel verify` lists all the damage"
            )
        return (self.codec, self.payload) if self.message is None else ("raw", self.message)

    def _value(self) -> Any:
        """Of a message without a type."""
        return self.fields.value if self.is_number else self.decode()

    def _decode(self) -> Any:
        if not self.is_number:
            return Decodable._decode(self)
        text = self._content()[1]
        return SimpleNamespace(value=int(text) if text.lstrip(b"-").isdigit() else float(text))


@dataclass(frozen=True, slots=True)
class Sent(Decodable):
    """A message that a step of a Player has sent. `ts` is its stamp as it was sent, else its arrival."""

    stream: str
    topic: str
    type: str
    ts: float
    message: bytes

    def _content(self) -> tuple[str, bytes]:
        return "raw", self.message


@dataclass(frozen=True, slots=True)
class PlayReport:
    """`skipped` counts the messages of each topic that could not be published. `held_back` looked like commands."""

    published: int
    bytes: int
    duration: float
    stopped: bool
    skipped: dict[str, int]
    held_back: list[str]


@dataclass(frozen=True, slots=True)
class StreamReport:
    """One stream's account. Every message offered to the recorder is in `messages`, `set_aside` or `lost`."""

    name: str
    topic: str
    type: str
    codec: str
    count: int
    messages: int
    bytes: int
    set_aside: int
    lost: int
    causes: dict[str, int]
    first_ts: float
    last_ts: float
    poses_missing: int
    expected_rate_hz: float | None
    rate_hz: float | None = None
    encoding: str = ""
    message_bytes: int = 0


@dataclass(frozen=True, slots=True)
class RunEvent:
    """Something that happened during a run, and is no loss."""

    kind: str
    text: str
    ts: float
    arrival: int
    value: float | None


@dataclass(frozen=True, slots=True)
class Report:
    """What a recording holds and what it lacks. `causes` is empty exactly if nothing is known to be missing."""

    state: Literal["recording", "closed", "failed", "unclean"]
    error: str
    lost: int
    lost_unattributed: int
    set_aside: int
    loss_exact: bool
    causes: dict[str, int]
    duration_s: float
    streams: list[StreamReport]
    sync_lag_max_s: float
    events: list[RunEvent]
    meta: dict[str, str]
    parts: int


@dataclass(frozen=True, slots=True)
class Verification:
    """`problems` is where the file contradicts its checksums, its order or its ledger, and is empty if it is sound."""

    report: Report
    rows_checked: int
    problems: list[str]


@dataclass(frozen=True, slots=True)
class StreamStatus:
    """What is heard of a stream, stored or not."""

    name: str
    heard: int
    rate_hz: float
    age: float | None
    expected_rate_hz: float | None
    alarm: str


@dataclass(frozen=True, slots=True)
class RecorderStatus:
    """A recorder at one instant. `alarms` is what needs attention now."""

    report: Report
    accepted: int
    backlog_bytes: int
    commit_latency_p99: float
    alarms: list[str]
    streams: list[StreamStatus]
    paused: bool
    stopping: bool
    elapsed: float
    file: Path | None
    commit_lag: float
    sync_lag: float
    write_bytes_per_s: float
    disk_free_bytes: int
    disk_time_left: float | None
    held_bytes: int
    held_time: float
