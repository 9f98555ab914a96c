"""reel's recorder, topics and RPC behind dimos's interfaces. It needs dimos, which the rest of the package does not."""

try:
    from dimos.memory.module import OnExisting, pose_setter_for
except ModuleNotFoundError as error:
    if error.name != "dimos":
        raise
    raise ModuleNotFoundError(
        "reel.dimos needs dimos; install it in this environment, or use reel's own classes", name="dimos"
    ) from None

from ._pubsub import PubSub, Transport
from ._recorder import Recorder, RecorderConfig
from ._rpc import RPC

__all__ = ["RPC", "OnExisting", "PubSub", "Recorder", "RecorderConfig", "Transport", "pose_setter_for"]
