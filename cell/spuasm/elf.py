"""Writes an SPU ELF executable: one segment, loaded and entered at address 0."""

import struct
from typing import NamedTuple

EM_SPU, ET_EXEC, PT_LOAD = 23, 2, 1
SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_NOBITS = 1, 2, 3, 8
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR = 1, 2, 4
GLOBAL_OBJECT, GLOBAL_FUNCTION = 0x11, 0x12
TEXT, DATA, BSS, SYMTAB, STRTAB = range(1, 6)
SEGMENT_OFFSET = 128

_HEADER = struct.Struct(">16sHHIIIIIHHHHHH")
_SEGMENT = struct.Struct(">8I")
_SECTION = struct.Struct(">10I")
_SYMBOL = struct.Struct(">IIIBBH")


class Symbol(NamedTuple):
    name: str
    address: int
    size: int


def _padded(content: bytes, multiple: int) -> bytes:
    return content + bytes(-len(content) % multiple)


def executable(text: bytes, data: bytes, bss_size: int, symbols: list[Symbol]) -> bytes:
    """The data start at the first quadword after the text, and the zeroed part follows them."""
    strings = bytearray(1)

    def string(name: str) -> int:
        strings.extend(name.encode() + b"\0")
        return len(strings) - len(name) - 1

    image = _padded(text, 16) + data
    data_at, bss_at = len(image) - len(data), len(image)
    symbol_table = bytes(_SYMBOL.size)
    for name, address, size in symbols:
        section = TEXT if address < data_at else DATA if address < bss_at else BSS
        kind = GLOBAL_FUNCTION if section == TEXT else GLOBAL_OBJECT
        symbol_table += _SYMBOL.pack(string(name), address, size, kind, 0, section)

    def loaded(name: str, kind: int, flag: int, address: int, size: int) -> bytes:
        offset = SEGMENT_OFFSET + address
        return _SECTION.pack(
            string(name), kind, SHF_ALLOC | flag, address, offset, size, 0, 0, 16, 0
        )

    symbols_at = SEGMENT_OFFSET + len(image)
    strings_at = symbols_at + len(symbol_table)
    symbols_place = (symbols_at, len(symbol_table), STRTAB, 1, 4, _SYMBOL.size)
    sections = [
        bytes(_SECTION.size),
        loaded(".text", SHT_PROGBITS, SHF_EXECINSTR, 0, len(text)),
        loaded(".data", SHT_PROGBITS, SHF_WRITE, data_at, len(data)),
        loaded(".bss", SHT_NOBITS, SHF_WRITE, bss_at, bss_size),
        _SECTION.pack(string(".symtab"), SHT_SYMTAB, 0, 0, *symbols_place),
        _SECTION.pack(string(".strtab"), SHT_STRTAB, 0, 0, strings_at, len(strings), 0, 0, 1, 0),
    ]
    content = _padded(image + symbol_table + strings, 4)
    identity = b"\x7fELF\x01\x02\x01"  # 32 bits, big-endian, version 1
    offsets = (_HEADER.size, SEGMENT_OFFSET + len(content))
    counts = (_HEADER.size, _SEGMENT.size, 1, _SECTION.size, len(sections), STRTAB)
    header = _HEADER.pack(identity, ET_EXEC, EM_SPU, 1, 0, *offsets, 0, *counts)
    segment = _SEGMENT.pack(PT_LOAD, SEGMENT_OFFSET, 0, 0, bss_at, bss_at + bss_size, 7, 128)
    return _padded(header + segment, SEGMENT_OFFSET) + content + b"".join(sections)
