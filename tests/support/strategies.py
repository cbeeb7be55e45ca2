"""Hypothesis strategies for valid jobs and batches, weighted towards the edges."""

import random
from dataclasses import replace

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from support import oracle
from support.library import PAGE_END, Job, Key

AES_MODES = ["ecb-enc", "ecb-dec", "cbc-enc", "cbc-dec", "ctr", "gcm-enc", "gcm-dec"]
AES_OPS = [f"aes-{bits}-{mode}" for mode in AES_MODES for bits in (128, 192, 256)]
HASH_OPS = ["ghash", "sha1", "sha256", "hmac-sha1", "hmac-sha256"]
SYMMETRIC_OPS = AES_OPS + HASH_OPS


def seeded(examples):
    """Settings under which every run tries the same examples."""
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


# Hypothesis draws a batch's shape and a seed, and the seed fills in the rest. Drawing every byte
# would cost far more than the cryptography does.
seeds = st.integers(0, 2**32).map(random.Random)


def edge_bytes(rng, size):
    """Random bytes; now and then all zeros or all ones."""
    return rng.choices([rng.randbytes(size), bytes(size), b"\xff" * size], [10, 1, 1])[0]


def edge_length(rng, limit):
    """Short, or beside a multiple of a block or of an unrolled loop's stride, or anything."""
    stride = rng.choice([16, 64, 128, 256])
    beside = stride * rng.randint(0, 4) + rng.choice([-9, -8, -1, 0, 0, 1])
    return min(max(rng.choice([rng.randint(0, 64), beside, rng.randint(0, limit)]), 0), limit)


def edge_number(rng, bits):
    """Below 2^bits: random, or in runs of zeros and ones, which make carries travel."""
    if rng.random() < 0.5:
        return rng.getrandbits(bits)
    words = [0, 0, 1, 2**31, 2**32 - 1, 2**32 - 1, rng.getrandbits(32)]
    return sum(rng.choice(words) << at for at in range(0, bits, 32)) % 2**bits


def counter_near_carry(rng, blocks):
    """A counter block whose low 8, 32, 64, 96 or 128 bits overflow within `blocks` increments."""
    low_bits = (1 << rng.choice([8, 32, 64, 96, 128])) - 1
    return (rng.getrandbits(128) | low_bits) - rng.randint(0, min(blocks, low_bits))


def placed(rng, job):
    """The job at some alignment, in place or not."""
    offset, out_offset = rng.choices([0, 1, rng.randrange(64), PAGE_END], k=2)
    return replace(job, in_place=rng.random() < 0.5, offset=offset, out_offset=out_offset)


def symmetric_key(rng, op):
    if op.startswith("sha"):
        return None
    if op.startswith("hmac"):
        size = rng.choice([0, 1, 20, 32, 63, 64, 65, rng.randint(0, 200)])
    elif op.startswith("chacha"):
        size = 32
    else:
        size = 16 if op == "ghash" else int(op.split("-")[1]) // 8
    return Key(secret=edge_bytes(rng, size))


def _gcm_job(rng, op, key, data):
    iv_len = rng.choice([12, 12, 12, 1, 16, 257, rng.randint(1, 257)])
    iv, aad = edge_bytes(rng, iv_len), edge_bytes(rng, rng.choice([0, 13, edge_length(rng, 600)]))
    tag_len = rng.choice([16, 16, rng.randint(4, 16)])
    if op.endswith("enc"):
        return Job(data, key, iv, aad, tag_len=tag_len)
    ciphertext, tag = oracle.gcm_encrypt(key.secret, iv, aad, data)
    return Job(ciphertext, key, iv, aad, tag=tag[:tag_len])


def _chacha_job(rng, op, key, data):
    iv, aad = edge_bytes(rng, 12), edge_bytes(rng, rng.choice([0, 13, edge_length(rng, 600)]))
    if op.endswith("enc"):
        return Job(data, key, iv, aad)
    _, tag = oracle.chacha_encrypt(
        key.secret, iv, aad, oracle.chacha_encrypt(key.secret, iv, aad, data)[0]
    )
    return Job(data, key, iv, aad, tag=tag)  # so that Poly1305 meets the edges of `data`


def symmetric_job(rng, op, key, length):
    """A job that should succeed. ECB and CBC round `length` down to whole blocks."""
    data = edge_bytes(rng, length - length % 16 if "ecb" in op or "cbc" in op else length)
    job = Job(data, key)
    if "gcm" in op:
        job = _gcm_job(rng, op, key, data)
    elif "chacha" in op:
        job = _chacha_job(rng, op, key, data)
    elif "cbc" in op or "ctr" in op:
        iv = rng.choice([rng.getrandbits(128), counter_near_carry(rng, length // 16)])
        job = Job(data, key, iv.to_bytes(16), next_iv=rng.random() < 0.5)
    elif op == "ghash":
        job = Job(data, key, edge_bytes(rng, rng.choice([0, 16])))
    return placed(rng, job)


def with_bad_tag(rng, job):
    wrong = int.from_bytes(job.tag) ^ 1 << rng.randrange(8 * len(job.tag))
    return replace(job, tag=wrong.to_bytes(len(job.tag)))


@st.composite
def symmetric_batches(draw, op, max_jobs=20, max_len=1600):
    """Lists of jobs, with keys and lengths shared or mixed. Some decryptions have a bad tag."""
    count, key_count = draw(st.integers(1, max_jobs)), draw(st.integers(1, max_jobs))
    equal_lengths, rng = draw(st.booleans()), draw(seeds)
    keys = [symmetric_key(rng, op) for _ in range(key_count)]
    lengths = [edge_length(rng, max_len) for _ in range(1 if equal_lengths else count)]
    jobs = [symmetric_job(rng, op, rng.choice(keys), rng.choice(lengths)) for _ in range(count)]
    return [with_bad_tag(rng, job) if job.tag and rng.random() < 0.2 else job for job in jobs]


def rsa_keys_of_every_shape(bits):
    """p above and below q, primes of unequal length in both orders, and e short and long."""
    return [
        oracle.rsa_key(bits),
        oracle.rsa_key(bits, p_bits=bits // 2, p_above_q=False),
        oracle.rsa_key(bits, p_bits=bits // 2 + 9, e=3),
        oracle.rsa_key(bits, p_bits=bits // 2 - 70),
        oracle.rsa_key(bits, p_bits=bits - 100, e=2**89 - 1),
    ]


def rsa_job(rng, op, key):
    """`key` is a whole private key, whichever the operation."""
    edges = [0, 1, key.n - 1, key.p, key.n - key.q]
    bits = key.n.bit_length()
    value = rng.choice(edges) if rng.random() < 0.3 else edge_number(rng, bits) % key.n
    given = key if op.endswith("private") else key.only("n", "e")
    return placed(rng, Job(value.to_bytes((bits + 7) // 8), given))


@st.composite
def rsa_batches(draw, op, max_jobs=9):
    count, rng = draw(st.integers(1, max_jobs)), draw(seeds)
    shapes = rsa_keys_of_every_shape(int(op.split("-")[1]))
    keys = rng.sample(shapes, draw(st.integers(1, len(shapes))))
    return [rsa_job(rng, op, rng.choice(keys)) for _ in range(count)]


def modexp_job(rng, bits, odd=True, max_exponent_bits=200):
    """The base may be empty or longer than the modulus, and the exponent zero or zero-padded."""
    n = edge_number(rng, bits) & ~1 | odd | 1 << (bits - 1)
    size = (bits + 7) // 8
    exponent = rng.choice([0, 1, 2, *[edge_number(rng, rng.randint(1, max_exponent_bits))] * 6])
    d = rng.choice([exponent, exponent.to_bytes(min(max_exponent_bits // 8 + 3, 1024))])
    base_size = rng.choice([size, size, size, 0, 1, min(2 * size + 1, 1024), 1024])
    base = edge_number(rng, 8 * base_size).to_bytes(base_size)
    if rng.random() < 0.2:
        base = rng.choice([0, 1, n - 1, n]).to_bytes(size)
    return placed(rng, Job(base, Key(n=n, d=d)))


@st.composite
def modexp_batches(draw, bits, odd=True, max_jobs=9):
    count, rng = draw(st.integers(1, max_jobs)), draw(seeds)
    return [modexp_job(rng, bits, odd) for _ in range(count)]
