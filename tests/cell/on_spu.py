"""Runs a few lines of the notation on the simulator."""

import tempfile
from pathlib import Path

from cell.simulating import Run
from kernels.runtime import PUT, transfer, wait
from spuasm.link import Program
from spuasm.notation import advance, buffer, op, program


def run_on_spu(command, body, quads):
    """`body` is given the address of `quads` zeroed quadwords. Returns them, and the counters."""
    out = buffer("test_output", quads)

    def main():
        body(out)
        for at in range(0, quads, 1024):
            transfer(PUT, advance(out, at), 16 * at, 16 * min(1024, quads - at))
        wait()
        op.stop(0)

    with tempfile.TemporaryDirectory() as folder:
        elf, result = Path(folder, "test.elf"), Path(folder, "result")
        elf.write_bytes(Program(program(main)).elf())
        run = Run(command, "--output", f"0:{16 * quads}:{result}", elf)
        content = result.read_bytes()
    return [content[at : at + 16] for at in range(0, len(content), 16)], run.counters[0]


def to_quad(words):
    return b"".join((word % 2**32).to_bytes(4) for word in words)


def to_words(quad, signed=False):
    return [int.from_bytes(quad[at : at + 4], signed=signed) for at in range(0, 16, 4)]
