"""Runs the ctypes tests again, on the build made with ASan and UBSan."""

import os
import re
import subprocess
import sys

import pytest
from support.library import BUILD, ROOT

SANITIZED = BUILD / "sanitize"
AGAINST_PYTHON = "tests/backends/test_against_python.py"


def asan_runtime():
    """Python is not linked to it, and it has to be loaded first."""
    library = SANITIZED / "lib" / "libcipherbed.so"
    if not library.exists():
        pytest.skip("there is no sanitizer build; `make test` makes one")
    needed = subprocess.run(["ldd", library], capture_output=True, text=True, check=True).stdout
    found = re.search(r"libasan\S* => (\S+)", needed)
    if not found:
        pytest.skip("this compiler's ASan is not a shared library")
    return found[1]


@pytest.mark.parametrize(
    "selection",
    [["tests/core"], [AGAINST_PYTHON, "-k", "[ref] or [ref- or [table or [aesni or long_division"]],
    ids=["core", "backends"],
)
def test_under_sanitizers(selection):
    environment = {
        **os.environ,
        "CIPHERBED_BUILD": str(SANITIZED),
        "LD_PRELOAD": asan_runtime(),
        # Python leaks by design, and allocates too often for ASan's usual bookkeeping.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0:quarantine_size_mb=8",
    }
    # Without --capture=sys, a sanitizer's report would die with the process.
    options = ["-q", "--tb=short", "--capture=sys"]
    child = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *selection],
        cwd=ROOT,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert child.returncode == 0, child.stdout[-4000:] + child.stderr[:8000]
    assert " passed" in child.stdout
