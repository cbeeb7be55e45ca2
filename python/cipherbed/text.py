"""Text that comes from files and from other programs."""

import re

# Control characters, line separators, the marks that reorder neighbouring text, and halves of
# surrogate pairs, which Python would write as raw bytes.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str) -> str:
    """Makes it safe to show on a terminal."""
    return _INVISIBLE.sub(" ", text)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]
