"""What experiments find: figures, tables, plots and claims."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from .. import charts, wording
from ..results import Clock

Source = Clock | Literal["paper", "derived"]
Value = float | None


class Timed(float):
    """A figure with its benchmark's spread and noise flag. `ratio` and `times` keep those."""

    spread: float | None
    noisy: bool

    def __new__(cls, value: float, spread: float | None, noisy: bool) -> Self:
        self = super().__new__(cls, value)
        self.spread, self.noisy = spread, noisy
        return self


def is_noisy(value: Value) -> bool:
    return isinstance(value, Timed) and value.noisy


def spread(value: Value) -> Value:
    return value.spread if isinstance(value, Timed) else None


def ratio(above: Value, below: Value) -> Value:
    if above is None or not below:
        return None
    return Timed(above / below, None, True) if is_noisy(above) or is_noisy(below) else above / below


def ratios(above: Iterable[Value], below: Iterable[Value]) -> list[Value]:
    return [ratio(*pair) for pair in zip(above, below, strict=True)]


def times(value: Value, factor: Value) -> Value:
    if value is None or factor is None:
        return None
    if isinstance(value, Timed):
        return Timed(value * factor, value.spread, value.noisy)
    return value * factor


def highest(values: Iterable[Value]) -> Value:
    return max((value for value in values if value is not None), default=None)


@dataclass(frozen=True)
class Column:
    """Figures of one source. Sources never share a column."""

    source: Source
    title: str
    values: Sequence[Value]


@dataclass(frozen=True)
class Table:
    title: str
    heading: str
    labels: Sequence[str]
    columns: Sequence[Column]

    def __post_init__(self) -> None:
        for column in self.columns:
            if len(column.values) != len(self.labels):
                raise ValueError(f"'{column.title}' does not fit the rows of '{self.title}'")


@dataclass(frozen=True)
class Claim:
    """A paper's statement, and the bounds within which a figure of this run must lie."""

    statement: str
    quantity: str
    value: Value
    least: Value = None
    most: Value = None
    unit: str = wording.TIMES

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not tested"
        too_low = self.least is not None and self.value < self.least
        too_high = self.most is not None and self.value > self.most
        return "does not hold" if too_low or too_high else "holds"

    @property
    def evidence(self) -> str:
        bounds = (("at least", self.least), ("at most", self.most))
        test = " and ".join(f"{name} {at:g}{self.unit}" for name, at in bounds if at is not None)
        found = "no figure" if self.value is None else wording.number(self.value) + self.unit
        return f"{self.quantity}: {found}. The test is {test}."


def curves(
    title: str,
    x_title: str,
    unit: str,
    ticks: Mapping[int, str],
    series: Mapping[str, Sequence[Value]],
) -> charts.Chart:
    """A chart of the report's kind. Its axes are logarithmic, so zeros are left out."""
    points = [
        charts.Point(name, x, tick, float(y), spread(y), is_noisy(y))
        for name, values in series.items()
        for (x, tick), y in zip(ticks.items(), values, strict=True)
        if y
    ]
    return charts.Chart(title, x_title, unit, [charts.View("", points)])


def side_by_side(
    title: str, held: tuple[str, str], unit: str, at: Mapping[str, Value]
) -> charts.Chart:
    """One figure for each name, side by side. `held` names what they have in common."""
    return curves(title, held[0], unit, {1: held[1]}, {name: [y] for name, y in at.items()})


def numbered(values: Iterable[int]) -> dict[int, str]:
    return {value: str(value) for value in values}


@dataclass(frozen=True)
class Findings:
    tables: Sequence[Table] = ()
    plots: Sequence[charts.Chart] = ()
    claims: Sequence[Claim] = ()
    listings: Mapping[str, Sequence[str]] = field(default_factory=dict)
