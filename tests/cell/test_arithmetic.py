"""The two big-number libraries by themselves, on operands that RSA jobs cannot be made to reach."""

import pytest
from cell.on_spu import run_on_spu, to_quad, to_words
from hypothesis import given
from kernels import montgomery, mpm, products
from kernels.lanes import SIZES
from spuasm.notation import store, table
from support import strategies


def rippling(rng, quads):
    """A number whose words propagate a carry, generate one or absorb one."""
    choices = rng.choice([[2**32 - 1], [0, 2**32 - 1], [0, 1, 2**31, 2**32 - 2, 2**32 - 1], None])
    words = [rng.choice(choices) if choices else rng.getrandbits(32) for _ in range(4 * quads)]
    return int.from_bytes(to_quad(words))


def number(value, quads):
    digits = ((value >> 128 * i) % 2**128 for i in range(quads))
    return table("operand", b"".join(digit.to_bytes(16) for digit in digits))


def value_of(quads):
    return int.from_bytes(b"".join(reversed(quads)))


def compute(plain, quads, call):
    """The number that `call` writes, and the word that it returns."""
    result, _ = run_on_spu(plain, lambda out: store(call(out) or 0, out, quads), quads + 1)
    return value_of(result[:-1]), to_words(result[-1], signed=True)[0]


def length(rng):
    return rng.choice([1, 2, 3, rng.randint(4, 63), 64])


@strategies.seeded(25)
@given(strategies.seeds)
def test_mpm_add_sub_and_compare(plain, rng):
    n = length(rng)
    radix, a = 2 ** (128 * n), rippling(rng, n)
    b = rng.choice([rippling(rng, n), a, a ^ 1, -a % radix, 1])
    x, y = number(a, n), number(b, n)
    assert compute(plain, n, lambda out: mpm.mpm_add(out, x, y, n)) == divmod(a + b, radix)[::-1]
    assert compute(plain, n, lambda out: mpm.mpm_sub(out, x, y, n)) == ((a - b) % radix, a < b)
    _, order = compute(plain, 1, lambda _: mpm.mpm_compare(x, y, n))
    assert (order > 0, order < 0) == (a > b, a < b)


@strategies.seeded(25)
@given(strategies.seeds)
def test_mpm_mul_madd_and_mod(plain, rng):
    n, m = length(rng), length(rng)
    a, b, c = rippling(rng, n), rippling(rng, m) | 1 << 128 * (m - 1), rippling(rng, m)
    x, y, z = number(a, n), number(b, m), number(c, m)
    assert compute(plain, n + m, lambda out: mpm.mpm_mul(out, x, n, y, m))[0] == a * b
    assert compute(plain, n + m, lambda out: mpm.mpm_madd(out, x, n, y, m, z, m))[0] == a * b + c
    assert compute(plain, m, lambda out: mpm.mpm_mod(out, x, n, y, m))[0] == a % b


def lane_value(digits, size):
    return sum(digit << size.digit_bits * i for i, digit in enumerate(digits))


def signed_digits(value, size):
    half, digits = 1 << size.digit_bits - 1, []
    for _ in range(size.digits):
        value, digit = divmod(value + half, 2 * half)
        digits.append(digit - half)
    return digits


def interleaved(lanes):
    return table("operand", b"".join(map(to_quad, zip(*lanes, strict=True))))


def extreme_operands(size):
    """Every digit at an end of its range: all alike, for the fullest columns; and by the parity of
    the index's bits, or with the halves opposed, for the longest of Karatsuba's differences."""
    low, high = -(1 << size.digit_bits - 1), (1 << size.digit_bits - 1) - 1
    run = size.tile // 4 if size.tile > 30 else size.tile // 2
    patterns = [
        lambda _: low,
        lambda _: high,
        lambda i: (low, high)[(i // run).bit_count() % 2],
        lambda i: (high, low)[2 * i // size.digits],
    ]
    return [[*map(pattern, range(size.digits - 1)), 0] for pattern in patterns]


def lane_values(quads, size):
    lanes = zip(*(to_words(quad, signed=True) for quad in quads), strict=True)
    return [lane_value(lane, size) for lane in lanes]


every_size = pytest.mark.parametrize("size", SIZES, ids=lambda size: size.modulus_bits)


@every_size
def test_no_difference_overflows_in_a_product(plain, size):
    operands, length = extreme_operands(size), 2 * size.digits
    others = [operands[i] for i in (0, 0, 2, 3)]
    x, y, shape = interleaved(operands), interleaved(others), (size.digits, size.tile)
    a, b = ([lane_value(lane, size) for lane in lanes] for lanes in (operands, others))
    spare_bits = size.halfword_spare_bits
    product, _ = run_on_spu(
        plain, lambda out: products.multiply(*shape, spare_bits, out, x, y), length
    )
    square, _ = run_on_spu(plain, lambda out: products.square(*shape, out, x), length)
    assert lane_values(product, size) == [a[i] * b[i] for i in range(4)]
    assert lane_values(square, size) == [value * value for value in a]


@every_size
def test_no_column_overflows_in_a_reduction(plain, size):
    """The columns are as full as any product's, but for low bits that make the digits which
    the reduction multiplies extreme. So are those of its constants, true inverses or not."""
    digits, tile, bits = size.digits, size.tile, size.digit_bits
    fold = extreme_operands(size)[0]
    modulus = [fold[0] + 1, *fold[1:]]
    n, radix, factor = lane_value(modulus, size), 1 << tile * bits, lane_value(fold[:tile], size)
    columns = [max(0, min(k + 1, 2 * digits - 3 - k)) << 2 * bits - 2 for k in range(2 * digits)]
    expected = lane_value(columns, size)
    for start in range(0, digits, tile):
        added = factor * (n if start == digits - tile else radix * lane_value(fold, size) - 1)
        expected, excess = divmod(expected + added, radix)
        for i in range(tile):
            columns[start + i] -= (excess >> i * bits) % 2**bits

    def body(out):
        inverse = signed_digits(-pow(n, -1, radix), size)
        mpm.mpm_copy(size.inverse, interleaved([inverse] * 4), tile)
        for name, value in {"modulus": modulus, "fold": fold}.items():
            mpm.mpm_copy(size.number(name), interleaved([value] * 4), digits)
        mpm.mpm_copy(size.columns, interleaved([columns] * 4), 2 * digits)
        montgomery.reduce(size, out)

    quads, _ = run_on_spu(plain, body, digits)
    assert lane_values(quads, size) == [expected] * 4
