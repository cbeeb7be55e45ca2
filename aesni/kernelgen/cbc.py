"""Multi-buffer CBC encryption with 16 vector registers. aes/cbc_loops.h declares them.

Every round needs its own key from memory, so the load units are as busy as the AES units. Hence
spare registers hold keys and pointers, messages encrypted in place have loops with half as many
pointers, and each vector lags its neighbour by about a round, to spread out loads and stores.
"""

from collections.abc import Generator
from itertools import product

from kernelgen.assembly import CALLEE_SAVED, Code, function, function_table

BLOCK = 16
MAX_VECTORS, MAX_ROUNDS = 8, 14
CURSOR_BYTES = 24  # struct cursor: in, out, left
LANES, LENGTH_ARGUMENT = "rdi", "rsi"
LENGTH = "[rsp - 8]"  # in the red zone
OFFSET = "rax"
SCRATCH_POINTERS = ("rcx", "rdx")
SPARE_POINTERS = ("rsi", "r8", "r9", "r10", "r11", *CALLEE_SAVED)
LAST_KEY, TEXT = 14, 15  # vector registers


class Loop:
    """Encrypts LENGTH bytes, at least a block, in each lane of `vectors` vectors."""

    def __init__(self, width: int, in_place: bool, rounds: int, vectors: int) -> None:
        self.width = width  # blocks in a vector
        self.in_place, self.rounds, self.vectors = in_place, rounds, vectors
        self.name = f"cbc_{vectors}x{width}_{rounds}_rounds{'_in_place' * in_place}"
        keys = [self.row(row, vector) for row in (0, rounds) for vector in range(vectors)]
        pointers = [self.cursor(lane, output=False) for lane in range(vectors * width)]
        self.held_keys = dict(zip(keys, map(self.register, range(vectors, LAST_KEY)), strict=False))
        self.held_pointers = dict(zip(pointers, SPARE_POINTERS, strict=False))

    # struct cbc_lanes is a row of blocks for each round key, a row of chaining values, and cursors.
    def row(self, row: int, vector: int) -> str:
        return f"[{LANES} + {(row * MAX_VECTORS + vector) * self.width * BLOCK}]"

    def chain(self, vector: int) -> str:
        return self.row(MAX_ROUNDS + 1, vector)

    def cursor(self, lane: int, output: bool) -> str:
        rows = (MAX_ROUNDS + 2) * MAX_VECTORS * self.width * BLOCK
        return f"[{LANES} + {rows + lane * CURSOR_BYTES + 8 * (output and not self.in_place)}]"

    def key(self, round_: int, vector: int) -> str:
        place = self.row(round_, vector)
        return self.held_keys.get(place, place)

    def register(self, number: int) -> str:
        return f"{'ymm' if self.width == 2 else 'xmm'}{number}"

    def move(self, to: str, source: str) -> str:
        return f"{'vmovdqu' if self.width == 2 else 'movdqu'} {to}, {source}"

    def compute(self, mnemonic: str, to: int, first: int, second: str) -> Code:
        if self.width == 2:
            yield f"v{mnemonic} ymm{to}, ymm{first}, {second}"
            return
        if to != first:
            yield f"movdqa xmm{to}, xmm{first}"
        yield f"{mnemonic} xmm{to}, {second}"

    def pointers(self, vector: int, output: bool) -> Generator[str, None, list[str]]:
        """Returns the registers that point to the vector's messages."""
        registers = []
        for half, scratch in enumerate(SCRATCH_POINTERS[: self.width]):
            place = self.cursor(vector * self.width + half, output)
            registers.append(self.held_pointers.get(place, scratch))
            if place not in self.held_pointers:
                yield f"mov {scratch}, {place}"
        return registers

    def read(self, vector: int, pointers: list[str]) -> Code:
        """TEXT becomes the blocks at OFFSET, plus the first round key."""
        yield self.move(f"xmm{TEXT}", f"[{pointers[0]} + {OFFSET}]")
        if self.width == 2:
            yield f"vinserti128 ymm{TEXT}, ymm{TEXT}, [{pointers[1]} + {OFFSET}], 1"
        yield from self.compute("pxor", TEXT, TEXT, self.key(0, vector))

    def write(self, source: int, pointers: list[str]) -> Code:
        """Stores the blocks before OFFSET."""
        yield self.move(f"[{pointers[0]} + {OFFSET} - {BLOCK}]", f"xmm{source}")
        if self.width == 2:
            yield f"vextracti128 [{pointers[1]} + {OFFSET} - {BLOCK}], ymm{source}, 1"

    def start(self, vector: int) -> Code:
        yield from self.read(vector, (yield from self.pointers(vector, output=False)))
        yield from self.compute("pxor", vector, TEXT, self.chain(vector))

    def turn(self, vector: int) -> Code:
        """The last round adds the next block too, so that the chain has only AES instructions.
        Taking that block out again gives the ciphertext."""
        pointers = yield from self.pointers(vector, output=False)
        yield from self.read(vector, pointers)
        yield from self.compute("pxor", LAST_KEY, TEXT, self.key(self.rounds, vector))
        yield from self.compute("aesenclast", vector, vector, self.register(LAST_KEY))
        yield from self.compute("pxor", TEXT, TEXT, self.register(vector))
        if not self.in_place:
            pointers = yield from self.pointers(vector, output=True)
        yield from self.write(TEXT, pointers)

    def finish(self, vector: int) -> Code:
        yield from self.compute("aesenclast", vector, vector, self.key(self.rounds, vector))
        yield from self.write(vector, (yield from self.pointers(vector, output=True)))
        yield self.move(self.chain(vector), self.register(vector))

    def one_pass(self, first: bool = False, last: bool = False) -> Code:
        """Each vector ends the block before OFFSET, and takes the next as far as its lag allows.

        All lanes read a block before any writes it, so two lanes may hold the same message."""
        for step, vector in product(range(self.rounds), range(self.vectors)):
            position = step - vector * self.rounds // self.vectors
            if position == 0:
                yield from (self.start if first else self.finish if last else self.turn)(vector)
            elif not (first if position < 0 else last):
                key = self.key(position % self.rounds, vector)
                yield from self.compute("aesenc", vector, vector, key)

    def body(self) -> Code:
        yield from (f"mov {LENGTH}, {LENGTH_ARGUMENT}", f"xor {OFFSET}, {OFFSET}")
        yield from (self.move(register, place) for place, register in self.held_keys.items())
        yield from (f"mov {register}, {place}" for place, register in self.held_pointers.items())
        yield from self.one_pass(first=True)
        yield from ("jmp 2f", ".p2align 5", "1:")
        yield from self.one_pass()
        yield from ("2:", f"add {OFFSET}, {BLOCK}", f"cmp {OFFSET}, {LENGTH}", "jb 1b")
        yield from self.one_pass(last=True)
        if self.width == 2:
            yield "vzeroupper"


def source() -> Code:
    for width, table in ((1, "cbc_narrow_loops"), (2, "cbc_wide_loops")):
        shapes = product((False, True), (10, 12, 14), (2, 4, 6, 8))
        loops = [Loop(width, *shape) for shape in shapes]
        for loop in loops:
            yield from function(loop.name, loop.body(), list(loop.held_pointers.values()))
        yield from function_table(table, [loop.name for loop in loops])
