"""What tests need beyond the package `cipherbed`: jobs that may be malformed, in place or
misaligned, in guarded buffers, and batches whose structs can be altered.

    with Backend("ref") as backend:
        [result] = backend.run("aes-128-ctr", [Job(b"text", Key(secret=k), iv=iv, in_place=True)])

Every run asserts that nothing was written outside the outputs.
"""

import ctypes
import mmap
import sys
from contextlib import ExitStack
from ctypes import c_char, c_void_p
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "python"))  # for the scripts that tests start

import cipherbed  # noqa: E402
from cipherbed import PreparedKey, Status, abi  # noqa: E402
from cipherbed.abi import CBatch, CError, CJob, CReport, library  # noqa: E402
from cipherbed.descriptions import op_code, op_name  # noqa: E402

BUILD = cipherbed.home().resolve()
CipherbedError = cipherbed.CipherbedError
op_names, backend_names = cipherbed.operations, cipherbed.backends


def __getattr__(name):
    """The header's constants can be imported from here too."""
    return getattr(abi, name)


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


class Key(cipherbed.Key):
    def only(self, *names):
        return Key(**{name: getattr(self, name) for name in names})

    def material(self):
        """Each part is misaligned, and has canaries."""
        material = super().material()
        material.buffers = []
        for part in (getattr(material, name) for name in abi.KEY_PARTS):
            if part.len:
                material.buffers.append(Buffer(ctypes.string_at(part.data, part.len), offset=1))
            part.data = material.buffers[-1].address if part.len else None
        return material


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


class Backend(cipherbed.Backend):
    def __del__(self):
        """It stays open, since a test may still hold pointers into it."""

    @property
    def info(self):
        return self._info()

    def capability(self, op):
        found = library().cb_find_capability(self.info, op_code(op))
        return found.contents if found else None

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
