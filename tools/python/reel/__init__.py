"""A lossless robot sensor recorder, and the shared-memory topics and RPC under it.

Every wait releases the GIL, yields to Ctrl-C, and has an asyncio form whose name ends in `_async`. Times are seconds,
and a timeout of None is for ever. A payload is any object with the buffer protocol. Objects may be shared between
threads, but a forked child must make its own.
"""

from ._client import Client
from ._errors import Error, RecorderError, RemoteError
from ._native import Loan, Message
from ._native import version as __version__
from ._publisher import Publisher
from ._recorder import Recorder
from ._recording import Recording
from ._server import Request, Server
from ._subscriber import Subscriber
from ._values import (
    Envelope,
    Loss,
    Pose,
    RecorderStatus,
    Report,
    Row,
    RunEvent,
    StreamReport,
    StreamStatus,
    Verification,
)

__all__ = [
    "Client",
    "Envelope",
    "Error",
    "Loan",
    "Loss",
    "Message",
    "Pose",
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
    "Server",
    "StreamReport",
    "StreamStatus",
    "Subscriber",
    "Verification",
    "__version__",
]
