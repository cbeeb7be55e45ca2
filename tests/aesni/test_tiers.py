"""The choice of tier, on this CPU and on older ones under QEMU."""

import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.library import ROOT, UNDER_ASAN, Backend, CipherbedError, Status

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def run_on(cpu):
    if UNDER_ASAN or not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-x86_64, which cannot run ASan")
    script = Path(__file__).with_name("run_on_cpu.py")
    command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-S", script]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_unavailable(outcome, feature):
    assert outcome["status"] == "UNAVAILABLE"
    assert outcome["message"].endswith(feature)
    assert outcome["fix"]


def test_the_default_is_the_highest_tier_that_the_kernel_reports():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if not {"aes", "pclmulqdq"} <= flags:
        pytest.skip("this CPU has no AES-NI")
    best = (
        "vaes" if {"avx2", "vaes", "vpclmulqdq"} <= flags else "avx2" if "avx2" in flags else "sse"
    )
    with Backend("aesni") as automatic, Backend("aesni:isa=sse") as forced:
        assert (automatic.facts["isa"], forced.facts["isa"]) == (best, "sse")
        assert bool(automatic.capability("sha256")) == ("sha_ni" in flags)


def test_an_unknown_tier_is_refused_with_the_choices():
    with pytest.raises(CipherbedError, match=r"auto\|sse\|avx2\|vaes, not 'mmx'") as refusal:
        Backend("aesni:isa=mmx")
    assert refusal.value.status == Status.BAD_ARGUMENT


@pytest.mark.parametrize(
    ("cpu", "tier", "next_tier", "lacking"),
    [
        ("Westmere", "sse", "avx2", "AVX2"),
        ("Haswell,-xsave", "sse", "avx2", "AVX2"),  # nothing saves the 256-bit registers
        ("Haswell", "avx2", "vaes", "VAES"),
    ],
)
def test_an_older_cpu_runs_its_own_tier_and_refuses_the_next(cpu, tier, next_tier, lacking):
    outcomes = run_on(cpu)
    agrees = outcomes["auto"]["agrees_with_ref"]
    assert outcomes["auto"]["isa"] == tier
    assert {"aes-128-gcm-enc", "aes-256-cbc-enc", "ghash", "modexp-1024"} <= agrees.keys()
    assert all(agrees.values()), agrees
    assert "sha1" not in agrees
    assert_unavailable(outcomes[next_tier], lacking)


def test_a_cpu_without_aesni_is_unavailable():
    for outcome in run_on("Nehalem").values():
        assert_unavailable(outcome, "AES-NI")
