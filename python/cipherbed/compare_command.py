"""`cipherbed compare OLD NEW`."""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Sequence

from . import output, results, wording
from .arguments import Parser
from .changes import Change, Verdict, changes
from .errors import InputError, one_line
from .merge import identity

DESCRIPTION = """\
Show what changed between two result files by more than both the threshold and their noise.
The exit status is 1 if something got slower by that much, or now fails."""

EXAMPLE = """\
  cipherbed bench --backend aesni --json old.json
  cipherbed bench --backend aesni --json new.json    # after a change
  cipherbed compare old.json new.json --threshold 3"""

UNMATCHED = (Verdict.GONE, Verdict.NEW)


def percentage(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"needs a percentage such as 5, not '{text}'")
    return percent / 100


def _cells(change: Change) -> list[str]:
    cells = [change.verdict.value, change.backend, change.op, change.subject]
    if change.fraction is None:
        return [*cells, "", "", "", ""]
    figures = [wording.number(change.old), wording.number(change.new)]
    return [*cells, *figures, f"{change.fraction:+.1%}", wording.percent(change.noise)]


def print_table(shown: Sequence[Change]) -> None:
    headings = ["verdict", "backend", "operation", "what", "old", "new", "change", "noise"]
    rows = [headings, *([one_line(cell) for cell in _cells(each)] for each in shown)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        text = map(str.ljust, row[:4], widths)
        numbers = map(str.rjust, row[4:], widths[4:])
        print("  ".join([*text, *numbers]).rstrip())


def main(arguments: Sequence[str]) -> int:
    parser = Parser("compare", "OLD NEW [OPTIONS]", DESCRIPTION, EXAMPLE)
    parser.add_argument("old", metavar="OLD", help="a result file; - is stdin")
    parser.add_argument("new", metavar="NEW", help="a later one")
    parser.add_argument(
        "--threshold",
        type=percentage,
        default=0.05,
        metavar="PERCENT",
        help="the smallest change that matters (default: 5)",
    )
    parser.add_argument("--all", action="store_true", help="also list what did not change")
    options = parser.parse_args(arguments)

    output.refuse_stdout_among([options.old, options.new])
    old, new = results.read(options.old), results.read(options.new)
    found = changes(old, new, options.threshold)
    if all(change.verdict in UNMATCHED for change in found):
        raise InputError("the two files have no figure or check in common")
    was, now = identity(old.machine), identity(new.machine)
    if differing := [name for name in was if was[name] != now[name] and name != "Commit"]:
        print(f"cipherbed compare: the runs differ in {', '.join(differing)}", file=sys.stderr)

    quiet = () if options.all else (Verdict.SAME, *UNMATCHED)
    if shown := [change for change in found if change.verdict not in quiet]:
        print_table(shown)
    counts = Counter(change.verdict for change in found)
    print(", ".join(f"{count} {verdict.value}" for verdict, count in counts.items()))
    return 1 if counts[Verdict.BROKEN] or counts[Verdict.SLOWER] else 0
