"""Multiples of X25519's base point B on the Edwards curve, in the limbs of each field.

A clamped scalar is three zero bits, 50 windows of five bits, and two more bits. Window i, with the
value w, stands for (2w - 31) * 2^(5i + 2). That digit is odd, so it is never zero, and row i needs
only its 16 magnitudes. An entry is (y + x)/2, (y - x)/2 and dxy. The last row is where a sum
starts: x, y and xy for the scalar's top bits, plus all that the digits left out.

A row has the same limb of its 16 entries side by side, so that a permutation selects among them.
"""

import struct
from collections.abc import Callable, Iterator
from itertools import pairwise

from kernelgen.assembly import Code

P = 2**255 - 19
D = -121665 * pow(121666, -1, P) % P
WINDOWS, WINDOW_BITS, ENTRIES = 50, 5, 16

Point = tuple[int, int]
Entry = tuple[int, int, int]


def base_point() -> Point:
    """y is 4/5. Either x will do, since u depends on y alone."""
    y = 4 * pow(5, -1, P) % P
    square = (y * y - 1) * pow(D * y * y + 1, -1, P) % P
    x = pow(square, (P + 3) // 8, P)
    return (x if x * x % P == square else x * pow(2, (P - 1) // 4, P) % P), y


def add(first: Point, second: Point) -> Point:
    (x1, y1), (x2, y2) = first, second
    k = D * x1 * x2 * y1 * y2 % P
    inverse = pow(1 - k * k, -1, P)
    return (x1 * y2 + y1 * x2) * (1 - k) * inverse % P, (y1 * y2 + x1 * x2) * (1 + k) * inverse % P


def double(point: Point, times: int = 1) -> Point:
    for _ in range(times):
        point = add(point, point)
    return point


def series(start: Point, step: Point) -> list[Point]:
    points = [start]
    while len(points) < ENTRIES:
        points.append(add(points[-1], step))
    return points


def rows() -> Iterator[list[Entry]]:
    half, left_out = (P + 1) // 2, (0, 1)
    unit = double(base_point(), 2)
    for _ in range(WINDOWS):
        odd = series(unit, double(unit))
        yield [((y + x) * half % P, (y - x) * half % P, D * x * y % P) for x, y in odd]
        left_out = add(left_out, odd[-1])
        unit = double(unit, WINDOW_BITS)
    yield [(x, y, x * y % P) for x, y in series(left_out, double(unit))]


def unsigned_limbs(value: int, bits: int) -> list[int]:
    return [(value >> start) % 2**bits for start in range(0, 255, bits)]


def double_limbs(value: int) -> list[int]:
    """The bits of six doubles, each at its true scale."""
    ends = (0, 43, 85, 128, 170, 213, 255)
    limbs = [value % 2**end - value % 2**start for start, end in pairwise(ends)]
    return list(struct.unpack("6Q", struct.pack("6d", *limbs)))


FIELDS: dict[str, Callable[[int], list[int]]] = {
    "scalar": lambda value: unsigned_limbs(value, 51),
    "ifma": lambda value: unsigned_limbs(value, 52),
    "fma": double_limbs,
}


def source() -> Code:
    table = list(rows())
    yield ".section .rodata"
    for field, limbs_of in FIELDS.items():
        name = f"x25519_table_{field}"
        yield from (".p2align 6", f".globl {name}", f".hidden {name}", f"{name}:")
        for row in table:
            for coordinates in zip(*row, strict=True):
                for limbs in zip(*map(limbs_of, coordinates), strict=True):
                    yield ".quad " + ", ".join(map(hex, limbs))
