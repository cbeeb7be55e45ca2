"""Keccak-f[1600] (FIPS 202) for AVX2, on four states or on sixteen. See aesni/ml_kem/keccak.h.

A function's argument is two copies of the states, which the rounds write in turn, and then room to
spill. A copy has 25 lanes and then theta's five. The loop starts at a round's second row, so that
theta, for which all else waits, passes from one round to the next in registers.
"""

from abc import ABC, abstractmethod
from itertools import product

from kernelgen.assembly import Code, function
from kernelgen.data import constant
from kernelgen.registers import Block, Step, Value

ROUNDS, THETA_ROW = 24, 5
SPILL_SLOTS = 16  # as KECCAK_ROOM allows
OLD, NEW, SPILLS, CONSTANTS, LAST_CONSTANTS = "rdi", "rsi", "rdx", "rax", "rcx"

Lanes = dict[tuple[int, int, int], Value]  # by x, y and slice


def round_constants() -> list[int]:
    constants, register = [0] * ROUNDS, 1
    for number, j in product(range(ROUNDS), range(7)):
        constants[number] |= (register & 1) << (2**j - 1)
        register = register << 1 ^ (0x171 if register & 0x80 else 0)
    return constants


def rho_offsets() -> dict[tuple[int, int], int]:
    offsets, x, y = {(0, 0): 0}, 1, 0
    for t in range(24):
        offsets[x, y] = (t + 1) * (t + 2) // 2 % 64
        x, y = y, (2 * x + 3 * y) % 5
    return offsets


RHO = rho_offsets()


class Permutation(ABC):
    """Bit z of a lane is in the vector, or slice, z % slices."""

    name: str
    slices: int

    def __init__(self) -> None:
        self.block = Block(SPILLS, SPILL_SLOTS)

    @abstractmethod
    def rotate(self, vector: Value, places: int) -> Value:
        """Rotates one slice to the left, by 1 to 64 / slices - 1 places."""

    @abstractmethod
    def spread(self, lane: int, z: int) -> bytes:
        """Slice z of a lane that is the same in every state."""

    def xor(self, a: Value, b: Value) -> Value:
        return self.block.op("vpxor", a, b)

    def rotated(self, vector: Value, z: int, bits: int) -> Value:
        """What becomes of slice z when its lane is rotated."""
        places = (z + bits) % 64 // self.slices
        return self.rotate(vector, places) if places else vector

    def address(self, copy: str, x: int, y: int, z: int) -> str:
        return f"[{copy} + {32 * (self.slices * (5 * y + x) + z)}]"

    def in_memory(self, copy: str, rows: int, slices: int) -> Lanes:
        places = product(range(5), range(rows), range(slices))
        return {place: Value(self.address(copy, *place)) for place in places}

    def row(self, old: Lanes, new: Lanes, copy: str, y: int, z: int) -> None:
        """Theta's last XOR, rho, pi, chi and iota, for one slice of one row."""
        moved = []
        for old_y in range(5):
            old_x = (old_y + 3 * y) % 5
            bits = RHO[old_x, old_y]
            old_z = (z - bits) % self.slices
            lane = self.xor(old[old_x, old_y, old_z], old[old_x, THETA_ROW, old_z])
            moved.append(self.rotated(lane, old_z, bits))
        for x in range(5):
            lane = self.block.op("vpandn", moved[(x + 1) % 5], moved[(x + 2) % 5])
            lane = self.xor(lane, moved[x])
            if x == y == 0 and any(any(self.spread(word, z)) for word in round_constants()):
                lane = self.xor(lane, Value(f"[{CONSTANTS} + {32 * z}]"))
            new[x, y, z] = self.block.store(self.address(copy, x, y, z), lane)
            self.add_to_parity(new, x, y, z)

    def add_to_parity(self, lanes: Lanes, x: int, y: int, z: int) -> None:
        """Row -1 holds each column's sum so far."""
        lanes[x, -1, z] = self.xor(lanes[x, -1, z], lanes[x, y, z]) if y else lanes[x, y, z]

    def theta(self, lanes: Lanes, copy: str, summed: int) -> None:
        """Makes the slices of theta that were waiting for the parity of slice `summed`."""
        for z in [summed] * (summed > 0) + [0] * (summed == self.slices - 1):
            below = (z - 1) % self.slices
            for x in range(5):
                right = self.rotated(lanes[(x + 1) % 5, -1, below], below, 1)
                lane = self.xor(lanes[(x - 1) % 5, -1, z], right)
                lanes[x, THETA_ROW, z] = self.block.store(self.address(copy, x, THETA_ROW, z), lane)

    def prologue(self) -> Code:
        self.block = Block(SPILLS, SPILL_SLOTS)
        old = self.in_memory(OLD, 5, self.slices)
        for z in range(self.slices):
            for y, x in product(range(5), range(5)):
                self.add_to_parity(old, x, y, z)
            self.theta(old, OLD, z)
        self.row(old, {}, NEW, 0, 0)
        return self.block.code()

    def loop(self) -> Code:
        self.block = Block(SPILLS, SPILL_SLOTS)
        old, new = self.in_memory(OLD, THETA_ROW + 1, self.slices), self.in_memory(NEW, 1, 1)
        for x in range(5):
            self.add_to_parity(new, x, 0, 0)
        for z in range(self.slices):
            for y in range(0 if z else 1, 5):
                self.row(old, new, NEW, y, z)
            self.theta(new, NEW, z)
        for text in (f"cmp {CONSTANTS}, {LAST_CONSTANTS}", "je 2f"):
            self.block.add(Step(text))
        self.block.add(Step(f"add {CONSTANTS}, {32 * self.slices}"))
        self.row(new, {}, OLD, 0, 0)
        return self.block.code()

    def body(self) -> Code:
        copy_bytes = 30 * 32 * self.slices
        yield f"lea {NEW}, [{OLD} + {copy_bytes}]"
        yield f"lea {SPILLS}, [{OLD} + {2 * copy_bytes}]"
        yield f"lea {CONSTANTS}, [rip + {self.name}_constants]"
        yield f"lea {LAST_CONSTANTS}, [{CONSTANTS} + {32 * self.slices * (ROUNDS - 1)}]"
        yield from self.prologue()
        yield from (".p2align 6", "1:")
        yield from self.loop()
        yield from (f"xchg {OLD}, {NEW}", "jmp 1b", "2:")

    def source(self) -> Code:
        vectors = (self.spread(word, z) for word in round_constants() for z in range(self.slices))
        yield from constant(f"{self.name}_constants", b"".join(vectors))
        yield from (f".globl {self.name}", f".hidden {self.name}")
        yield from function(self.name, self.body())


class FourStates(Permutation):
    """A lane of each state is a 64-bit element."""

    name, slices = "keccak_permute4", 1

    def rotate(self, vector: Value, places: int) -> Value:
        op = self.block.op
        if places % 8 == 0:
            return op("vpshufb", vector, Value(f"[rip + keccak_rotate{places}]"))
        left = (
            op("vpaddq", vector, vector) if places == 1 else op("vpsllq", vector, immediate=places)
        )
        return op("vpor", left, op("vpsrlq", vector, immediate=64 - places))

    def spread(self, lane: int, z: int) -> bytes:
        return lane.to_bytes(8, "little") * 4


class SixteenStates(Permutation):
    """A byte holds the same bit of eight states, so a rotation only moves bytes."""

    name, slices = "keccak_permute16", 4

    def rotate(self, vector: Value, places: int) -> Value:
        return self.block.op("vpalignr", vector, vector, immediate=16 - places)

    def spread(self, lane: int, z: int) -> bytes:
        return bytes(0xFF * (lane >> bit & 1) for bit in range(z, 64, 4)) * 2


def source() -> Code:
    words = (word.to_bytes(8, "little") for word in round_constants())
    yield from constant("keccak_round_constants", b"".join(words))
    for bits in (8, 56):
        order = bytes(i & 8 | (i - bits // 8) % 8 for i in range(32))
        yield from constant(f"keccak_rotate{bits}", order)
    yield from FourStates().source()
    yield from SixteenStates().source()
