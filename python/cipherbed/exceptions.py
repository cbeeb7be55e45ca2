"""The library's statuses, as exceptions."""

from ctypes import byref
from typing import Any

from .abi import CError, Status, text


class CipherbedError(Exception):
    """`message` names the cause, `fix` may say what to do, and `status` is the library's."""

    status = Status.DEVICE_ERROR

    def __init__(self, message: str = "", status: Status | None = None, fix: str = "") -> None:
        super().__init__(message)
        self.message, self.status, self.fix = message, status or self.status, fix

    def __str__(self) -> str:
        words = f"{self.status.name}: {self.message}" if self.message else self.status.name
        return f"{words}. Fix: {self.fix}" if self.fix else words


class BadInput(CipherbedError, ValueError):
    """A name, option, key or length is wrong."""

    status = Status.BAD_ARGUMENT


class AuthFailed(CipherbedError):
    """The tag does not match, or the signature does not verify."""

    status = Status.AUTH_FAILED


class Rejected(CipherbedError):
    """A scalar, point or key in the input is invalid, or the result is degenerate."""

    status = Status.REJECTED


class Unsupported(CipherbedError):
    """The job is valid, but this backend cannot do it."""

    status = Status.UNSUPPORTED


class Unavailable(CipherbedError):
    """The backend exists, but cannot run here."""

    status = Status.UNAVAILABLE


_KINDS: dict[Status, type[CipherbedError]] = {
    **{kind.status: kind for kind in (AuthFailed, Rejected, Unsupported, Unavailable)},
    **{status: BadInput for status in Status if status.name.startswith("BAD_")},
    **dict.fromkeys((Status.OUT_OF_RANGE, Status.TOO_LARGE, Status.NOT_FOUND), BadInput),
}


def exception_for(status: Status, message: bytes, fix: bytes = b"") -> CipherbedError:
    return _KINDS.get(status, CipherbedError)(text(message), status, text(fix))


def call(function: Any, *arguments: Any) -> None:
    """For a function of the library whose last argument is a cb_error."""
    error = CError()
    status = function(*arguments, byref(error))
    if status != Status.OK:
        raise exception_for(status, error.message, error.fix)


def c_string(words: bytes) -> bytes:
    """C would stop reading at a NUL, and take the rest for granted."""
    if b"\0" in words:
        raise BadInput(f"{text(words)!r} holds a NUL character")
    return words
