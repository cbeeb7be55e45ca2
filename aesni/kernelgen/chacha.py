"""ChaCha20's two loops that need every register.

On AVX2, eight blocks are stitched with scalar Poly1305: see aesni/chacha/stitch.h. The state would
fill all 16 registers, so only two of its third row's four words are in registers at a time. Every
double round has three blocks of Poly1305 spread through it, and two more follow the last.

On AVX-512, the rounds of 32 blocks run in place.
"""

from collections.abc import Iterable
from itertools import chain

from kernelgen.assembly import CALLEE_SAVED, Code, function

VECTOR, PASS_BYTES, POLY_BLOCK = 32, 512, 16
COUNTER_WORD = 12
STATE, IN, OUT, PASSES, BACKLOG = "rdi", "rsi", "r9", "rcx", "r8"  # the arguments; OUT is moved
ROUNDS, NEXT = "ebp", "r15"
H0, H1, H2 = "rdx", "r13", "r14"  # MULX wants H0 in rdx
SAVED = {H0: 0, H1: 8, H2: 16, NEXT: 48}  # their places in struct backlog
R0, R1, FOLDED_R1, END = (f"[{BACKLOG} + {offset}]" for offset in (24, 32, 40, 56))
TEMPORARIES = ("ymm10", "ymm11")


def poly1305_block(offset: int) -> Code:
    """The arithmetic of poly1305_block in aesni/chacha/poly1305.h."""
    bottom, carried, top, low, high = "rax", "rbx", "r10", "r11", "r12"
    yield from (f"add {H0}, [{NEXT} + {offset}]", f"adc {H1}, [{NEXT} + {offset + 8}]")
    yield f"adc {H2}, 1"
    yield from (f"mulx {carried}, {bottom}, {R0}", f"mulx {high}, {low}, {R1}", f"mov rdx, {H1}")
    yield from (f"mulx {top}, {H1}, {R0}", f"add {H1}, {low}", f"adc {top}, {high}")
    yield from (f"mulx {high}, {low}, {FOLDED_R1}", f"add {bottom}, {low}")
    yield f"adc {carried}, {high}"
    yield from (f"mov {low}, {FOLDED_R1}", f"imul {low}, {H2}", f"imul {H2}, {R0}")
    yield from (f"add {carried}, {low}", f"add {H1}, {carried}", f"adc {H2}, {top}")
    yield from (f"mov {H0}, {H2}", f"shr {H0}, 2", f"and {H2}, 3", f"lea {H0}, [{H0} + 4 * {H0}]")
    yield from (f"add {H0}, {bottom}", f"adc {H1}, 0", f"adc {H2}, 0")


def register(word: int) -> str:
    """Words 10 and 11 take turns with 8 and 9."""
    return f"ymm{word - 2 if word in (10, 11) else word}"


def start(word: int) -> str:
    return f"[{STATE} + {VECTOR * word}]"


def spilled(word: int) -> str:
    return start(16 + word - 8)


def quarter(column: int, slant: int) -> list[int]:
    """The words of a quarter round: a column at slant 0, and a diagonal at slant 1."""
    return [4 * row + (column + row * slant) % 4 for row in range(4)]


def quarter_round(column: int, slant: int, swap: bool) -> Code:
    """With `swap`, it first takes its third word's register from the word that shares it."""
    words = quarter(column, slant)
    a, b, c, d = map(register, words)
    temporary = TEMPORARIES[column % 2]
    if swap:
        yield from (f"vmovdqa {spilled(words[2] ^ 2)}, {c}", f"vmovdqa {c}, {spilled(words[2])}")
    for bytewise, bits in ((16, 12), (8, 7)):
        yield from (f"vpaddd {a}, {a}, {b}", f"vpxor {d}, {d}, {a}")
        yield f"vpshufb {d}, {d}, [rip + rotate_{bytewise}]"
        yield from (f"vpaddd {c}, {c}, {d}", f"vpxor {b}, {b}, {c}")
        yield from (f"vpslld {temporary}, {b}, {bits}", f"vpsrld {b}, {b}, {32 - bits}")
        yield f"vpor {b}, {b}, {temporary}"


def spread(*streams: Iterable[str]) -> Code:
    """Merges the streams so that each advances at an even pace."""
    lists = [list(stream) for stream in streams]
    placed = [((i + 0.5) / len(lines), line) for lines in lists for i, line in enumerate(lines)]
    yield from (line for _, line in sorted(placed, key=lambda pair: pair[0]))


def double_round() -> Code:
    for slant in (0, 1):
        for first in (0, 2):
            yield from spread(*(quarter_round(first + i, slant, swap=first == 2) for i in (0, 1)))


def transpose(words: list[str], free: list[str]) -> Code:
    """Transposes the words within each half of four vectors, which move to other registers."""
    for unit, pairs in (("dq", ((0, 1), (2, 3))), ("qdq", ((0, 2), (1, 3)))):
        results = []
        for x, y in ((words[i], words[j]) for i, j in pairs):
            results += [free.pop(), x]
            yield from (f"vpunpckl{unit} {results[-2]}, {x}, {y}", f"vpunpckh{unit} {x}, {x}, {y}")
            free.append(y)
        words[:] = results


def xor_text() -> Code:
    """Two rows make half of each block."""
    free = list(TEMPORARIES)
    for half in (0, 1):
        rows = [[register(8 * half + 4 * row + i) for i in range(4)] for row in (0, 1)]
        if half:
            for word in (10, 11):
                rows[0][word - 8] = free.pop()
                yield f"vmovdqa {rows[0][word - 8]}, {spilled(word)}"
        for word, name in enumerate(chain(*rows), 8 * half):
            yield f"vpaddd {name}, {name}, {start(word)}"
        for row in rows:
            yield from transpose(row, free)
        for pair, (x, y) in enumerate(zip(*rows, strict=True)):
            for block, selector in enumerate((0x20, 0x31), 2 * pair):
                at, text = 64 * block + VECTOR * half, free[-1]
                yield f"vperm2i128 {text}, {x}, {y}, {selector}"
                yield from (
                    f"vpxor {text}, {text}, [{IN} + {at}]",
                    f"vmovdqu [{OUT} + {at}], {text}",
                )
            free += [x, y]


def passes() -> Code:
    yield f"mov {OUT}, rdx"
    yield from (f"mov {name}, [{BACKLOG} + {offset}]" for name, offset in SAVED.items())
    yield ".Lpass:"
    for word in (10, 11):
        yield from (f"vmovdqa ymm0, {start(word)}", f"vmovdqa {spilled(word)}, ymm0")
    yield from (f"vmovdqa {register(w)}, {start(w)}" for w in range(16) if w not in (10, 11))
    yield f"mov {ROUNDS}, 10"

    yield from (".p2align 5", ".Lstitched:", f"lea rax, [{NEXT} + {3 * POLY_BLOCK}]")
    yield from (f"cmp rax, {END}", "ja .Lalone")
    yield from spread(double_round(), chain(*(poly1305_block(POLY_BLOCK * i) for i in range(3))))
    yield from (f"add {NEXT}, {3 * POLY_BLOCK}", f"dec {ROUNDS}", "jnz .Lstitched", "jmp .Lrest")

    yield from (
        ".p2align 5",
        ".Lalone:",
        *double_round(),
        f"dec {ROUNDS}",
        "jnz .Lalone",
        ".Lrest:",
    )
    for _ in range(2):
        yield from (f"cmp {NEXT}, {END}", "je .Lxor", *poly1305_block(0))
        yield f"add {NEXT}, {POLY_BLOCK}"

    yield from (".Lxor:", *xor_text())
    yield from ("vpbroadcastd ymm0, [rip + lanes]", f"vpaddd ymm0, ymm0, {start(COUNTER_WORD)}")
    yield f"vmovdqa {start(COUNTER_WORD)}, ymm0"
    yield from (
        f"add {IN}, {PASS_BYTES}",
        f"add {OUT}, {PASS_BYTES}",
        f"dec {PASSES}",
        "jnz .Lpass",
    )
    yield from (f"mov [{BACKLOG} + {offset}], {name}" for name, offset in SAVED.items())
    yield "vzeroupper"


def wide_quarter_round(words: Iterable[int]) -> Code:
    a, b, c, d = (f"zmm{word}" for word in words)
    for total, addend, mixed, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
        yield from (f"vpaddd {total}, {total}, {addend}", f"vpxord {mixed}, {mixed}, {total}")
        yield f"vprold {mixed}, {mixed}, {bits}"


def rounds_of_two_sets() -> Code:
    yield from (f"vmovdqa32 zmm{word}, [rdi + {64 * word}]" for word in range(32))
    yield from ("mov eax, 10", ".p2align 6", "1:")
    for slant in (0, 1):
        quarters = ([16 * (i // 4) + word for word in quarter(i, slant)] for i in range(8))
        yield from spread(*map(wide_quarter_round, quarters))
    yield from ("dec eax", "jnz 1b")
    yield from (f"vmovdqa32 [rsi + {64 * word}], zmm{word}" for word in range(32))


def source() -> Code:
    for name, body, uses in (
        ("chacha_stitched_passes", passes(), CALLEE_SAVED),
        ("chacha_rounds_of_two_sets", rounds_of_two_sets(), ()),
    ):
        yield from (f".globl {name}", f".hidden {name}", *function(name, body, uses))
    yield from (".section .rodata", ".p2align 5")
    for bits in (16, 8):
        order = (byte & 12 | (byte - bits // 8) % 4 for byte in range(VECTOR))
        yield f"rotate_{bits}: .byte " + ", ".join(map(str, order))
    yield "lanes: .long 8"
