from __future__ import annotations

import logging
import os
import threading
from pathlib import Path
from typing import Any, ClassVar

from dimos.core.core import rpc
from dimos.core.transport import LCMTransport, ZenohTransport, pLCMTransport, pZenohTransport
from dimos.memory import module as stock
from dimos.utils.logging_config import setup_logger
from pydantic import Field, model_validator

from .. import _native, _recorder
from .._errors import RecorderError, make_error
from .._process import PerProcess
from ._pubsub import Transport

logger = setup_logger()

# A subclass that overrides one of these expects to see or to change messages, which never reach Python.
_HOOKS = ("_port_to_stream", "_prepare_streams", "_record_tf", "_resolve_pose", "_resolve_ts")
_FIELDS = (
    "db_path",
    "on_existing",
    "backup_keep_last",
    "root_frame",
    "default_frame_id",
    "tf_tolerance",
    "record_tf",
    "stream_remapping",
    "stream_codecs",
    "poseless_streams",
    "poses",
    "settings",
)
# dimos ends a worker 5 s after asking it to stop.
_DRAIN_TIMEOUT = 4


class RecorderConfig(stock.RecorderConfig):
    #: By port: `tf`, `self`, `latest:PORT[:MAX_AGE]`, `identity` or `none`.
    poses: dict[str, str] = Field(default_factory=dict)
    #: The keys of reel's config file, such as {"memory": "1GiB"}.
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _expand_home(cls, fields: Any) -> Any:
        """Before dimos takes `~/run.db` for a relative path, and puts its project's folder in front."""
        if isinstance(fields, dict) and isinstance(path := fields.get("db_path"), str | os.PathLike):
            return {**fields, "db_path": os.path.expanduser(path)}
        return fields


class _Turns(PerProcess):
    def _start_over(self) -> None:
        self.lock = threading.RLock()  # A signal's handler may stop too.


# dimos calls stop() twice, from two threads, and ends the process when one of the calls returns.
_stopping = _Turns()


class Recorder(stock.Recorder):
    """dimos's Recorder, with the work done by reel. Subclass it with the ports to record, as you would that.

    It listens on the ports' channels itself, so no message is decoded in Python. start() returns once it is subscribed.
    stop() raises reel.RecorderError if anything is missing.
    """

    config: RecorderConfig

    # Another module's crash would end the recording, and its SQLite may be a second copy, which breaks our locks.
    dedicated_worker: ClassVar[bool] = True

    _run: _recorder.Recorder | None = None

    @property
    def store(self) -> Any:
        """Not while recording: Python's SQLite may be a second copy, and two in one process damage the file."""
        if self._run is not None:
            raise make_error(
                "invalid_argument",
                f"{type(self).__name__} cannot use its store while it records; open the file in another module",
            )
        return super().store

    @rpc
    def start(self) -> None:
        if self.config.g.replay:
            super().start()  # In replay, dimos's own leaves the file alone.
            return
        launch = self._launch()
        super(stock.Recorder, self).start()
        if self._store is not None:
            self._store.stop()  # See store.
        file = launch["config"]["db_path"] = Path(os.path.expanduser(launch["config"]["db_path"]))
        file.parent.mkdir(parents=True, exist_ok=True)
        run = _recorder.Recorder.__new__(_recorder.Recorder)
        run._start(lambda lines: _native.Recorder.launch(_recorder.to_json(launch), lines), _log)
        self._run = run

    @rpc
    def stop(self) -> None:
        try:
            with _stopping.lock:
                if (run := self._run) is not None:
                    try:
                        run.close()
                    finally:
                        self._run = None
                    rows = sum(stream.count for stream in run.status().report.streams)
                    logger.info(f"Recorded {rows} rows to {run.status().file}")
        except RecorderError as error:
            logger.error(f"{type(self).__name__}: {error}")
            raise
        finally:
            super().stop()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_run"}

    def _launch(self) -> dict[str, Any]:
        """What dimos would tell a native module. Raises if we cannot do what this module asks."""
        if setters := self._collect_pose_setters():
            raise self._refusal(
                f"the pose of {', '.join(sorted(setters))} comes from a Python pose setter; remove it, and give a rule "
                'such as poses={"lidar": "latest:odom"} (or "self", or "identity")'
            )
        for hook in _HOOKS:
            if getattr(type(self), hook, None) is not getattr(stock.Recorder, hook, None):
                raise self._refusal(
                    f"it overrides {hook}(), which reel never calls; remove that (a port without poses is "
                    'poses={"port": "none"}), or use the Recorder of dimos'
                )

        ports = dict(self._data_ports())
        if self.tf.transport is not None:
            ports["tf"] = self.tf
        elif self.config.record_tf:
            logger.warning("Recorder: tf port has no transport, so there will be no tf and no poses from it")

        config = {name: getattr(self.config, name) for name in _FIELDS if hasattr(self.config, name)}
        if self._store is not None:  # A subclass has opened the store that it wants recorded into.
            self._check_store()
            config |= {"db_path": self._store.config.path, "on_existing": stock.OnExisting.APPEND}
        config["python_classes"] = {name: _class_path(port.type) for name, port in ports.items()}
        config["transports"] = {name: self._bus_of(name, port.transport) for name, port in ports.items()}
        for name, port in ports.items():
            if getattr(port.transport.topic, "lcm_type", None) is None:
                self._check_pickled(name, port.type)
        settings = config["settings"] = {"drain_timeout": _DRAIN_TIMEOUT, **config.get("settings", {})}

        def only(bus: str, setting: Any) -> Any:
            found = [setting(port.transport) for name, port in ports.items() if config["transports"][name] == bus]
            if any(other != found[0] for other in found):
                raise self._refusal(f"its ports are on different {bus} buses; use one recorder for each")
            return found[0] if found else None

        if url := only("lcm", lambda transport: transport.lcm.config.url):
            settings["lcm"] = {"url": url, **settings.get("lcm", {})}
        return {
            "topics": {name: port.transport.channel for name, port in ports.items()},
            "config": config,
            "session": only("zenoh", lambda transport: transport.zenoh.config.to_wire()),
        }

    def _bus_of(self, port: str, transport: object) -> str:
        if isinstance(transport, Transport):
            return "shm"
        if isinstance(transport, LCMTransport | pLCMTransport):
            return "lcm"
        if isinstance(transport, ZenohTransport | pZenohTransport):
            return "zenoh"
        has = "no transport" if transport is None else f"a {type(transport).__name__}, which reel does not hear"
        raise self._refusal(f"its port {port} has {has}; give it an LCM or Zenoh transport, or reel.dimos.Transport")

    def _check_store(self) -> None:
        """Recording into a subclass's store replaces the streams of our names, and makes no backup."""
        if self.config.on_existing in (stock.OnExisting.APPEND, stock.OnExisting.OVERWRITE):
            return
        ours = {self.config.stream_remapping.get(name, name) for name in self._data_ports()}
        if self.config.record_tf:
            ours.add("tf")
        if held := sorted(ours.intersection(self._store.list_streams())):
            raise self._refusal(
                f"the store that it opened, {self._store.config.path}, already has {', '.join(held)}; "
                'open a new file, or have those streams replaced with on_existing="append"'
            )

    def _check_pickled(self, port: str, kind: Any) -> None:
        """A pickle is stored unopened, so its stamp and its frame are unknown."""
        if hasattr(kind, "lcm_encode"):
            raise self._refusal(
                f"its port {port} is pickled, which hides the stamp and frame of a {kind.__name__}; "
                "give its transport the type"
            )
        fields = {name for base in getattr(kind, "__mro__", ()) for name in getattr(base, "__annotations__", ())}
        if {"ts", "frame_id"} & (fields | set(dir(kind))):
            logger.warning(
                f"{port} is pickled, so its rows get their time of arrival and the default frame, not their own"
            )

    def _refusal(self, reason: str) -> Exception:
        return make_error("invalid_argument", f"{type(self).__name__} cannot record: {reason}")


def _class_path(kind: Any) -> str:
    """As dimos's store names the class of a stream."""
    return f"{kind.__module__}.{kind.__qualname__}"


def _log(level: int, text: str) -> None:
    getattr(logger, logging.getLevelName(level).lower())(text)
