from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._common import (
    NEVER,
    Closing,
    Payload,
    StrPath,
    as_path,
    in_thread,
    logger,
)
from ._errors import RecorderError
from ._log import Log, OnLog
from ._process import at_exit, not_at_exit
from ._values import RecorderStatus, Report


class Recorder(Closing):
    """Records topics and appended messages into `output`, in the order they arrive, from its construction on.

    `settings` are the keys of a config file, with tables as dicts and `from` spelt `from_`. They override the file
    `config`. `on_log` gets a level of the logging module and a line, on a thread of ours; the default is the logger
    `reel`. The recorder's own threads never need the GIL.

    It records until it is closed, at the latest when the interpreter or the worker of multiprocessing exits. Leaving a
    `with` block closes it, and so raises RecorderError if anything is missing.
    """

    def __init__(
        self,
        output: StrPath | None = None,
        *,
        config: StrPath | None = None,
        on_log: OnLog | None = None,
        **settings: Any,
    ) -> None:
        if "from_" in settings:
            settings["from"] = settings.pop("from_")
        if isinstance(notes := settings.get("meta"), Mapping):
            settings["meta"] = [f"{key}={value}" for key, value in notes.items()]
        paths = [None if path is None else as_path(path) for path in (output, config)]
        self._start(lambda lines: _native.Recorder(paths[0], paths[1], to_json(settings), lines), on_log)

    def _start(self, make: Callable[[_native.LogLines], _native.Recorder], on_log: OnLog | None) -> None:
        self._final: RecorderStatus | None = None
        self._failure: RecorderError | None = None
        self._log = Log(on_log or logger.log)
        try:
            self._native = make(self._log.lines)
        except BaseException:
            self._log.end()
            raise
        at_exit(self._close_at_exit)

    def append(self, topic: str, payload: Payload) -> None:
        """Copies `payload` into the recording, waiting for room in memory. `topic` may end in `#pkg.Type`."""
        if self.try_append(topic, payload) not in ("accepted", "paused"):
            self._native.append(topic, payload, NEVER)

    async def append_async(self, topic: str, payload: Payload) -> None:
        """If it is cancelled just as room comes, the message is appended all the same."""
        if self.try_append(topic, payload) not in ("accepted", "paused"):
            await in_thread(lambda stop: self._native.append(topic, payload, stop))

    def try_append(self, topic: str, payload: Payload) -> Literal["accepted", "full", "too_large", "stopped", "paused"]:
        """As append(), without waiting. A refused message stays the caller's, and is no loss of the recording."""
        return "stopped" if self._final is not None else self._native.try_append(topic, payload)

    def sync(self) -> None:
        """Waits until all that was accepted so far is on the device."""
        self._native.sync(NEVER)

    async def sync_async(self) -> None:
        await in_thread(self._native.sync)

    def pause(self) -> None:
        """Leaves out what comes until resume(), except on latched topics. That is an event in the file, and no loss."""
        self._native.pause()

    def resume(self) -> None:
        self._native.resume()

    def mark(self, text: str) -> None:
        """Stores `text` as an event, after the messages accepted so far."""
        self._native.mark(text)

    def split(self) -> Path:
        """Goes on in a new part, and returns the finished one once it is closed."""
        return self._native.split(NEVER)

    async def split_async(self) -> Path:
        return await in_thread(self._native.split)

    def snapshot(self) -> Path:
        """Has a black box write what it holds as a part, and returns that once it is closed."""
        return self._native.snapshot(NEVER)

    async def snapshot_async(self) -> Path:
        return await in_thread(self._native.snapshot)

    def status(self) -> RecorderStatus:
        """This run as it stands, or as it ended. It never waits for the disk."""
        return self._final or self._native.status()

    def stop(self) -> None:
        """Begins shutdown, and returns at once. Messages already queued are still stored."""
        self._native.stop()

    def run(self) -> Report:
        """Waits until the run ends, by stop(), its duration or a failure, and closes. Ctrl-C stops it.

        Returns this run's report if nothing is missing, and otherwise raises RecorderError, which carries it.
        """
        try:
            self._native.outcome(NEVER)
        finally:
            self.close()
        return self.status().report

    async def run_async(self) -> Report:
        """As run(). Cancelling it stops the run, and takes effect after the drain."""
        try:
            await in_thread(self._native.outcome)
        finally:
            await self.close_async()
        return self.status().report

    def close(self) -> None:
        """Stops, and waits until the file is closed. Raises RecorderError if anything is missing.

        Ctrl-C ends only the wait: the drain goes on, and the interpreter's exit waits for it. Other threads, callbacks
        and signals' handlers may close meanwhile, and all get the same result.
        """
        self.stop()
        if self._final is None and self._native.usable() and (outcome := self._native.outcome(NEVER)) is not None:
            self._failure = outcome[1]
            self._final = outcome[0]
        if self._final is None:
            return  # It is the parent process's.
        # Letting go joins the recorder's threads, and after a timeout one of them may be stuck.
        if self._failure is None or self._failure.code != "drain_timeout":
            self._native.close()
        self._log.end()
        not_at_exit(self._close_at_exit)
        if self._failure is not None:
            raise self._failure

    def _close_at_exit(self) -> None:
        try:
            self.close()
        except (KeyboardInterrupt, SystemExit):
            self._close_at_exit()  # The drain has a deadline, and must not be abandoned.
        except RecorderError as error:
            logger.error("%s", error)


def to_json(value: object) -> str:
    def plain(item: object) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        raise TypeError(f"a setting cannot be a {type(item).__name__}; give text, a number, a list or a dict")

    return json.dumps(value, default=plain)
