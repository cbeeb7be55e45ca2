"""aesni's big-number kernels, against Python's integers: block edges and long carries."""

import random

import pytest
from support import oracle
from support.library import (
    RSA_NO_BLINDING,
    RSA_NO_FAULT_CHECK,
    Backend,
    CipherbedError,
    Job,
    Key,
    Status,
)
from support.strategies import edge_number

# One to five blocks of every width (4, 6 and 8), with every amount of padding, and the longest.
LIMB_COUNTS = [*range(1, 43), 47, 48, 49, 64, 65, 121, 125, 126, 127, 128]


@pytest.fixture(scope="module", params=["sse", "avx2"], ids=["baseline", "mulx"])
def aesni(request):
    try:
        backend = Backend(f"aesni:isa={request.param}")
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE:
            raise
        pytest.skip(error.message)
    with backend:
        yield backend


def as_bytes(value, like=None):
    return value.to_bytes(((like or value).bit_length() + 7) // 8)


def check(backend, op, jobs):
    # Blinding would hide the chosen operands from the kernels.
    flags = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK if op.endswith("private") else 0
    assert backend.run(op, jobs, flags) == [oracle.expected(op, job) for job in jobs]


def check_modexp(backend, n, bases, exponents):
    jobs = [Job(as_bytes(base), Key(n=n, d=d)) for d in exponents for base in bases]
    check(backend, f"modexp-{n.bit_length()}", jobs)


@pytest.mark.parametrize("limbs", LIMB_COUNTS)
def test_every_length(aesni, limbs):
    rng = random.Random(limbs)
    for bits in (64 * limbs - 63, 64 * limbs - rng.randint(1, 62), 64 * limbs):
        n = rng.getrandbits(bits) | 1 << (bits - 1) | 1
        check_modexp(aesni, n, [rng.randrange(n), rng.getrandbits(8192)], [rng.getrandbits(24)])


@pytest.mark.parametrize("limbs", LIMB_COUNTS)
def test_carries_ripple_through_limbs_of_all_ones(aesni, limbs):
    rng = random.Random(limbs)
    r = 1 << 64 * limbs
    for n in (r - 1, r - 2**63 - 1, r // 2 + 1, edge_number(rng, 64 * limbs) | r // 2 | 1):
        operands = [n - 1, n - 2, r // 2 - 1, r - 1 - r // 2**64, edge_number(rng, 64 * limbs)]
        # The kernels see base * R, so divide by R. That is exact wherever no padding is added.
        r_inverse = pow(r, -1, n)
        check_modexp(aesni, n, [x * r_inverse % n for x in operands], [3, 0xFF])


@pytest.mark.parametrize("limbs", [1, 4, 6, 8, 16])
def test_a_multiple_of_the_modulus_becomes_zero(aesni, limbs):
    root = (1 << 32 * limbs) - 1
    check_modexp(aesni, root**2, [0, root, root**2, 5 * root**2], [0, 1, 2, 3])


def test_the_smallest_moduli(aesni):
    for n in (1, 3, 5, 255, 257):
        check_modexp(aesni, n, [0, 1, 2, n, 2**8192 - 1], [0, 1, 2, 2**64, 2**8192 - 1])


@pytest.mark.parametrize("bits", [64, 512, 2048])
def test_every_window_width_and_remainder(aesni, bits):
    rng = random.Random(bits)
    n = rng.getrandbits(bits) | 1 << (bits - 1) | 1
    sizes = [*range(1, 18), 32, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1024]
    exponents = [rng.randbytes(size) for size in sizes] + [bytes(40), bytes(39) + b"\1"]
    base = rng.randrange(n)
    jobs = [Job(as_bytes(base), Key(n=n, d=d)) for d in exponents]
    outputs = [int.from_bytes(result.output) for result in aesni.run(f"modexp-{bits}", jobs)]
    assert outputs == [pow(base, int.from_bytes(d), n) for d in exponents]


def test_the_largest_table(aesni):
    rng = random.Random(0)
    check_modexp(aesni, 2**8192 - 1 - 2 * rng.getrandbits(8000), [3], [rng.getrandbits(1024)])


def test_an_even_modulus_is_unsupported(aesni):
    with pytest.raises(CipherbedError) as refusal:
        aesni.prepare("modexp-512", Key(n=2**511 + 2, d=3))
    assert refusal.value.status == Status.UNSUPPORTED


PRIME_PAIRS = {
    f"{p_bits}x{q_bits}": (oracle.prime(p_bits), oracle.prime(q_bits, seed=1))
    for p_bits, q_bits in [(256, 256), (384, 384), (512, 512), (513, 512), (516, 515), (1000, 24)]
} | {
    "mersenne": (2**521 - 1, 2**607 - 1),
    "mersenne-unequal": (2**1279 - 1, 2**61 - 1),
    "three": (2**521 - 1, 3),
}


@pytest.mark.parametrize("order", [1, -1], ids=["pq", "qp"])
@pytest.mark.parametrize("pair", PRIME_PAIRS)
def test_recombination_of_extreme_residues(aesni, pair, order):
    p, q = PRIME_PAIRS[pair][::order]
    key = oracle.rsa_key_from_primes(p, q)
    rng = random.Random(pair)
    messages = [
        mod_q + q * ((mod_p - mod_q) * key.qinv % p)
        for mod_p in (0, 1, p - 1, rng.randrange(p))
        for mod_q in (0, 1, q - 1, rng.randrange(q))
    ]
    jobs = [Job(as_bytes(pow(message, key.e, key.n), like=key.n), key) for message in messages]
    check(aesni, f"rsa-{key.n.bit_length()}-private", jobs)


def test_public_exponents(aesni):
    n = oracle.rsa_key(1025).n
    values = [0, 1, n - 1, random.Random(0).randrange(n)]
    exponents = [3, 255, 257, 65537, 2**64 - 1, 2**64 + 1, 2**1000 + 2**500 + 1]
    jobs = [Job(as_bytes(x, like=n), Key(n=n, e=e)) for e in exponents for x in values]
    check(aesni, "rsa-1025-public", jobs)
