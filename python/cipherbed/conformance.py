"""The matrix of operations against backends, and the reasons behind its skips."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from .merge import group
from .results import Check
from .wording import op_order

USUAL_BITS = ("1024", "2048", "3072", "4096")


@dataclass(frozen=True)
class Tally:
    passed: int
    failed: int
    skipped: int

    @staticmethod
    def of(checks: Sequence[Check]) -> "Tally":
        return Tally(
            sum(check.passed for check in checks),
            sum(check.failed for check in checks),
            sum(check.skipped for check in checks),
        )

    @property
    def status(self) -> str:
        if self.failed:
            return "failed"
        if not self.passed:
            return "skipped"
        return "partial" if self.skipped else "passed"


@dataclass
class Skip:
    backend: str
    reason: str
    cases: int = 0
    ops: set[str] = field(default_factory=set)


def _row_names(checks: Sequence[Check]) -> dict[str, str]:
    """Vectors have many odd key sizes. Those share a row, unless a backend fails at one."""
    failed = {check.op for check in checks if check.failed}

    def family(op: str) -> str:
        sized = re.fullmatch(r"(rsa-|modexp-)(\d+)(.*)", op)
        is_odd = sized and sized[2] not in USUAL_BITS and op not in failed
        return f"{sized[1]}N{sized[3]}" if sized and is_odd else op

    families = group({check.op for check in checks}, family)
    return {op: name if len(ops) > 1 else op for name, ops in families.items() for op in ops}


class Conformance:
    def __init__(self, checks: Sequence[Check]) -> None:
        names = _row_names(checks)
        by_cell = group(checks, lambda check: (names[check.op], check.backend))
        ops = sorted(names, key=lambda op: (op_order(names[op]), op_order(op)))
        self.rows = group(ops, lambda op: names[op])
        self.has_other_sizes = len(self.rows) < len(ops)
        self.backends = list(dict.fromkeys(check.backend for check in checks))
        self.cells = {place: Tally.of(rows) for place, rows in by_cell.items()}
        self.total = Tally.of(checks)
        self.failing = [check for check in checks if check.failed]
        self.skips = _skips(checks)


def _skips(checks: Sequence[Check]) -> list[Skip]:
    skips: dict[str, dict[str, Skip]] = defaultdict(dict)
    for check in checks:
        unexplained = check.skipped - sum(check.skip_reasons.values())
        for reason, cases in [*check.skip_reasons.items(), ("no reason given", unexplained)]:
            if cases > 0:
                skip = skips[check.backend].setdefault(reason, Skip(check.backend, reason))
                skip.cases += cases
                skip.ops.add(check.op)
    return [skip for by_reason in skips.values() for skip in by_reason.values()]
