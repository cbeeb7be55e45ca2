"""An open backend, and the calls that run on it."""

import ctypes
import os
import sys
import threading
from contextlib import ExitStack
from enum import IntFlag
from typing import Any, Self

from . import abi, batches
from .abi import Status, library, text
from .calls import Calls
from .descriptions import Operation, describe, op_code, operations
from .exceptions import BadInput, CipherbedError, c_string, call
from .keys import Key, as_bytes


class Unsafe(IntFlag):
    """Each turns a defence off, for tests and benchmarks."""

    RSA_NO_BLINDING = abi.RSA_NO_BLINDING
    RSA_NO_FAULT_CHECK = abi.RSA_NO_FAULT_CHECK
    ECDSA_FIXED_NONCE = abi.ECDSA_FIXED_NONCE


def backends() -> list[str]:
    """The name of every installed backend, whether or not it can run here."""
    names: list[str] = []
    library().cb_each_backend(abi.CVisitor(lambda name, _: names.append(os.fsdecode(name))), None)
    return names


def _with_this_interpreter(spec: str) -> str:
    name, colon, options = spec.partition(":")
    if not name.endswith(".py") or os.environ.get("CIPHERBED_INTERPRETER"):
        return spec
    return f"{name}:python={sys.executable}{colon}{options}"  # a later option overrides it


class Backend(Calls):
    """A backend, opened in this process by name or path, with any options: "aesni:isa=avx2".

    Each operation is a method, such as `sha256` or `aes_128_gcm_enc`, and also an item:
    `backend["aes-128-gcm-enc"]`. Threads may share a backend, but they take turns on it.
    """

    def __init__(self, spec: str | os.PathLike[str]) -> None:
        self.handle = ctypes.c_void_p()  # the cb_backend
        self._lock = threading.RLock()
        self._keys: set[int] = set()
        self.spec = os.fspath(spec)
        if self.spec.startswith("rtl:"):  # which may start `cipherbed synth`
            os.environ.setdefault("CIPHERBED_PYTHON", sys.executable)
        encoded = c_string(os.fsencode(_with_this_interpreter(self.spec)))
        call(library().cb_open, encoded, ctypes.byref(self.handle))

    def close(self) -> None:
        """Frees its prepared keys too."""
        with self._lock:
            while self._keys:
                library().cb_key_free(self._keys.pop())
            if self.handle:
                library().cb_close(self.handle)
                self.handle.value = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()

    def __repr__(self) -> str:
        return f"Backend({self.spec!r})"

    def _open_handle(self) -> ctypes.c_void_p:
        if not self.handle:
            raise BadInput(f"{self!r} is closed")
        return self.handle

    def _info(self) -> Any:
        return library().cb_backend_info(self._open_handle()).contents

    @property
    def facts(self) -> dict[str, str]:
        """What `cipherbed list` shows of it, such as its library's version."""
        with self._lock:
            info = self._info()
            return {text(fact.name): text(fact.value) for fact in info.facts[: info.fact_count]}

    @property
    def operations(self) -> list[str]:
        """Those that it supports; RSA and modexp at their usual sizes only."""
        return list(filter(self.supports, operations()))

    def supports(self, op: str) -> bool:
        with self._lock:
            return bool(library().cb_find_capability(self._info(), op_code(op)))

    def prepare(self, op: str, key: bytes | Key) -> "PreparedKey":
        """Prepares a key once, for many calls of one operation."""
        return PreparedKey(self, op, key)

    def __getitem__(self, op: str) -> "Call":
        return Call(self, describe(op))

    def __getattr__(self, name: str) -> "Call":
        try:
            return self[name]
        except BadInput as error:
            raise AttributeError(error.message, name=name, obj=self) from None

    def __dir__(self) -> list[str]:
        supported = self.operations if self.handle else []
        return [*super().__dir__(), *(describe(op).identifier for op in supported)]


class PreparedKey:
    """A key in a backend's own form. It is wiped when it, or the backend, is closed."""

    def __init__(self, backend: Backend, op: str, key: bytes | Key) -> None:
        self.handle = ctypes.c_void_p()  # the cb_key
        self.backend = backend
        if not isinstance(key, Key):
            if describe(op).has_numeric_key:
                raise TypeError(f"the key of {op} must be a Key, not {type(key).__name__}")
            key = Key(as_bytes("key", key))
        material = key.material()
        try:
            with backend._lock:
                arguments = op_code(op), ctypes.byref(material), ctypes.byref(self.handle)
                call(library().cb_key_new, backend._open_handle(), *arguments)
                backend._keys.add(self.handle.value or 0)
        finally:
            for part in (getattr(material, name) for name in abi.KEY_PARTS):
                ctypes.memset(part.data, 0, part.len)

    def close(self) -> None:
        with self.backend._lock:
            if self.handle.value in self.backend._keys:
                self.backend._keys.remove(self.handle.value)
                library().cb_key_free(self.handle)
            self.handle.value = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()


def _is_column(value: object) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 2


class Call:
    """One operation on one backend. Its signature and its help come from the description."""

    def __init__(self, backend: Backend, operation: Operation) -> None:
        self.backend, self.operation = backend, operation
        self.__name__ = operation.identifier
        self.__signature__, self.__doc__ = operation.signature, operation.doc

    def __repr__(self) -> str:
        return f"{self.backend!r}.{self.__name__}{self.__signature__}"

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        given, flags = self._bind(arguments, named)
        [result] = self._run([given], flags, return_exceptions=False)
        if isinstance(result, CipherbedError):
            raise result
        return result

    def batch(self, *arguments: Any, return_exceptions: bool = False, **named: Any) -> list[Any]:
        """Runs many jobs as one batch, and gives a list of their results.

        An argument that is a list, a tuple or a 2-D array has an item for each job; any other is
        the same for all. The first failure is raised, unless `return_exceptions` asks for each
        to stand in its job's place.
        """
        given, flags = self._bind(arguments, named)
        columns = {name: value for name, value in given.items() if _is_column(value)}
        counts = {len(column) for column in columns.values()}
        if len(counts) != 1:
            found = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
            raise BadInput(f"a batch needs lists of one length, but {found or 'it has no list'}")
        if max(counts) > abi.MAX_BATCH_JOBS:
            raise BadInput("the batch has more than the limit of 2^20 jobs", Status.TOO_LARGE)
        rows = zip(*columns.values(), strict=True)
        jobs = [given | dict(zip(columns, row, strict=True)) for row in rows]
        results = self._run(jobs, flags, return_exceptions)
        for index, result in enumerate([] if return_exceptions else results):
            if isinstance(result, CipherbedError):
                result.add_note(f"in job {index} of the batch")
                raise result
        return results

    def _bind(self, arguments: Any, named: dict[str, Any]) -> tuple[dict[str, Any], int]:
        try:
            bound = self.__signature__.bind(*arguments, **named)
        except TypeError as error:
            raise TypeError(f"{self.__name__}{self.__signature__}: {error}") from None
        bound.apply_defaults()
        given = dict(bound.arguments)
        flags = given.pop("unsafe", 0)
        if isinstance(flags, bool) or int(flags) & ~self.operation.batch_flags:
            allowed = Unsafe(self.operation.batch_flags).name
            raise BadInput(f"unsafe must be made of the flags {allowed}, not {flags!r}")
        return given, flags

    def _run(self, jobs: list[dict[str, Any]], flags: int, return_exceptions: bool) -> list[Any]:
        with self.backend._lock, ExitStack() as stack:
            prepared: dict[bytes | Key, PreparedKey] = {}

            def key_handle(key: Any) -> ctypes.c_void_p:
                if not isinstance(key, PreparedKey):
                    is_plain = not (isinstance(key, Key) or self.operation.has_numeric_key)
                    key = as_bytes("key", key) if is_plain else key
                    if key not in prepared:
                        fresh = self.backend.prepare(self.operation.name, key)
                        prepared[key] = stack.enter_context(fresh)
                    return prepared[key].handle
                if key.backend is not self.backend or not key.handle:
                    raise BadInput("the key is closed, or another backend's", Status.BAD_KEY)
                return key.handle

            handle = self.backend._open_handle()
            return batches.run(handle, self.operation, jobs, key_handle, flags, return_exceptions)
