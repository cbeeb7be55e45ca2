"""aesni's P-256: the inputs at which its formulas could fail, on every field and in every lane."""

import ctypes
import platform
import random
from dataclasses import replace
from functools import cache

import pytest
from aesni.tiers import PLAIN, short_name
from cryptography.hazmat.primitives.asymmetric import ec
from support.library import PAGE_END, Job, Key, Status

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

P = 2**256 - 2**224 + 2**192 + 2**96 - 1
N = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B
FIXED_NONCE = 4
SPECS = ["aesni:isa=sse", "aesni:isa=avx2", "aesni:isa=avx512", f"{PLAIN}:isa=avx512"]


@pytest.fixture(params=SPECS, ids=short_name)
def spec(request):
    return request.param


def pack(*numbers):
    return b"".join(number.to_bytes(32) for number in numbers)


def encode(point):
    return b"\4" + pack(*point)


@cache
def base(k):
    numbers = ec.derive_private_key(k % N, ec.SECP256R1()).public_key().public_numbers()
    return numbers.x, numbers.y


def shared_x(k, point):
    peer = ec.EllipticCurvePublicNumbers(*point, ec.SECP256R1()).public_key()
    return ec.derive_private_key(k, ec.SECP256R1()).exchange(ec.ECDH(), peer)


def add(a, b):
    rise, run = (3 * a[0] ** 2 - 3, 2 * a[1]) if a == b else (b[1] - a[1], b[0] - a[0])
    slope = rise * pow(run, -1, P)
    x = (slope**2 - a[0] - b[0]) % P
    return x, (slope * (a[0] - x) - a[1]) % P


def times(k, point):
    total = point
    for bit in f"{k % N:b}"[1:]:
        total = add(total, total)
        total = add(total, point) if bit == "1" else total
    return total


def point_from(x, step=1):
    """The first point with this x or a later one."""
    while pow(y := pow(square := (x**3 - 3 * x + B) % P, (P + 1) // 4, P), 2, P) != square:
        x += step
    return x, y


def check(backend, op, cases, flags=0):
    """Runs them together, which fills the lanes, and then each alone. A case is a job and its
    output or its failure."""
    jobs = [
        replace(job, in_place=i % 3 == 0, offset=PAGE_END if i % 2 else 1, out_offset=PAGE_END)
        for i, (job, _) in enumerate(cases)
    ]
    together = backend.run(op, jobs, flags)
    alone = [backend.run(op, [job], flags)[0] for job in jobs]
    for results in (together, alone):
        found = [each.output if each.status == Status.OK else each.status for each in results]
        assert found == [expected for _, expected in cases]


def edge_scalars(bits):
    """Those near 0 and n, and for each window the one that would fail if it were added last."""
    found = {*range(1, 35), 2**255 - 1, 2**255, 2**255 + 1, N // 2}
    signs = N >> 1 | 1 << 255
    for place in range(0, 256 - bits + 1, bits):
        digit = 2 * (signs >> place & (1 << bits) - 1) + 1 - (1 << bits)
        found.add((N - (2 * digit << place)) % N)
    return sorted(found | {N - k for k in found})


def test_the_generator_times_edge_scalars(backend):
    check(backend, "p256-base", [(Job(pack(k)), encode(base(k))) for k in edge_scalars(8)])


def test_every_entry_of_the_generators_table(backend):
    scalars = [2 * int.from_bytes(bytes([byte]) * 32) % 2**256 + 1 for byte in range(256)]
    scalars[255] = 2**256 - 2**225 - 1  # all ones would exceed n
    results = backend.run("p256-base", [Job(pack(k)) for k in scalars])
    assert [result.output for result in results] == [encode(base(k)) for k in scalars]


def ecdh(k, point):
    return Job(pack(k) + encode(point)), shared_x(k, point)


def test_a_point_times_edge_scalars(backend):
    scalars = [k for k in edge_scalars(5) if min(k, N - k) < 2**16 or k % 8 == 0]
    check(backend, "p256-ecdh", [ecdh(k, base(k + 7 if k != N - 7 else 1)) for k in scalars])


def test_edge_points_as_inputs_and_as_results(backend):
    k = random.Random(1).randrange(N)
    points = [point_from(0), point_from(1), point_from(P - 1, -1), point_from(2**255)]
    assert points[0][0] == 0
    points += [(x, P - y) for x, y in points]
    cases = [ecdh(scalar, point) for point in points for scalar in (1, 2, k)]
    check(backend, "p256-ecdh", cases + [ecdh(k, times(pow(k, -1, N), each)) for each in points])


def bad_points():
    (x, y), (small_x, its_y) = base(5), point_from(0)
    return [(x, y ^ 1), (x ^ 1, y), (0, 0), (x, 0), (small_x + P, its_y), (x, P), (P, P)]


def test_a_bad_point_fails_alone(backend):
    bad = [(Job(pack(3) + encode(point)), Status.REJECTED) for point in bad_points()]
    good = [ecdh(k, base(k)) for k in range(2, 2 + len(bad))]
    check(backend, "p256-ecdh", [case for pair in zip(bad, good, strict=True) for case in pair])
    check(backend, "p256-ecdh", bad)


def signature(d, k, digest):
    r = base(k)[0] % N
    return r, (int.from_bytes(digest[:32]) + r * d) * pow(k, -1, N) % N


def sign(d, k, digest):
    r, s = signature(d, k, digest)
    return Job(digest, Key(secret=pack(d)), iv=pack(k)), pack(r, s) if s else Status.REJECTED


def verify(key, r, s, digest, valid=True):
    return Job(encode(key) + pack(r, s) + digest), b"" if valid else Status.AUTH_FAILED


DIGESTS = [b"\1", bytes(20), pack(0), pack(N), pack(N - 1), b"\xff" * 32, b"\0\0" + b"\xff" * 62]


def test_signing_edge_keys_nonces_and_digests(backend):
    edges = [1, 2, N - 1, N - 2, 2**255]
    cases = [sign(d, k, digest) for d in edges for k in edges for digest in DIGESTS[::2]]
    cases += [sign(3, 5, digest) for digest in DIGESTS]
    cases.insert(3, sign(7, 11, pack(-base(11)[0] * 7 % N)))
    assert cases[3][1] == Status.REJECTED  # s is 0
    check(backend, "ecdsa-p256-sign", cases, FIXED_NONCE)


def signature_whose_sum_is(point, r):
    """Chooses the key, so that u1 * G + u2 * key is that point."""
    e, s = 12345, 67890
    key = times(pow(r, -1, N), add(times(s, point), base(-e)))
    return key, r, s, pack(e)


def test_verifying_edge_signatures(backend):
    d, k, digest = 0xD00D, 0xBEEF, pack(99)
    key, (r, s) = base(d), signature(d, k, digest)
    cases = [verify(key, *signature(d, k, each), each) for each in DIGESTS]
    cases += [verify(key, r, s, each, valid=False) for each in DIGESTS]
    cases += [verify(point, r, s, digest, valid=False) for point in bad_points()]
    for bad in (0, N, N + 1, 2**256 - 1):
        cases += [verify(key, bad, s, digest, False), verify(key, r, bad, digest, False)]
        cases += [verify(key, r, N - s, digest)]

    equal, opposite = pack(r * d % N), pack(-r * d % N)  # the sum's two halves
    cases += [verify(key, *signature(d, k, equal), equal), verify(key, r, s, equal, False)]
    cases += [verify(key, r, each, opposite, False) for each in (s, signature(d, k, equal)[1])]

    high, top, low = point_from(N + 1), point_from(P - 1, -1), point_from(1)
    cases += [verify(*signature_whose_sum_is(each, each[0] % N)) for each in (high, top, low)]
    for point, wrong in [(high, high[0]), (low, low[0] + P - N), (low, low[0] + 2**256 - N)]:
        cases += [verify(*signature_whose_sum_is(point, wrong), valid=False)]
    check(backend, "ecdsa-p256-verify", cases)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 18, 33, 64, 65])
def test_any_count_of_jobs(backend, count):
    rng = random.Random(count)
    jobs = [(rng.randrange(1, N), rng.randrange(1, N), rng.randbytes(32)) for _ in range(count)]
    for op, cases in {
        "p256-base": [(Job(pack(k)), encode(base(k))) for _, k, _ in jobs],
        "p256-ecdh": [ecdh(k, base(d)) for d, k, _ in jobs],
        "ecdsa-p256-sign": [sign(*job) for job in jobs],
        "ecdsa-p256-verify": [verify(base(d), *signature(d, k, e), e) for d, k, e in jobs],
    }.items():
        results = backend.run(op, [job for job, _ in cases], FIXED_NONCE * op.endswith("sign"))
        found = [(result.status, result.output) for result in results]
        assert found == [(Status.OK, output) for _, output in cases], op


@pytest.mark.parametrize("rounding", [0x400, 0x800, 0xC00], ids=["down", "up", "to-zero"])
@pytest.mark.parametrize("spec", ["aesni:isa=avx2"])
def test_the_callers_rounding_neither_matters_nor_changes(backend, rounding):
    libm, scalars = ctypes.CDLL("libm.so.6"), range(N // 3, N // 3 + 4)
    usual, before, after = (ctypes.create_string_buffer(32) for _ in range(3))
    with backend.batch("p256-base", [Job(pack(k)) for k in scalars]) as batch:
        libm.fegetenv(usual)
        libm.fesetround(rounding)
        libm.feclearexcept(0x3D)
        libm.fegetenv(before)
        batch.run()
        libm.fegetenv(after)
        libm.fesetenv(usual)
        assert [each.output for each in batch.results()] == [encode(base(k)) for k in scalars]
    assert after.raw[-4:] == before.raw[-4:]  # MXCSR
