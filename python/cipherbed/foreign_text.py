"""Makes text from a plug-in or a file safe to show."""

import re

# Control characters, line separators, the marks that reorder neighbouring text, and halves of
# surrogate pairs, which Python would write as raw bytes.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]+")


def one_line(text: str) -> str:
    return _INVISIBLE.sub(" ", text)
