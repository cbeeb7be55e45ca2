import ctypes
import os
import shutil

import pytest
from support.library import BUILD, plugin_path


def require(tool):
    if not shutil.which(tool):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")


@pytest.fixture(scope="session")
def verilator():
    require("verilator")
    note = BUILD / "lib/cipherbed/rtl.unavailable"
    if note.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(note.read_text())


@pytest.fixture(scope="session")
def yosys():
    require("yosys")


@pytest.fixture(scope="session")
def bench(verilator):
    """bench.c and units.cpp."""
    return ctypes.CDLL(plugin_path("rtl_bench"))
