"""reel's recorder, topics and RPC behind dimos's interfaces. It needs dimos, which the rest of the package does not."""

from importlib import import_module
from typing import TYPE_CHECKING

try:
    from ._pubsub import PubSub, Transport
    from ._rpc import RPC
except ModuleNotFoundError as error:
    if error.name != "dimos":
        raise
    raise ModuleNotFoundError(
        "reel.dimos needs dimos; install it in this environment, or use reel's own classes", name="dimos"
    ) from None

__all__ = ["RPC", "OnExisting", "PubSub", "Recorder", "RecorderConfig", "Transport", "pose_setter_for"]

# dimos's recorder imports PyTorch, which a robot that only uses the transport or the RPC need not have, nor load.
_ON_FIRST_USE = {
    "OnExisting": "dimos.memory.module",
    "pose_setter_for": "dimos.memory.module",
    "Recorder": "._recorder",
    "RecorderConfig": "._recorder",
}

if TYPE_CHECKING:
    from dimos.memory.module import OnExisting, pose_setter_for

    from ._recorder import Recorder, RecorderConfig
else:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_ON_FIRST_USE})
