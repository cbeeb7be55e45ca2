"""An algorithm that a backend does not declare never reaches another algorithm's code."""

import subprocess

import pytest
from support.capabilities import PROMISES, RUNNABLE
from support.library import BUILD

# These have no code for any algorithm: they pass work on, and the library checks it there.
WRAPPERS = {"hybrid", "keyserver", "ppu"}


@pytest.mark.parametrize("name", [name for name in RUNNABLE if name not in WRAPPERS])
def test_every_undeclared_algorithm_is_refused(spec_of, name):
    plugin = BUILD / "lib" / "cipherbed" / f"{spec_of(name)}.so"
    program = BUILD / "tests" / "undeclared-algorithms"
    declared, refused = map(int, subprocess.check_output([program, plugin]).split())
    assert declared == len(PROMISES[name])
    assert declared + refused == 1 << 16
