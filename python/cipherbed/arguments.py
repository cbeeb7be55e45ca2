"""What the package's commands share: a parser whose complaints are one line."""

import argparse
from typing import NoReturn

from .errors import InputError


class _PrintFields(argparse.Action):
    """--help-fields gives the installer the parts of --help, as harness/util/arguments.h says."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        examples = (parser.epilog or "").partition("\n")[2]
        fields = [(parser.usage or "") % {"prog": parser.prog}, parser.description or "", examples]
        for action in parser._actions:
            if action.help != argparse.SUPPRESS and action.dest != "help":
                value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
                term = f"{', '.join(action.option_strings)} {value}".strip()
                fields += [term, (action.help or "") % vars(action)]
        print(*fields, sep="\0", end="\0")
        parser.exit()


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
        self.add_argument("--help-fields", action=_PrintFields, nargs=0, help=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")
