"""Lays out jobs' named arguments as a cb_batch, runs it, and takes the outputs apart."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import abi
from .abi import Status, library
from .descriptions import Operation
from .exceptions import BadInput, CipherbedError, exception_for
from .keys import as_bytes

# A cb_job's pointer and length, for each buffer.
_MEMBERS = [
    ("iv", "iv_len"),
    ("aad", "aad_len"),
    ("in_", "in_len"),
    ("out", "out_len"),
    ("tag", "tag_len"),
]


def _inputs(operation: Operation, job: dict[str, Any]) -> list[bytes]:
    """The library sees only each buffer's sum, so the fields' lengths are checked here."""
    values = []
    for field in operation.inputs:
        value = as_bytes(field.name, job[field.name], field.min_len if field.is_number else None)
        if field.is_tag and len(value) != job["tag_len"]:  # or a forger could choose a short one
            message = f"the tag has {len(value)} bytes, but tag_len is {job['tag_len']}"
            raise BadInput(message, Status.BAD_LENGTH)
        if not field.fits(len(value)):
            status = Status.BAD_IV if field.buffer == abi.BUFFER_IV else Status.BAD_LENGTH
            raise BadInput(
                f"{operation.name}: {field.name} must be {field.lengths}, not {len(value)}",
                Status.TOO_LARGE if len(value) > abi.MAX_MESSAGE_BYTES else status,
            )
        values.append(value)
    return values


class _Job:
    """Holds a cb_job, and the memory that it points to."""

    def __init__(self, operation: Operation, given: dict[str, Any], key: Any) -> None:
        values = _inputs(operation, given)
        if operation.tag and not operation.tag.fits(given["tag_len"]):
            message = f"tag_len must be {operation.tag.lengths}, not {given['tag_len']}"
            raise BadInput(message, Status.BAD_LENGTH)
        contents = [b""] * len(_MEMBERS)
        for field, value in zip(operation.inputs, values, strict=True):
            contents[field.buffer] += value
        self._outputs = []
        for field in operation.outputs:
            length = given["tag_len"] if field.is_tag else field.output_length(len(values[0]))
            self._outputs.append((field.buffer, len(contents[field.buffer]), length))
            contents[field.buffer] += bytes(length)

        self.raw = abi.CJob(key=key, status=Status.DEVICE_ERROR)
        self._memory: dict[int, bytearray] = {}
        for buffer, content in enumerate(contents):
            if content:
                memory = self._memory[buffer] = bytearray(content)
                pointer, size = _MEMBERS[buffer]
                setattr(self.raw, pointer, ctypes.addressof(ctypes.c_char.from_buffer(memory)))
                setattr(self.raw, size, len(content))

    def result(self) -> bytes | tuple[bytes, ...] | bool:
        outputs = tuple(
            bytes(memoryview(self._memory.get(buffer, b""))[start : start + length])
            for buffer, start, length in self._outputs
        )
        return outputs[0] if len(outputs) == 1 else outputs or True


def run(
    backend: ctypes.c_void_p,
    operation: Operation,
    jobs: list[dict[str, Any]],
    key_handle: Callable[[Any], ctypes.c_void_p],
    flags: int,
    keep_going: bool,
) -> list[Any]:
    """Gives each job's result or exception. Unless `keep_going`, a malformed job stops them all,
    and the list ends with it."""
    outcomes: list[Any] = []
    for job in jobs:
        try:
            outcomes.append(_Job(operation, job, key_handle(job["key"]) if operation.key else None))
        except CipherbedError as refusal:
            outcomes.append(refusal)
            if not keep_going:
                return outcomes
    places = [index for index, outcome in enumerate(outcomes) if isinstance(outcome, _Job)]
    raw_jobs = (abi.CJob * len(places))(*(outcomes[index].raw for index in places))
    batch = abi.CBatch(ctypes.sizeof(abi.CBatch), operation.code, raw_jobs, len(places), flags)
    error = abi.CError()
    first_failure = library().cb_run(backend, batch, error)
    for index, raw in zip(places, raw_jobs, strict=True):
        status = Status(raw.status)
        if status == Status.OK:
            outcomes[index] = outcomes[index].result()
        elif status == first_failure:  # the library has words only for that one
            outcomes[index] = exception_for(status, error.message, error.fix)
            first_failure = Status.OK
        else:
            outcomes[index] = exception_for(status, library().cb_status_name(status))
    return outcomes
