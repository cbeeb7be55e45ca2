"""Montgomery's multiplication modulo P-256's prime and its order, on four words with R = 2^256.

Each function is f(result, a, b), or f(result, a) for a square. The result is below the modulus if
either factor is, and may overwrite them. There are two sets: with MULX and ADX, and with MUL alone.
"""

from collections.abc import Callable, Sequence

from kernelgen.assembly import Code, function

P = 2**256 - 2**224 + 2**192 + 2**96 - 1
N = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551

PRODUCT = ("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15")

# Adds rbx times the four words at an address to four registers, and sets a fifth to the top word.
Row = Callable[[Sequence[str], str], Code]


def word(address: str, index: int) -> str:
    return f"qword ptr [{address} + {8 * index}]"


def chain(first: str, rest: str, targets: Sequence[str], sources: Sequence[str]) -> Code:
    for i, (target, operand) in enumerate(zip(targets, sources, strict=True)):
        yield f"{rest if i else first} {target}, {operand}"


def row_adx(total: Sequence[str], address: str) -> Code:
    yield from ("mov rdx, rbx", f"xor {total[4]}, {total[4]}")
    for i in range(4):
        yield f"mulx rbx, rax, {word(address, i)}"
        yield from (f"adcx {total[i]}, rax", f"adox {total[i + 1]}, rbx")
    yield f"adc {total[4]}, 0"


def row_mul(total: Sequence[str], address: str) -> Code:
    for i in range(4):
        yield from (f"mov rax, {word(address, i)}", "mul rbx")
        for addend in ("rax", total[4]) if i else ("rax",):
            yield from (f"add {total[i]}, {addend}", "adc rdx, 0")
        yield f"mov {total[4]}, rdx"


def multiply(row: Row) -> Code:
    t = PRODUCT
    yield "mov rcx, rdx"
    if row is row_adx:
        yield from ("mov rdx, [rcx]", f"mulx {t[1]}, {t[0]}, [rsi]")
        for i in range(1, 4):
            yield f"mulx {t[i + 1]}, rax, {word('rsi', i)}"
            yield f"{'add' if i == 1 else 'adc'} {t[i]}, rax"
        yield f"adc {t[4]}, 0"
    else:
        yield from (f"xor {register}, {register}" for register in t[:4])
    for i in range(1 if row is row_adx else 0, 4):
        yield f"mov rbx, {word('rcx', i)}"
        yield from row(t[i : i + 5], "rsi")


def square_adx() -> Code:
    """The six cross products, then their doubling on one flag and the squares on the other."""
    t, a = PRODUCT, [word("rsi", i) for i in range(4)]
    yield from (f"mov rdx, {a[0]}", f"mulx {t[2]}, {t[1]}, {a[1]}", f"mulx {t[3]}, rax, {a[2]}")
    yield from (f"mulx {t[4]}, rbx, {a[3]}", f"mov rdx, {a[3]}", f"mulx {t[5]}, rcx, {a[1]}")
    yield from (f"mulx {t[6]}, {t[7]}, {a[2]}",)
    yield from chain("add", "adc", t[2:7], ("rax", "rbx", "rcx", t[7], "0"))
    yield from (f"mov rdx, {a[1]}", f"mulx rbx, rax, {a[2]}")
    yield from chain("add", "adc", t[3:7], ("rax", "rbx", "0", "0"))
    yield f"xor {t[7]}, {t[7]}"
    for i in range(4):
        yield from (f"mov rdx, {a[i]}", f"mulx rbx, {'rax' if i else t[0]}, rdx")
        for register, half in ((t[2 * i], "rax"), (t[2 * i + 1], "rbx"))[i == 0 :]:
            yield from (f"adcx {register}, {register}", f"adox {register}, {half}")


def cancel_p(total: Sequence[str], row: Row) -> Code:
    """p is -1 modulo 2^96, so the quotient is the low word and only p's top word is multiplied."""
    low, top = total[0], word("rip + .Lp", 3)
    if row is row_adx:
        yield from (f"mov rdx, {low}", f"mulx {total[4]}, rax, {top}")
    else:
        yield from (f"mov rax, {low}", f"mul {top}", f"mov {total[4]}, rdx")
    yield from (f"mov rbx, {low}", "shl rbx, 32", f"shr {low}, 32")
    yield from chain("add", "adc", total[1:], ("rbx", low, "rax", "0"))


def cancel_n(total: Sequence[str], row: Row) -> Code:
    yield from (f"mov rbx, {-pow(N, -1, 2**64) % 2**64}", f"imul rbx, {total[0]}")
    yield from row(total, "rip + .Ln")


def reduce(modulus: str, row: Row) -> Code:
    """Divides the product's low half by R, adds the high half, and subtracts the modulus once."""
    total, high = [*PRODUCT[:4], "rsi"], PRODUCT[4:]
    for _ in range(4):
        yield from (cancel_p if modulus == "p" else cancel_n)(total, row)
        total = [*total[1:], total[0]]
    low = total[:4]
    yield "xor eax, eax"
    yield from chain("add", "adc", [*low, "rax"], [*high, "0"])
    yield from chain("mov", "mov", high, low)
    words = [word(f"rip + .L{modulus}", i) for i in range(4)]
    yield from chain("sub", "sbb", [*low, "rax"], [*words, "0"])
    yield from chain("cmovc", "cmovc", low, high)
    yield from chain("mov", "mov", [word("rdi", i) for i in range(4)], low)


def source() -> Code:
    for suffix, row in (("adx", row_adx), ("baseline", row_mul)):
        square = square_adx() if row is row_adx else ("mov rdx, rsi", *multiply(row))
        for name, body in (
            (f"p256_multiply_p_{suffix}", (*multiply(row), *reduce("p", row))),
            (f"p256_square_p_{suffix}", (*square, *reduce("p", row))),
            (f"p256_multiply_n_{suffix}", (*multiply(row), *reduce("n", row))),
        ):
            yield from (f".globl {name}", f".hidden {name}")
            yield from function(name, body, ("rbx", *PRODUCT))
    yield from (".section .rodata", ".p2align 6")
    for label, modulus in ((".Lp", P), (".Ln", N)):
        yield from (f"{label}:", f".octa {modulus % 2**128:#x}, {modulus >> 128:#x}")
