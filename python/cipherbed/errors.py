"""The errors that users see, and helpers that fit other programs' text into their one line."""

import re

# Control characters, line separators, the marks that reorder neighbouring text, and halves of
# surrogate pairs, which Python would write as raw bytes.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


class InputError(Exception):
    """Bad usage or input. The message names the cause, and the command exits 2."""


class CommandFailed(Exception):
    """A `cipherbed` command that we ran failed, and has printed the cause itself."""

    def __init__(self, status: int) -> None:
        self.status = status if status > 0 else 128 - status


def one_line(text: str) -> str:
    """Makes it safe to show on a terminal."""
    return _INVISIBLE.sub(" ", text)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
