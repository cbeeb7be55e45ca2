"""Writes a file whole or not at all, and never over one that must be kept."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import combinations
from pathlib import Path

from .errors import InputError

HEAD_BYTES = 64 << 10  # of a file, to tell its kind

# How each of our own outputs starts. These may be replaced even if they quote a vector.
_OURS = re.compile(
    rb'\s*(\{\s*"(study_|comparison_)?format"|<\?xml|'
    rb'<!DOCTYPE html>|# cipherbed report|"(record|experiment)",)'
)
# Files that are never replaced: a description, then patterns for the name and the contents.
# The same rule is in harness/util/file_uses.c.
_PROTECTED = (
    (
        "a key file",
        r"\.(key|pem|der|p12|pfx|jwk)$",
        rb'-----BEGIN |ssh-[a-z0-9]+ AAAA|"kty"|^\s*(0x)?[\da-f][\da-f\s:]{15,}$',
    ),
    (
        "a vector or key file",
        r"\.(vec|rsp|req|fax)$",
        rb'"testGroups"|# *Modulus:|(^|[\r\n])[ \t]*'
        rb"(\[Op *=|[a-z]+[ \t]*[=:]\s*(0x)?([\da-f]:?){16})",
    ),
)


def _protected_kind(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    if not head or _OURS.match(head):
        return ""
    for kind, name, content in _PROTECTED:
        if re.search(name, f"{path}\n{path.resolve()}", re.I | re.M) or re.search(
            content, head, re.I
        ):
            return kind
    # Every output is text. What is not may be a raw key, DER, UTF-16 or a plug-in.
    text = head.decode(errors="surrogateescape")
    whole = text if len(head) < HEAD_BYTES else text[:-3]  # the last character may be cut
    is_binary = re.search("[\x00-\x08\x0e-\x1a\udc80-\udcff]", whole)
    return "a file that is not text, and may be a key" if is_binary else ""


def _is_among(written: os.stat_result, inputs: Sequence[str]) -> bool:
    for name in inputs:
        with suppress(OSError):  # The reader explains an input that is not there.
            if os.path.samestat(written, os.stat(0 if name == "-" else name)):
                return True
    return False


def refuse_stdout_among(inputs: Sequence[str]) -> None:
    stdout = os.fstat(1)
    if stat.S_ISREG(stdout.st_mode) and _is_among(stdout, inputs):
        raise InputError("cannot write standard output: it is one of the inputs")


def refuse_shared(*destinations: Path) -> None:
    """Refuses two destinations that are the same file."""
    for first, second in combinations(destinations, 2):
        if os.path.realpath(first) == os.path.realpath(second):
            raise InputError(f"cannot write both {first} and {second}: they are one file")


def _refuse_unfit(destination: Path, inputs: Sequence[str]) -> None:
    refuse_stdout_among(inputs)
    if not destination.exists():
        return
    if not destination.is_file():
        kind = "a directory" if destination.is_dir() else "not a regular file"
        raise InputError(f"cannot write {destination}: it is {kind}")
    if _is_among(destination.stat(), inputs):
        raise InputError(f"cannot write {destination}: it is one of the inputs")
    if kind := _protected_kind(destination):
        advice = "name another file, or remove that one first"
        raise InputError(f"cannot write {destination}: it is {kind}; {advice}")
    if not os.access(destination, os.W_OK):
        raise InputError(f"cannot write {destination}: it is read-only")


@contextmanager
def replacing(destination: Path, inputs: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Checks at once that `destination` can be written, and yields a function that replaces it."""
    target = Path(os.path.realpath(destination))
    draft = target.parent / f".cipherbed-{secrets.token_hex(8)}.tmp"

    def unwritable(error: OSError) -> InputError:
        return InputError(f"cannot write {destination}: {error.strerror}")

    def write(text: str) -> None:
        try:
            # JSON can spell half a surrogate pair, which UTF-8 cannot.
            draft.write_bytes(text.encode(errors="replace"))
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            raise unwritable(error) from None

    try:
        _refuse_unfit(destination, inputs)
        draft.touch(exist_ok=False)
    except OSError as error:
        raise unwritable(error) from None
    try:
        yield write
    finally:
        draft.unlink(missing_ok=True)
