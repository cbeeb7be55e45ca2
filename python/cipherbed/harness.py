"""Runs the command line, for the commands that are built on it."""

import os
import subprocess
from pathlib import Path

from . import results
from .errors import CommandFailed, one_line


def program() -> str:
    """The `cipherbed` that started this process, which its launcher names."""
    return os.environ["CIPHERBED_PROGRAM"]


def _stop(child: subprocess.Popen[str]) -> None:
    """Waits before it signals, because Ctrl-C may have reached the child already. The child
    saves its results after one signal, but not after two."""
    for seconds, insist in ((0.5, child.terminate), (10, child.kill)):
        try:
            child.communicate(timeout=seconds)
            return
        except subprocess.TimeoutExpired:
            insist()


def results_of(path: Path, *arguments: str, allow_failures: bool = False) -> results.Result:
    """Runs a command with `--json path`. Its progress and complaints reach the user.

    With `allow_failures`, status 1 is no error if the file says which benchmarks failed.
    """
    command = [program(), *arguments, "--json", str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as child:
        try:
            tables, _ = child.communicate()
        except BaseException:
            _stop(child)
            raise
    if child.returncode == 1 and allow_failures and "FAILED: " in tables:
        return results.read(str(path))
    if child.returncode != 0:
        for line in tables.splitlines():
            print(one_line(line))
        raise CommandFailed(child.returncode)
    return results.read(str(path))
