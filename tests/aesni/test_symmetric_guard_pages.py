"""No symmetric kernel touches a byte outside a job's buffers, at any length to past its stride."""

import signal
import subprocess

import pytest
from support.library import BUILD, Backend, CipherbedError, Status, op_names

from aesni import tiers

OPS = [op for op in op_names() if op.startswith(("aes", "chacha", "ghash", "sha", "hmac"))]


def offers(spec, op):
    try:
        with Backend(spec) as backend:
            return bool(backend.capability(op))
    except CipherbedError as error:
        assert error.status == Status.UNAVAILABLE
        return False


def sweep(op, specs, before=0, after=0):
    command = [BUILD / "tests/symmetric-guard-pages", op, str(before), str(after), *specs]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("op", OPS)
def test_every_length_between_guard_pages(op):
    # Plain C is slow, and only of use here where the real instructions are missing.
    real = offers("aesni:isa=avx512", op)
    wanted = [spec for spec in tiers.specs(op) if not (real and str(tiers.PLAIN) in spec)]
    specs = [spec for spec in wanted if offers(spec, op)]
    if specs:
        done = sweep(op, specs)
        assert done.returncode == 0, done.stderr
        lengths = 69 if "ecb" in op or "cbc" in op else 2201 if "chacha" in op else 1101
        assert int(done.stdout) >= 2 * 3 * lengths * len(specs)
    if specs != wanted:
        pytest.skip(f"this CPU cannot run {sorted(set(wanted) - set(specs))}; the rest passed")


@pytest.mark.parametrize("edge", ["before", "after"])
def test_one_byte_over_the_edge_is_caught(edge):
    if not offers("aesni", "ghash"):
        pytest.skip("aesni is unavailable")
    assert sweep("ghash", ["aesni"], **{edge: 1}).returncode == -signal.SIGSEGV
