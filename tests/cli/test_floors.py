"""Floors, from the known costs of several CPUs' instructions, and from those timed here."""

import json
import subprocess

import pytest

# Cycles for each instruction, and its latency.
ZEN_3 = {
    "aesenc xmm": (0.5, 4),
    "aesenc ymm": (0.5, 4),
    "pclmulqdq ymm": (2, 4),
    "gcm-128 blend ymm": (7.5, None),
    "sha1rnds4": (2, 6),
    "sha256rnds2": (1, 4),
    "mulx": (1, 4),
    "vfmadd231pd ymm": (0.5, 4),
}
ZEN_4 = ZEN_3 | {
    "aesenc zmm": (1, 4),
    "vprold zmm": (1, 2),
    "vpternlogd zmm": (0.5, 1),
    "vpaddd zmm": (0.5, 1),
    "vpmadd52luq zmm": (1, 4),
}
ZEN_5 = ZEN_3 | {
    "aesenc zmm": (0.5, 4),
    "pclmulqdq zmm": (2, 4),
    "gcm-128 blend zmm": (6, None),
    "vprold zmm": (0.5, 2),
    "vpternlogd zmm": (0.3, 2),
    "vpaddd zmm": (0.25, 2),
    "vpmadd52luq zmm": (0.5, 4),
}
LANES_ALONE = {name: ZEN_4[name] for name in ("vprold zmm", "vpternlogd zmm", "vpaddd zmm")}


def timed(cpu):
    return {name: {"cycles_each": each, "latency": wait} for name, (each, wait) in cpu.items()}


def described(cipherbed, instructions, op, batch, size=16384, **members):
    entry = {"instructions": instructions, "op": op, "size": size, "batch": batch, **members}
    program = cipherbed.plugin("floors").with_suffix("")
    done = subprocess.run(program, input=json.dumps(entry).encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("cpu", "op", "batch", "per_byte"),
    [
        (ZEN_3, "aes-128-ctr", 1, 0.156),
        (ZEN_4, "aes-128-ctr", 1, 0.156),
        (ZEN_5, "aes-128-ctr", 1, 0.078),
        (ZEN_5, "aes-128-cbc-enc", 1, 2.5),
        (ZEN_5, "aes-128-cbc-enc", 16, 0.156),
        (ZEN_5, "aes-128-cbc-enc", 64, 0.078),
        (ZEN_3, "aes-128-gcm-enc", 16, 0.234),
        (ZEN_5, "aes-128-gcm-enc", 16, 0.094),
        (ZEN_5, "ghash", 16, 0.094),
        (ZEN_3, "sha1", 16, 0.625),
        (ZEN_4, "sha1", 16, 752 * 0.5 / 1024),
        (ZEN_5, "sha1", 1, 1.875),
        (ZEN_5, "sha1", 16, 80 * 2 * 2 / 1024),
        (ZEN_5, "sha1", 32, 752 * 0.25 / 1024),
        (ZEN_4, "sha256", 16, 0.5),
        (ZEN_5, "sha256", 32, 1616 * 0.25 / 1024),
        (ZEN_4, "sha512", 16, (80 * 17 + 64 * 11) * 0.5 / 1024),
        (LANES_ALONE, "sha256", 16, 1616 * 0.5 / 1024),
    ],
)
def test_the_floor_of_a_long_message(cipherbed, cpu, op, batch, per_byte):
    floor = described(cipherbed, timed(cpu), op, batch)["floor_cycles_per_op"]
    assert floor / 16384 == pytest.approx(per_byte, rel=0.01)


@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize(("cpu", "cycles"), [(ZEN_3, 419e3), (ZEN_4, 419e3), (ZEN_5, 209e3)])
def test_the_floor_of_rsa_is_that_of_full_lanes(cipherbed, cpu, cycles, batch):
    floor = described(cipherbed, timed(cpu), "rsa-2048-private", batch)["floor_cycles_per_op"]
    assert floor == pytest.approx(cycles, rel=0.01)


def test_there_is_no_floor_without_the_instructions(cipherbed):
    entry = described(cipherbed, timed(LANES_ALONE), "aes-128-ctr", 1, cycles_per_op=1)
    assert not {"floor_cycles_per_op", "below_floor"} & set(entry)


@pytest.mark.parametrize(
    ("op", "share", "disturbed", "reason"),
    [
        ("aes-128-ctr", 1, False, None),
        ("aes-128-ctr", 0.99, False, "error of timing"),
        ("aes-128-ctr", 0.9, False, "counters can share"),
        ("aes-128-ctr", 0.9, True, "core was shared"),
        ("aes-128-cbc-enc", 0.9, False, "overlap"),
        ("rsa-4096-private", 0.9, False, "Karatsuba"),
    ],
)
def test_a_figure_below_its_floor_says_why(cipherbed, op, share, disturbed, reason):
    point = (cipherbed, timed(ZEN_5), op, 1)
    cycles = share * described(*point)["floor_cycles_per_op"]
    said = described(*point, cycles_per_op=cycles, disturbed=disturbed).get("below_floor")
    assert reason in said if reason else said is None


def test_bench_times_the_widest_instructions_and_takes_its_floors_from_them(plain):
    ops = "aes-256-ctr,aes-128-cbc-enc,hmac-sha256,modexp-512"
    point = ("--op", ops, "--size", "160", "--batch", "16", "--seconds", "0.05")
    results = plain.results("bench", "--backend", "ref", *point)
    features, instructions = set(results["machine"]["features"]), results.get("instructions", {})
    if "aesenc xmm" not in instructions:
        pytest.skip("needs AES-NI")
    assert ("aesenc zmm" in instructions) == ({"avx512f", "vaes"} <= features)
    assert ("vpmadd52luq zmm" in instructions) == ("avx512ifma" in features)
    for entry in results["measurements"]:
        expected = described(plain, instructions, entry["op"], 16, 160).get("floor_cycles_per_op")
        assert entry.get("floor_cycles_per_op") == pytest.approx(expected)
