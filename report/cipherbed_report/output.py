"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError


def refuse_unfit(destination: Path, inputs: Sequence[str]) -> None:
    if not destination.exists():
        return
    if not destination.is_file():
        kind = "a directory" if destination.is_dir() else "not a regular file"
        raise InputError(f"cannot write {destination}: it is {kind}")
    for name in inputs:
        with suppress(OSError):  # The reader explains an input that is not there.
            if os.path.samestat(destination.stat(), os.stat(0 if name == "-" else name)):
                raise InputError(f"cannot write {destination}: it is one of the inputs")
    if not os.access(destination, os.W_OK):
        raise InputError(f"cannot write {destination}: it is read-only")


@contextmanager
def replacing(destination: Path, inputs: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Proves at once that `destination` can be written, and yields a function that replaces it."""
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
        refuse_unfit(destination, inputs)
        draft.touch(exist_ok=False)
    except OSError as error:
        raise unwritable(error) from None
    try:
        yield write
    finally:
        draft.unlink(missing_ok=True)
