"""A lossless robot sensor recorder, and the shared-memory topics and RPC under it.

Every wait releases the GIL, yields to Ctrl-C, and has an asyncio form whose name ends in `_async`. Times are seconds,
and a timeout of None is for ever. A payload is any object with the buffer protocol. Objects may be shared between
threads, but a forked child must make its own, except for those that only read.
"""

from ._client import Client
from ._dataset import Dataset
from ._errors import Error, RecorderError, RemoteError
from ._native import Loan, Message
from ._native import version as __version__
from ._partners import Interpolated, Nearest, Previous, Windowed
from ._player import Player
from ._publisher import Publisher
from ._recorder import Recorder
from ._recording import Recording
from ._schema import Schema
from ._server import Request, Server
from ._stream import Stream
from ._subscriber import Subscriber
from ._values import (
    Envelope,
    Loss,
    PlayReport,
    Pose,
    RecorderStatus,
    Report,
    Row,
    RunEvent,
    Sent,
    StreamReport,
    StreamStatus,
    Verification,
)

__all__ = [
    "Client",
    "Dataset",
    "Envelope",
    "Error",
    "Interpolated",
    "Loan",
    "Loss",
    "Message",
    "Nearest",
    "PlayReport",
    "Player",
    "Pose",
    "Previous",
    "Publisher",
    "Recorder",
    "RecorderError",
    "RecorderStatus",
    "Recording",
    "RemoteError",
    "Report",
    "Request",
    "Row",
    "RunEvent",
    "Schema",
    "Sent",
    "Server",
    "Stream",
    "StreamReport",
    "StreamStatus",
    "Subscriber",
    "Verification",
    "Windowed",
    "__version__",
]
