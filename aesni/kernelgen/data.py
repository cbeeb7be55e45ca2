"""Constants for the generated kernels and for C."""

from kernelgen.assembly import Code


def constant(name: str, content: bytes) -> Code:
    """A read-only array that is aligned to a cache line."""
    yield from (".pushsection .rodata", ".p2align 6")
    yield from (f".globl {name}", f".hidden {name}", f"{name}:")
    for start in range(0, len(content), 32):
        yield ".byte " + ", ".join(map(str, content[start : start + 32]))
    yield ".popsection"
