"""Assembles programs with GNU binutils, which shares nothing with our encoder, and runs spusim."""

import os
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest
from support.library import ROOT

BINUTILS = ROOT / "build/deps/spu-binutils/bin"
SCRATCH = tempfile.TemporaryDirectory(prefix="spusim-")


def binutils(tool, *arguments, **options):
    program = BINUTILS / f"spu-elf-{tool}"
    if not program.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs binutils-source")
    done = subprocess.run([program, *arguments], capture_output=True, text=True, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


@cache
def assemble(source):
    """An executable that starts at address 0. Its object file lies beside it."""
    elf = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "program.elf"
    binutils("as", "-o", elf.with_suffix(".o"), input=f".global _start\n_start:\n{source}\n")
    binutils("ld", "-o", elf, elf.with_suffix(".o"))
    return elf


def write_channel(channel, value):
    """Uses register 127. The value may be a label."""
    if isinstance(value, str):
        return f"ila $127,{value}; wrch $ch{channel},$127\n"
    return f"ilhu $127,{value >> 16}; iohl $127,{value & 0xFFFF}; wrch $ch{channel},$127\n"


def dma(command, local, address, size, tag=0):
    high, low = (0, address) if isinstance(address, str) else divmod(address, 1 << 32)
    return "".join(map(write_channel, range(16, 22), (local, high, low, size, tag, command)))


def wait_for_tags(mask=1, condition=2):
    """Leaves the status in register 126."""
    return write_channel(22, mask) + write_channel(23, condition) + "rdch $126,$ch24\n"


class Run:
    """One run of spusim, with what it printed taken apart. `counters` has an entry for each SPU."""

    def __init__(self, command, *arguments, status=0):
        """`command` is a build's command line fixture, or the words that start spusim."""
        words = command if isinstance(command, list) else [command.build / "bin/spusim"]
        done = subprocess.run(
            [*words, *map(str, arguments)], capture_output=True, errors="replace", timeout=120
        )
        self.status, self.output, self.error = done.returncode, done.stdout, done.stderr
        assert "Sanitizer" not in self.error and "runtime error" not in self.error, self.error
        assert self.status in ((0, 1, 2) if status is None else (status,)), self.error
        self.mail = [int(word, 16) for word in re.findall(r"mailed (0x\w+)", self.output)]
        self.counters = [
            {name: int(count) for name, count in re.findall(r"^ +([a-z_]+) +(\d+)", part, re.M)}
            for part in self.output.split(", simulated")[1:]
        ]
        for counters in self.counters:
            kinds = [n for name, n in counters.items() if re.match("stall_|.*_issue", name)]
            assert sum(kinds) == counters["cycles"]

    def register(self, number):
        found = re.search(rf"^  \${number} +(\w{{32}})$", self.output, re.M)
        return int(found[1], 16) if found else 0

    def scalar(self, number):
        return self.register(number) >> 96


def simulate(command, source, *options, status=0):
    return Run(command, "--registers", *options, assemble(source), status=status)
