"""aesni's ML-KEM against ref, on the batches and keys that take its different paths."""

import hashlib
import random
import subprocess
from functools import cache
from itertools import count

import pytest
from aesni.tiers import PLAIN, short_name
from support.capabilities import CPU_FLAGS, X86
from support.library import BUILD, PAGE_END, Backend, CipherbedError, Job, Status

pytestmark = pytest.mark.skipif(not X86, reason="aesni is x86-64 code")

KEYGEN, ENCAPS, DECAPS = (f"ml-kem-768-{name}" for name in ("keygen", "encaps", "decaps"))
SPECS = [*(f"aesni:isa={tier}" for tier in ("sse", "avx2", "avx512")), f"{PLAIN}:isa=avx512"]
Q, T_BYTES, EK_BYTES, C_BYTES = 3329, 1152, 1184, 1088
DK_HASH = T_BYTES + EK_BYTES
JOBS = 35


@pytest.fixture(params=SPECS, ids=short_name)
def backend(request):
    try:
        with Backend(request.param) as opened:
            yield opened
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE:
            raise
        pytest.skip(error.message)


@cache
def oracle(op, data):
    with Backend("ref") as ref:
        return ref.run(op, [Job(data)])[0]


def assert_agrees(backend, op, inputs, **placement):
    results = backend.run(op, [Job(data, **placement) for data in inputs])
    assert results == [oracle(op, data) for data in inputs]
    return [result.status for result in results]


def kept_from_three_blocks(d):
    """For each entry of the seed's matrix, how many of its first 336 candidates are below q."""
    rho = hashlib.sha3_512(d + b"\3").digest()[:32]
    for n in range(9):
        stream = int.from_bytes(hashlib.shake_128(rho + bytes(divmod(n, 3))).digest(504), "little")
        yield sum(stream >> shift & 0xFFF < Q for shift in range(0, 8 * 504, 12))


@cache
def inputs():
    """The first three keys have an entry that three blocks leave one short, just fill, or leave
    well short."""
    rng = random.Random(203)
    seeds = [
        next(d for d in (rng.randbytes(32) for _ in count()) if kept in kept_from_three_blocks(d))
        for kept in (255, 256, 250)
    ]
    seeds += [rng.randbytes(32) for _ in range(JOBS - len(seeds))]
    keygen = [d + rng.randbytes(32) for d in seeds]
    pairs = [oracle(KEYGEN, data).output for data in keygen]
    encaps = [pair[:EK_BYTES] + rng.randbytes(32) for pair in pairs]
    decaps = [
        pair[EK_BYTES:] + oracle(ENCAPS, data).output[:C_BYTES]
        for pair, data in zip(pairs, encaps, strict=True)
    ]
    return {KEYGEN: keygen, ENCAPS: encaps, DECAPS: decaps}


def with_coefficient(data, index, value):
    number = int.from_bytes(data, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return number.to_bytes(len(data), "little")


def flipped(data, index, bit=0):
    return data[:index] + bytes([data[index] ^ 1 << bit]) + data[index + 1 :]


@pytest.mark.parametrize("op", [KEYGEN, ENCAPS, DECAPS])
def test_every_size_of_group(backend, op):
    for size in [*range(1, 18), JOBS]:
        batch = (inputs()[op] * 2)[size - 1 :][:size]
        assert_agrees(backend, op, batch, in_place=size % 2 == 0, offset=size, out_offset=3)


@pytest.mark.parametrize("op", [KEYGEN, ENCAPS, DECAPS])
@pytest.mark.parametrize("size", [1, 16])
@pytest.mark.parametrize("in_place", [False, True])
def test_buffers_that_end_with_a_page(backend, op, size, in_place):
    batch = inputs()[op][:size]
    assert_agrees(backend, op, batch, in_place=in_place, offset=PAGE_END, out_offset=PAGE_END)


def test_an_unreduced_ek_fails_alone(backend):
    places = [*range(0, 768, 25), 767]  # every place in a vector
    batch = [
        with_coefficient(inputs()[ENCAPS][0], place, value)
        for place in places
        for value in (Q - 1, Q if place % 3 else 4095)
    ]
    assert assert_agrees(backend, ENCAPS, batch) == [Status.OK, Status.REJECTED] * len(places)


def test_a_wrong_hash_fails_alone(backend):
    good = inputs()[DECAPS][:6]
    places = [T_BYTES, DK_HASH - 1, DK_HASH, DK_HASH + 8, DK_HASH + 16, DK_HASH + 31]
    batch = [job for pair in zip(good, map(flipped, good, places), strict=True) for job in pair]
    assert assert_agrees(backend, DECAPS, batch) == [Status.OK, Status.REJECTED] * len(good)


def test_a_spoilt_ciphertext_gives_the_rejection_secret(backend):
    data = inputs()[DECAPS][0]
    # The lowest bit of a coefficient leaves m as it was, so only that byte differs.
    places = [*range(0, 960, 15), *range(960, C_BYTES, 9), C_BYTES - 1]
    batch = [flipped(data, len(data) - C_BYTES + place) for place in places]
    secrets = [result.output for result in backend.run(DECAPS, list(map(Job, batch)))]
    assert secrets == [hashlib.shake_256(job[DK_HASH + 32 :]).digest(32) for job in batch]


def test_a_dk_may_be_unreduced(backend):
    """Adding q to a coefficient of s or t changes only the key's hash."""
    pair = oracle(KEYGEN, inputs()[KEYGEN][0]).output
    dk = pair[EK_BYTES:]
    packed = int.from_bytes(dk[: 2 * T_BYTES], "little")
    shifts = range(0, 16 * T_BYTES, 12)
    packed += sum(Q << shift for shift in shifts if (packed >> shift & 0xFFF) + Q < 4096)
    unreduced = packed.to_bytes(2 * T_BYTES, "little") + dk[2 * T_BYTES : DK_HASH]
    digest = hashlib.sha3_256(unreduced[T_BYTES:]).digest()
    m = bytes(range(32))
    secret, c = valid_ciphertext(pair[:EK_BYTES], m, digest)
    [result] = backend.run(DECAPS, [Job(unreduced + digest + dk[-32:] + c)])
    assert (result.status, result.output) == (Status.OK, secret)


def valid_ciphertext(ek, m, digest):
    """K and c, as if the key's hash were `digest`. K-PKE.Encrypt, with schoolbook transforms."""
    secret_and_r = hashlib.sha3_512(m + digest).digest()
    gammas = [pow(17, 2 * int(f"{i:07b}"[::-1], 2) + 1, Q) for i in range(128)]
    powers = [[pow(gamma, j, Q) for j in range(256)] for gamma in gammas]

    def decode(data, bits):
        number = int.from_bytes(data, "little")
        return [number >> shift & (1 << bits) - 1 for shift in range(0, 8 * len(data), bits)]

    def encode(poly, bits):
        compressed = (((x << bits) + Q // 2) // Q % (1 << bits) for x in poly)
        return sum(x << bits * i for i, x in enumerate(compressed)).to_bytes(32 * bits, "little")

    def noise(n):
        nibbles = decode(hashlib.shake_256(secret_and_r[32:] + bytes([n])).digest(128), 4)
        return [(x & 3).bit_count() - (x >> 2).bit_count() for x in nibbles]

    def entry(i, j):
        candidates = decode(hashlib.shake_128(ek[T_BYTES:] + bytes([i, j])).digest(840), 12)
        return [x for x in candidates if x < Q][:256]

    def transform(f):
        return [sum(map(int.__mul__, f[odd::2], row)) % Q for row in powers for odd in (0, 1)]

    y = [transform(noise(n)) for n in range(3)]

    def times_y(row, error):
        total = [0] * 256
        for a, b in zip(row, y, strict=True):
            for i in range(0, 256, 2):
                total[i] += a[i] * b[i] + a[i + 1] * b[i + 1] * gammas[i // 2]
                total[i + 1] += a[i] * b[i + 1] + a[i + 1] * b[i]
        columns = ([each[-(k // 2)] for each in powers] for k in range(256))
        sums = (sum(map(int.__mul__, total[k % 2 :: 2], each)) for k, each in enumerate(columns))
        return [(x * pow(128, -1, Q) + e) % Q for x, e in zip(sums, error, strict=True)]

    u = [times_y([entry(i, j) for j in range(3)], noise(3 + i)) for i in range(3)]
    t = [decode(ek[384 * k :][:384], 12) for k in range(3)]
    v = times_y(t, [e + 1665 * bit for e, bit in zip(noise(6), decode(m, 1), strict=True)])
    return secret_and_r[:32], b"".join(encode(poly, 10) for poly in u) + encode(v, 4)


@pytest.mark.parametrize(
    ("tier", "flag"),
    [("sse", "sse4_1"), ("avx2", "avx2"), ("avx512", "avx512_vbmi2"), ("plain", "sse4_1")],
)
def test_arithmetic_at_its_bounds(tier, flag):
    if flag not in CPU_FLAGS:
        pytest.skip(f"the CPU lacks {flag}")
    run = subprocess.run([BUILD / f"tests/ml-kem-bounds-{tier}"], capture_output=True, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"within bounds\n", b"")
