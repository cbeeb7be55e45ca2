"""Runs the command that the first argument names, from the module NAME_command."""

import importlib
import os
import sys

from .errors import CommandFailed, InputError

command, *arguments = sys.argv[1:]
try:
    from .wording import one_line

    status = importlib.import_module(f".{command}_command", __package__).main(arguments)
    sys.stdout.flush()
except ModuleNotFoundError as error:
    status = 2
    print(
        f"cipherbed {command}: the Python package {error.name} is missing. Fix: run 'make setup'",
        file=sys.stderr,
    )
except InputError as error:
    status = 2
    print(f"cipherbed {command}: {one_line(str(error))}", file=sys.stderr)
except CommandFailed as error:
    status = error.status
except BrokenPipeError:
    os._exit(141)  # as SIGPIPE would; an ordinary exit would try to flush again
except KeyboardInterrupt:
    status = 130
sys.exit(status)
