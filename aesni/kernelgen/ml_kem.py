"""ML-KEM's tables (FIPS 203), for vectors of 16, 32 and 64 bytes. aesni/ml_kem/ declares them."""

from collections.abc import Iterable, Iterator

from kernelgen.assembly import Code
from kernelgen.data import constant

Q, N, ROOT, R = 3329, 256, 17, 2**16
LAYERS = 7
ZERO_BYTE = 0x80  # as an index of PSHUFB

Vector = list[int]


def halfwords(values: Iterable[int]) -> bytes:
    return b"".join((value % R).to_bytes(2, "little") for value in values)


def bit_reversed(number: int) -> int:
    return int(f"{number:07b}"[::-1], 2)


def factor(values: Vector) -> bytes:
    """A struct factor: the values times R and centred on zero, and then those over q, modulo R."""
    scaled = [(value * R + Q // 2) % Q - Q // 2 for value in values]
    return halfwords(scaled) + halfwords(value * pow(Q, -1, R) for value in scaled)


def interleave(a: Vector, b: Vector, span: int) -> tuple[Vector, Vector]:
    """Alternates the elements of two vectors, within each `span` of them."""
    low: Vector = []
    high: Vector = []
    for start in range(0, len(a), span):
        mixed = [vector[i] for i in range(start, start + span) for vector in (a, b)]
        low += mixed[:span]
        high += mixed[span:]
    return low, high


def butterflies(width: int) -> Iterator[tuple[int, Vector, Vector]]:
    """Follows ntt.h: each layer, with the pairs of coefficients that meet in two vectors."""
    size = width // 4
    vectors = [list(range(start, start + size)) for start in range(0, N // 2, size)]
    across = len(vectors).bit_length() - 1
    for layer in range(LAYERS):
        distance = max(len(vectors) >> (layer + 1), 1)
        for i in (i for i in range(len(vectors)) if not i & distance):
            a, b = vectors[i], vectors[i + distance]
            if layer == across and width == 32:
                a, b = a[:4] + b[:4], a[4:] + b[4:]
            elif layer >= across:
                a, b = interleave(a, b, 4 if width == 32 else size)
            vectors[i], vectors[i + distance] = a, b
            yield layer, a, b


def twiddles(width: int, sign: int) -> Iterator[bytes]:
    for layer, lows, highs in butterflies(width):
        assert highs == [low + (64 >> layer) for low in lows]
        powers = (bit_reversed((128 + low) >> (LAYERS - layer)) for low in lows)
        yield factor([pow(ROOT, sign * power, Q) for power in powers for _ in range(2)])


def twists(width: int) -> Iterator[bytes]:
    """Times (1, gamma) for each pair, and times the R / 128 that products must make up for."""
    scale = R * pow(128, -1, Q)
    gammas = (pow(ROOT, 2 * bit_reversed(pair) + 1, Q) for pair in range(N // 2))
    values = [scale * value for gamma in gammas for value in (1, gamma)]
    for start in range(0, N, width // 2):
        yield factor(values[start : start + width // 2])


def packing(bits: int) -> bytes:
    """A struct packing, for 32 coefficients. Narrower vectors use the start of each member."""
    # Wide coefficients are loaded a block at a time, and narrow ones are the same in every block.
    starts = [bits * (i % 8 if bits > 4 else i) for i in range(32)]
    spread = bytes(start // 8 + byte for start in starts for byte in range(2))
    raise_to_top = halfwords(1 << (16 - bits - start % 8) for start in starts)
    # Packed coefficients end on a byte's boundary after two of them, or else after four.
    group = 2 if bits % 4 == 0 else 4
    used = [start + i for start in range(0, 16, 2 * group) for i in range(bits * group // 8)]
    return spread + raise_to_top + bytes(used).ljust(16, bytes([ZERO_BYTE])) * 4


def compaction(mask: int) -> bytes:
    """Moves the halfwords that the mask names to the start of a block."""
    return bytes(i for i in range(16) if mask >> (i // 2) & 1).ljust(16, bytes([ZERO_BYTE]))


def source() -> Code:
    for width in (16, 32, 64):
        tables = [*twiddles(width, 1), *twiddles(width, -1), *twists(width)]
        yield from constant(f"ml_kem_factors{width}", b"".join(tables))
    for bits in (1, 4, 10, 12):
        yield from constant(f"ml_kem_packing{bits}", packing(bits))
    yield from constant("ml_kem_compactions", b"".join(map(compaction, range(256))))
