"""The MULX/ADX kernels that aesni/bignum/kernels.h declares.

All three kernels are made of strips. A strip multiplies one fixed block of `width` limbs by a
stream of limbs, one row for each. A window of `width` columns of the running sum stays in
registers: a row adds to all of them, retires the lowest to memory and opens a new one on top.
Low halves of products ride the carry flag (ADCX) and high halves the overflow flag (ADOX).

Column c lives in register c mod width, so nothing moves, and `width` rows make a loop body.
Only lengths decide branches and addresses.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from kernelgen.assembly import CALLEE_SAVED, Code

WIDTHS = (4, 6, 8)
ONE_BLOCK_WIDTH = 8  # the primes of RSA-1024, where a loop's overhead shows
LIMB = 8

WINDOW = ("r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15")
LOW, HIGH, ZERO = "rax", "rbx", "rbp"
FACTOR = "rdx"  # MULX's implicit operand
SUM, FIXED, STREAM = "rdi", "rsi", "rcx"  # pointers


def limb(pointer: str, index: int) -> str:
    return f"qword ptr [{pointer}{LIMB * index:+}]"


# No register is left for these. They lie in the red zone, as the kernels call nothing.
LENGTH, STREAM_END, FIXED_END, RESULT, INVERSE, CARRY = (limb("rsp", -i) for i in range(1, 7))


class Kernels:
    """Emits the kernels for one block width."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.block_bytes = LIMB * width
        self.lines: list[str] = []
        self.label_count = 0

    def emit(self, *instructions: str) -> None:
        self.lines += [f"    {instruction}" for instruction in instructions]

    def new_label(self) -> str:
        self.label_count += 1
        return f".Lmulx{self.width}_{self.label_count}"

    def place(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def column(self, index: int) -> str:
        return WINDOW[index % self.width]

    @contextmanager
    def function(self, job: str) -> Iterator[None]:
        name = f"bn_{job}_mulx{self.width}"
        self.emit(".p2align 6", f".globl {name}", f".hidden {name}", f".type {name}, @function")
        self.place(name)
        self.emit(".cfi_startproc", "endbr64")
        for register in CALLEE_SAVED:
            self.emit(f"push {register}", ".cfi_adjust_cfa_offset 8")
            self.emit(f".cfi_rel_offset {register}, 0")
        yield
        for register in reversed(CALLEE_SAVED):
            self.emit(f"pop {register}", ".cfi_adjust_cfa_offset -8", f".cfi_restore {register}")
        self.emit("ret", ".cfi_endproc", f".size {name}, . - {name}")

    @contextmanager
    def until(self, pointer: str, end: str) -> Iterator[None]:
        """A loop that runs, perhaps never, until its body has moved `pointer` to `end`."""
        top, done = self.new_label(), self.new_label()
        self.emit(f"cmp {pointer}, {end}", f"je {done}", ".p2align 5")
        self.place(top)
        yield
        self.emit(f"cmp {pointer}, {end}", f"jne {top}")
        self.place(done)

    @contextmanager
    def each_block(self) -> Iterator[None]:
        """A loop over LENGTH whose carries start clear and run through. It counts in rcx."""
        top, done = self.new_label(), self.new_label()
        self.emit(f"mov rcx, {LENGTH}")
        self.clear(LOW)
        self.place(top)
        yield
        # JRCXZ is the one conditional jump that needs no flag.
        self.emit(f"lea rcx, [rcx-{self.block_bytes}]", f"jrcxz {done}", f"jmp {top}")
        self.place(done)

    def advance(self, *pointers: str) -> None:
        """Steps to the next block, leaving the flags alone."""
        self.emit(*(f"lea {pointer}, [{pointer}+{self.block_bytes}]" for pointer in pointers))

    def clear(self, register: str) -> None:
        """Zeroes a register and both carries, which ends their dependence on earlier rows."""
        self.emit(f"xor {register}, {register}")

    def multiply_add(self, first: int, operand: str, count: int, i: int) -> None:
        """Step i of a row that adds FACTOR times `count` limbs to the columns from `first` on.

        The last step opens the top column. No carry leaves it, even if one more limb is added at
        the bottom, because (B^count - 1) * B + (B - 1) < B^(count + 1).
        """
        low_column, high_column = self.column(first + i), self.column(first + i + 1)
        last = i == count - 1
        self.emit(f"mulx {high_column if last else HIGH}, {LOW}, {limb(operand, i)}")
        self.emit(f"adcx {low_column}, {LOW}", f"adox {high_column}, {ZERO if last else HIGH}")
        if last:
            self.emit(f"adcx {high_column}, {ZERO}")

    def row(self, index: int, factors: str, count: int, *, load: bool) -> None:
        """Adds factors[index] times `count` FIXED limbs, and with `load` what SUM[index] held."""
        self.emit(f"mov {FACTOR}, {limb(factors, index)}")
        self.clear(ZERO)
        if load:
            self.emit(f"adox {self.column(index)}, {limb(SUM, index)}")
        for i in range(count):
            self.multiply_add(index, FIXED, count, i)
            if i == 0:
                self.emit(f"mov {limb(SUM, index)}, {self.column(index)}")

    def triangle_rows(self, *, load: bool) -> None:
        """Sums the products of two different limbs of the FIXED block."""
        for j in range(1, self.width):
            self.clear(self.column(2 * j - 1))
            self.row(j, FIXED, j, load=load)
        self.clear(self.column(2 * self.width - 1))

    def quotient_rows(self) -> None:
        """Cancels the FIXED block with a multiple of the STREAM's, and puts the quotient there.

        Each limb of the quotient waits for the row before. Computing it within that row, by MULX
        to spare the flags, hides the wait; three steps from the end measured best on Zen 3.
        """
        upcoming = SUM
        self.emit(*(f"mov {self.column(i)}, {limb(FIXED, i)}" for i in range(self.width)))
        self.emit(f"mov {upcoming}, {INVERSE}", f"imul {upcoming}, {self.column(0)}")
        for index in range(self.width):
            self.emit(f"mov {FACTOR}, {upcoming}", f"mov {limb(FIXED, index)}, {FACTOR}")
            self.clear(ZERO)
            for i in range(self.width):
                self.multiply_add(index, STREAM, self.width, i)
                if i == self.width - 3 and index < self.width - 1:
                    self.emit(f"mov {LOW}, {FACTOR}", f"mov {FACTOR}, {self.column(index + 1)}")
                    self.emit(f"mulx {HIGH}, {upcoming}, {INVERSE}", f"mov {FACTOR}, {LOW}")

    def stream_rows(self, *, load: bool) -> None:
        """Adds the FIXED block times the rest of the STREAM."""
        with self.until(STREAM, STREAM_END):
            for i in range(self.width):
                self.row(i, STREAM, self.width, load=load)
            self.advance(STREAM, SUM)

    def store_window(self) -> None:
        self.emit(*(f"mov {limb(SUM, i)}, {self.column(i)}" for i in range(self.width)))

    def set_end(self, slot: str, start: str, limbs: str) -> None:
        self.emit(f"lea {LOW}, [{start}+{LIMB}*{limbs}]", f"mov {slot}, {LOW}")

    def multiply(self) -> None:
        """(product: rdi, a: rsi, b: rdx, limbs: rcx). One strip for each block of a."""

        def strip(*, load: bool) -> None:
            for i in range(self.width):
                self.clear(self.column(i))
            self.stream_rows(load=load)
            self.store_window()
            self.emit(f"sub {STREAM}, {LENGTH}", f"sub {SUM}, {LENGTH}")
            self.advance(FIXED, SUM)

        with self.function("multiply"):
            self.set_end(FIXED_END, "rsi", "rcx")
            self.set_end(STREAM_END, "rdx", "rcx")
            self.emit(f"imul rcx, rcx, {LIMB}", f"mov {LENGTH}, rcx", f"mov {STREAM}, rdx")
            strip(load=False)
            with self.until(FIXED, FIXED_END):
                strip(load=True)

    def square(self) -> None:
        """(product: rdi, a: rsi, limbs: rdx). Sums a[i] * a[j] for i < j, then completes it."""

        def strip(*, load: bool) -> None:
            self.triangle_rows(load=load)
            self.emit(f"lea {STREAM}, [{FIXED}+{self.block_bytes}]")
            self.advance(SUM)
            self.stream_rows(load=load)
            self.store_window()
            # The next strip starts two blocks of the sum after this one did.
            self.emit(f"sub {SUM}, {STREAM}", f"lea {SUM}, [{SUM}+{FIXED}+{2 * self.block_bytes}]")
            self.advance(FIXED)

        with self.function("square"):
            self.set_end(STREAM_END, "rsi", "rdx")
            self.emit(f"imul rdx, rdx, {LIMB}", f"mov {LENGTH}, rdx", f"mov {limb(SUM, 0)}, 0")
            strip(load=False)
            with self.until(FIXED, STREAM_END):
                strip(load=True)
            self.emit(f"sub {FIXED}, {LENGTH}", f"sub {SUM}, {LENGTH}", f"sub {SUM}, {LENGTH}")
            with self.each_block():
                self.double_and_add_squares(upper_half_in_window=False)
                self.advance(FIXED, SUM, SUM)

    def double_and_add_squares(self, *, upper_half_in_window: bool) -> None:
        """SUM = 2 * SUM + the squares of the FIXED block's limbs, with a carry chain for each."""
        for i in range(self.width):
            self.emit(f"mov {FACTOR}, {limb(FIXED, i)}", f"mulx {HIGH}, {LOW}, {FACTOR}")
            for index, half in ((2 * i, LOW), (2 * i + 1, HIGH)):
                if upper_half_in_window and index >= self.width:
                    value = self.column(index)
                else:
                    value = FACTOR
                    self.emit(f"mov {value}, {limb(SUM, index)}")
                self.emit(f"adcx {value}, {value}", f"adox {value}, {half}")
                self.emit(f"mov {limb(SUM, index)}, {value}")

    def reduce(self) -> None:
        """(result: rdi, product: rsi, modulus: rdx, limbs: rcx, inverse: r8).

        Each strip clears one block of the product. The block of the quotient that its first rows
        find is then the fixed block for the rest of the modulus.
        """
        with self.function("reduce"):
            self.set_end(FIXED_END, "rsi", "rcx")
            self.set_end(STREAM_END, "rdx", "rcx")
            self.emit(f"imul rcx, rcx, {LIMB}", f"mov {LENGTH}, rcx", f"mov {STREAM}, rdx")
            self.emit(f"mov {RESULT}, rdi", f"mov {INVERSE}, r8", f"mov {CARRY}, 0")
            with self.until(FIXED, FIXED_END):
                self.quotient_rows()
                self.emit(f"lea {SUM}, [{FIXED}+{self.block_bytes}]")
                self.advance(STREAM)
                self.stream_rows(load=True)
                self.emit(f"mov {FACTOR}, {CARRY}", f"neg {FACTOR}")
                self.emit(*(f"adc {self.column(i)}, {limb(SUM, i)}" for i in range(self.width)))
                self.store_window()
                self.emit(f"mov {FACTOR}, {ZERO}", f"adc {FACTOR}, 0", f"mov {CARRY}, {FACTOR}")
                self.emit(f"sub {STREAM}, {LENGTH}")
                self.advance(FIXED)
            self.subtract_modulus_if_carry()

    def subtract_modulus_if_carry(self) -> None:
        """RESULT = FIXED - FACTOR * STREAM, for a FACTOR of 0 or 1: MULX masks and spares flags."""
        modulus = ZERO  # the loop needs STREAM's register
        self.emit(f"mov {CARRY}, 0", f"mov {SUM}, {RESULT}", f"mov {modulus}, {STREAM}")
        with self.each_block():
            for i in range(self.width):
                value = self.column(i)
                self.emit(f"mulx {HIGH}, {LOW}, {limb(modulus, i)}")
                self.emit(f"mov {value}, {limb(FIXED, i)}", f"sbb {value}, {LOW}")
                self.emit(f"mov {limb(SUM, i)}, {value}")
            self.advance(FIXED, modulus, SUM)

    def square_one_block(self) -> None:
        """As `square`, for one block: no loops, and the upper half never leaves the registers."""
        with self.function("square_one_block"):
            self.emit(f"mov {limb(SUM, 0)}, 0")
            self.triangle_rows(load=False)
            self.double_and_add_squares(upper_half_in_window=True)

    def reduce_one_block(self) -> None:
        """As `reduce`, for one block."""
        with self.function("reduce_one_block"):
            self.emit(f"mov {RESULT}, rdi", f"mov {INVERSE}, r8", f"mov {STREAM}, rdx")
            self.quotient_rows()
            self.clear(FACTOR)
            for i in range(self.width):
                self.emit(f"adc {self.column(i)}, {limb(FIXED, self.width + i)}")
            self.emit(f"adc {FACTOR}, 0", f"mov {SUM}, {RESULT}")
            for i in range(self.width):
                self.emit(f"mulx {HIGH}, {LOW}, {limb(STREAM, i)}", f"sbb {self.column(i)}, {LOW}")
            self.store_window()


def source() -> Code:
    for width in WIDTHS:
        kernels = Kernels(width)
        kernels.multiply()
        kernels.square()
        kernels.reduce()
        if width == ONE_BLOCK_WIDTH:
            kernels.square_one_block()
            kernels.reduce_one_block()
        yield from kernels.lines
