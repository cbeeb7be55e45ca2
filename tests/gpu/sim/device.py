"""The PTX simulator through ctypes, and a frame for small kernels."""

import ctypes
import struct
from ctypes import byref, c_char_p, c_int, c_uint64, c_void_p
from functools import cache

import pytest
from support.library import BUILD

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
CLASSES = ["arithmetic", "multiply", "logic", "compare", "move", "memory", "warp", "control"]
TOTALS = (
    "launches warp_instructions thread_instructions branches divergent_branches shared_accesses"
    " bank_conflicts load_transactions ideal_load_transactions store_transactions"
    " ideal_store_transactions local_accesses"
)
POISON = 0xCDCDCDCD


class Counters(ctypes.Structure):
    _fields_ = (
        *[(name, c_uint64) for name in TOTALS.split()],
        ("warp_by_class", c_uint64 * len(CLASSES)),
        ("thread_by_class", c_uint64 * len(CLASSES)),
    )


class DriverError(Exception):
    """Reads as `CUDA_ERROR_NAME: explanation`."""


@cache
def plugin():
    path = BUILD / "tests/ptxsim.so"
    if not path.exists():
        pytest.skip("the simulator was not built, for want of cuda.h")
    library = ctypes.CDLL(str(path))
    library.find_function.restype = c_void_p
    return library


def native(name, *arguments, returns=c_int):
    address = plugin().find_function(name.encode())
    widened = [c_uint64(each) if isinstance(each, int) else each for each in arguments]
    return ctypes.CFUNCTYPE(returns)(address)(*widened)


def call(name, *arguments):
    if result := native(name, *arguments):
        code, text = c_char_p(), c_char_p()
        native("cuGetErrorName", result, byref(code))
        native("cuGetErrorString", result, byref(text))
        raise DriverError(f"{code.value.decode()}: {text.value.decode(errors='replace')}")


def make(name, *arguments):
    """For the calls whose first parameter receives a result."""
    made = c_uint64()
    call(name, byref(made), *arguments)
    return made.value


def kernel(body, before="", bounds=""):
    """%t is the thread's number in the grid, %in and %out point to the buffers, and %mine to the
    thread's own word of the output. The frame has 9 instructions, the last of them `ret`."""
    return f"""{HEADER}{before}
.visible .entry test(.param .u64 input, .param .u64 output) {bounds} {{
    .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t; .reg .b64 %d<8>, %in, %out, %mine;
    ld.param.u64 %in, [input]; ld.param.u64 %out, [output];
    mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %t, %r0, %r1, %r2;
    mul.wide.u32 %mine, %t, 4; add.u64 %mine, %mine, %out;
{body}
    ret;
}}
"""


class Device:
    """A simulated device whose context is current inside `with`."""

    def __init__(self, memory_bytes=0, instruction_limit=1_000_000):
        options = (c_uint64 * 2)(memory_bytes, instruction_limit)
        self.sim = native("ptxsim_create", options, returns=c_void_p)
        self.ordinal = native("ptxsim_ordinal", self.sim)
        self.context = make("cuDevicePrimaryCtxRetain", self.ordinal)

    def __enter__(self):
        call("cuCtxPushCurrent", self.context)
        return self

    def __exit__(self, *_):
        call("cuCtxPopCurrent", None)
        native("ptxsim_destroy", self.sim)

    @property
    def counters(self):
        return native("ptxsim_read_counters", self.sim, returns=Counters)

    def function(self, ptx, name="test"):
        module = make("cuModuleLoadData", ptx.encode())
        return make("cuModuleGetFunction", module, name.encode())

    def pinned(self, data):
        host = make("cuMemHostAlloc", len(data), 0)
        ctypes.memmove(host, data, len(data))
        return host

    def upload(self, data):
        address = make("cuMemAlloc", len(data))
        call("cuMemcpyHtoDAsync", address, self.pinned(data), len(data), None)
        return address

    def download(self, address, size):
        host = self.pinned(bytes(size))
        call("cuMemcpyDtoHAsync", host, address, size, None)
        call("cuStreamSynchronize", None)
        return ctypes.string_at(host, size)

    def launch(self, function, *values, grid=(1, 1, 1), block=(32, 1, 1), shared=0, stream=None):
        cells = [c_uint64(value) for value in values]
        pointers = (c_void_p * len(cells))(*map(ctypes.addressof, cells))
        call("cuLaunchKernel", function, *grid, *block, shared, stream, pointers, None)

    def run(self, ptx, words=(0,), *, threads=32, blocks=1, shared=0, outputs=None):
        """Runs `test(input, output)` on 32-bit words, and gives the output's."""
        outputs = outputs or threads * blocks
        source = self.upload(struct.pack(f"<{len(words)}I", *words))
        target = make("cuMemAlloc", 4 * outputs)
        shape = {"grid": (blocks, 1, 1), "block": (threads, 1, 1), "shared": shared}
        self.launch(self.function(ptx), source, target, **shape)
        return list(struct.unpack(f"<{outputs}I", self.download(target, 4 * outputs)))


def run(body, words=(0,), *, before="", **shape):
    with Device() as device:
        return device.run(kernel(body, before), words, **shape)


def count(body, words=(0,), *, before="", **shape):
    with Device() as device:
        device.run(kernel(body, before), words, **shape)
        return device.counters
