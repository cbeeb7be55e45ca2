"""The choice of tier, on this CPU and on older ones under QEMU."""

import json
import platform
import shutil
from pathlib import Path

import pytest
from support.library import ROOT, Backend, CipherbedError, Status, op_names

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def via(cpu):
    if not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-x86_64")
    return "--via", f"qemu-x86_64 -cpu {cpu}"


def test_the_default_is_the_highest_tier_that_the_kernel_reports():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if not {"aes", "pclmulqdq"} <= flags:
        pytest.skip("this CPU has no AES-NI")
    needs = {
        "avx512": {"vaes", "vpclmulqdq", "avx512_vbmi2", "avx512ifma"},
        "vaes": {"avx2", "vaes", "vpclmulqdq"},
        "avx2": {"avx2"},
        "sse": set(),
    }
    best = next(tier for tier, needed in needs.items() if needed <= flags)
    with Backend("aesni") as automatic, Backend("aesni:isa=sse") as forced:
        assert (automatic.facts["isa"], forced.facts["isa"]) == (best, "sse")
        assert bool(automatic.capability("sha256")) == ("sha_ni" in flags)


def test_an_unknown_tier_is_refused_with_the_choices():
    with pytest.raises(
        CipherbedError, match=r"auto, sse, avx2, vaes or avx512, not 'mmx'"
    ) as refusal:
        Backend("aesni:isa=mmx")
    assert refusal.value.status == Status.BAD_ARGUMENT


@pytest.mark.parametrize("lanes", ["8", "1", "16|32", ""])
def test_an_unknown_number_of_lanes_is_refused(lanes):
    with pytest.raises(CipherbedError) as refusal:
        Backend(f"aesni:lanes={lanes}")
    assert refusal.value.status == Status.BAD_ARGUMENT


def test_an_unknown_reduction_is_refused_with_the_choices():
    with pytest.raises(CipherbedError, match=r"clmul or shift, not 'table'") as refusal:
        Backend("aesni:gcm-reduce=table")
    assert refusal.value.status == Status.BAD_ARGUMENT


@pytest.mark.parametrize(
    ("cpu", "tier", "next_tier", "lacking"),
    [
        ("Westmere", "sse", "avx2", "AVX2"),
        ("Haswell,-xsave", "sse", "avx2", "AVX2"),  # nothing saves the 256-bit registers
        ("Haswell", "avx2", "vaes", "VAES"),
    ],
)
def test_an_older_cpu_runs_its_own_tier_and_refuses_the_next(plain, cpu, tier, next_tier, lacking):
    specs = f"aesni,aesni:isa={next_tier}"
    listed = json.loads(plain("list", "--backend", specs, *via(cpu), "--json", "-").stdout)
    chosen, refused = listed["backends"]
    assert chosen["facts"]["isa"] == tier
    assert "sha1" not in chosen["operations"]
    assert not refused["available"] and refused["reason"].endswith(lacking) and refused["fix"]

    ops = "aes-*,ghash,rsa-1024-*,modexp-1024"
    arguments = ["--backend", "aesni", "--op", ops, "--full", *via(cpu)]
    checks = plain.results("check", ROOT / "vectors", *arguments)["checks"]
    wanted = {op for op in op_names() if op.startswith(("aes", "ghash", "rsa-1024", "modexp-1024"))}
    assert {check["op"] for check in checks if check["passed"]} == wanted
    assert sum(check["failed"] for check in checks) == 0


def test_a_cpu_without_aesni_is_unavailable(plain):
    line = plain.refusal("check", ROOT / "vectors", "--backend", "aesni", *via("Nehalem"))
    assert "aesni is unavailable: this CPU does not offer AES-NI" in line
