"""Gates, area and depth of a module, from Yosys and ABC. docs/verilog.md gives the method.

The netlist as written competes with ABC's mappings of it, and the least area is reported.
"""

import json
import tempfile
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError
from . import tools, yosys
from .design import Design
from .ecp5 import Ports

# Area in thirds of a two-input NAND, and function.
CELLS = {
    "NOT": (2, "!A"),
    "NAND": (3, "!(A*B)"),
    "NOR": (3, "!(A+B)"),
    "AND": (4, "A*B"),
    "OR": (4, "A+B"),
    "XOR": (6, "A*!B+!A*B"),
    "XNOR": (6, "A*B+!A*!B"),
    "MUX": (7, "A*!S+B*S"),
    "NMUX": (7, "!(A*!S+B*S)"),
}
FLIP_FLOP_AREA = 17
WIRING = {"ZERO": "Y=CONST0;", "ONE": "Y=CONST1;", "BUF": "Y=A; PIN * NONINV 1 999 1 0 1 0"}
PAIRS = [("AND", "NAND"), ("OR", "NOR"), ("XOR", "XNOR"), ("MUX", "NMUX")]
COMPLEMENT = dict(PAIRS) | {negated: plain for plain, negated in PAIRS}

RESTRUCTURE = "balance; resub -K 8; rewrite -z; resub -K 10 -N 2; refactor -z; dc2; "
RECIPES = [  # from keeping the written structure to rebuilding it
    "strash; amap -m -F 20; mfs3 -a -e",
    "strash; dch; amap -m -F 20; mfs3 -a -e",
    "strash; &get -n; &dch; &nf -R 10000 -C 32; &put; mfs3 -a -e",
    f"strash; {RESTRUCTURE * 3}dch; amap -m -F 20; mfs3 -a -e",
]
CLOCKED_RECIPE = "strash; amap -m -F 20"  # the others would take minutes for a core

# Enables and synchronous resets become logic. A memory with a ram_style stays a memory.
TO_GATES = """
proc; opt_clean; check -assert; memory -nordff -nomap; memory_map -attr !ram_style
setundef -undriven -undef; opt_expr; opt_clean; techmap; opt_expr; opt_clean; flatten
opt -mux_bool -mux_undef; setundef -zero; dffunmap; opt_clean -purge
rename -hide w:*; rename -enumerate
"""

Net = int | str  # Yosys names a constant by a string
Logic = dict[Net, tuple[str, list[Net]]]  # the cell that drives each net, and what it reads


class Figures(NamedTuple):
    ge: float
    depth: int
    gates: int  # of two inputs
    inverters: int
    multiplexers: int
    flip_flops: int
    ram_bits: int


def _library() -> str:
    wiring = [f"GATE {name} {int(name == 'BUF')} {body}" for name, body in WIRING.items()]
    cells = [
        f"GATE {name} {a} Y={f}; PIN * UNKNOWN 1 999 1 0 1 0" for name, (a, f) in CELLS.items()
    ]
    return "\n".join(wiring + cells) + "\n"


def _netlists(runner: tools.Runner, design: Design) -> list[Any]:
    """The flattened module in Yosys's JSON: as written, then after each recipe that suits it."""
    with tempfile.TemporaryDirectory(prefix="cipherbed-") as name:
        scratch = Path(name)
        script = [*yosys.reading(design, scratch), f"hierarchy -check -top {design.top}", TO_GATES]
        script += ["write_json 0.json", "write_rtlil written.il"]
        yosys.run(runner, f"turning {design.top} into gates", script, scratch)
        modules = [json.loads((scratch / "0.json").read_text())["modules"][design.top]]

        kinds = {cell["type"].strip("$_") for cell in modules[0]["cells"].values()}
        recipes = RECIPES if kinds <= CELLS.keys() else [CLOCKED_RECIPE]
        (scratch / "cells.genlib").write_text(_library())
        for i, recipe in enumerate(recipes, 1):
            (scratch / "recipe.abc").write_text(recipe + "\n")
            script = ["read_rtlil written.il", "abc -genlib cells.genlib -script recipe.abc"]
            script += ["opt_clean", f"write_json {i}.json"]
            yosys.run(runner, f"mapping {design.top}, {i} of {len(recipes)}", script, scratch)
            modules.append(json.loads((scratch / f"{i}.json").read_text())["modules"][design.top])
    return modules


def _absorb_inverters(logic: Logic, ends: list[Net]) -> Logic:
    """Yosys writes ~(a & b) and a ^ ~b as two cells each, where a library has one."""
    readers = Counter(ends + [net for _, operands in logic.values() for net in operands])
    for net, (kind, operands) in list(logic.items()):
        if kind == "NOT" and readers[operands[0]] == 1 and operands[0] in logic:
            inner_kind, inner_operands = logic[operands[0]]
            if inner_kind in COMPLEMENT:
                logic[net] = (COMPLEMENT[inner_kind], inner_operands)
                del logic[operands[0]]
    for net, (kind, operands) in list(logic.items()):
        for i, operand in enumerate(operands):
            if kind in ("XOR", "XNOR") and operand in logic and logic[operand][0] == "NOT":
                kind, operands[i] = COMPLEMENT[kind], logic[operand][1][0]
                logic[net] = (kind, operands)
    read = set(ends).union(*(operands for _, operands in logic.values()))
    return {net: cell for net, cell in logic.items() if net in read}


def _depth(logic: Logic) -> int:
    depth: Counter[Net] = Counter()
    for net in TopologicalSorter({net: cell[1] for net, cell in logic.items()}).static_order():
        if net in logic:
            kind, operands = logic[net]
            depth[net] = (kind in CELLS) + max((depth[operand] for operand in operands), default=0)
    return max(depth.values(), default=0)


def measure(module: Any) -> Figures:
    logic: Logic = {}
    flip_flops = ram_bits = 0
    outputs = (port for port in module["ports"].values() if port["direction"] == "output")
    ends = [net for port in outputs for net in port["bits"]]
    for cell in module["cells"].values():
        kind, pins = cell["type"].strip("$_"), cell["connections"]
        if kind in CELLS or kind in WIRING:
            logic[pins["Y"][0]] = (kind, [pins[pin][0] for pin in "ABS" if pin in pins])
            continue
        if kind.startswith(("DFF", "ALDFF", "DLATCH")):
            flip_flops += 1
        elif kind.startswith("mem"):
            ram_bits += int(cell["parameters"]["SIZE"], 2) * int(cell["parameters"]["WIDTH"], 2)
        else:
            raise InputError(f"there is no area for a cell of type {cell['type']}")
        ends += [net for pin, nets in pins.items() if pin not in ("Q", "RD_DATA") for net in nets]

    logic = _absorb_inverters(logic, ends)
    cells = [kind for kind, _ in logic.values() if kind in CELLS]
    area = sum(CELLS[kind][0] for kind in cells) + FLIP_FLOP_AREA * flip_flops
    inverters, multiplexers = cells.count("NOT"), cells.count("MUX") + cells.count("NMUX")
    gates = len(cells) - inverters - multiplexers
    depth = _depth(logic)
    return Figures(round(area / 3, 1), depth, gates, inverters, multiplexers, flip_flops, ram_bits)


def synthesise(runner: tools.Runner, design: Design) -> tuple[dict[str, str], Ports]:
    """The figures that are not zero, and the ports."""
    modules = _netlists(runner, design)
    least = min(map(measure, modules))._asdict()
    ports = {name: (p["direction"], len(p["bits"])) for name, p in modules[0]["ports"].items()}
    return {name: str(value) for name, value in least.items() if value}, ports
