"""The round constants of SHA-384 and SHA-512."""

from kernelgen.assembly import Code
from kernelgen.sha import round_constants


def source() -> Code:
    yield from (".globl sha512_round_constants", ".hidden sha512_round_constants")
    yield from (".section .rodata", ".p2align 6", "sha512_round_constants:")
    yield from (f".quad {constant:#018x}" for constant in round_constants(80, 64))
