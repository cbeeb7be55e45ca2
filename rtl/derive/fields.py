"""AES's field, with its subfields and other bases found inside it. Elements are bytes."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from operator import xor
from typing import NamedTuple

AFFINE_CONSTANT = 0x63


def _powers_of_generator() -> list[int]:
    powers = [1]
    while len(powers) < 255:
        tripled = powers[-1] ^ powers[-1] << 1
        powers.append(tripled ^ 0x11B if tripled & 0x100 else tripled)
    return powers


EXP = _powers_of_generator()
LOG = {element: exponent for exponent, element in enumerate(EXP)}


def multiply(x: int, y: int) -> int:
    return EXP[(LOG[x] + LOG[y]) % 255] if x and y else 0


def power(x: int, exponent: int) -> int:
    return EXP[LOG[x] * exponent % 255] if x else 0


def total(values: Iterable[int]) -> int:
    return reduce(xor, values, 0)


def pack(bits: Iterable[int]) -> int:
    return sum(bit << i for i, bit in enumerate(bits))


def combine(basis: Sequence[int], coordinates: int) -> int:
    return total(vector for i, vector in enumerate(basis) if coordinates >> i & 1)


@cache
def coordinates(basis: tuple[int, ...]) -> dict[int, int]:
    """For each vector that the basis spans, its coordinates."""
    return {combine(basis, c): c for c in range(1 << len(basis))}


def rank(vectors: Iterable[int]) -> int:
    pivots: list[int] = []
    for vector in vectors:
        for pivot in pivots:
            vector = min(vector, vector ^ pivot)
        if vector:
            pivots.append(vector)
    return len(pivots)


def roots(polynomial: Callable[[int], int]) -> list[int]:
    return [x for x in range(256) if polynomial(x) == 0]


def affine(x: int) -> int:
    return total((x << i | x >> 8 - i) & 0xFF for i in range(5)) ^ AFFINE_CONSTANT


UNDO_AFFINE = {affine(x): x for x in range(256)}
SBOX = [affine(power(x, -1)) for x in range(256)]


class EntryMap(NamedTuple):
    """The linear map x -> scale * x^(2^squarings). An element can be inverted after it, and the map
    then undone."""

    scale: int
    squarings: int

    def apply(self, x: int) -> int:
        return multiply(self.scale, power(x, 1 << self.squarings))

    def recover_inverse(self, w: int) -> int:
        """1/x, given w = 1/apply(x)."""
        return power(multiply(self.scale, w), 1 << 8 - self.squarings)


class Directions(NamedTuple):
    """What stands before and after the inversion, in the S-box and in its inverse."""

    forward: EntryMap
    inverse: EntryMap

    def before(self, x: int, inverse: bool) -> int:
        return self.inverse.apply(UNDO_AFFINE[x]) if inverse else self.forward.apply(x)

    def after(self, w: int, inverse: bool) -> int:
        if inverse:
            return self.inverse.recover_inverse(w)
        return affine(self.forward.recover_inverse(w))


# GF(4) is {0, 1, W, W^2}, and GF(16) has the basis {Z, Z^4} over it.
W = roots(lambda w: power(w, 2) ^ w ^ 1)[0]
Z = roots(lambda z: power(z, 2) ^ z ^ W)[0]
GF16_BASIS = tuple(multiply(w, z) for z in (Z, power(Z, 4)) for w in (W, power(W, 2)))

# The values of nu for which y^2 + y + nu has no root in GF(16), and so extends it.
NUS = sorted({power(y, 2) ^ y for y in range(256) if power(y, 16) == y ^ 1})

# Karatsuba's method, used twice, multiplies these nine sums of the operands' coordinates.
SUMS = (0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1100, 0b0101, 0b1010, 0b1111)


def sums(nibble: int) -> int:
    return pack((nibble & mask).bit_count() & 1 for mask in SUMS)


def _product_weights() -> tuple[int, ...]:
    """The elements c for which a * b is the sum of c[i] over the bits of sums(a) & sums(b)."""
    nibble = coordinates(GF16_BASIS)
    cases = [
        (sums(nibble[a]) & sums(nibble[b]), nibble[multiply(a, b)])
        for a in GF16_BASIS
        for b in GF16_BASIS
    ]
    rows = [
        next(
            row
            for row in range(1 << len(SUMS))
            if all((row & terms).bit_count() & 1 == product >> bit & 1 for terms, product in cases)
        )
        for bit in range(4)
    ]
    return tuple(combine(GF16_BASIS, pack(row >> i & 1 for row in rows)) for i in range(len(SUMS)))


PRODUCT_WEIGHTS = _product_weights()


@cache
def tower_basis(nu: int) -> tuple[int, ...]:
    """a * Y + b * Y^16, with a in the low four bits."""
    y = roots(lambda y: power(y, 2) ^ y ^ nu)[0]
    return tuple(multiply(e, half) for half in (y, power(y, 16)) for e in GF16_BASIS)


def _quartic_basis() -> tuple[int, ...]:
    """The paper's: powers of a root of x^4 + x^3 + x^2 + 2, with 2 standing for W."""
    x = roots(lambda x: power(x, 4) ^ power(x, 3) ^ power(x, 2) ^ W)[0]
    return tuple(multiply(w, power(x, i)) for i in range(4) for w in (1, W))


QUARTIC_BASIS = _quartic_basis()
