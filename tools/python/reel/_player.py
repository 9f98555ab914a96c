from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from . import _native
from ._common import NEVER, Closing, StrPath, as_list, as_path, as_paths, in_thread, logger
from ._log import Log
from ._process import at_exit, not_at_exit
from ._schema import Schema, with_schema
from ._source import Source, Time, as_length
from ._values import PlayReport, Sent


class Player(Closing):
    """Plays a recording, a bag or an LCM log in the background, as `reel play` does with the flags of these names.

    It starts at once, so subscribe first, or start it `paused`. It does not end while it is paused.
    What it has to say goes to the logger `reel`.
    """

    def __init__(
        self,
        file: StrPath,
        streams: str | Iterable[str] = (),
        *,
        exclude: str | Iterable[str] = (),
        start: Time | None = None,
        duration: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        before: Time | None = None,
        after: Time | None = None,
        speed: float = 1,
        paused: bool = False,
        loop: bool = False,
        restamp: bool = False,
        skip_silence: Time | None = None,
        allow: str | Iterable[str] = (),
        remap: Mapping[str, str] | None = None,
        types: StrPath | Iterable[StrPath] = (),
        to: str = "shm",
        clock: bool = False,
        lcm_url: str = "",
        zenoh_connect: str | Iterable[str] = (),
    ) -> None:
        self._source = Source(os.path.abspath(as_path(file)), as_paths(types))
        first, length = self._source.window(start, duration, end, around, before, after)
        self._schemas: dict[tuple[bytes, bytes], Schema] = {}
        self._log = Log(logger.log)
        try:
            self._native = _native.Player(
                self._source.file,
                paused,
                self._log.lines,
                streams=as_list(streams),
                exclude=as_list(exclude),
                start=first,
                duration=length,
                speed=float(speed),
                loop=bool(loop),
                restamp=bool(restamp),
                skip_silence=as_length("skip_silence", skip_silence),
                allow=as_list(allow),
                remap=dict(remap or {}),
                types=self._source.types,
                to=to,
                clock=bool(clock),
                lcm_url=lcm_url,
                zenoh_connect=as_list(zenoh_connect),
            )
        except BaseException:
            self._log.end()
            raise
        at_exit(self.close)

    @property
    def position(self) -> float:
        """Of the latest message or seek, in seconds from the recording's first message."""
        return self._native.position()

    @property
    def silence(self) -> float:
        """How many of the recording's seconds are left until the next message."""
        return self._native.silence()

    @property
    def paused(self) -> bool:
        return self._native.paused()

    @property
    def speed(self) -> float:
        """It can be set to any factor above 0."""
        return self._native.speed()

    @speed.setter
    def speed(self, speed: float) -> None:
        self._native.set_speed(speed)

    def pause(self) -> None:
        self._native.pause()

    def resume(self) -> None:
        self._native.resume()

    def skip_silence(self) -> None:
        """Ends the wait for the next message."""
        self._native.skip_silence()

    def seek(self, to: Time) -> None:
        """Goes on from a time, or from a mark by its text or as `"#2"`. The last tf before it is sent first."""
        self._native.seek(self._source.moment(to))

    def step(self, stream: str = "") -> Sent | None:
        """Sends one message, or plays on to the next of `stream`, and pauses. Gives that one, or None at the end."""
        return self._step(stream, NEVER)

    async def step_async(self, stream: str = "") -> Sent | None:
        return await in_thread(lambda stop: self._step(stream, stop))

    def wait(self, timeout: float | None = None) -> PlayReport | None:
        """Waits for the end of the play, and raises what has ended it early. None on timeout."""
        return self._native.wait(timeout, NEVER)

    async def wait_async(self, timeout: float | None = None) -> PlayReport | None:
        return await in_thread(lambda stop: self._native.wait(timeout, stop))

    def close(self) -> None:
        """Ends the play."""
        not_at_exit(self.close)
        self._native.close()
        self._log.end()

    def _step(self, stream: str, stop: _native.Stop) -> Sent | None:
        if (sent := self._native.step(stream, stop)) is None:
            return None
        recipe, *values = sent
        made: Sent = with_schema(Sent, values, self._schemas.setdefault((recipe[0], recipe[3]), Schema._of(recipe)))
        return made
