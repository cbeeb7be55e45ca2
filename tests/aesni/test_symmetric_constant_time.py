"""No branch or address of a symmetric kernel depends on a key or a message, as Valgrind sees it."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest
from support.library import BUILD, op_names

from aesni import stand_ins, tiers

PROGRAM = BUILD / "tests/symmetric-secrets"
BACKENDS = BUILD / "lib/cipherbed"
AES_OPS = {op for op in op_names() if op.startswith("aes")} | {"ghash"}
GHASH_OPS = {"aes-128-gcm-enc", "aes-128-gcm-dec", "ghash"}
SHA_OPS = {"sha1", "sha256", "hmac-sha1", "hmac-sha256"}

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine"),
    pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind"),
]


def require_flags(*flags):
    if not set(flags) <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"needs a CPU with {' and '.join(flags)}")


def leaking(library, ops, *options):
    """The operations in which Valgrind found something, and what it said."""
    pattern = f"@({'|'.join(ops)})"
    command = ["valgrind", "--quiet", "--error-limit=no", PROGRAM, library, pattern, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-4000:]
    rows = [line.split() for line in done.stdout.splitlines()]
    assert {op for op, _, _ in rows} == ops
    assert [op for op, errors, untainted in rows if errors == "0" and untainted != "0"] == []
    return {op for op, errors, _ in rows if errors != "0"}, done.stderr[:8000]


def assert_constant_time(library, ops, *options):
    found, report = leaking(library, ops, *options)
    assert not found, report


@pytest.fixture(scope="module")
def with_stand_ins(tmp_path_factory):
    require_flags("aes", "avx2")
    copy = tmp_path_factory.mktemp("stand-ins") / "aesni.so"
    stand_ins.write_copy(BACKENDS / "aesni.so", copy)
    return copy


REDUCTIONS = pytest.mark.parametrize(
    ("reduction", "ops"), [("clmul", AES_OPS), ("shift", GHASH_OPS)], ids=["clmul", "shift"]
)


@REDUCTIONS
@pytest.mark.parametrize(("tier", "flag"), [("sse", "sse4_1"), ("avx2", "avx2")])
def test_the_tiers_that_valgrind_runs(tier, flag, reduction, ops):
    require_flags("aes", flag)
    assert_constant_time(BACKENDS / "aesni.so", ops, "isa", tier, "gcm-reduce", reduction)


@REDUCTIONS
def test_vaes_with_stand_in_instructions(with_stand_ins, reduction, ops):
    assert_constant_time(with_stand_ins, ops, "isa", "vaes", "gcm-reduce", reduction)


def test_sha_with_stand_in_instructions(with_stand_ins):
    assert_constant_time(with_stand_ins, SHA_OPS, "isa", "vaes")


@pytest.mark.parametrize("op", ["ecb-dec", "ctr", "cbc-enc", "cbc-dec", "gcm-enc", "gcm-dec"])
def test_avx512_aes_as_plain_c(op):
    require_flags("aes", "avx2")
    assert_constant_time(tiers.PLAIN, {f"aes-128-{op}"}, "isa", "avx512", "lanes", "32")


@pytest.mark.parametrize("op", ["hmac-sha1", "hmac-sha256"])
def test_avx512_sha_as_plain_c(tmp_path, op):
    require_flags("aes", "avx2")
    stand_ins.write_copy(tiers.PLAIN, tmp_path / "plain.so")
    assert_constant_time(tmp_path / "plain.so", {op}, "isa", "avx512", "lanes", "32")


@pytest.mark.parametrize("tier", ["sse", "avx2"])
def test_chacha20_poly1305(tier):
    require_flags("aes", "avx2", "bmi2")
    ops = {"chacha20-poly1305-enc", "chacha20-poly1305-dec"}
    assert_constant_time(BACKENDS / "aesni.so", ops, "isa", tier)


def test_avx512_chacha20_poly1305_as_plain_c():
    """Encryption takes the same steps in another order."""
    require_flags("aes", "avx2")
    assert_constant_time(tiers.PLAIN, {"chacha20-poly1305-dec"}, "isa", "avx512")


def test_lookup_tables_are_flagged():
    ops = {"aes-128-ecb-enc", "ghash"}
    found, report = leaking(BACKENDS / "table.so", ops)
    assert found == ops
    assert "Use of uninitialised value" in report
