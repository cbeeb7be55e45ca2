"""cipherbed.h through ctypes.

    with Backend("ref") as backend:
        [result] = backend.run("aes-128-ctr", [Job(b"text", Key(secret=k), iv=iv, in_place=True)])

Every run asserts that nothing was written outside the outputs. Names that start with `C` mirror
the header's structs, and `library()` gives its functions as they are.
"""

import ctypes
import mmap
import os
from contextlib import ExitStack
from ctypes import POINTER, byref, c_char, c_char_p, c_double, c_int, c_int32, c_void_p
from ctypes import c_uint32 as u32
from ctypes import c_uint64 as u64
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CIPHERBED_BUILD", ROOT / "build")).resolve()

MAX_MESSAGE_BYTES = 1 << 30
MAX_BATCH_JOBS = 1 << 20
MAX_BATCH_BYTES = 8 << 30
CLOCK_MEASURED, CLOCK_SIMULATED, CLOCK_COUNTED = range(3)
CAP_CONSTANT_TIME, CAP_ODD_MODULUS_ONLY, CAP_COMPARES_TAG = 1, 2, 4
RSA_NO_BLINDING, RSA_NO_FAULT_CHECK, ECDSA_FIXED_NONCE = 1, 2, 4
SHA1, SHA256, SHA384, SHA512 = range(0x0301, 0x0305)

Status = IntEnum(
    "Status",
    "OK PENDING BUSY UNSUPPORTED AUTH_FAILED BAD_ARGUMENT BAD_KEY BAD_IV BAD_LENGTH OUT_OF_RANGE"
    " BAD_PADDING TOO_LARGE NO_MEMORY NOT_FOUND UNAVAILABLE DEVICE_ERROR FAULT REJECTED",
    start=0,
)


def struct(name, /, **members):
    return type(name, (ctypes.Structure,), {"_fields_": list(members.items())})


CError = struct("CError", message=c_char * 768, fix=c_char * 256)
CCapability = struct(
    "CCapability",
    **dict.fromkeys(["algorithm", "min_bits", "max_bits", "step_bits", "flags", "reserved32"], u32),
    max_len=u64,
    reserved=u64 * 2,
)
CFact = struct("CFact", name=c_char_p, value=c_char_p)
COptionHelp = struct("COptionHelp", name=c_char_p, values=c_char_p, help=c_char_p)
CInfo = struct(
    "CInfo",
    size=u32,
    clock=u32,
    frequency_hz=c_double,
    name=c_char_p,
    summary=c_char_p,
    capabilities=POINTER(CCapability),
    capability_count=u64,
    facts=POINTER(CFact),
    fact_count=u64,
    options=POINTER(COptionHelp),
    option_count=u64,
    max_in_flight=u64,
)
CBytes = struct("CBytes", data=c_void_p, len=u64)
CKeyMaterial = struct(
    "CKeyMaterial",
    size=u32,
    reserved32=u32,
    **dict.fromkeys(["secret", "n", "e", "d", "p", "q", "dp", "dq", "qinv"], CBytes),
)
CJob = struct(
    "CJob",
    key=c_void_p,
    in_=c_void_p,
    in_len=u64,
    out=c_void_p,
    out_len=u64,
    iv=c_void_p,
    iv_len=u64,
    aad=c_void_p,
    aad_len=u64,
    tag=c_void_p,
    tag_len=u64,
    next_iv=c_void_p,
    user=c_void_p,
    status=c_int32,
    reserved32=u32,
    reserved=u64 * 2,
)
CCounter = struct("CCounter", name=c_char_p, value=u64, out_of=u64)
CReport = struct(
    "CReport", size=u32, counter_count=u32, cycles=u64, device_ns=u64, counters=CCounter * 48
)
CBatch = struct(
    "CBatch",
    size=u32,
    op=u32,
    jobs=POINTER(CJob),
    count=u64,
    flags=u64,
    report=POINTER(CReport),
    in_flight=c_void_p,
)
_Visitor = ctypes.CFUNCTYPE(None, c_char_p, c_void_p)

_SIGNATURES = {
    "cb_status_name": (c_char_p, c_int32),
    "cb_version": (c_char_p,),
    "cb_op_parse": (Status, c_char_p, POINTER(u32), POINTER(CError)),
    "cb_op_name": (c_char_p, u32, c_char_p),
    "cb_op_at": (u32, u32),
    "cb_op_output_length": (u64, u32, u64),
    "cb_each_backend": (None, _Visitor, c_void_p),
    "cb_open": (Status, c_char_p, POINTER(c_void_p), POINTER(CError)),
    "cb_close": (None, c_void_p),
    "cb_backend_info": (POINTER(CInfo), c_void_p),
    "cb_find_capability": (POINTER(CCapability), POINTER(CInfo), u32),
    "cb_key_new": (Status, c_void_p, u32, c_void_p, POINTER(c_void_p), POINTER(CError)),
    "cb_key_free": (None, c_void_p),
    "cb_run": (Status, c_void_p, POINTER(CBatch), POINTER(CError)),
    "cb_submit": (Status, c_void_p, POINTER(CBatch), POINTER(CError)),
    "cb_poll": (Status, c_void_p, POINTER(CBatch), c_int, POINTER(CError)),
    "cb_pkcs1_pad_signature": (Status, u32, c_void_p, c_void_p, u64),
    "cb_pkcs1_unpad": (Status, c_void_p, u64, c_void_p, POINTER(u64)),
}


@cache
def library():
    loaded = ctypes.CDLL(str(BUILD / "lib" / "libcipherbed.so"))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


class CipherbedError(Exception):
    def __init__(self, status, error):
        self.status = status
        self.message = error.message.decode(errors="replace")
        self.fix = error.fix.decode(errors="replace")
        super().__init__(f"{status.name}: {self.message}")


def _call(function, *arguments):
    error = CError()
    status = function(*arguments, byref(error))
    if status != Status.OK:
        raise CipherbedError(status, error)


def op_code(op):
    """The cb_op for a name. A number is passed through."""
    if isinstance(op, int):
        return op
    code = u32()
    _call(library().cb_op_parse, op.encode(), byref(code))
    return code.value


def op_name(code):
    name = ctypes.create_string_buffer(48)
    return library().cb_op_name(code, name).decode()


def op_names():
    names = []
    while code := library().cb_op_at(len(names)):
        names.append(op_name(code))
    return names


def backend_names():
    names = []
    library().cb_each_backend(_Visitor(lambda name, _: names.append(name.decode())), None)
    return names


def plugin_path(name):
    """The spec of one of the TEST_PLUGINS."""
    return str(BUILD / "tests" / f"{name}.so")


_process = ctypes.CDLL(None)
UNDER_ASAN = hasattr(_process, "__asan_init")
PAGE_END = -1  # as an offset: the buffer ends where unmapped memory begins
FILL = b"\xa5"  # what an output holds until it is written


class Buffer:
    """Bytes at `offset` past a 64-byte boundary, between canaries that ASan forbids reading."""

    MARGIN = 128
    CANARY = b"\xc3"

    def __init__(self, content, offset=0):
        self.size = len(content)
        after = 0 if offset == PAGE_END else self.MARGIN
        if offset == PAGE_END:
            room = -(-(self.MARGIN + self.size) // mmap.PAGESIZE) * mmap.PAGESIZE
            self._memory = c_char.from_buffer(mmap.mmap(-1, room + mmap.PAGESIZE))
            end = ctypes.addressof(self._memory) + room
            assert _process.mprotect(c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
            self.address = end - self.size
        else:
            self._memory = c_char.from_buffer(bytearray(2 * self.MARGIN + 64 + offset + self.size))
            start = ctypes.addressof(self._memory) + self.MARGIN
            self.address = start + -start % 64 + offset
        self._canaries = [
            (self.address - self.MARGIN, self.MARGIN),
            (self.address + self.size, after),
        ]
        for address, size in self._canaries:
            ctypes.memmove(address, self.CANARY * size, size)
        ctypes.memmove(self.address, bytes(content), self.size)
        self._tell_asan("__asan_poison_memory_region")

    def _tell_asan(self, function):
        for address, size in self._canaries if UNDER_ASAN else []:
            getattr(_process, function)(c_void_p(address), ctypes.c_size_t(size))

    def __del__(self):
        self._tell_asan("__asan_unpoison_memory_region")

    def read(self):
        self._tell_asan("__asan_unpoison_memory_region")
        for address, size in self._canaries:
            assert ctypes.string_at(address, size) == self.CANARY * size, "wrote outside a buffer"
        return ctypes.string_at(self.address, self.size)


@dataclass(frozen=True)
class Key:
    """Key material. A number is an int, or big-endian bytes to be passed as they are."""

    secret: bytes | None = None
    n: int | bytes | None = None
    e: int | bytes | None = None
    d: int | bytes | None = None
    p: int | bytes | None = None
    q: int | bytes | None = None
    dp: int | bytes | None = None
    dq: int | bytes | None = None
    qinv: int | bytes | None = None

    def only(self, *names):
        return Key(**{name: getattr(self, name) for name in names})

    def material(self):
        material = CKeyMaterial(size=ctypes.sizeof(CKeyMaterial))
        material.buffers = []
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, int):
                value = value.to_bytes((value.bit_length() + 7) // 8)
            if value:
                material.buffers.append(Buffer(value, offset=1))
                setattr(material, field.name, CBytes(material.buffers[-1].address, len(value)))
        return material


class PreparedKey:
    """A cb_key, freed at the end of a `with` block."""

    def __init__(self, backend, op, key):
        self.handle = c_void_p()
        material = key.material()
        new = library().cb_key_new
        _call(new, backend.handle, op_code(op), byref(material), byref(self.handle))
        for buffer in material.buffers:  # a backend may keep no pointer into the material
            ctypes.memset(buffer.address, 0xEE, buffer.size)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        library().cb_key_free(self.handle)
        self.handle = c_void_p()


@dataclass(frozen=True)
class Job:
    data: bytes = b""
    key: Key | PreparedKey | None = None
    iv: bytes = b""
    aad: bytes = b""
    tag: bytes = b""  # AEAD decryption: the tag to be checked
    tag_len: int = 16  # AEAD encryption: the length wanted
    next_iv: bool = False
    in_place: bool = False
    offset: int = 0  # of the input, IV and AAD from a 64-byte boundary, or PAGE_END
    out_offset: int = 0  # likewise of the output and the tag


@dataclass(frozen=True)
class Result:
    status: Status
    output: bytes = b""
    tag: bytes = b""  # AEAD encryption only
    next_iv: bytes = b""  # if the job asked


class _JobMemory:
    def __init__(self, op, job):
        self._job = job
        self._out_len = library().cb_op_output_length(op, len(job.data))
        self._writes_tag = op_name(op).endswith(("gcm-enc", "poly1305-enc"))
        self._in_content = job.data.ljust(self._out_len if job.in_place else 0, FILL)
        self.in_ = Buffer(self._in_content, job.offset)
        self.out = self.in_ if job.in_place else Buffer(FILL * self._out_len, job.out_offset)
        self.iv = Buffer(job.iv, job.offset)
        self.aad = Buffer(job.aad, job.offset)
        self.tag = Buffer(FILL * job.tag_len if self._writes_tag else job.tag, job.out_offset)
        self.next_iv = Buffer(FILL * 16 if job.next_iv else b"", job.out_offset)

    def describe(self, key):
        names = ["in_", "out", "iv", "aad", "tag", "next_iv"]
        buffers = {name: getattr(self, name) for name in names}
        return CJob(
            key=key.handle if key else None,
            in_len=len(self._job.data),
            out_len=self._out_len,
            iv_len=self.iv.size,
            aad_len=self.aad.size,
            tag_len=self.tag.size,
            status=-1,
            **{name: buffer.address for name, buffer in buffers.items() if buffer.size},
        )

    def result(self, status):
        job = self._job
        kept = self._out_len if job.in_place and status != Status.UNSUPPORTED else 0
        assert self.in_.read()[kept:] == self._in_content[kept:], "the input was changed"
        assert (self.iv.read(), self.aad.read()) == (job.iv, job.aad), "the IV or AAD was changed"
        assert self._writes_tag or self.tag.read() == job.tag, "the expected tag was changed"
        tag = self.tag.read() if self._writes_tag else b""
        return Result(status, self.out.read()[: self._out_len], tag, self.next_iv.read())


class Batch:
    """A cb_batch with its buffers and keys. A test may alter `raw` and `raw_jobs` before a run."""

    def __init__(self, backend, op, jobs, flags=0):
        self._backend = backend
        op = op_code(op)
        with ExitStack() as stack:
            keys = {job.key: job.key for job in jobs}
            for key in keys:
                if isinstance(key, Key):
                    keys[key] = stack.enter_context(backend.prepare(op, key))
            self._keys = stack.pop_all()
        self.memory = [_JobMemory(op, job) for job in jobs]
        self.raw_jobs = (CJob * len(jobs))(
            *(memory.describe(keys[job.key]) for memory, job in zip(self.memory, jobs, strict=True))
        )
        self.error = CError()
        self.report = CReport(size=ctypes.sizeof(CReport))
        self.raw = CBatch(
            ctypes.sizeof(CBatch), op, self.raw_jobs, len(jobs), flags, ctypes.pointer(self.report)
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.raw.in_flight:
            self.poll()
        self._keys.close()

    def run(self):
        return library().cb_run(self._backend.handle, self.raw, self.error)

    def submit(self):
        return library().cb_submit(self._backend.handle, self.raw, self.error)

    def poll(self, wait=True):
        return library().cb_poll(self._backend.handle, self.raw, wait, self.error)

    def results(self):
        pairs = zip(self.memory, self.raw_jobs, strict=True)
        return [memory.result(Status(job.status)) for memory, job in pairs]

    @property
    def message(self):
        return self.error.message.decode(errors="replace")

    @property
    def counters(self):
        counters = self.report.counters[: self.report.counter_count]
        return {counter.name.decode(): counter.value for counter in counters}


class Backend:
    """An open backend. Opening one, and preparing a key, fail with CipherbedError."""

    def __init__(self, spec):
        self.spec = spec
        self.handle = c_void_p()
        _call(library().cb_open, os.fsencode(spec), byref(self.handle))
        self.info = library().cb_backend_info(self.handle).contents

    def __repr__(self):
        return f"Backend({self.spec!r})"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        library().cb_close(self.handle)
        self.handle = c_void_p()

    @property
    def facts(self):
        facts = self.info.facts[: self.info.fact_count]
        return {fact.name.decode(): fact.value.decode() for fact in facts}

    def capability(self, op):
        found = library().cb_find_capability(self.info, op_code(op))
        return found.contents if found else None

    def prepare(self, op, key):
        return PreparedKey(self, op, key)

    def batch(self, op, jobs, flags=0):
        return Batch(self, op, jobs, flags)

    def run(self, op, jobs, flags=0):
        """Runs the jobs as one batch, in which equal keys are shared. Returns a Result for each."""
        with self.batch(op, jobs, flags) as batch:
            status = batch.run()
            results = batch.results()
        failures = [result.status for result in results if result.status != Status.OK]
        assert status == (failures[0] if failures else Status.OK)
        return results
