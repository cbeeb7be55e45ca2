"""GHASH on shufb, two blocks at a time, with no address that depends on a secret.

For H^2 and then H, and for a byte's upper nibble and then its lower, the key has 16 tables: table j
gives byte j of that nibble times that power. One shufb looks up all 16 bytes of a block, and the
results for each j belong j bytes further on.
"""

from functools import reduce
from operator import xor

from spuasm.notation import (
    QUAD,
    Reg,
    Value,
    load,
    op,
    permute,
    repeat,
    routine,
    select,
    variable,
)


def _multiply_pair(tables: list[Reg], first: Reg, second: Reg) -> Reg:
    """first * H^2 + second * H."""
    nibbles = [op.andbi(x, 15) for block in (first, second) for x in (block >> 4, block)]
    lows, highs = [], []
    for j in reversed(range(16)):
        lookups = (permute(tables[16 * part + j], nibbles[part]) for part in (3, 2, 1, 0))
        bytes_j = reduce(xor, lookups)
        lows.append(op.rotqmbyi(bytes_j, -j) if j else bytes_j)
        highs += [op.shlqbyi(bytes_j, 16 - j)] if j else []
    # x^128 = 1 + x + x^2 + x^7. The overflow has only 15 bytes, so one fold is enough.
    high: Reg = reduce(xor, highs)
    folded = [op.rotqmbii(high, -power) for power in (1, 2, 7)]
    low: Reg = reduce(xor, lows)
    return low ^ high ^ folded[0] ^ (folded[1] ^ folded[2])


@routine
def ghash_blocks(start: Value, key_tables: Value, source: Value, size: Value) -> Reg:
    """Hashes `size` bytes, at least one block, two blocks at a time. If their number is odd, the
    first is paired with a block of zeros."""
    tables = [load(key_tables, i) for i in range(64)]
    value, size = variable(start), variable(size)
    alone = variable((size & QUAD) > 0)
    at = variable(variable(source) - (size & QUAD))
    with repeat(size, 2 * QUAD):
        first, second = op.andc(value ^ load(at), alone), load(at, 1)
        value.set(_multiply_pair(tables, first, select(alone, value ^ second, second)))
        alone.set(0)
        at.set(at + 2 * QUAD)
    return value
