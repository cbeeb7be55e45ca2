"""Montgomery multiplication in four lanes, on signed digits with lazy carries.

Values stay signed and are never fully reduced. With R at least 16n, a product's magnitude is at
most |ab|/R + 1.01n, so all stay below 3n.
"""

from dataclasses import dataclass

from spuasm.notation import Reg, Value, advance, buffer, load, op, routine, store, sweep, variable

from . import products

SPARE_BITS = 4
# The carry out of the low half is found from this many of its top columns. The lower ones change it
# by far less than 1/2.
GUARD_COLUMNS = 3


@dataclass(frozen=True)
class Size:
    digit_bits: int
    tile: int  # digits
    tiles: int
    max_window: int

    def __post_init__(self) -> None:
        assert self.digits <= self.products_in_a_word
        # Each level of Karatsuba between tiles needs a spare bit, and a tile needs one more.
        assert self.tiles < 2**self.halfword_spare_bits

    @property
    def digits(self) -> int:
        return self.tile * self.tiles

    @property
    def modulus_bits(self) -> int:
        return self.digits * self.digit_bits - SPARE_BITS

    @property
    def halfword_spare_bits(self) -> int:
        return 16 - self.digit_bits

    @property
    def products_in_a_word(self) -> int:
        """How many products of two digits a word can sum, with room left for a carry."""
        return (1 << 33 - 2 * self.digit_bits) - 2

    def number(self, name: str) -> Value:
        return buffer(name, self.digits)

    @property
    def inverse(self) -> Value:
        """The buffer for -1/n mod T. It is one tile long, rounded up to the four digits that are
        fetched at a time."""
        return buffer("inverse", self.tile + -self.tile % 4)

    @property
    def columns(self) -> Value:
        return buffer("columns", 2 * self.digits)


def split(value: Reg, bits: int, carry: Value, signed: bool) -> tuple[Reg, Reg]:
    """One step of a carry chain: the digit, and the next carry."""
    half = 1 << bits - 1
    total = (value + half if signed else value) + carry
    digit = total & (1 << bits) - 1
    return digit - half if signed else digit, op.rotmai(total, -bits)


@routine
def carry_tile(length: int, bits: int, out: Value, columns: Value, carry: Value) -> Reg:
    for i in range(length):
        digit, carry = split(load(columns, i), bits, carry, signed=True)
        store(digit, out, i)
    return variable(carry)


def _relieve_full_columns(size: Size) -> None:
    """Moves the upper bits of a column into the next one, wherever adding the reduction's products
    could overflow it. The moves are independent, so there is no carry chain."""

    def products_in(column: int, length: int) -> int:
        return max(0, min(column + 1, length, size.digits + length - 1 - column))

    starts = [*range(size.tile, size.digits, size.tile), size.digits - size.tile]
    full = [
        k
        for k in range(2 * size.digits)
        if products_in(k, size.digits) + sum(products_in(k - at, size.tile) for at in starts)
        > size.products_in_a_word
    ]
    if not full:
        return
    step = size.tile // 2
    count = -(-(full[-1] + 1 - full[0]) // step) * step
    upper = variable(0)
    for (at,) in sweep(count, step, advance(size.columns, full[0])):
        moving = upper
        for i in range(step):
            column = load(at, i)
            store((column & (1 << size.digit_bits) - 1) + moving, at, i)
            moving = op.rotmai(column, -size.digit_bits)
        upper.set(moving)
    store(load(size.columns, full[0] + count) + upper, size.columns, full[0] + count)


def _add_row(size: Size, columns: Value, factor: Value, number: Value, first: int = 0) -> None:
    levels = products.tile_levels(size.tile, size.halfword_spare_bits)
    for at in range(first, size.digits, size.tile):
        products.multiply_tile(
            size.tile, levels, True, advance(columns, at), factor, advance(number, at)
        )


@routine
def find_quotient(length: int, bits: int, out: Value, columns: Value, inverse: Value) -> None:
    """columns * inverse mod T. Two chains of carries run beside the multiplications."""
    digits, factors = [], []
    carry: Value = 0
    quotient_carry: Value = 0
    for i in range(length):
        digit, carry = split(load(columns, i), bits, carry, signed=True)
        digits.append(digit)
        factors.append(load(inverse, i))
        column = products.lower_column(digits, factors, i)
        digit, quotient_carry = split(column, bits, quotient_carry, signed=True)
        store(digit, out, i)


def _carry_from_low_half(size: Size, end: Value) -> Reg:
    """The carry out of the columns before `end`, which Montgomery's step has cancelled. Their sum
    is an exact multiple of their radix, so rounding the top few columns gives the carry."""
    carry = load(end, -GUARD_COLUMNS)
    for i in range(1 - GUARD_COLUMNS, 0):
        carry = op.rotmai(carry, -size.digit_bits) + load(end, i)
    return op.rotmai(carry + (1 << size.digit_bits - 1), -size.digit_bits)


@routine
def reduce(size: Size, out: Value) -> None:
    """Divides the columns by R, one tile at a time. All tiles but the last are simply multiplied by
    1/T mod n and added further up, which needs no quotient; the last takes Montgomery's step, which
    removes the growth that this causes."""
    tile, bits = size.tile, size.digit_bits
    low = buffer("low", tile)
    _relieve_full_columns(size)
    if size.tiles > 1:
        for (at,) in sweep(size.digits - tile, tile, size.columns):
            carry = carry_tile(tile, bits, low, at, 0)
            store(load(at, tile) + carry, at, tile)
            _add_row(size, advance(at, tile), low, size.number("fold"))
    last, upper = advance(size.columns, size.digits - tile), advance(size.columns, size.digits)
    find_quotient(tile, bits, low, last, size.inverse)
    products.add_upper_columns(tile, tile - GUARD_COLUMNS, last, low, size.number("modulus"))
    _add_row(size, last, low, size.number("modulus"), first=tile)
    carry = _carry_from_low_half(size, upper)
    for at in range(0, size.digits, tile):
        carry = carry_tile(tile, bits, advance(out, at), advance(upper, at), carry)


def multiply_columns(size: Size, a: Value, b: Value) -> None:
    products.multiply(size.digits, size.tile, size.halfword_spare_bits, size.columns, a, b)


def multiply(size: Size, out: Value, a: Value, b: Value) -> None:
    multiply_columns(size, a, b)
    reduce(size, out)


def square(size: Size, out: Value, a: Value) -> None:
    products.square(size.digits, size.tile, size.columns, a)
    reduce(size, out)


@routine
def add_multiple(
    size: Size, signed: bool, out: Value, a: Value, b: Value, factor: Value, carry: Value
) -> Reg:
    """out = a + factor * b + carry, in signed or unsigned digits. Returns the carry out."""
    chain = variable(carry)
    for to, x, y in sweep(size.digits, 4, out, a, b):
        carry = chain
        for i in range(4):
            value = op.mpya(load(y, i), factor, load(x, i))
            digit, carry = split(value, size.digit_bits, carry, signed)
            store(digit, to, i)
        chain.set(carry)
    return chain


@routine
def make_canonical(size: Size, x: Value) -> None:
    """Reduces x from between -2n and 2n to between 0 and n, in unsigned digits."""
    modulus = size.number("modulus")
    sign = add_multiple(size, False, x, x, x, 0, 0)
    sign += add_multiple(size, False, x, x, modulus, 0 - (sign | 1), 0)
    add_multiple(size, False, x, x, modulus, 0 - sign, 0)
