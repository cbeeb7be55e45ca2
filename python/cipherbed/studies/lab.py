"""Studies and their experiments, and the Lab that runs commands and finds tools for them."""

import shlex
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from .. import harness, results, servers
from ..errors import last_line
from ..ranking import is_noisy
from .model import Findings, Source, Timed, Value

T = TypeVar("T")

# The longest that any one command may take.
TIMEOUT_SECONDS = 200
FAST_CPU_BACKENDS = ("aesni", "openssl", "ref")


class Missing(Exception):
    """An experiment cannot run here. The message gives the cause and the fix."""


class Failed(Exception):
    """A backend or server was wrong, crashed or hung."""


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    place: str  # in the paper
    clock: Source
    explanation: str
    run: Callable[["Lab"], Findings]


@dataclass(frozen=True)
class Outcome:
    experiment: Experiment
    status: Literal["done", "skipped", "failed"]
    reason: str
    findings: Findings
    notes: Sequence[str]
    commands: Sequence[str]


@dataclass(frozen=True)
class Exercise:
    question: str
    command: str


@dataclass(frozen=True)
class Study:
    name: str
    question: str
    authors: str
    paper: str
    introduction: str
    experiments: Sequence[Experiment]
    exercises: Sequence[Exercise]


class Rows:
    """One benchmark's figures. Each look-up gives None where there is none."""

    def __init__(self, rows: Iterable[results.Measurement]) -> None:
        self.rows = list(rows)

    def find(self, backend: str, op: str, batch: int | None = None) -> results.Measurement | None:
        wanted = (r for r in self.rows if (r.backend, r.op) == (backend, op))
        return next((row for row in wanted if batch in (None, row.batch)), None)

    def figure(self, name: str, backend: str, op: str, batch: int | None = None) -> Value:
        row = self.find(backend, op, batch)
        if row is None or (value := getattr(row, name)) is None:
            return None
        return Timed(value, row.spread, is_noisy(row))

    def per_byte(self, backend: str, op: str, batch: int | None = None) -> Value:
        return self.figure("cycles_per_byte", backend, op, batch)

    def cycles(self, backend: str, op: str, batch: int | None = None) -> Value:
        return self.figure("cycles_per_op", backend, op, batch)

    def rate(self, backend: str, op: str, batch: int | None = None) -> Value:
        return self.figure("ops_per_second", backend, op, batch)

    def counter(self, name: str, backend: str, op: str, batch: int | None = None) -> Value:
        row = self.find(backend, op, batch)
        return row.counters.get(name) if row else None


class Lab:
    def __init__(self, scratch: Path, quick: bool) -> None:
        self.scratch, self.quick = scratch, quick
        self._backends: dict[str, results.Backend] = {}
        self._benchmarks: dict[tuple[str, ...], Rows] = {}
        self._notes: list[str] = []
        self._commands: list[str] = []

    def perform(self, experiment: Experiment) -> Outcome:
        self._notes, self._commands = [], []
        notes, commands = self._notes, self._commands
        try:
            return Outcome(experiment, "done", "", experiment.run(self), notes, commands)
        except (Missing, servers.StartError) as cause:
            return Outcome(experiment, "skipped", str(cause), Findings(), [], [])
        except (Failed, servers.ServerError) as cause:
            return Outcome(experiment, "failed", str(cause), Findings(), notes, commands)

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def execute(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        """Runs in the scratch folder, so that a backend's options can name files simply."""
        try:
            return subprocess.run(
                command,
                cwd=self.scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Failed(f"{Path(command[0]).name} took over {TIMEOUT_SECONDS} s") from None

    def _results(self, *arguments: str) -> tuple[results.Result | None, int, str]:
        path = self.scratch / "result.json"
        path.unlink(missing_ok=True)
        done = self.execute(harness.program(), *arguments, "--json", path)
        result = results.read(str(path)) if path.exists() else None
        return result, done.returncode, last_line(done.stderr)

    def describe(self) -> results.Result | None:
        """The machine and the date."""
        return self._results("list", "--backend", "ref")[0]

    def tool(self, name: str, fix: str) -> str:
        if path := servers.find_program(name):
            return path
        raise Missing(f"{name} is not installed. Fix: {fix}")

    def backend(self, spec: str) -> results.Backend:
        """Raises Missing unless it is available."""
        if spec not in self._backends:
            result, _, complaint = self._results("list", "--backend", spec)
            listed = result.backends if result else []
            self._backends[spec] = listed[0] if listed else results.Backend(spec, False, complaint)
        found = self._backends[spec]
        if not found.available:
            fix = f" Fix: {found.fix}" if found.fix else ""
            raise Missing(f"{spec} is unavailable: {found.reason.rstrip('.')}.{fix}")
        return found

    def first(self, specs: Sequence[str] = FAST_CPU_BACKENDS) -> str:
        """The first that is available."""
        causes = []
        for spec in specs:
            try:
                return self.backend(spec).name
            except Missing as cause:
                causes.append(str(cause))
        raise Missing(" ".join(causes))

    def _available(self, specs: Iterable[str]) -> list[str]:
        present, causes = [], []
        for spec in dict.fromkeys(specs):
            try:
                present.append(self.backend(spec).name)
            except Missing as cause:
                causes.append(str(cause))
                self.note(str(cause))
        if not present:
            raise Missing(causes[0])
        return present

    def bench(
        self,
        specs: Iterable[str],
        ops: Iterable[str],
        batches: Iterable[int] = (1,),
        *,
        size: int | None = None,
        keys: int | None = None,
        seconds: float = 5,
    ) -> Rows:
        """Times those of `specs` that are available, and notes the rest. Results are cached."""
        arguments: tuple[str, ...] = (
            *("bench", "--backend", ",".join(self._available(specs)), "--op", ",".join(ops)),
            *(("--size", str(size)) if size else ()),
            *(("--keys", str(keys)) if keys else ()),
            *("--batch", ",".join(map(str, batches))),
            *("--seconds", f"{self.pick(seconds, 0.1):g}"),
        )
        self._commands.append(shlex.join(["cipherbed", *arguments]))
        if arguments not in self._benchmarks:
            result, status, complaint = self._results(*arguments)
            gaps = result.unmeasured if result else []
            for gap in gaps:
                if gap.failed:
                    raise Failed(f"{gap.backend} on {gap.op}: {gap.reason}")
                self.note(f"{gap.backend} gave no figure for {gap.op}: {gap.reason}")
            if status != 0 or result is None:
                raise (Missing if status == 2 else Failed)(complaint)
            self._benchmarks[arguments] = Rows(result.measurements)
        rows = self._benchmarks[arguments]
        if any(row.guarded is False for row in rows.rows):
            self.note("RSA private operations were timed bare, without blinding or a fault check.")
        return rows

    def core_hertz(self) -> Value:
        rows = self.bench(["ref"], ["sha1"], size=16384, seconds=0.5)
        return rows.figure("frequency_hz", "ref", "sha1")
