"""A multi-precision library after IBM's MPM: unsigned numbers of any length, multiplied row by row.

A number is an array of 128-bit digits, least significant first, and a length counts those, from 1
to MAX_QUADS. A carry is good in the first word only. Nothing here hides its operands from a clock.
"""

from spuasm.notation import (
    QUAD,
    Reg,
    Value,
    advance,
    buffer,
    in_register,
    load,
    loop_while,
    op,
    permute,
    repeat,
    routine,
    select,
    splat,
    store,
    sweep,
    unless,
    variable,
    when,
    words,
)

from .protocol import MAX_NUMBER_QUADS, MpmKey
from .runtime import clear

MAX_QUADS = MAX_NUMBER_QUADS + 1
MAX_WINDOW = 4
ONE = (1).to_bytes(QUAD)

# A place gathers the products that fall on one digit, with no carries made: for the lower and the
# upper halfwords of its words, the products' sum and the sum of their upper halves.
PLACE_QUADS = 4
_PLACES = buffer("places", PLACE_QUADS * (2 * MAX_QUADS + 2))
_UPPER_HALVES = bytes(b for at in range(0, 16, 4) for b in (0x80, 0x80, at, at + 1))


def _digit_at(number: Value, index: Reg) -> Reg:
    return (index << 4) + number


def _add_digits(a: Reg, b: Reg, carry: Value) -> tuple[Reg, Reg]:
    """The words' carries are gathered into four bits, where one addition propagates them."""
    total = a + b
    generated, passed_on = op.gb(op.cg(a, b)), op.gb(total.equals(-1))
    carries = (generated + generated + passed_on + carry) ^ passed_on
    return total - op.fsm(carries), carries >> 4


def _subtract_digits(a: Reg, b: Reg, no_borrow: Value) -> tuple[Reg, Reg]:
    return _add_digits(a, op.nor(b, b), no_borrow)


@routine
def mpm_copy(out: Value, a: Value, length: Reg) -> None:
    for to, at in sweep(length, 1, out, a):
        store(load(at), to)


@routine
def mpm_add(out: Value, a: Value, b: Value, length: Reg) -> Reg:
    """Returns the carry."""
    carry = variable(0)
    for to, x, y in sweep(length, 1, out, a, b):
        digit, following = _add_digits(load(x), load(y), carry)
        store(digit, to)
        carry.set(following)
    return carry


@routine
def mpm_sub(out: Value, a: Value, b: Value, length: Reg) -> Reg:
    """Returns the borrow."""
    no_borrow = variable(1)
    for to, x, y in sweep(length, 1, out, a, b):
        digit, following = _subtract_digits(load(x), load(y), no_borrow)
        store(digit, to)
        no_borrow.set(following)
    return no_borrow ^ 1


@routine
def mpm_compare(a: Value, b: Value, length: Reg) -> Reg:
    """Negative, zero or positive as a is below, equal to or above b."""
    index, order = variable(length), variable(0)
    with loop_while(lambda: order.equals(0) & (index > 0), tested_first=False):
        index.set(index - 1)
        x, y = load(_digit_at(a, index)), load(_digit_at(b, index))
        order.set(op.gb(op.clgt(x, y)) - op.gb(op.clgt(y, x)))
    return order


def _halfwords(digit: Reg) -> list[Reg]:
    return [permute(digit, bytes([14 - 2 * j, 15 - 2 * j] * 8)) for j in range(8)]


def _gather_products(place: list[Reg], digit: Reg, below: Reg, factors: list[Reg]) -> list[Reg]:
    """Adds one digit's products to its place. The factor's halfword j is multiplied by the number
    shifted up by j halfwords."""
    sums = list(place)
    for j, factor in enumerate(factors):
        shifted = op.shufb(digit, below, bytes(range(2 * j, 2 * j + 16))) if j else digit
        for at, product in ((0, op.mpyu(shifted, factor)), (2, op.mpyhhu(shifted, factor))):
            sums[at] += product
            sums[at + 1] += permute(product, _UPPER_HALVES)
    return sums


def _load_place(at: Value, index: int = 0) -> list[Reg]:
    return [load(at, PLACE_QUADS * index + i) for i in range(PLACE_QUADS)]


def _resolve(place: list[Reg], carry: Value) -> tuple[Reg, Reg]:
    """The place's digit, and what it carries to the next."""
    even_sum, even_upper, odd_sum, odd_upper = place
    middle = even_upper + odd_sum - (odd_upper << 16)
    spill = (middle >> 16) + odd_upper
    rest = even_sum - (even_upper << 16) + op.shufb(spill, carry, words(1, 2, 3, 4))
    digit, overflow = _add_digits(middle << 16, rest, 0)
    return digit, spill + overflow


@routine
def mpm_add_row(places: Value, a: Value, length: Reg, factor: Value) -> None:
    """Adds a * factor to the places. It does two in each iteration, so it touches up to length +
    2."""
    factors = _halfwords(in_register(factor))
    to, at, left, below = variable(places), variable(a), variable(length), variable(0)
    with loop_while(lambda: left > -1, tested_first=False):
        digits = [below, load(at) & (left > 0), load(at, 1) & (left > 1)]
        for i in range(2):
            place = _gather_products(_load_place(to, i), digits[i + 1], digits[i], factors)
            for part, value in enumerate(place):
                store(value, to, PLACE_QUADS * i + part)
        below.set(digits[2])
        to.set(advance(to, 2 * PLACE_QUADS))
        at.set(advance(at, 2))
        left.set(left - 2)


@routine
def mpm_resolve(out: Value, places: Value, length: Reg, carry_in: Value) -> Reg:
    at, carry = variable(places), variable(carry_in)
    for (to,) in sweep(length, 1, out):
        digit, following = _resolve(_load_place(at), carry)
        store(digit, to)
        carry.set(following)
        at.set(advance(at, PLACE_QUADS))
    return carry


def _clear_places(count: Reg) -> None:
    for (at,) in sweep(count + 1 << 2, 2 * PLACE_QUADS, _PLACES):
        for i in range(2 * PLACE_QUADS):
            store(0, at, i)


def _finish_product(out: Value, a: Value, a_length: Reg, b: Value, b_length: Reg) -> None:
    row = variable(_PLACES)
    for (at,) in sweep(b_length, 1, b):
        mpm_add_row(row, a, a_length, load(at))
        row.set(advance(row, PLACE_QUADS))
    mpm_resolve(out, _PLACES, a_length + b_length, 0)


@routine
def mpm_mul(out: Value, a: Value, a_length: Reg, b: Value, b_length: Reg) -> None:
    """out = a * b, of a_length + b_length digits. `out` may be either operand."""
    _clear_places(a_length + b_length)
    _finish_product(out, a, a_length, b, b_length)


@routine
def mpm_madd(
    out: Value, a: Value, a_length: Reg, b: Value, b_length: Reg, c: Value, c_length: Reg
) -> None:
    """a * b + c, where c is no longer than a or b."""
    _clear_places(a_length + b_length)
    mpm_add_row(_PLACES, c, c_length, ONE)
    _finish_product(out, a, a_length, b, b_length)


@routine
def mpm_mod(out: Value, a: Value, a_length: Reg, modulus: Value, length: Reg) -> None:
    """Long division, a bit at a time. The modulus's top digit must not be zero."""
    remainder, spare = (variable(buffer(name, MAX_QUADS)) for name in ("remainder", "spare"))
    clear(remainder, length)
    index = variable(a_length - select(length > a_length, a_length, length - 1))
    with when(a_length - index):
        mpm_copy(remainder, _digit_at(a, index), a_length - index)
    with loop_while(lambda: index):
        index.set(index - 1)
        incoming = variable(load(_digit_at(a, index)))
        with repeat(128):
            below, no_borrow = variable(incoming), variable(1)
            for kept, reduced, at in sweep(length, 1, remainder, spare, modulus):
                digit = load(kept)
                doubled = op.shlqbii(digit, 1) | op.rotqmbyi(op.rotqmbii(below, -7), -15)
                difference, following = _subtract_digits(doubled, load(at), no_borrow)
                store(doubled, kept)
                store(difference, reduced)
                below.set(digit)
                no_borrow.set(following)
            exchange = (remainder ^ spare) & splat((no_borrow | below >> 31) > 0, 0)
            remainder.set(remainder ^ exchange)
            spare.set(spare ^ exchange)
            incoming.set(op.shlqbii(incoming, 1))
    mpm_copy(out, remainder, length)


def constant(key: Value, which: MpmKey) -> Value:
    """A key is an odd modulus with its constants, each in MAX_QUADS of room."""
    return advance(key, MAX_QUADS * which)


@routine
def mpm_mont_mul(out: Value, a: Value, b: Value, key: Value, length: Reg) -> None:
    """a * b / R mod n, for a and b below n."""
    modulus = constant(key, MpmKey.MODULUS)
    _clear_places(length + length)
    row, carry = variable(_PLACES), variable(0)
    for (at,) in sweep(length, 1, b):
        mpm_add_row(row, a, length, load(at))
        low, _ = _resolve(_load_place(row), carry)
        zero, inverse = in_register(0), _halfwords(load(constant(key, MpmKey.INVERSE)))
        quotient, _ = _resolve(_gather_products([zero] * PLACE_QUADS, low, zero, inverse), 0)
        mpm_add_row(row, modulus, length, quotient)
        carry.set(_resolve(_load_place(row), carry)[1])
        row.set(advance(row, PLACE_QUADS))
    overflow = mpm_resolve(out, row, length, carry)
    with when(overflow | (mpm_compare(out, modulus, length) > -1)):
        mpm_sub(out, out, modulus, length)


@routine
def mpm_mont_mod_exp(
    out: Value, base: Value, exponent: Value, bits: Reg, window: Reg, key: Value, length: Reg
) -> None:
    """base^exponent mod n, for a base below n. The window is 1, 2 or 4, and divides `bits`."""
    powers, one = buffer("powers", MAX_QUADS << MAX_WINDOW), buffer("one", MAX_QUADS)

    def power(index: Value) -> Reg:
        return op.mpya(index, QUAD * MAX_QUADS, powers)

    def next_window() -> Reg:
        position.set(position - window)
        digit = load(_digit_at(exponent, position >> 7))
        return splat(op.rotqbi(op.rotqbybi(digit, 0 - position), 0 - position), 3) & entries - 1

    store(ONE, one)
    mpm_mont_mul(power(1), base, constant(key, MpmKey.R_SQUARED), key, length)
    entries, index = in_register(1) << window, variable(2)
    with loop_while(lambda: entries > index):
        mpm_mont_mul(power(index), power(index - 1), power(1), key, length)
        index.set(index + 1)

    position = variable(bits)
    first = next_window()
    with when(first):
        mpm_copy(out, power(first), length)
    with unless(first):
        mpm_mont_mul(out, one, constant(key, MpmKey.R_SQUARED), key, length)
    with loop_while(lambda: position):
        with repeat(window):
            mpm_mont_mul(out, out, out, key, length)
        chosen = next_window()
        with when(chosen):
            mpm_mont_mul(out, out, power(chosen), key, length)
    mpm_mont_mul(out, out, one, key, length)
