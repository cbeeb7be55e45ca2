"""The steps behind `make install`, `make uninstall` and the wheel."""

import argparse
import sys
from pathlib import Path

from . import contents, tree


def main() -> None:
    parser = argparse.ArgumentParser(prog="installer", description=__doc__)
    parser.add_argument("step", choices=["install", "uninstall", "wheel-tree"])
    parser.add_argument("root", type=Path)
    parser.add_argument("--build", type=Path)
    parser.add_argument("--venv", type=Path)
    parser.add_argument("--package", action="append", default=[], metavar="NAME==VERSION")
    given = parser.parse_args()
    try:
        if given.step == "uninstall":
            tree.uninstall(given.root)
            print(f"cipherbed is removed from {given.root}")
        elif given.step == "install":
            tree.install(contents.for_prefix(given.build, given.venv, given.package), given.root)
            print(f"cipherbed is installed in {given.root}")
        else:
            tree.write(contents.for_wheel(given.build, given.venv), given.root)
    except (OSError, tree.InstallError) as error:
        sys.exit(f"{given.step}: {error}")


main()
