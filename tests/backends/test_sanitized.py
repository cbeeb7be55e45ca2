"""Runs the ctypes tests again, on the build made with ASan and UBSan."""

from support.sanitizers import rerun_under_sanitizers


def test_core_under_sanitizers():
    rerun_under_sanitizers("tests/core")


def test_backends_under_sanitizers():
    chosen = "[ref- or [table or [aesni or long_division"
    rerun_under_sanitizers("tests/backends/test_against_python.py", "-k", chosen)
