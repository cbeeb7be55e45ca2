"""Lays a program out in the local store, and writes it as GNU assembly and as an ELF executable."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from . import elf
from .ir import Address, Data, Function, Instruction, Register, Symbol
from .isa import LOCAL_STORE_BYTES, encode, to_text

_Resolved = TypeVar("_Resolved")


def _items(function: Function) -> Iterator[Symbol | Instruction]:
    """The function's labels and instructions, in order."""
    for block in function.blocks:
        yield from block.code[: block.entry]
        yield block
        for instruction in block.code[block.entry :]:
            if instruction.label:
                yield instruction.label
            yield instruction


def _operands(
    instruction: Instruction, resolve: Callable[[Address], _Resolved]
) -> list[_Resolved | int]:
    operands: list[_Resolved | int] = []
    for operand in instruction.operands:
        if isinstance(operand, Register):
            assert operand.number is not None
            operands.append(operand.number)
        else:
            operands.append(resolve(operand) if isinstance(operand, Address) else operand)
    return operands


class Program:
    """Everything that `main` reaches: code from address 0, then tables, then buffers."""

    def __init__(self, main: Function) -> None:
        self._functions = [main]
        data: list[Data] = []
        self._addresses: dict[Symbol, int] = {}
        seen: set[Symbol] = {main}
        end = 0
        for function in self._functions:
            self._addresses[function] = end
            for item in _items(function):
                if isinstance(item, Symbol):
                    self._addresses[item] = end
                    continue
                end += 4
                for operand in item.operands:
                    if isinstance(operand, Address) and operand.symbol not in seen:
                        seen.add(operand.symbol)
                        if isinstance(operand.symbol, Function):
                            self._functions.append(operand.symbol)
                        elif isinstance(operand.symbol, Data):
                            data.append(operand.symbol)
        self._tables = [each for each in data if each.content]
        self._buffers = [each for each in data if not each.content]
        end = -(-end // 16) * 16
        for each in self._tables + self._buffers:
            self._addresses[each] = end
            end += each.size
        if end > LOCAL_STORE_BYTES:
            raise ValueError(f"the program needs {end} bytes, more than the local store has")
        self.size = end
        self._names = self._unique_names()

    def _unique_names(self) -> dict[Symbol, str]:
        uses: Counter[str] = Counter()
        names = {}
        for symbol in self._addresses:
            uses[symbol.name] += 1
            names[symbol] = symbol.name + (f".{uses[symbol.name]}" if uses[symbol.name] > 1 else "")
        return names

    def _machine_code(self, function: Function) -> bytes:
        code = bytearray()
        for block in function.blocks:
            for instruction in block.code:
                operands = _operands(instruction, lambda at: self._addresses[at.symbol] + at.offset)
                address = self._addresses[function] + len(code)
                code += encode(instruction.opcode, operands, address).to_bytes(4)
        return bytes(code)

    def elf(self) -> bytes:
        code = {function: self._machine_code(function) for function in self._functions}
        sizes: dict[Symbol, int] = {function: len(words) for function, words in code.items()}
        sizes |= {each: each.size for each in self._tables + self._buffers}
        symbols = [
            elf.Symbol(self._names[each], self._addresses[each], size)
            for each, size in sizes.items()
        ]
        return elf.executable(
            b"".join(code.values()),
            b"".join(each.content for each in self._tables),
            sum(each.size for each in self._buffers),
            symbols,
        )

    def assembly(self) -> str:
        def symbolic(at: Address) -> str:
            return self._names[at.symbol] + (f"{at.offset:+}" if at.offset else "")

        lines = ["\t.text", "\t.global main"]
        for function in self._functions:
            name = self._names[function]
            lines += ["", f"\t.type {name}, @function", f"{name}:"]
            for item in _items(function):
                if isinstance(item, Symbol):
                    lines.append(f"{self._names[item]}:")
                else:
                    lines.append("\t" + to_text(item.opcode, _operands(item, symbolic)))
            lines.append(f"\t.size {name}, . - {name}")
        lines += ["", "\t.data", "\t.balign 16"]
        for each in self._tables:
            lines.append(f"{self._names[each]}:")
            for at in range(0, each.size, 16):
                quad = (f"0x{each.content[i : i + 4].hex()}" for i in range(at, at + 16, 4))
                lines.append("\t.long " + ", ".join(quad))
        lines += ["", "\t.section .bss", "\t.balign 16"]
        lines += [f"{self._names[each]}:\n\t.space {each.size}" for each in self._buffers]
        return "\n".join(lines) + "\n"
