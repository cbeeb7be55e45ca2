"""aesni's X25519: every number of lanes, every table entry, and zeros in a shared inversion."""

import ctypes
import platform
import random
from dataclasses import replace
from functools import cache

import pytest
from aesni.tiers import PLAIN, short_name
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from support.library import PAGE_END, Job, Status

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

P = 2**255 - 19
ORDER_8 = 0xB8495F16056286FDB1329CEB8D09DA6AC49FF1FAE35616AEB8413B7C7AEBE0
SMALL_ORDER = [0, 1, P - 1, P, P + 1, ORDER_8, pow(ORDER_8, -1, P), 2**255, 2**255 + P]
OPS = ["x25519-base", "x25519"]
SPECS = ["aesni:isa=sse", "aesni:isa=avx2", "aesni:isa=avx512", f"{PLAIN}:isa=avx512"]


@pytest.fixture(params=SPECS, ids=short_name)
def spec(request):
    return request.param


def job(*numbers):
    return Job(b"".join(number.to_bytes(32, "little") for number in numbers))


def random_jobs(op, rng, count):
    return [Job(rng.randbytes(64 if op == "x25519" else 32)) for _ in range(count)]


@cache
def expected(data):
    """None if the result is zero."""
    key = X25519PrivateKey.from_private_bytes(data[:32])
    if len(data) == 32:
        return key.public_key().public_bytes_raw()
    try:
        return key.exchange(X25519PublicKey.from_public_bytes(data[32:]))
    except ValueError:
        return None


def check(backend, op, jobs):
    for each, result in zip(jobs, backend.run(op, jobs), strict=True):
        if wanted := expected(each.data):
            assert (result.status, result.output) == (Status.OK, wanted), each.data.hex()
        else:
            assert result.status == Status.REJECTED


def check_together_and_alone(backend, op, jobs):
    check(backend, op, jobs)
    for each in jobs:
        check(backend, op, [each])


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("in_place", [False, True])
def test_every_number_of_lanes_and_of_inversions(backend, op, in_place):
    rng = random.Random(op)
    placing = {"in_place": in_place, "offset": PAGE_END, "out_offset": PAGE_END}
    for count in [*range(1, 11), 64, 65, 131]:
        check(backend, op, [replace(each, **placing) for each in random_jobs(op, rng, count)])


def test_every_table_entry_with_both_signs(backend):
    same_windows = [sum(window << 3 + 5 * i for i in range(50)) for window in range(32)]
    jobs = [job(scalar | top << 253) for scalar in same_windows for top in (0, 1)]
    check_together_and_alone(backend, "x25519-base", [*jobs, job(2**256 - 1)])


def test_coordinates_that_are_not_reduced(backend):
    points = [2, 9, P - 2, *range(P + 2, 2**255), 2**255 + 9, 2**256 - 1]
    jobs = [job(scalar, u) for u in points for scalar in (0, 2**256 - 1)]
    check_together_and_alone(backend, "x25519", jobs)


def test_results_that_are_just_reduced(backend):
    """The points of prime order among those with a small u, or with one just below p."""
    order, scalar, jobs = 2**252 + 0x14DEF9DEA2F79CD65812631A5CF5D3ED, 2**254, []
    while (undo := 8 * pow(8 * scalar, -1, order)) >> 254 != 1:
        scalar += 8
    for u in [*range(2, 40), *range(P - 40, P - 1)]:
        there = job(scalar, int.from_bytes(expected(job(undo, u).data), "little"))
        if expected(there.data) == job(u).data:
            jobs.append(there)
    assert {expected(each.data)[31] for each in jobs} == {0, 0x7F}
    check_together_and_alone(backend, "x25519", jobs)


def test_a_point_of_small_order_fails_alone(backend):
    rng = random.Random(0)
    bad = [job(rng.getrandbits(256), u) for u in SMALL_ORDER]
    assert not any(expected(each.data) for each in bad)
    check_together_and_alone(backend, "x25519", bad)
    good = random_jobs("x25519", rng, len(bad) - 1)
    for place, each in enumerate(bad):
        check(backend, "x25519", [*good[:place], each, *good[place:]])


@pytest.mark.parametrize("op", OPS)
def test_the_callers_rounding_is_neither_used_nor_changed(backend, op):
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    jobs, one, tiny = random_jobs(op, random.Random(0), 5), 1.0, 2.0**-60
    libm.fesetround(upward)
    try:
        check(backend, op, jobs)
        assert one + tiny > one
    finally:
        libm.fesetround(0)
