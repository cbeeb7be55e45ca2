"""Loads a user's Python file, and finds the function that it has for each operation."""

import ast
import difflib
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from . import abi
from .descriptions import Operation, describe, op_name, operations
from .exceptions import BadInput, Unavailable

BATCH_SUFFIX = "_batch"
MODULE_NAME = "__backend__"  # not the file's own, which may be that of a module that it imports


def argument_names(operation: Operation) -> list[str]:
    first, *others = (field.name for field in operation.inputs)
    return [first, *(["key"] if operation.key else []), *others]


def name_without_size(operation: Operation) -> str:
    bits = operation.code & 0xFFFF
    return operation.identifier.replace(f"_{bits}", "", 1) if bits else operation.identifier


def in_one_line(error: BaseException, path: str) -> str:
    """The exception, where it was raised, and the calls in the user's file that led there."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename == path]
    if own and frames[-1].filename != path:
        own.append(frames[-1])
    places = [f"{os.path.basename(each.filename)}:{each.lineno} in {each.name}" for each in own]
    words = str(error)[:300]
    cause = f"{type(error).__name__}: {words}" if words else type(error).__name__
    return f"{cause}, at {', from '.join(reversed(places[-5:]))}" if places else cause


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    place: str  # its name, file and line
    takes_batch: bool


class BackendFile:
    """Raises BadInput, with the file, the line and the cause, if the file cannot be a backend."""

    def __init__(self, name: str) -> None:
        self.path, self._name = os.path.abspath(name), os.path.basename(name)
        self._sizeless = {name_without_size(each): each for each in map(describe, operations())}
        self._functions: dict[str, Function] = {}
        self.capabilities: list[Any] = []

        tree, module = self._execute()
        self._defined, self._imported = _bindings(tree)
        for identifier, value in list(vars(module).items()):
            operation = self._operation_of(identifier)
            is_borrowed = identifier in self._imported and identifier not in self._defined
            if operation and callable(value) and not is_borrowed:
                self._add(identifier, value, operation)
        if not self._functions:
            raise self._no_operation()

    def function_for(self, operation: Operation) -> Function:
        """A name with the size comes first, and then one that takes a batch."""
        stems = operation.identifier, name_without_size(operation)
        names = (stem + suffix for stem in stems for suffix in (BATCH_SUFFIX, ""))
        return next(self._functions[name] for name in names if name in self._functions)

    def _at(self, line: int | None) -> str:
        return f"{self._name}:{line}" if line else self._name

    def _execute(self) -> tuple[ast.Module, ModuleType]:
        """As `python FILE` would, but not as __main__, and never from cached bytecode."""
        try:
            with open(self.path, "rb") as file:
                tree = ast.parse(file.read(), self.path)
            code = compile(tree, self.path, "exec", dont_inherit=True)
        except OSError as error:
            raise BadInput(f"{self._name}: cannot read it: {error.strerror}") from None
        except SyntaxError as error:
            kind = type(error).__name__
            raise BadInput(f"{self._at(error.lineno)}: {kind}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise BadInput(f"{self._name}: it is not Python: {error}") from None
        module = sys.modules[MODULE_NAME] = ModuleType(MODULE_NAME)
        module.__file__ = self.path
        sys.argv[:] = [self.path]
        sys.path.insert(0, os.path.dirname(self.path))
        try:
            exec(code, vars(module))
        except BaseException as error:
            fix = error.fix if isinstance(error, Unavailable) else ""
            if isinstance(error, ModuleNotFoundError):
                fix = "install it, activate the environment that has it, or add :python=PATH"
            raise BadInput(in_one_line(error, self.path), fix=fix) from None
        return tree, module

    def _operation_of(self, identifier: str) -> Operation | None:
        stem = identifier.removesuffix(BATCH_SUFFIX)
        try:
            operation = self._sizeless.get(stem) or describe(stem)
        except BadInput:
            return None
        return operation if stem in (operation.identifier, name_without_size(operation)) else None

    def _add(self, identifier: str, function: Callable[..., Any], operation: Operation) -> None:
        at = self._at(self._defined.get(identifier))
        names = argument_names(operation)
        # A lone argument is passed by position, so that it may have any name.
        call = function if len(names) > 1 else lambda **given: function(*given.values())
        try:
            bind = inspect.signature(function).bind
            bind(**dict.fromkeys(names)) if len(names) > 1 else bind(None)
        except TypeError as error:
            raise BadInput(f"{at}: {identifier} must take ({', '.join(names)}): {error}") from None
        except ValueError:  # a compiled function may have no signature
            pass
        stem = identifier.removesuffix(BATCH_SUFFIX)
        self._functions[identifier] = Function(call, f"{identifier}, at {at},", stem != identifier)
        self.capabilities.append(_capability(operation, all_sizes=stem != operation.identifier))

    def _no_operation(self) -> BadInput:
        cause = "no function is named after an operation"
        for name, line in self._imported.items():
            if self._operation_of(name):
                fix = f"an import does not count, so assign it: {name} = module.{name}"
                return BadInput(f"{self._at(line)}: {cause}", fix=fix)
        known = [*self._sizeless, *(describe(name).identifier for name in operations())]
        for name, line in self._defined.items():
            for near in difflib.get_close_matches(name.lower(), known, 1, cutoff=0.7):
                fix = f"if {name} is meant as one, make it a function named {near}"
                return BadInput(f"{self._at(line)}: {cause}", fix=fix)
        fix = (
            f"define one such as {known[0]}({', '.join(argument_names(self._sizeless[known[0]]))})"
        )
        return BadInput(f"{self._at(1)}: {cause}", fix=fix)


def _bindings(tree: ast.Module) -> tuple[dict[str, int], dict[str, int]]:
    """The lines of the module's names: those that it defines or assigns, and those it imports."""
    defined, imported = {}, {}
    waiting: list[ast.AST] = [tree]
    for node in waiting:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            defined[node.name] = node.lineno
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined[node.id] = node.lineno
        elif isinstance(node, ast.alias):
            imported[node.asname or node.name] = node.lineno
        else:
            waiting += ast.iter_child_nodes(node)
    return defined, imported


def _capability(operation: Operation, all_sizes: bool) -> Any:
    algorithm, sizes = operation.code >> 16, [operation.code & 0xFFFF]
    if all_sizes:
        every = range(1, abi.MAX_NUMBER_BITS + 1)
        sizes = [bits for bits in every if op_name(algorithm << 16 | bits) != "unknown"]
    step = sizes[1] - sizes[0] if len(sizes) > 1 else 0
    flags = abi.CAP_COMPARES_TAG if operation.tag in operation.inputs else 0
    return abi.CCapability(algorithm, sizes[0], sizes[-1], step, flags)
