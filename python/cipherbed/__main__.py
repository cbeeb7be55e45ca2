"""Runs the command that the first argument names, from the module NAME_command."""

import importlib
import io
import os
import signal
import sys
import traceback
from contextlib import redirect_stdout, suppress

from . import interruption
from .errors import CommandFailed, InputError, one_line

command, *arguments = sys.argv[1:]


def complain(message: str) -> int:
    with suppress(OSError):
        print(f"cipherbed {command}: {one_line(message)}", file=sys.stderr, flush=True)
    return 2


def run() -> int:
    """Our own errors give status 2, because 1 would say that a backend failed."""
    try:
        return int(importlib.import_module(f".{command}_command", __package__).main(arguments))
    except SystemExit:  # after --help
        return 0
    except ModuleNotFoundError as error:
        return complain(f"the Python package {error.name} is missing. Fix: run 'make setup'")
    except (InputError, OSError, ImportError) as error:
        return complain(str(error))
    except MemoryError:
        return complain("out of memory")
    except CommandFailed as error:
        return error.status
    except Exception:
        traceback.print_exc()
        return 2


def deliver(output: bytes, status: int) -> int:
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(output)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        return complain(f"cannot write standard output: {error.strerror}")
    return status


def main() -> int:
    if sys.stderr is None:  # or print() would write complaints to standard output
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        return complain("cannot write standard output: it is closed")
    # Output is held back, so that there is one place at which writing it can fail.
    held = io.BytesIO()
    text = io.TextIOWrapper(held, sys.stdout.encoding, errors="replace", write_through=True)
    status = 2
    with suppress(interruption.Interrupted), interruption.caught(), redirect_stdout(text):
        status = run()
    status = deliver(held.getvalue(), status)
    interruption.end_if_interrupted()
    return status


os._exit(main())  # sys.exit would flush standard error again, and fail if that is full
