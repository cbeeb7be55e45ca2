"""The operations, as the library describes them. No other module knows what they take or give."""

import ctypes
from dataclasses import dataclass
from functools import cache, cached_property
from inspect import Parameter, Signature
from typing import Any

from . import abi
from .abi import library, text
from .exceptions import c_string, call
from .keys import Key

FULL_TAG_BYTES = 16


def op_code(op: str | int) -> int:
    """The cb_op for a name, in which `_` may stand for `-`. A number is passed through."""
    if isinstance(op, int):
        return op
    code = ctypes.c_uint32()
    call(library().cb_op_parse, c_string(op.replace("_", "-").encode()), ctypes.byref(code))
    return code.value


def op_name(code: int) -> str:
    return text(library().cb_op_name(code, ctypes.create_string_buffer(48)))


def operations() -> list[str]:
    """The name of every operation; RSA and modexp at their usual sizes only."""
    names: list[str] = []
    while code := library().cb_op_at(len(names)):
        names.append(op_name(code))
    return names


@dataclass(frozen=True)
class Field:
    """An input, an output, or a part of a key. `name` is the argument's."""

    name: str
    noun: str
    buffer: int
    flags: int
    min_len: int
    max_len: int
    step_len: int

    @property
    def is_number(self) -> bool:
        return bool(self.flags & abi.FIELD_NUMBER)

    @property
    def is_tag(self) -> bool:
        return self.buffer == abi.BUFFER_TAG

    def fits(self, length: int) -> bool:
        return self.min_len <= length <= self.max_len and length % self.step_len == 0

    def output_length(self, input_length: int) -> int:
        return input_length if self.flags & abi.FIELD_LIKE_INPUT else self.max_len

    @property
    def lengths(self) -> str:
        """In words."""
        low, high, step = self.min_len, self.max_len, self.step_len
        if self.flags & abi.FIELD_LIKE_INPUT:
            return "as long as the input"
        if high < abi.MAX_MESSAGE_BYTES:
            joint = "or" if low + step == high else "to"
            return f"{low} bytes" if low == high else f"{low} {joint} {high} bytes"
        steps = f"a multiple of {step} bytes, " if step > 1 else ""
        return f"{steps}{f'{low} byte' if low else 'up'} to 1 GiB"


def _field(raw: Any) -> Field:
    name = text(raw.name).lower()
    shape = raw.buffer, raw.flags, raw.min_len, raw.max_len, raw.step_len
    return Field("data" if name == "in" else name, text(raw.noun), *shape)


@dataclass(frozen=True)
class Operation:
    """Fields that share a buffer lie there in the order that they have here."""

    name: str
    code: int
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]
    key: tuple[Field, ...]
    batch_flags: int

    @property
    def identifier(self) -> str:
        return self.name.replace("-", "_")

    @cached_property
    def has_numeric_key(self) -> bool:
        return any(part.is_number for part in self.key)

    @cached_property
    def tag(self) -> Field | None:
        return next((field for field in self.inputs + self.outputs if field.is_tag), None)

    @cached_property
    def signature(self) -> Signature:
        """Of its call. Only the first argument may go without its name."""

        def named(name: str, annotation: Any, default: Any = Parameter.empty) -> Parameter:
            return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

        first, *others = (
            named(
                field.name,
                bytes | int if field.is_number else bytes,
                b"" if index and not field.min_len else Parameter.empty,
            )
            for index, field in enumerate(self.inputs)
        )
        parameters = [first.replace(kind=Parameter.POSITIONAL_OR_KEYWORD)]
        parameters += [named("key", Key if self.has_numeric_key else bytes)] if self.key else []
        parameters += others
        parameters += [named("tag_len", int, FULL_TAG_BYTES)] if self.tag else []
        parameters += [named("unsafe", int, 0)] if self.batch_flags else []
        count = len(self.outputs)
        result = tuple.__class_getitem__((bytes,) * count) if count > 1 else (bool, bytes)[count]
        return Signature(parameters, return_annotation=result)

    @cached_property
    def doc(self) -> str:
        def line(field: Field) -> str:
            for_tests = "; for tests only" if field.flags & abi.FIELD_FOR_TESTS else ""
            return f"    {field.name}: the {field.noun}, {field.lengths}{for_tests}"

        key = [line(part) for part in self.key]
        if self.has_numeric_key:
            key = [f"    key: a Key, with {', '.join(part.name for part in self.key)}"]
        first, *others = map(line, self.inputs)
        results = [*map(line, self.outputs)] or ["    True, or else raises AuthFailed"]
        return "\n".join([f"Runs {self.name}.\n\nTakes:", first, *key, *others, "Gives:", *results])


@cache
def describe(op: str) -> Operation:
    """What an operation such as "aes-128-gcm-enc" or "rsa-1536-public" takes and gives."""
    code, raw = op_code(op), abi.CDescription(size=ctypes.sizeof(abi.CDescription))
    library().cb_op_describe(code, raw)
    fields = [_field(each) for each in raw.fields[: raw.field_count]]
    return Operation(
        op_name(code),
        code,
        tuple(field for field in fields if not field.flags & abi.FIELD_WRITTEN),
        tuple(field for field in fields if field.flags & abi.FIELD_WRITTEN),
        tuple(_field(part) for part in raw.key if part.name),
        raw.batch_flags,
    )
