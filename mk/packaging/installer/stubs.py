"""Writes calls.pyi, from which type checkers and editors learn a backend's calls."""

import textwrap
from inspect import Parameter, formatannotation

from cipherbed import Operation, describe, operations

HEAD = """\
from collections.abc import Sequence
from typing import Literal, overload

from _typeshed import ReadableBuffer

from .backend import PreparedKey
from .descriptions import Operation
from .exceptions import CipherbedError
from .keys import Key
"""


def declared(parameter: Parameter, in_batch: bool) -> str:
    kind = formatannotation(parameter.annotation).replace("bytes", "ReadableBuffer")
    kind = kind.rpartition(".")[2] + (" | PreparedKey" if parameter.name == "key" else "")
    if in_batch and parameter.name != "unsafe":
        kind += f" | Sequence[{kind}]"
    return f"{parameter.name}: {kind}{'' if parameter.default is Parameter.empty else ' = ...'}"


def call_class(operation: Operation) -> str:
    def parameters(in_batch: bool) -> str:
        first, *others = operation.signature.parameters.values()
        named = [declared(each, in_batch) for each in others]
        star = ["*"] if named or in_batch else []
        return ", ".join(["self", declared(first, in_batch), *star, *named])

    result = formatannotation(operation.signature.return_annotation)
    return f'''
class _{operation.identifier}:
    operation: Operation
    def __call__({parameters(False)}) -> {result}:
        """{textwrap.indent(operation.doc, " " * 8).lstrip()}
        """
    @overload
    def batch({parameters(True)}, return_exceptions: Literal[False] = ...) -> list[{result}]: ...
    @overload
    def batch({parameters(True)}, return_exceptions: bool) -> list[{result} | CipherbedError]: ...
'''


def calls() -> str:
    described = [describe(name) for name in operations()]
    members = (f"    {each.identifier}: _{each.identifier}\n" for each in described)
    return "".join([HEAD, *map(call_class, described), "\nclass Calls:\n", *members])
