"""The wheel's commands, which hand over to the programs in this package."""

import os
import re
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import NoReturn

HOME = Path(__file__).resolve().parent


def become(name: str, arguments: list[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = str(HOME / "bin" / name)
    os.execve(program, [program, *arguments], {**os.environ, "CIPHERBED_PYTHON": sys.executable})


def names_no_file(arguments: list[str]) -> bool:
    """Whether the arguments of `check` are all options. Its help says which take a value."""
    command = [str(HOME / "bin/cipherbed"), "check", "--help"]
    usage = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    with_value = re.findall(r"^  (--[\w-]+) \S", usage, re.MULTILINE)
    words = iter(arguments)
    for word in words:
        if not word.startswith("--") or (word in with_value and next(words, None) is None):
            return False
    return True


def bundled_vectors() -> list[str]:
    """A wheel cannot link to another package's files, so `check` is given them by name."""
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


def cipherbed() -> NoReturn:
    arguments = sys.argv[1:]
    if arguments[:1] == ["check"] and names_no_file(arguments[1:]):
        arguments += bundled_vectors()
    become("cipherbed", arguments)


def worker() -> NoReturn:
    become("cipherbed-worker", sys.argv[1:])


def spusim() -> NoReturn:
    become("spusim", sys.argv[1:])
