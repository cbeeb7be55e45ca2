"""Turns Ctrl-C, SIGTERM and SIGHUP into an exception, since unwinding is what stops children."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_received: list[int] = []


class Interrupted(BaseException):
    """Raised only for the first signal, so that a second cannot interrupt the clean-up."""


def _interrupt(number: int, _: object) -> None:
    _received.append(number)
    if len(_received) == 1:
        raise Interrupted


@contextmanager
def caught() -> Iterator[None]:
    """A signal that was ignored, as under nohup, stays ignored."""
    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    try:
        for number in heeded:
            signal.signal(number, _interrupt)
        yield
    finally:
        for number in heeded:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def deferred() -> Iterator[None]:
    """Blocks the signals. Start no child meanwhile, because it would inherit the mask."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def happened() -> bool:
    return bool(_received)


def end_if_interrupted() -> None:
    """Dies of the signal that was received, which tells a shell to stop its script too."""
    if _received:
        signal.raise_signal(_received[0])
