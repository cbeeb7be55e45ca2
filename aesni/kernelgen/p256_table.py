"""The multiples of P-256's generator, in the order that aesni/p256/lookup.h reads them.

Window w has (2i + 1) * 256^w * G as its entry i, in Montgomery's form with R = 2^256.
"""

from kernelgen.assembly import Code
from kernelgen.p256 import P

Point = tuple[int, int]

G = (
    0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
    0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
)
WINDOWS, ENTRIES, GROUP = 32, 128, 16


def add(a: Point, b: Point) -> Point:
    rise, run = (3 * a[0] ** 2 - 3, 2 * a[1]) if a == b else (b[1] - a[1], b[0] - a[0])
    slope = rise * pow(run, -1, P) % P
    x = (slope**2 - a[0] - b[0]) % P
    return x, (slope * (a[0] - x) - a[1]) % P


def window(points: list[Point]) -> Code:
    """Each line is the same byte of one coordinate of 16 entries."""
    entries = [[((c << 256) % P).to_bytes(32, "little") for c in point] for point in points]
    for byte in range(32):
        for first in range(0, ENTRIES, GROUP):
            for coordinate in range(2):
                row = bytes(entry[coordinate][byte] for entry in entries[first : first + GROUP])
                yield f".octa 0x{row[::-1].hex()}"


def source() -> Code:
    yield from (".section .rodata", ".p2align 6", ".globl p256_table", ".hidden p256_table")
    yield "p256_table:"
    unit = G
    for _ in range(WINDOWS):
        points, step = [unit], add(unit, unit)
        while len(points) < ENTRIES:
            points.append(add(points[-1], step))
        yield from window(points)
        unit = add(points[-1], unit)
