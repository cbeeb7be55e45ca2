"""The wheel's entry points. Each one executes a program in the wheel's bin/."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from .layout import PACKAGE as HOME


def become(name: str, **variables: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(HOME / "bin" / name)
    os.execve(program, [program, *sys.argv[1:]], os.environ | variables)


def bundled_vectors() -> list[str]:
    """A wheel cannot link to another package's files, so `check` is told where they are."""
    from importlib import metadata  # slow to import, and needed by nothing else

    files = list((HOME / "share/cipherbed/vectors").iterdir())
    try:
        package = metadata.distribution("cryptography-vectors")
        names = (HOME / "published-vectors.txt").read_text().splitlines()
        files += [Path(str(package.locate_file(name))) for name in names]
    except metadata.PackageNotFoundError:
        print(
            "cipherbed: cryptography-vectors is missing, so check lacks NIST's vectors."
            " Fix: install cipherbed with its dependencies",
            file=sys.stderr,
        )
    return [str(file) for file in sorted(files, key=lambda file: file.name)]


def variables(command: str) -> dict[str, str]:
    bundle = bundled_vectors() if command == "check" else []
    return {"CIPHERBED_PYTHON": sys.executable, "CIPHERBED_BUNDLE": "\n".join(bundle)}


def cipherbed() -> NoReturn:
    become("cipherbed", **variables("".join(sys.argv[1:2])))


def worker() -> NoReturn:
    become("cipherbed-worker", **variables("worker"))


def spusim() -> NoReturn:
    become("spusim")
