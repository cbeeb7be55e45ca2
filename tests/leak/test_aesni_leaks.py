"""Whatever aesni declares constant-time is so under Valgrind, on each tier that Valgrind runs."""

import re

import pytest
from aesni.test_symmetric_constant_time import SHA_OPS
from leak.leaking import NEEDS_VALGRIND, assert_constant_time, require_flags

from aesni import tiers

pytestmark = NEEDS_VALGRIND

# tests/aesni/ has the larger numbers, and the SHA instructions, which Valgrind lacks.
LARGE = re.compile(r"(rsa|modexp)-(2048|3072|4096)")


@pytest.mark.parametrize(
    "spec", ["aesni:isa=sse", "aesni:isa=avx2", f"{tiers.PLAIN}:isa=avx512"], ids=tiers.short_name
)
def test_every_declared_operation(plain, spec):
    require_flags("aes", "avx2")
    [backend] = plain.results("list", "--backend", spec)["backends"]
    ops = {op for op in backend["constant_time"] if not LARGE.match(op)} - SHA_OPS
    assert {"aes-256-gcm-dec", "rsa-1024-private", "p256-ecdh"} <= ops
    assert_constant_time(plain, spec, ops, thorough=False)
