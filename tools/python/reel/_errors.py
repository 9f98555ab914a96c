"""The exceptions that the C++ errors become."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._values import Report


class Error(Exception):
    """What reel raises. Its text names the cause and what to do next, and `code` is a name such as `no_server`.

    With the codes `invalid_argument`, `timeout`, `not_found` and `exists` it is also a ValueError, a TimeoutError, a
    FileNotFoundError and a FileExistsError.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        return make_error, (self.code, str(self))


class RemoteError(Error):
    """What a handler raised. A handler raises one to choose the name of its `type`."""

    def __init__(self, type: str, message: str) -> None:
        super().__init__("remote", f"{type}: {message}")
        self.type = type
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return RemoteError, (self.type, self.message)


class RecorderError(Error):
    """The recording is not complete: `messages_lost` for a closed file that lacks some, else what ended the run."""

    def __init__(self, code: str, message: str, report: Report) -> None:
        super().__init__(code, message)
        self.report = report

    def __reduce__(self) -> tuple[object, ...]:
        return RecorderError, (self.code, str(self), self.report)


class InvalidArgumentError(Error, ValueError):
    pass


class TimedOutError(Error, TimeoutError):
    pass


class NotFoundError(Error, FileNotFoundError):
    pass


class NoStreamError(NotFoundError, KeyError):
    def __reduce__(self) -> tuple[object, ...]:
        return NoStreamError, (self.code, str(self))

    __str__ = Exception.__str__  # A KeyError would put it in quotes.


class ExistsError(Error, FileExistsError):
    pass


_BY_CODE: dict[str, type[Error]] = {
    "invalid_argument": InvalidArgumentError,
    "timeout": TimedOutError,
    "not_found": NotFoundError,
    "exists": ExistsError,
}


def make_error(code: str, message: str) -> Error:
    return _BY_CODE.get(code, Error)(code, message)


def invalid(message: str) -> Error:
    return make_error("invalid_argument", message)


def check_word(name: str, word: str, *choices: str) -> None:
    if word not in choices:
        raise invalid(f"there is no {name} {word!r}; use {' or '.join(map(repr, choices))}")
