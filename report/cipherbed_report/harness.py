"""Runs the command line, for the commands that are built on it."""

import os
import subprocess
from pathlib import Path

from . import results
from .errors import CommandFailed


def program() -> str:
    """The `cipherbed` that started this process, which its launcher names."""
    return os.environ["CIPHERBED_PROGRAM"]


def results_of(path: Path, *arguments: str) -> results.Result:
    """Runs a command with `--json path`. Its progress and complaints reach the user."""
    command = [program(), *arguments, "--json", str(path)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace", check=False)
    if done.returncode != 0:
        print(done.stdout, end="")
        raise CommandFailed(done.returncode)
    return results.read(str(path))
