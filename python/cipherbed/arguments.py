"""What the package's commands share: a parser whose complaints are one line."""

import argparse
from typing import NoReturn

from .errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, usage: str, description: str, example: str) -> None:
        super().__init__(
            prog=f"cipherbed {command}",
            usage=f"%(prog)s {usage}",
            description=description,
            epilog=f"example:\n{example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")
