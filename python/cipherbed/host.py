"""Serves a user's Python file to backends/python/, from the user's own interpreter.

So this module, and all that it imports, may need only the standard library. The messages go over a
socket. Their numbers have 32 bits unless they are said to have 64, and a text follows its length.

    greeting   a complaint, its fix, Python's version, a count (0 if it failed), cb_capabilities
    request    the op, a count; for each task the lengths of key, IV, AAD, input and tag, and those
    key        the lengths of the nine parts, then those
    reply      the nanoseconds in the user's code (64), the words for the first failure; for each
               task its status, and if that is OK its output and 16 bytes of tag
"""

import faulthandler
import fcntl
import operator
import os
import platform
import select
import signal
import struct
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

from . import abi
from .abi import Status
from .backend_file import BackendFile, in_one_line
from .descriptions import FULL_TAG_BYTES, Field, Operation, describe, op_name
from .errors import one_line
from .exceptions import AuthFailed, BadInput, CipherbedError, Rejected, Unsupported
from .keys import Key, as_bytes

SOCKET, LIFELINE = 3, 4
MAX_TRACEBACKS = 5

_HEADER, _LENGTHS = struct.Struct("=2I"), struct.Struct("=5I")
_KEY_LENGTHS = struct.Struct(f"={len(abi.KEY_PARTS)}I")
_SENT_BUFFERS = abi.BUFFER_IV, abi.BUFFER_AAD, abi.BUFFER_IN, abi.BUFFER_TAG
_OK, _NO_TAG = struct.pack("=i", Status.OK), bytes(FULL_TAG_BYTES)

Job = dict[str, Any]


def _text(words: str, room: int) -> bytes:
    """`room` is that of the C string which will hold it."""
    encoded = one_line(words).encode()[: room - 1].decode(errors="ignore").encode()
    return struct.pack("=I", len(encoded)) + encoded


def _key(operation: Operation, sent: bytes) -> bytes | Key:
    if not operation.has_numeric_key:
        return sent[_KEY_LENGTHS.size :]
    parts: dict[str, Any] = {}
    start = _KEY_LENGTHS.size
    for name, length in zip(abi.KEY_PARTS, _KEY_LENGTHS.unpack_from(sent), strict=True):
        parts[name] = int.from_bytes(sent[start : start + length])
        start += length
    return Key(**{part.name: parts[part.name] for part in operation.key})


def _place(operation: Operation, field: Field) -> slice:
    """In its buffer. At most one field there varies in length, so the rest count from an end."""
    sharing = [each for each in operation.inputs if each.buffer == field.buffer]
    index = sharing.index(field)

    def boundary(before: list[Field], after: list[Field]) -> int | None:
        if all(each.min_len == each.max_len for each in before):
            return sum(each.min_len for each in before)
        return -sum(each.min_len for each in after) or None

    return slice(*(boundary(sharing[:at], sharing[at:]) for at in (index, index + 1)))


class Runner:
    """Runs the batches of one operation."""

    def __init__(self, file: BackendFile, operation: Operation) -> None:
        self._path, self._operation = file.path, operation
        self._function = file.function_for(operation)
        self._inputs = [
            (each.name, _SENT_BUFFERS.index(each.buffer), _place(operation, each), each.is_number)
            for each in operation.inputs
        ]
        self._shown: set[Any] = set()

    def serve(self, count: int, requests: BinaryIO) -> list[bytes]:
        jobs, input_lengths = [], []
        keys: dict[bytes, bytes | Key] = {}
        for _ in range(count):
            key, *buffers = map(requests.read, _LENGTHS.unpack(requests.read(_LENGTHS.size)))
            job: Job = {
                name: int.from_bytes(buffers[buffer][place]) if number else buffers[buffer][place]
                for name, buffer, place, number in self._inputs
            }
            if key:
                if key not in keys:
                    keys[key] = _key(self._operation, key)
                job["key"] = keys[key]
            jobs.append(job)
            input_lengths.append(len(buffers[abi.BUFFER_IN]))

        start = time.perf_counter_ns()
        results = self._as_batch(jobs) if self._function.takes_batch else [*map(self._one, jobs)]
        elapsed = time.perf_counter_ns() - start

        reply, first_words = [], None
        for result, input_length in zip(results, input_lengths, strict=True):
            try:
                if not isinstance(result, BaseException):
                    reply.append(self._encode(result, input_length))
                    continue
                status, words = self._failure(result)
            except CipherbedError as error:
                status, words = error.status, error.message
            reply.append(struct.pack("=i", status))
            first_words = words if first_words is None else first_words
        return [struct.pack("=Q", elapsed), _text(first_words or "", 768), *reply]

    def _one(self, job: Job) -> Any:
        try:
            return self._function.call(**job)
        except BaseException as error:
            return error

    def _as_batch(self, jobs: list[Job]) -> list[Any]:
        try:
            results = self._function.call(**{name: [job[name] for job in jobs] for name in jobs[0]})
            is_sequence = hasattr(results, "__iter__") and not isinstance(results, bytes | str)
            results = list(results) if is_sequence else None
        except BaseException as error:
            # The jobs that fail alone are to blame. If none does, the batch as such is.
            alone = [self._as_batch([job])[0] for job in jobs] if len(jobs) > 1 else []
            if _is_verdict(error):
                return alone or [error]
            is_explained = any(isinstance(r, BaseException) and not _is_verdict(r) for r in alone)
            return alone if is_explained else [error] * len(jobs)
        if results is None or len(results) != len(jobs):
            found = "no list" if results is None else f"{len(results)} results"
            return [self._misfit(f"{found} for {len(jobs)} jobs")] * len(jobs)
        return results

    def _misfit(self, what: str) -> CipherbedError:
        return CipherbedError(f"{self._function.place} returned {what}")

    def _encode(self, result: Any, input_length: int) -> bytes:
        outputs = self._operation.outputs
        if not outputs:
            if type(result).__name__ not in ("bool", "bool_"):  # NumPy has its own
                raise self._misfit(f"{type(result).__name__}, not True or False")
            if not result:
                raise AuthFailed
            return _OK + _NO_TAG
        values = result if len(outputs) > 1 else [result]
        if not isinstance(values, tuple | list) or len(values) != len(outputs):
            wanted = ", ".join(field.name for field in outputs)
            raise self._misfit(f"{type(result).__name__}, not ({wanted})")
        parts, tag = [_OK], _NO_TAG
        for field, value in zip(outputs, values, strict=True):
            length = field.output_length(input_length)
            try:
                if field.is_number:
                    with suppress(TypeError):  # gmpy2's and NumPy's integers
                        value = operator.index(value)
                value = as_bytes(f"the {field.noun}", value, length if field.is_number else None)
            except (TypeError, ValueError) as error:
                raise self._misfit(f"a bad value: {error.args[0]}") from None
            if len(value) != length:
                raise self._misfit(f"{len(value)} bytes of {field.noun}, not {length}")
            if field.is_tag:
                tag = value
            else:
                parts.append(value)
        return b"".join([*parts, tag])

    def _failure(self, error: BaseException) -> tuple[Status, str]:
        if isinstance(error, AuthFailed | Rejected | Unsupported):
            return error.status, error.message
        if isinstance(error, CipherbedError) and not error.__traceback__:
            return Status.DEVICE_ERROR, error.message
        calls = error.__traceback__
        while calls and calls.tb_frame.f_globals.get("__package__") == __package__:
            calls = calls.tb_next
        place = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(calls))
        if place not in self._shown and len(self._shown) < MAX_TRACEBACKS:
            self._shown.add(place)
            traceback.print_exception(type(error), error, calls)
        return Status.DEVICE_ERROR, in_one_line(error, self._path)


def _is_verdict(error: BaseException) -> bool:
    return isinstance(error, AuthFailed | Rejected | Unsupported)


def _die_with_parent() -> None:
    """The kernel kills us when the lifeline closes, even amid compiled code that never returns."""
    fcntl.fcntl(LIFELINE, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(LIFELINE, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(LIFELINE, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([LIFELINE], [], [], 0)[0]:
        sys.exit()


def main() -> None:
    _die_with_parent()
    for descriptor in (SOCKET, LIFELINE):
        os.set_inheritable(descriptor, False)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C is no fault of the case
    if sys.stderr:
        faulthandler.enable()
    version = _text(f"{platform.python_implementation()} {platform.python_version()}", 64)

    with (
        suppress(ConnectionError),
        open(SOCKET, "rb", 1 << 16, closefd=False) as requests,
        open(SOCKET, "wb", 1 << 16, closefd=False) as replies,
    ):
        try:
            file = BackendFile(sys.argv[1])
        except BadInput as error:
            replies.write(_text(error.message, 768) + _text(error.fix, 256) + version + bytes(4))
            return
        replies.write(_text("", 1) * 2 + version + struct.pack("=I", len(file.capabilities)))
        replies.writelines(map(bytes, file.capabilities))
        replies.flush()

        runner_for = cache(lambda code: Runner(file, describe(op_name(code))))
        while header := requests.read(_HEADER.size):
            code, count = _HEADER.unpack(header)
            replies.writelines(runner_for(code).serve(count, requests))
            replies.flush()
