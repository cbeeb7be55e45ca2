"""What differs between two result files by more than their noise."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from . import wording
from .merge import group
from .results import Benchmark, Measurement, Result, Workload

# One worker process can be slow by chance, so a figure from fewer than this proves nothing.
MIN_PROCESSES = 3
# How far one process's speed may be off. The error shrinks with the root of their number.
PROCESS_BIAS = 0.04
# A spread covers only the middle half of one run's slices, and runs differ by more than that.
SPREADS_OF_NOISE = 2


class Verdict(Enum):
    """In the order in which they are shown."""

    BROKEN = "now fails"
    SLOWER = "slower"
    FASTER = "faster"
    MENDED = "no longer fails"
    UNSURE = "too noisy to tell"
    GONE = "only in OLD"
    NEW = "only in NEW"
    SAME = "unchanged"


@dataclass(frozen=True)
class Change:
    verdict: Verdict
    backend: str
    op: str
    subject: str
    old: float | None = None
    new: float | None = None
    noise: float | None = None

    @property
    def fraction(self) -> float | None:
        return self.new / self.old - 1 if self.old and self.new is not None else None


def _judge(old: float, new: float, noise: float | None, threshold: float) -> Verdict:
    """`noise` is the largest change that chance would explain, or None if that is not known."""
    ratio = max(old, new) / min(old, new)
    if ratio <= 1 + threshold:
        return Verdict.SAME
    if noise is None or ratio <= 1 + noise:
        return Verdict.UNSURE
    return Verdict.SLOWER if new > old else Verdict.FASTER


def _had_unequal_cores(old: Measurement, new: Measurement) -> bool:
    """A run whose core was shared throughout may not notice. Its issue width is then lower."""
    was, now = old.issue_width, new.issue_width
    return bool(was and now and max(was, now) > 1.05 * min(was, now))


def _noise(old: Measurement, new: Measurement, same_cpu: bool, threshold: float) -> float | None:
    if old.clock != "measured":
        return 0
    if old.spread is None or new.spread is None or old.disturbed or new.disturbed:
        return None
    if same_cpu and _had_unequal_cores(old, new):
        return None
    slower = max(old, new, key=lambda row: row.cycles_per_op or 0)
    if slower.processes is not None and slower.processes < MIN_PROCESSES:
        return None
    # Interference only ever adds cycles, so even the slower run's best slices must pass the
    # threshold.
    median, best = slower.cycles_per_op, slower.best_cycles_per_op
    margin = threshold + (PROCESS_BIAS / math.sqrt(slower.processes) if slower.processes else 0)
    interference = (1 + margin) * (median / best if median and best else 1) - 1
    return max(SPREADS_OF_NOISE * (old.spread + new.spread), interference)


def _costs(row: Measurement) -> dict[str, float]:
    """Cycles, which do not depend on the frequency; or instructions, for a counted row."""
    if row.cycles_per_op:
        return {"cycles": row.cycles_per_op}
    totals = ("instructions", "thread_instructions")
    return {name: row.counters[name] for name in totals if row.counters.get(name, 0) > 0}


def _place(row: Benchmark) -> tuple[str, str, Workload]:
    return row.backend, row.op, row.workload


def _figure_changes(old: Result, new: Result, threshold: float) -> Iterator[Change]:
    before = {(_place(row), row.clock): row for row in old.measurements}
    after = {(_place(row), row.clock): row for row in new.measurements}
    same_cpu = old.machine.cpu == new.machine.cpu
    for key, row in (before | after).items():
        load = wording.workload(row.op, row.workload)
        if key not in before or key not in after:
            yield Change(Verdict.NEW if key in after else Verdict.GONE, row.backend, row.op, load)
            continue
        noise, was = _noise(before[key], row, same_cpu, threshold), _costs(before[key])
        for unit, cost in _costs(row).items():
            if unit in was:
                verdict = _judge(was[unit], cost, noise, threshold)
                subject = f"{load} ({row.clock} {unit})"
                yield Change(verdict, row.backend, row.op, subject, was[unit], cost, noise)


def _failing(result: Result) -> dict[tuple[str, str, str], bool]:
    """Each check and benchmark that ran, and whether it failed. Skipped checks are left out."""
    checks = group(result.checks, lambda row: (row.backend, row.op, row.source))
    outcomes = {
        place: any(row.failed for row in rows)
        for place, rows in checks.items()
        if any(row.passed or row.failed for row in rows)
    }
    for row in [*result.measurements, *(gap for gap in result.unmeasured if gap.failed)]:
        place = (row.backend, row.op, wording.workload(row.op, row.workload))
        outcomes[place] = not isinstance(row, Measurement)
    return outcomes


def _failure_changes(old: Result, new: Result) -> Iterator[Change]:
    before = _failing(old)
    checked = {(row.backend, row.op, row.source) for row in new.checks}
    for place, fails in _failing(new).items():
        if fails != before.get(place, False):
            yield Change(Verdict.BROKEN if fails else Verdict.MENDED, *place)
        elif place in before and place in checked:
            yield Change(Verdict.SAME, *place)


def changes(old: Result, new: Result, threshold: float) -> list[Change]:
    found = [*_failure_changes(old, new), *_figure_changes(old, new, threshold)]
    order = list(Verdict)
    return sorted(found, key=lambda each: (order.index(each.verdict), -abs(each.fraction or 0)))
