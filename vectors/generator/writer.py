"""The .vec format of docs/conformance.md, and the seeded values that go into it."""

import hashlib
from collections.abc import Mapping

# Coprime to every block size, so that neighbouring blocks of a patterned message all differ.
PERIOD = 37


def noise(label: str, length: int) -> bytes:
    return hashlib.shake_128(label.encode()).digest(length)


def number(label: str, bits: int) -> int:
    """A seeded number of exactly that many bits."""
    return int.from_bytes(noise(label, bits // 8 + 1)) % (1 << bits) | 1 << (bits - 1)


def repeated(unit: bytes, length: int) -> bytes:
    return (unit * (length // len(unit) + 1))[:length]


def pattern(label: str, length: int) -> bytes:
    """A seeded message that takes one short line, however long it is."""
    return repeated(noise(label, PERIOD), length)


def flipped(data: bytes, index: int) -> bytes:
    changed = bytearray(data)
    changed[index] ^= 1
    return bytes(changed)


def byte_length(value: int) -> int:
    return (value.bit_length() + 7) // 8


def _spell(value: bytes | int | str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int):
        return value.to_bytes(max(1, byte_length(value))).hex()
    for period in (1, PERIOD):
        if len(value) > period + 32 and value == repeated(value[:period], len(value)):
            return f"{value[:period].hex()} ... {len(value)}"
    return value.hex()


class VectorFile:
    def __init__(self, title: str) -> None:
        self._lines = [f"# {title}", "# Written by `make vectors`; see docs/conformance.md."]
        self._op = ""
        self._key: Mapping[str, bytes | int] = {}

    def add(
        self, op: str, name: str, key: Mapping[str, bytes | int], **fields: bytes | str
    ) -> None:
        """Adds a case. Its operation and key are written only if they differ from the last."""
        if op != self._op:
            self._op = op
            self._lines += ["", f"[Op = {op}]"]
        self._lines += ["", f"Case = {name}"]
        if key != self._key:
            self._key = key
            self._write(key)
        self._write(fields)

    def _write(self, fields: Mapping[str, bytes | int | str]) -> None:
        self._lines += [f"{name} = {_spell(value)}".rstrip() for name, value in fields.items()]

    def text(self) -> str:
        return "\n".join(self._lines) + "\n"
