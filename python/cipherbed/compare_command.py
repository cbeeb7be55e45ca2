"""`cipherbed compare OLD NEW`."""

from collections.abc import Sequence

from . import outcome, results
from .arguments import Parser
from .changes import Verdict, by_figures, changes, differences
from .errors import InputError

DESCRIPTION = """\
Show what changed between two result files by more than both the threshold and their noise.
The exit status is 1 if something got slower by that much, or now fails. Otherwise it is 3 if
a figure is missing, or is past the threshold but too noisy to tell."""

EXAMPLE = """\
  cipherbed bench --backend aesni --json old.json
  cipherbed bench --backend aesni --json new.json    # after a change
  cipherbed compare old.json new.json --threshold 3 --junit speed.xml"""

ADVICE = "To decide, run both again for longer, or let `cipherbed gate` time them in turns."


def main(arguments: Sequence[str]) -> int:
    parser = Parser("compare", "OLD NEW [OPTIONS]", DESCRIPTION, EXAMPLE)
    parser.add_argument("old", metavar="OLD", help="a result file; - is stdin")
    parser.add_argument("new", metavar="NEW", help="a later one")
    outcome.add_options(parser, threshold=5)
    options = parser.parse_args(arguments)

    with outcome.telling(options, inputs=[options.old, options.new]) as tell:
        old, new = results.read(options.old), results.read(options.new)
        found = changes(old, new, by_figures(options.threshold, old.machine.cpu == new.machine.cpu))
        if all(change.verdict in (Verdict.GONE, Verdict.NEW) for change in found):
            raise InputError("the two files have no figure or check in common")
        sides = {"OLD": old, "NEW": new}
        gaps = [f"{name} was interrupted" for name, side in sides.items() if side.interrupted]
        return tell(outcome.Outcome(found, differences(old, new), options.threshold, ADVICE, gaps))
