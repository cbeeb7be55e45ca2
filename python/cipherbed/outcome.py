"""What `compare` and `gate` share: their options, table, JSON, JUnit and exit status."""

import argparse
import json
import math
import sys
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import output, wording
from .changes import Change, Verdict
from .errors import InputError, one_line
from .merge import group

FAILING = (Verdict.BROKEN, Verdict.SLOWER)
UNDECIDED = (Verdict.UNSURE, Verdict.GONE)


@dataclass(frozen=True)
class Outcome:
    changes: list[Change]
    differences: list[tuple[str, str, str]]
    threshold: float
    advice: str  # for what is too noisy to tell
    gaps: list[str]  # why there may be more than was compared

    @property
    def status(self) -> int:
        verdicts = {change.verdict for change in self.changes}
        if not verdicts.isdisjoint(FAILING):
            return 1
        return 3 if self.gaps or not verdicts.isdisjoint(UNDECIDED) else 0


def _percentage(text: str) -> float:
    try:
        percent = float(text.removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise argparse.ArgumentTypeError(f"needs a percentage such as 5, not '{text}'")
    return percent / 100


def add_options(parser: argparse.ArgumentParser, threshold: int) -> None:
    parser.add_argument(
        "--threshold",
        type=_percentage,
        default=threshold / 100,
        metavar="PERCENT",
        help=f"the smallest change that matters (default: {threshold})",
    )
    parser.add_argument("--all", action="store_true", help="also list what did not change")
    parser.add_argument("--json", metavar="FILE", help="write the verdicts; - is standard output")
    parser.add_argument("--junit", metavar="FILE", help="write JUnit XML; - is standard output")


def _cells(change: Change) -> list[str]:
    cells = [change.verdict.value, change.backend, change.op, change.subject]
    if change.fraction is None:
        return [*cells, "", "", "", "", ""]
    doubt = wording.percent(change.noise)
    if change.interval:
        low, high = change.interval
        doubt = f"{low:+.1%} to {high:+.1%}" if low > -1 else f"up to {high:+.1%}"
    figures = [wording.number(change.old), wording.number(change.new), f"{change.fraction:+.1%}"]
    return [*cells, *figures, doubt, "(shared core)" * change.shared]


def _table(shown: Sequence[Change]) -> Iterator[str]:
    doubt = "interval" if any(change.interval for change in shown) else "noise"
    headings = ["verdict", "backend", "operation", "what", "old", "new", "change", doubt, ""]
    rows = [headings, *([one_line(cell) for cell in _cells(each)] for each in shown)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        text = map(str.ljust, row[:4], widths)
        numbers = map(str.rjust, row[4:], widths[4:])
        yield "  ".join([*text, *numbers]).rstrip()


def _lines(outcome: Outcome, everything: bool) -> Iterator[str]:
    for name, old, new in outcome.differences:
        yield one_line(f"{name}: {old or '(none)'} -> {new or '(none)'}")
    quiet = () if everything else (Verdict.SAME, Verdict.NEW)
    if shown := [change for change in outcome.changes if change.verdict not in quiet]:
        yield from _table(shown)
    yield from (one_line(f"Incomplete: {gap}.") for gap in outcome.gaps)
    counts = Counter(change.verdict for change in outcome.changes)
    if counts[Verdict.UNSURE]:
        yield outcome.advice
    yield ", ".join(f"{count} {verdict.value}" for verdict, count in counts.items())


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _json(outcome: Outcome) -> str:
    document = {
        "comparison_format": 1,
        "status": outcome.status,
        "threshold": outcome.threshold,
        "differences": [
            {"what": name, "old": old, "new": new} for name, old, new in outcome.differences
        ],
        "incomplete": outcome.gaps,
        "changes": [
            {
                "verdict": change.verdict.value,
                "backend": change.backend,
                "op": change.op,
                "what": change.subject,
                "old": change.old,
                "new": change.new,
                "change": _finite(change.fraction),
                "noise": _finite(change.noise),
                "low": change.interval and _finite(change.interval[0]),
                "high": change.interval and _finite(change.interval[1]),
                "shared_core": change.shared,
            }
            for change in outcome.changes
        ],
    }
    return json.dumps(document, indent=1) + "\n"


def _element(parent: ET.Element, tag: str, **attributes: object) -> ET.Element:
    """XML has no way to write a control character, or U+FFFE and U+FFFF."""
    forbidden = {0xFFFE: " ", 0xFFFF: " "}
    texts = {name: one_line(str(value)).translate(forbidden) for name, value in attributes.items()}
    return ET.SubElement(parent, tag, texts)


def _junit(outcome: Outcome) -> str:
    """What is undecided is an error and not a skip, which CI would show as a pass."""
    root = ET.Element("testsuites", name="cipherbed")
    gaps = [Change(Verdict.GONE, "incomplete", "", gap) for gap in outcome.gaps]
    for backend, members in group([*outcome.changes, *gaps], lambda each: each.backend).items():
        failures = sum(change.verdict in FAILING for change in members)
        errors = sum(change.verdict in UNDECIDED for change in members)
        suite = _element(
            root, "testsuite", name=backend, tests=len(members), failures=failures, errors=errors
        )
        properties = _element(suite, "properties")
        for name, old, new in outcome.differences:
            _element(properties, "property", name=name, value=f"{old} -> {new}")
        for change in members:
            name = f"{change.op} {change.subject}".strip()
            case = _element(suite, "testcase", classname=backend, name=name)
            verdict = "incomplete" if change in gaps else change.verdict.value
            size, doubt, note = _cells(change)[6:]
            said = wording.phrase(verdict, size, doubt.replace(wording.ABSENT, ""), note)
            if change.verdict in FAILING or change.verdict in UNDECIDED:
                _element(case, "failure" if change.verdict in FAILING else "error", message=said)
            else:
                _element(case, "system-out").text = said
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root).decode()}\n'


@contextmanager
def telling(
    options: argparse.Namespace, inputs: Sequence[str], others: Sequence[Path] = ()
) -> Iterator[Callable[[Outcome], int]]:
    """Checks the outputs at once, and yields a function that writes them and gives the status."""
    wanted = [(options.json, _json), (options.junit, _junit)]
    names = [name for name, _ in wanted if name]
    if names == ["-", "-"]:
        raise InputError("--json and --junit both name '-'")
    output.refuse_stdout_among(inputs)
    output.refuse_shared(*(Path(name) for name in names if name != "-"), *others)
    with ExitStack() as drafts:
        writers: list[tuple[Callable[[str], object], Callable[[Outcome], str]]] = []
        for name, render in wanted:
            if name == "-":
                writers.append((sys.stdout.write, render))
            elif name:
                writers.append((drafts.enter_context(output.replacing(Path(name), inputs)), render))

        def tell(outcome: Outcome) -> int:
            for line in _lines(outcome, options.all):
                print(line, file=sys.stderr if "-" in names else sys.stdout)
            for write, render in writers:
                write(render(outcome))
            return outcome.status

        yield tell
