"""`cipherbed report FILE... -o OUT`."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import documents, output, results, spreadsheet
from .arguments import Parser
from .errors import InputError
from .merge import Run, merge

RENDERERS: dict[str, Callable[[Sequence[Run]], str]] = {
    ".html": documents.html,
    ".htm": documents.html,
    ".md": documents.markdown,
    ".markdown": documents.markdown,
    ".csv": spreadsheet.render,
}

DESCRIPTION = """\
Merge result files (written by --json) into one report, and print its path.
Figures from different machines, builds or clocks are ranked apart."""

EXAMPLE = """\
  cipherbed check --json check.json
  cipherbed bench --json bench.json
  cipherbed report check.json bench.json -o report.html"""


def make_parser() -> Parser:
    parser = Parser("report", "FILE... -o OUT", DESCRIPTION, EXAMPLE)
    parser.add_argument("files", nargs="+", metavar="FILE", help="a result file; - is stdin")
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="the report: .html (one file that works offline), .md or .csv",
    )
    return parser


def write_report(files: Sequence[str], destination: Path) -> None:
    render = RENDERERS.get(destination.suffix.lower())
    if render is None:
        raise InputError(f"{destination}: unknown extension; use .html, .md or .csv")
    with output.replacing(destination, inputs=files) as write:
        write(render(merge(results.read(name) for name in files)))


def main(arguments: Sequence[str]) -> int:
    options = make_parser().parse_intermixed_args(arguments)
    write_report(options.files, Path(options.output))
    sys.stdout.buffer.write(os.fsencode(options.output) + b"\n")
    return 0
