"""A design's figures, each made once and then found in the cache."""

import json
from pathlib import Path
from typing import Any

from . import cache, ecp5, gates, tools
from .design import Design

Figures = dict[str, str]


def _place(kind: str, design: Design) -> Path:
    return cache.place(kind, tools.version(tools.yosys()), *design.ingredients())


def _load(folder: Path) -> Any:
    return json.loads((folder / "figures.json").read_text())


def _save(folder: Path, value: object) -> None:
    (folder / "figures.json").write_text(json.dumps(value))


def _synthesis(runner: tools.Runner, design: Design) -> tuple[Figures, ecp5.Ports]:
    def make(folder: Path) -> None:
        figures, ports = gates.synthesise(runner, design)
        release = " ".join(tools.version(tools.yosys()).split()[:2])
        _save(folder, [figures | {"synthesis": release}, ports])

    figures, ports = _load(cache.fill(_place("gates", design), make))
    return figures, {name: (direction, width) for name, (direction, width) in ports.items()}


def in_gates(runner: tools.Runner, design: Design) -> Figures:
    return _synthesis(runner, design)[0]


def on_ecp5(runner: tools.Runner, design: Design, clock: str | None) -> Figures:
    """A design has one clock, so that is not among the ingredients."""
    figures, ports = _synthesis(runner, design)
    if clock or figures.keys() & {"flip_flops", "ram_bits"}:
        bits = [name for name, shape in ports.items() if shape == ("input", 1)]
        clock = design.clock(bits, clock, "--clock")

    def make(folder: Path) -> None:
        _save(folder, ecp5.route(runner, design, ports, clock))

    routed: Figures = _load(cache.fill(_place("ecp5", design), make))
    return routed


def known(design: Design) -> tuple[Figures, Figures]:
    """Those in gates and on the ECP5 that have been made already."""
    sized, routed = _place("gates", design), _place("ecp5", design)
    return _load(sized)[0] if sized.is_dir() else {}, _load(routed) if routed.is_dir() else {}


def named(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}.{name}": value for name, value in figures.items()}


def as_facts(in_gates: Figures, on_ecp5: Figures) -> Figures:
    """Under the names by which the backend and the report know a core's."""
    return named("design", in_gates) | named("ecp5", on_ecp5)
