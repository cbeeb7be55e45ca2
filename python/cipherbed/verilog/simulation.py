"""Compiles a design with Verilator, into a library that the rtl backend loads."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from . import cache, tools
from .design import Design, code, shipped, with_includes

# Lint is the user's own affair, but a module that is defined twice might hide one of ours.
VERILATOR_FLAGS = [
    *("--cc", "-O3", "--prefix", "Vuser", "--assert", "--no-timing", "--timescale", "1ps/1ps"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "-Werror-MODDUP"),
]
TRACE_FLAGS = ["--trace", "--no-trace-params", "--trace-max-array", "120"]
RUNTIME = ("verilated.cpp", "verilated_threads.cpp", "verilated_vcd_c.cpp")

SBOX_PORTS = {"inverse": ("input", 1), "x": ("input", 8), "y": ("output", 8)}


def _multiply(a: int, b: int) -> int:
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ 0x11B * (a >> 7)
    return product


def _sbox() -> list[int]:
    """From its definition in FIPS 197, section 5.1.1."""
    powers = [1]
    while len(powers) < 255:
        powers.append(_multiply(powers[-1], 3))
    table = [0x63] * 256
    for exponent, x in enumerate(powers):
        for turn in range(5):
            table[x] ^= (powers[-exponent] * 0x101) >> (8 - turn) & 0xFF
    return table


def _argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith(("-", "+", "@")) else str(path)


class Builder:
    def __init__(self, runner: tools.Runner) -> None:
        self._runner = runner
        self._verilator, self._compiler = tools.verilator(), tools.compiler()
        self.version = " ".join(tools.version(self._verilator).split()[:2])
        if re.match(r"Verilator [34]\.", self.version):
            raise tools.MissingTool(f"{self.version} is too old", "install Verilator 5 or later")
        self._sim = shipped() / "rtl/sim"
        self._tools: list[cache.Ingredient] = [self.version, tools.version(self._compiler)]
        self._tools += sorted([*self._sim.iterdir(), *shipped().glob("cipherbed/*.h")])

    def _compile(self, doing: str, arguments: Sequence[str | Path]) -> None:
        root = tools.Runner(60, quiet=True).run("", [self._verilator, "--getenv", "VERILATOR_ROOT"])
        include = Path(root.strip().rpartition("\n")[2], "include")
        flags = ["-std=c++17", "-w", "-fPIC", "-fvisibility=hidden", "-pthread", f"-I{shipped()}"]
        flags += [f"-I{include}", f"-I{include}/vltstd", "-include", "rtl/sim/stops.h"]
        self._runner.run(doing, [self._compiler, *flags, *arguments])

    def _runtime(self) -> Path:
        def make(folder: Path) -> None:
            (folder / "all.cpp").write_text("".join(f"#include <{name}>\n" for name in RUNTIME))
            arguments = ["-DDEFINE_STOPS", "-c", f"{folder}/all.cpp", "-o", f"{folder}/all.o"]
            self._compile("compiling Verilator's library, once", arguments)

        return cache.fill(cache.place("runtime", *self._tools), make) / "all.o"

    def _verilate(self, design: Design, flags: Sequence[str]) -> Path:
        def make(folder: Path) -> None:
            command = [self._verilator, *VERILATOR_FLAGS, *flags, "--Mdir", str(folder)]
            command += ["--top-module", design.top, *(f"-D{each}" for each in design.defines)]
            command += [*(f"-I{each}" for each in design.folders), *map(_argument, design.files)]
            try:
                self._runner.run(f"reading {design.top}", command)
            except tools.Failed as failure:
                error = re.search(r"^%Error[-\w]*: (.*)", failure.log, re.M)
                raise InputError(error[1]) if error else failure from None
            names = sorted(file.name for file in folder.glob("*.cpp"))
            (folder / "all.cpp").write_text("".join(f'#include "{name}"\n' for name in names))

        names = map(str, design.files)  # which are in the model's messages
        place = cache.place("model", *self._tools, *flags, *names, *design.ingredients())
        return cache.fill(place, make)

    @staticmethod
    def _ports(model: Path) -> dict[str, tuple[str, int]]:
        header = (model / "Vuser.h").read_text()
        found = re.findall(r"VL_(INOUT|IN|OUT)\w*\(\(?&(\w+)[^,]*,(\d+),(\d+)", header)
        directions = {"IN": "input", "OUT": "output", "INOUT": "inout"}
        return {name: (directions[way], int(top) - int(low) + 1) for way, name, top, low in found}

    def prove(self, sbox: Design) -> None:
        """Tries every input. Latches and registers are refused, so that is a proof."""
        model = self._verilate(sbox, ["-Wwarn-LATCH", "-Werror-LATCH"])
        ports = self._ports(model)
        for name, (direction, width) in SBOX_PORTS.items():
            if ports.get(name) != (direction, width):
                bits = "1 bit" if width == 1 else f"{width} bits"
                raise InputError(f"{sbox.where}: {sbox.top} has no {direction} '{name}' of {bits}")
        for name in ports.keys() - SBOX_PORTS.keys():
            raise InputError(f"{sbox.where}: an S-box has no port '{name}', only inverse, x and y")
        for file in with_includes(sbox.files, sbox.folders):
            text = code(file)
            if edge := re.search(r"\b(posedge|negedge|always_latch)\b", text):
                line = text.count("\n", 0, edge.start()) + 1
                raise InputError(f"{file}:{line}: an S-box has no registers, so no {edge[1]}")

        def make(folder: Path) -> None:
            arguments = [f"-include{model}/all.cpp", f"{self._sim}/sweep.cpp", str(self._runtime())]
            self._compile(f"compiling {sbox.top}", [*arguments, "-o", folder / "sweep"])
            log = self._runner.run(f"trying all 512 inputs of {sbox.top}", [folder / "sweep"])
            answers = [list(map(int, a.split())) for a in re.findall(r"^answer (.*)", log, re.M)]
            (folder / "answers.json").write_text(json.dumps(answers))
            (folder / "sweep").unlink()

        folder = cache.fill(cache.place("answers", model.name), make)
        table = _sbox()
        answers = json.loads((folder / "answers.json").read_text())
        right = [table, [table.index(y) for y in range(256)]]
        wrong = [(inverse, x, y) for inverse, x, y in answers if y != right[inverse][x]]
        for inverse, x, y in wrong:
            raise InputError(
                f"{sbox.where}: {sbox.top} is wrong on {len({each[:2] for each in wrong})} of its "
                f"512 inputs, first at inverse=1'b{inverse}, x=8'h{x:02x}: y is 8'h{y:02x}, and "
                f"should be 8'h{right[inverse][x]:02x}"
            )

    def _library(
        self, design: Design, model: Path, arguments: Sequence[str], *read: cache.Ingredient
    ) -> Path:
        def make_object(folder: Path) -> None:
            command = ["-O1", "-c", f"{model}/all.cpp", "-o", f"{folder}/all.o"]
            self._compile(f"compiling {design.top}", command)

        def make(folder: Path) -> None:
            objects = [cache.fill(cache.place("object", model.name), make_object) / "all.o"]
            command = ["-O1", "-shared", "-Wl,-z,defs", f"-include{model}/Vuser.h", *arguments]
            command += [*map(str, objects), str(self._runtime()), "-o", f"{folder}/core.so"]
            self._compile(f"connecting {design.top}", command)

        return cache.fill(cache.place("library", model.name, *arguments, *read), make) / "core.so"

    def our_core(self, core: Design, sbox: Design, interval: str, trace: bool) -> Path:
        model = self._verilate(core, TRACE_FLAGS * trace)
        macros = {"CLASS": "Vuser", "SYMBOL": "rtl_user_model", "SBOX": f'"{sbox.top}"'}
        macros |= {"LATENCY": "6", "INTERVAL": interval, "EXPORTED": "1"}
        arguments = [f"-DMODEL_{name}={value}" for name, value in macros.items()]
        arguments += [f"-DVM_TRACE={trace:d}", f"{self._sim}/simulator.cpp"]
        return self._library(core, model, arguments)

    def adapted_core(self, core: Design, adapter: Path, clock: str | None, trace: bool) -> Path:
        model = self._verilate(core, TRACE_FLAGS * trace)
        ports = self._ports(model)
        bits = [name for name, shape in ports.items() if shape == ("input", 1)]
        arguments = [f"-DCLOCK={core.clock(bits, clock, ':clock=')}", f"-DVM_TRACE={trace:d}"]
        arguments += ["-include", "rtl/sim/adapter.h", "-include", _argument(adapter)]
        arguments += [f"{self._sim}/adapted.cpp"]
        try:
            return self._library(core, model, arguments, *with_includes([adapter], []))
        except tools.Failed as failure:
            raise _explained(failure, core, adapter, list(ports)) from None


def _explained(failure: tools.Failed, core: Design, adapter: Path, ports: list[str]) -> InputError:
    """The first complaint of GCC or Clang, in the adapter's terms."""
    first = re.search(r".*(error: |undefined ).*", failure.log)
    if absent := re.search(
        r"(?:undefined reference to|undefined symbol:) .?(reset|load_key|run)\("
        r"|adapted\.cpp.*error: .*'(operations)'",
        first[0] if first else "",
    ):
        name = absent[1] or absent[2]
        return InputError(f"{adapter}: it does not define '{name}' as the manual has it")
    error = re.search(r"^(?:\./)?(.*:\d+:\d+): (?:fatal )?error: (.*)", failure.log, re.M)
    if not error:
        return failure
    port = re.search(r"no member named '(\w+)'", error[2]) if "Vuser" in error[2] else None
    cause = f"{core.top} has no port '{port[1]}' (it has {', '.join(ports)})" if port else error[2]
    return InputError(f"{error[1]}: {cause}")
