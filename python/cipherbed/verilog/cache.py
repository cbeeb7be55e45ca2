"""Keeps what is slow to make, under a digest of all that it was made from."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from ..errors import InputError

Ingredient = str | Path  # a path stands for the file's contents


def digest(*ingredients: Ingredient) -> str:
    whole = hashlib.sha256()
    for each in ingredients:
        content = each.read_bytes() if isinstance(each, Path) else os.fsencode(each)
        whole.update(hashlib.sha256(content).digest())
    return whole.hexdigest()[:24]


def place(kind: str, *ingredients: Ingredient) -> Path:
    """This package's own code is an ingredient of everything."""
    top = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    own = sorted(Path(__file__).parent.glob("*.py"))
    return top / "cipherbed" / f"{kind}-{digest(*own, *ingredients)}"


def fill(folder: Path, make: Callable[[Path], object]) -> Path:
    """Unless `folder` exists, calls `make` on an empty one that then takes its name. Other
    processes that want it wait."""
    if folder.is_dir():
        return folder
    draft = folder.with_suffix(".draft")
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = folder.with_suffix(".lock").open("w")
    except OSError as error:
        raise InputError(
            f"cannot write in {folder.parent}: {error.strerror}. Fix: set XDG_CACHE_HOME"
        ) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                make(draft)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
