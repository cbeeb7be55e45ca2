"""The SHA-1 and SHA-256 compression functions (FIPS 180-4) on several streams at once.

Four streams hide the latency of the round instructions, but their message schedules do not fit in
the registers. So only the newest quad (four words) of each is in a register, and the others are
memory operands. Everything is encoded without VEX, as the SHA instructions themselves are.
"""

from abc import ABC, abstractmethod
from itertools import product

from kernelgen.assembly import Code, function, function_table

BLOCK = 64
STREAM_BYTES = 48  # struct sha_stream: two vectors of state, then the data pointer
STREAMS, BLOCKS = "rdi", "rsi"  # the arguments
DATA = ("r8", "r9", "r10", "r11")
SLOTS = 4  # quads of each stream that are kept on the stack


def quad_slot(stream: int, quad: int) -> str:
    return f"[rsp + {16 * (SLOTS * stream + quad % SLOTS)}]"


def saved_state(stream: int, index: int) -> str:
    return f"[{STREAMS} + {STREAM_BYTES * stream + 16 * index}]"


def accumulate(add: str, register: str, saved: str) -> Code:
    yield from (f"{add} {register}, {saved}", f"movdqa {saved}, {register}")


class Compression(ABC):
    """Takes BLOCKS blocks, at least one, from each of `count` streams."""

    name: str
    quads: int

    def __init__(self, count: int) -> None:
        self.streams = range(count)
        self.free = [f"xmm{number}" for number in range(1, 16)]
        self.state = [[self.free.pop(), self.free.pop()] for _ in self.streams]
        self.newest = [self.free.pop() for _ in self.streams]

    @abstractmethod
    def extend(self, stream: int, quad: int, words: str) -> Code:
        """Turns `words` from quad - 4 into this quad."""

    @abstractmethod
    def block(self) -> Code:
        """One block of each stream. Leaves the new states in self.state and in memory."""

    def schedule(self, stream: int, quad: int) -> Code:
        """Makes this quad the newest. It is called a quad ahead of the rounds."""
        if quad == self.quads:
            return
        words = self.free.pop()
        if quad < 4:
            yield f"movdqu {words}, [{DATA[stream]} + {16 * quad}]"
            yield f"pshufb {words}, [rip + {self.name}_byte_order]"
        else:
            yield f"movdqa {words}, {quad_slot(stream, quad - 4)}"
            yield from self.extend(stream, quad, words)
        if quad < self.quads - 2:
            yield f"movdqa {quad_slot(stream, quad)}, {words}"
        self.free.append(self.newest[stream])
        self.newest[stream] = words

    def body(self) -> Code:
        for stream in self.streams:
            yield f"mov {DATA[stream]}, {saved_state(stream, 2)}"
            for index, register in enumerate(self.state[stream]):
                yield f"movdqa {register}, {saved_state(stream, index)}"
        yield from (".p2align 5", "1:")
        for stream in self.streams:
            yield from self.schedule(stream, 0)
        yield from self.block()
        yield from (f"add {DATA[stream]}, {BLOCK}" for stream in self.streams)
        yield from (f"dec {BLOCKS}", "jnz 1b", "pxor xmm0, xmm0")
        for stream in self.streams:
            yield f"mov {saved_state(stream, 2)}, {DATA[stream]}"
            yield from (f"movdqa {quad_slot(stream, index)}, xmm0" for index in range(SLOTS))


class Sha1(Compression):
    """The state is ABCD and E000. Between rounds, E is the A of four rounds ago."""

    name, quads = "sha1", 20

    def extend(self, stream: int, quad: int, words: str) -> Code:
        yield f"sha1msg1 {words}, {quad_slot(stream, quad - 3)}"
        yield f"pxor {words}, {quad_slot(stream, quad - 2)}"
        yield f"sha1msg2 {words}, {self.newest[stream]}"

    def block(self) -> Code:
        es = [e for _, e in self.state]
        for quad, stream in product(range(self.quads), self.streams):
            abcd, e = self.state[stream][0], es[stream]
            es[stream] = self.free.pop()
            yield f"{'sha1nexte' if quad else 'paddd'} {e}, {self.newest[stream]}"
            yield f"movdqa {es[stream]}, {abcd}"
            yield f"sha1rnds4 {abcd}, {e}, {quad // 5}"
            self.free.append(e)
            yield from self.schedule(stream, quad + 1)
        for stream in self.streams:
            yield from accumulate("paddd", self.state[stream][0], saved_state(stream, 0))
            yield from accumulate("sha1nexte", es[stream], saved_state(stream, 1))
        for stream in self.streams:  # back to the register in which the loop expects it
            source = saved_state(stream, 1) if len(es) > 1 else es[stream]
            yield f"movdqa {self.state[stream][1]}, {source}"


class Sha256(Compression):
    """The state is ABEF and CDGH. The round instruction takes two words, in xmm0."""

    name, quads = "sha256", 16

    def extend(self, stream: int, quad: int, words: str) -> Code:
        seven_back = self.free[-1]
        yield f"sha256msg1 {words}, {quad_slot(stream, quad - 3)}"
        yield f"movdqa {seven_back}, {self.newest[stream]}"
        yield f"palignr {seven_back}, {quad_slot(stream, quad - 2)}, 4"
        yield f"paddd {words}, {seven_back}"
        yield f"sha256msg2 {words}, {self.newest[stream]}"

    def block(self) -> Code:
        for quad, stream in product(range(self.quads), self.streams):
            abef, cdgh = self.state[stream]
            yield f"movdqa xmm0, [rip + sha256_round_constants + {16 * quad}]"
            yield f"paddd xmm0, {self.newest[stream]}"
            yield f"sha256rnds2 {cdgh}, {abef}"
            yield from self.schedule(stream, quad + 1)
            yield "pshufd xmm0, xmm0, 0x0e"
            yield f"sha256rnds2 {abef}, {cdgh}"
        for stream in self.streams:
            for index, register in enumerate(self.state[stream]):
                yield from accumulate("paddd", register, saved_state(stream, index))


def round_constants(count: int, bits: int) -> list[int]:
    """The first bits of the fractions of the cube roots of the first primes, up to 80."""
    primes = [n for n in range(2, 410) if all(n % divisor for divisor in range(2, n))]
    constants = []
    for prime in primes[:count]:
        root = 0
        for bit in reversed(range(bits + 3)):
            if (root | 1 << bit) ** 3 <= prime << 3 * bits:
                root |= 1 << bit
        constants.append(root % 2**bits)
    return constants


def source() -> Code:
    for algorithm in (Sha1, Sha256):
        names = [f"{algorithm.name}_{count}_streams" for count in range(1, len(DATA) + 1)]
        for count, name in enumerate(names, 1):
            yield from function(name, algorithm(count).body(), frame=16 * SLOTS * count)
        yield from function_table(f"{algorithm.name}_compress", names)
    yield from (".globl sha256_round_constants", ".hidden sha256_round_constants")
    yield from (".section .rodata", ".p2align 6", "sha256_round_constants:")
    yield from (f".long {constant:#010x}" for constant in round_constants(64, 32))
    yield "sha1_byte_order: .byte " + ", ".join(str(byte ^ 15) for byte in range(16))
    yield "sha256_byte_order: .byte " + ", ".join(str(byte ^ 3) for byte in range(16))
