"""The AES rounds on shufb: 13 instructions in each pipe to encrypt, and 16 to decrypt.

Between rounds a block's bytes are in the basis of aes_field. ShiftRows is never carried out: the
bytes stay where they are, and the keys and MixColumns' rotations are permuted to match.
"""

from functools import cache

from spuasm.notation import Reg, Value, load, op, permute

from . import aes_field as gf

Tables = tuple[bytes, bytes]


def _look_up(tables: Tables, indices: tuple[Reg, Reg]) -> Reg:
    return permute(tables[0], indices[0]) ^ permute(tables[1], indices[1])


class Cipher:
    """Decryption is the standard's equivalent inverse cipher, and takes its round keys."""

    def __init__(self, decrypting: bool) -> None:
        def entering(x: int) -> int:
            return gf.to_tower(gf.inverse_affine_matrix(x) if decrypting else x)

        def leaving(inverse: int) -> int:
            return inverse if decrypting else gf.affine_matrix(inverse)

        def times(factor: int) -> Tables:
            return gf.inverse_tables(lambda x: entering(gf.multiply(factor, leaving(x))))

        self._decrypting = decrypting
        self._entry = gf.nibble_tables(entering)
        self._exit = gf.inverse_tables(leaving)
        self._multiples = [times(factor) for factor in ((9, 13, 11, 14) if decrypting else (1, 2))]

    def _held(self, round_number: int) -> list[int]:
        """Which byte of the true state each position holds after that round."""
        drift = round_number if self._decrypting else -round_number
        return [(position + 4 * drift * (position % 4)) % 16 for position in range(16)]

    def _rotation(self, round_number: int, rows: int) -> bytes:
        held = self._held(round_number)
        return bytes(held.index(byte & ~3 | (byte + rows) & 3) for byte in held)

    def _nibbles(self, x: Reg) -> tuple[Reg, Reg]:
        shifted = x >> 4 if self._decrypting else op.rotqmbii(x, -4)  # in the emptier pipe
        return op.andbi(shifted, 15), op.andbi(x, 15)

    def _invert(self, x: Reg) -> tuple[Reg, Reg]:
        i, k = self._nibbles(x)
        j, a_over_k = i ^ k, permute(gf.A_OVER, k)
        first = permute(gf.ONE_OVER, permute(gf.ONE_OVER, i) ^ a_over_k) ^ j
        second = permute(gf.ONE_OVER, permute(gf.ONE_OVER, j) ^ a_over_k) ^ i
        return first, second

    def _round(self, round_number: int, state: Reg, key: Reg) -> Reg:
        inverse = self._invert(state)
        multiples = [_look_up(tables, inverse) for tables in self._multiples]
        next_row = self._rotation(round_number, 1)
        if self._decrypting:
            mixed = multiples[0]
            for multiple in (multiples[1], multiples[2], multiples[3] ^ key):
                mixed = permute(mixed, next_row) ^ multiple
            return mixed
        once, twice = multiples
        pair = twice ^ permute(once, next_row)
        rest = permute(once, self._rotation(round_number, 3)) ^ key
        return pair ^ rest ^ permute(pair, next_row)

    def load_keys(self, schedule: Value, rounds: int) -> list[Reg]:
        """Takes the standard's round keys to the form that `apply` needs. They absorb the S-box's
        constant."""
        keys = []
        for number in range(rounds + 1):
            key = load(schedule, number)
            if number != (rounds if self._decrypting else 0):
                key = op.xorbi(key, gf.AFFINE_CONSTANT)
            if number < rounds:
                key = permute(_look_up(self._entry, self._nibbles(key)), bytes(self._held(number)))
            keys.append(key)
        return keys

    def apply(self, blocks: list[Reg], keys: list[list[Reg]]) -> list[Reg]:
        """Each block under its own keys, in step so that their latencies overlap."""
        rounds, lanes = len(keys[0]) - 1, range(len(blocks))
        states = [_look_up(self._entry, self._nibbles(blocks[i])) ^ keys[i][0] for i in lanes]
        for number in range(1, rounds):
            states = [self._round(number, states[i], keys[i][number]) for i in lanes]
        in_order = bytes(self._held(rounds).index(byte) for byte in range(16))
        results = [permute(_look_up(self._exit, self._invert(x)), in_order) for x in states]
        return [results[i] ^ keys[i][rounds] for i in lanes]


cipher = cache(Cipher)
