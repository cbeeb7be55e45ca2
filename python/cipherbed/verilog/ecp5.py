"""LUTs and a clock rate, from placing and routing a design on a Lattice ECP5."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import tools, yosys
from .design import Design

DEVICE = "LFE5U-85F, speed grade 8"
# Out of context there are no pins, so a design may have any number of ports.
PLACEMENT = ["--85k", "--speed", "8", "--package", "CABGA381", "--out-of-context", "--seed", "1"]
RESOURCES = {"luts": "TRELLIS_COMB", "block_rams": "DP16KD", "multipliers": "MULT18X18D"}

Ports = dict[str, tuple[str, int]]  # the direction and width of each


def _between_registers(design: Design, ports: Ports, clock: str | None) -> str:
    """Timing analysis sees only paths between registers, so every port is given one."""
    outer, body, connections = ["input clock"], [], []
    for i, (name, (direction, width)) in enumerate(ports.items()):
        bits, inner = f"[{width - 1}:0]", f"\\{name}@port "
        connections.append(f".\\{name} ({'clock' if name == clock else inner})")
        if direction == "inout":
            raise InputError(f"{design.where}: '{name}' is an inout port, which cannot be timed")
        if direction == "output":
            outer.append(f"output reg {bits} pin{i}")
            body.append(f"wire {bits} {inner}; always @(posedge clock) pin{i} <= {inner};")
        elif name != clock:
            outer.append(f"input {bits} pin{i}")
            body.append(f"reg {bits} {inner}; always @(posedge clock) {inner} <= pin{i};")
    body.append(f"{design.top} {design.top} ({', '.join(connections)});")
    return "\n".join([f"module cipherbed_top ({', '.join(outer)});", *body, "endmodule\n"])


def _critical_path(report: Any, top: str) -> str:
    """The signals on it that still have their names."""
    clocked = [
        path for path in report["critical_paths"] if "<async>" not in path["from"] + path["to"]
    ]
    nets = (step.get("net", "$") for path in clocked[:1] for step in path["path"])
    names = (re.sub(r"\[\d+\]$|@port", "", net) for net in nets if "$" not in net)
    return " > ".join(dict.fromkeys(name.removeprefix(f"{top}.") for name in names))


def route(runner: tools.Runner, design: Design, ports: Ports, clock: str | None) -> dict[str, str]:
    nextpnr = tools.nextpnr()
    with tempfile.TemporaryDirectory(prefix="cipherbed-") as name:
        scratch = Path(name)
        (scratch / "top.v").write_text(_between_registers(design, ports, clock))
        # The last step of synth_ecp5 names every cell, which can take longer than all the rest.
        script = [
            *yosys.reading(design, scratch),
            "read_verilog top.v",
            "synth_ecp5 -top cipherbed_top -run :check",
            "blackbox =A:whitebox; write_json netlist.json",
        ]
        yosys.run(runner, f"mapping {design.top} to LUTs", script, scratch)
        command = [nextpnr, *PLACEMENT, "--quiet", "--timing-allow-fail", "--freq", "100"]
        command += ["--json", "netlist.json", "--report", "report.json"]
        runner.run(f"placing and routing {design.top}", command, scratch)
        report = json.loads((scratch / "report.json").read_text())
    if not report["fmax"]:
        raise InputError(f"{design.where}: no output of {design.top} depends on anything")
    used = {name: report["utilization"][cell]["used"] for name, cell in RESOURCES.items()}
    release = re.search(r"Version (?:nextpnr-)?([^)]*)", tools.version(nextpnr))
    return {
        "mhz": f"{min(rate['achieved'] for rate in report['fmax'].values()):.1f}",
        **{name: str(count) for name, count in used.items() if count},
        "critical_path": _critical_path(report, design.top),
        "device": DEVICE,
        "routing": f"nextpnr {release[1] if release else ''}".strip(),
    }
