"""Writes the generated modules from the recorded search, or searches afresh."""

import argparse
from pathlib import Path

from .circuit import Annealer
from .record import Record
from .search import search

RECORD = Path(__file__).with_name("record.json")


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_text(text)
    draft.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="derive", description=__doc__)
    parser.add_argument("annealer", type=Path, help="anneal.c as a shared object")
    parser.add_argument("folder", type=Path, help="where the modules go")
    parser.add_argument("--search", action="store_true", help=f"replace {RECORD.name} first")
    arguments = parser.parse_args()

    annealer = Annealer(arguments.annealer)
    if arguments.search:
        write_whole(RECORD, search(annealer).to_json())
    for name, text in Record.from_json(RECORD.read_text()).modules(annealer).items():
        write_whole(arguments.folder / f"{name}.sv", text)


if __name__ == "__main__":
    main()
