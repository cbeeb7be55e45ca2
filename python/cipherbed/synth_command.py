"""`cipherbed synth`: the size of a Verilog design, and its clock rate on an FPGA."""

import argparse
import json
import math
from collections.abc import Sequence

from .arguments import Parser
from .errors import InputError, one_line
from .verilog import design, figures, opening, tools
from .verilog.figures import Figures

DESCRIPTION = """\
Give the gates, gate equivalents and depth of a Verilog design, from Yosys, and with --route its
LUTs and clock rate on an ECP5, from nextpnr. These are estimates: nothing runs on an FPGA.
DESIGN is sources, folders or .f lists, or a spec of the rtl backend, which stands for its core."""

EXAMPLE = """\
  cipherbed synth sbox.sv
  cipherbed synth iterative.f --route
  cipherbed synth rtl:sbox=sbox.sv"""

LABELS = {
    "ge": "gate equivalents",
    "depth": "depth in gates",
    "gates": "two-input gates",
    "flip_flops": "flip-flops",
    "ram_bits": "bits of RAM, besides",
    "mhz": "routed clock, MHz",
    "luts": "LUTs",
    "block_rams": "block RAMs",
    "critical_path": "critical path",
}
FORMATS = ("text", "json", "facts")
SPEC_OPTIONS = {"sbox", "interval", "core", "top", "adapter", "clock", "patience", "trace"}


def make_parser() -> Parser:
    parser = Parser("synth", "[OPTIONS] DESIGN...", DESCRIPTION, EXAMPLE)
    add = parser.add_argument
    add("design", nargs="*", metavar="DESIGN", help=argparse.SUPPRESS)
    add("--top", metavar="NAME", help="the top module (default: the one that no other uses)")
    add("--route", action="store_true", help="also place and route it, which takes minutes")
    add("--clock", metavar="NAME", help="the clock's port (default: the one named like clk)")
    add("--timeout", default="1800", metavar="S", help="give up after this long (default: 1800)")
    add("--format", default="text", choices=FORMATS, metavar="F", help="text, json or facts")
    return parser


def _options(words: Sequence[str]) -> dict[str, str]:
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise InputError(f"--timeout must be a positive number of seconds, not '{text}'")
    return seconds


def main(arguments: Sequence[str]) -> int:
    if arguments[:1] == ["--open-for-backend"]:
        print(opening.answer(_options(arguments[1:])), end="")
        return 0
    given = make_parser().parse_intermixed_args(arguments)
    if not given.design:
        raise InputError("name a design (see 'cipherbed synth --help')")
    runner = tools.Runner(_seconds(given.timeout))
    name, *words = given.design[0].split(":")
    if name == "rtl" and len(given.design) == 1:
        options = _options(words) | ({"top": given.top} if given.top else {})
        for option in options.keys() - SPEC_OPTIONS:
            raise InputError(f"rtl has no option '{option}'")
        chosen, clock = opening.designs(options)[0], given.clock or options.get("clock")
    else:
        chosen, clock = design.read(given.design, given.top), given.clock

    if given.route:
        tools.nextpnr()  # so that its absence is not found out minutes from now
    in_gates: Figures = {}
    on_ecp5: Figures = {}
    try:
        in_gates = figures.in_gates(runner, chosen)
        on_ecp5 = figures.on_ecp5(runner, chosen, clock) if given.route else {}
    except tools.OutOfTime as error:
        raise InputError(f"{error} (see --timeout)") from None
    finally:  # a route that fails does not cost the gates
        if in_gates:
            print(_shown(chosen.top, in_gates, on_ecp5, given.format))
    return 0


def _shown(top: str, in_gates: Figures, on_ecp5: Figures, form: str) -> str:
    if form == "facts":
        return "\n".join(map(" ".join, figures.as_facts(in_gates, on_ecp5).items()))
    found = {"top": top, **in_gates, **on_ecp5}
    if form == "json":
        numbers = {n: json.loads(v) for n, v in found.items() if v.replace(".", "", 1).isdigit()}
        return json.dumps(found | numbers, indent=1)
    lines = [f"{LABELS.get(name, name):<21} {one_line(value)}" for name, value in found.items()]
    return "\n".join([*lines, "These are the tools' estimates, not measurements of hardware."])
