"""What the tests that run `cipherbed leak` under Valgrind share."""

import platform
import shutil
from pathlib import Path

import pytest

NEEDS_VALGRIND = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine"),
    pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind"),
]


def require_flags(*flags):
    if not set(flags) <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"needs a CPU with {' and '.join(flags)}")


def assert_constant_time(plain, spec, ops, thorough=True):
    options = ["--backend", spec, "--op", ",".join(sorted(ops)), *["--thorough"] * thorough]
    done = plain("leak", "--method", "valgrind", "--seed", 1, *options, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("(declared constant-time): none found") == len(ops), done.stdout
