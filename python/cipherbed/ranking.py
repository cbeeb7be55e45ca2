"""Who is fastest, and whether the lead is more than noise."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from . import wording
from .merge import Run, group
from .results import Clock, Measurement, Workload

NOISY_SPREAD = 0.05
TIMED_CLOCKS: tuple[Clock, ...] = ("measured", "simulated")


def is_noisy(row: Measurement) -> bool:
    return row.disturbed or (row.spread or 0) > NOISY_SPREAD


def comparable(run: Run, clock: Clock) -> list[Measurement]:
    """The rows that may share a ranking or a chart."""
    return [row for row in run.measurements if row.clock == clock and not run.is_wrong(row)]


@dataclass(frozen=True)
class Comparison:
    """The outcome of one operation at one workload."""

    winner: Measurement
    runner_up: Measurement | None
    lead: float
    interval: tuple[float, float] | None = None  # of the lead, with 95% confidence

    @property
    def doubt(self) -> str:
        """Why the lead may be noise, or "" if it is clear."""
        if self.runner_up is None:
            return ""
        if self.interval:
            return "too close to call" if self.interval[0] <= 1 else ""
        first, second = self.winner.spread, self.runner_up.spread
        if self.winner.clock == "measured" and (first is None or second is None):
            return "spread unknown"
        # The charts' error bars reach half a spread to each side. Do these two touch?
        touching = self.lead * (1 - (first or 0) / 2) <= 1 + (second or 0) / 2
        return "within the spread" if touching else ""

    @property
    def is_clear(self) -> bool:
        return self.runner_up is not None and not self.doubt

    @property
    def is_noisy(self) -> bool:
        """Whether the lead may be off by more than it shows. An interval shows it all."""
        rows = self.winner, self.runner_up
        return not self.interval and any(row and is_noisy(row) for row in rows)


def speed(row: Measurement) -> float:
    """Ops/s; but a model ranks by its cycles, since its frequency may be nominal."""
    if row.clock == "simulated":
        return 1 / row.cycles_per_op if row.cycles_per_op else 0
    return row.ops_per_second or 0


def _comparison(winner: Measurement, runner_up: Measurement) -> Comparison:
    """By the ratios of their neighbouring slices, if either was timed against the other."""
    ahead, behind = winner.lead, runner_up.lead
    if ahead and ahead.over == runner_up.backend and ahead.interval:
        return Comparison(winner, runner_up, ahead.ratio, ahead.interval)
    if behind and behind.over == winner.backend and behind.interval:
        low, high = behind.interval
        return Comparison(winner, runner_up, 1 / behind.ratio, (1 / high, 1 / low))
    return Comparison(winner, runner_up, speed(winner) / speed(runner_up))


def compare(rows: Sequence[Measurement]) -> Comparison | None:
    ranked = sorted(filter(speed, rows), key=speed, reverse=True)
    if not ranked:
        return None
    for row in ranked:
        if row.backend != ranked[0].backend:
            return _comparison(ranked[0], row)
    return Comparison(ranked[0], None, 1)


@dataclass(frozen=True)
class OperationRanking:
    """One operation, with bare and guarded RSA apart. The headline is the heaviest workload
    that more than one backend ran."""

    op: str
    headline: Comparison
    others: list[Comparison]

    @property
    def other_leaders(self) -> dict[str, list[str]]:
        """The workloads at which another backend clearly leads, by backend."""
        clear = [other.winner for other in self.others if other.is_clear]
        return {
            backend: [wording.workload(self.op, row.workload) for row in rows]
            for backend, rows in group(clear, lambda row: row.backend).items()
            if backend != self.headline.winner.backend
        }


@dataclass(frozen=True)
class Ranking:
    clock: Clock
    answers: list[OperationRanking]

    @property
    def wins(self) -> list[tuple[str, int]]:
        headlines = (answer.headline for answer in self.answers)
        return Counter(each.winner.backend for each in headlines if each.is_clear).most_common()

    @property
    def undecided(self) -> int:
        return sum(bool(answer.headline.doubt) for answer in self.answers)

    @property
    def single_backend(self) -> int:
        return sum(answer.headline.runner_up is None for answer in self.answers)


@dataclass(frozen=True)
class Crossover:
    """A device against the fastest CPU backend, at the batch size where it overtakes, if any."""

    device: Measurement
    cpu: Measurement
    overtakes: bool  # here and at every larger batch; if not, this is the largest that ran

    @property
    def share(self) -> float:
        """The device's speed over the CPU's."""
        return (self.device.ops_per_second or 0) / (self.cpu.ops_per_second or math.inf)


def _crossover(
    device: Sequence[Measurement], cpus: Mapping[tuple[str, Workload], Sequence[Measurement]]
) -> Crossover | None:
    outcome = None
    for row in sorted(device, key=lambda row: -row.batch):
        if best_cpu := compare(cpus.get((row.op, row.workload), [])):
            pair = compare([row, best_cpu.winner])
            if not (pair and pair.winner is row and pair.is_clear):
                return outcome or Crossover(row, best_cpu.winner, overtakes=False)
            outcome = Crossover(row, best_cpu.winner, overtakes=True)
    return outcome


def crossovers(run: Run) -> list[Crossover]:
    """A device is a measured backend that reports time of its own. Transfers count against it."""
    rows = comparable(run, "measured")
    cpus = group(
        (row for row in rows if not row.device_ops_per_second), lambda row: (row.op, row.workload)
    )
    sweeps = group(
        (row for row in rows if row.device_ops_per_second),
        lambda row: (row.backend, row.op, row.mix or row.size, row.threads, row.guarded),
    )
    found = (_crossover(sweep, cpus) for sweep in sweeps.values())
    return [each for each in found if each]


def _headline_order(outcome: Comparison) -> tuple[bool, bool, Workload]:
    load = outcome.winner.workload
    return outcome.runner_up is not None, not load.exponents, load


def rankings(run: Run) -> list[Ranking]:
    """One ranking for each clock that has figures."""
    found = []
    for clock in TIMED_CLOCKS:
        answers = []
        by_op = group(comparable(run, clock), lambda row: (row.op, row.guarded))
        for (op, _), rows in by_op.items():
            outcomes = map(compare, group(rows, lambda row: row.workload).values())
            comparisons = sorted(filter(None, outcomes), key=_headline_order)
            if comparisons:
                answers.append(OperationRanking(op, comparisons[-1], comparisons[:-1]))
        if answers:
            found.append(Ranking(clock, answers))
    return found
