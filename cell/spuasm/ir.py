"""What the notation builds and the later stages transform."""

from __future__ import annotations

from dataclasses import dataclass, field

from .isa import OPCODES


class Register:
    """A virtual register, or with a number one that the calling convention fixes."""

    __slots__ = ("number",)

    def __init__(self, number: int | None = None) -> None:
        self.number = number


@dataclass(eq=False)
class Symbol:
    name: str


@dataclass(eq=False)
class Data(Symbol):
    """Quadwords in the local store. With no `content` they start as zeros."""

    size: int
    content: bytes = b""


@dataclass(frozen=True)
class Address:
    """A place in the local store that the linker will know."""

    symbol: Symbol
    offset: int = 0

    def __add__(self, offset: int) -> Address:
        return Address(self.symbol, self.offset + offset)


Operand = Register | Address | int


class Instruction:
    __slots__ = ("label", "opcode", "operands")

    def __init__(self, name: str, *operands: Operand) -> None:
        self.opcode = OPCODES[name]
        self.operands = list(operands)
        self.label: Symbol | None = None
        if len(operands) != len(self.opcode.fields):
            raise TypeError(f"{name} takes the operands {' '.join(self.opcode.fields)}")

    @property
    def target(self) -> Register | None:
        first = self.operands[0] if self.opcode.writes else None
        return first if isinstance(first, Register) else None

    @property
    def sources(self) -> list[Register]:
        operands = (self.operands[index] for index in self.opcode.reads)
        return [operand for operand in operands if isinstance(operand, Register)]

    @property
    def is_move(self) -> bool:
        return self.opcode.name == "ori" and self.operands[2] == 0

    def rename(self, names: dict[Register, Register]) -> None:
        self.operands = [names.get(x, x) if isinstance(x, Register) else x for x in self.operands]


@dataclass(eq=False)
class Block(Symbol):
    """Straight-line code. It ends in `branch`, if any, which may fall through to the next block."""

    body: list[Instruction] = field(default_factory=list)
    branch: Instruction | None = None
    likely: bool = False  # the branch deserves a hint
    code: list[Instruction] = field(default_factory=list)  # once scheduled
    entry: int = 0  # where in `code` its label stands

    @property
    def instructions(self) -> list[Instruction]:
        return [*self.body, self.branch] if self.branch else self.body

    @property
    def destination(self) -> Symbol | None:
        last = self.branch.operands[-1] if self.branch else None
        return last.symbol if isinstance(last, Address) else None

    @property
    def calls(self) -> bool:
        return isinstance(self.destination, Function)


@dataclass(eq=False)
class Function(Symbol):
    blocks: list[Block] = field(default_factory=list)
    returns_value: bool = False
