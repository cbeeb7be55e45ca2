"""What is particular to aesni's symmetric kernels: tiers, loop widths, counters and lanes."""

import random
from dataclasses import replace
from functools import cache
from itertools import product

import pytest
from support import capabilities, oracle
from support.library import PAGE_END, Job, Key, Status

from aesni import tiers

GROUP = 512  # bytes that the widest main loop takes at once
AES_MODES = ["ecb-enc", "ecb-dec", "cbc-enc", "cbc-dec", "ctr", "gcm-enc", "gcm-dec"]
HASHES = ["sha1", "sha256", "hmac-sha1", "hmac-sha256", "sha384", "hmac-sha512"]


def on_their_tiers(*ops):
    pairs = [(spec, op) for op in ops for spec in tiers.specs(op)]
    return pytest.mark.parametrize(("spec", "op"), pairs, ids=tiers.short_name)


def make_job(op, rng, length, key=None, **fields):
    """A valid job with random contents, whose buffers end at an unmapped page or lie unaligned."""
    if op.startswith("aes"):
        key = key or Key(secret=rng.randbytes(int(op[4:7]) // 8))
    elif not op.startswith("sha"):
        key = key or Key(secret=rng.randbytes(16 if op == "ghash" else rng.choice([0, 20, 64, 65])))
    if "gcm" in op:
        fields = {"iv": rng.randbytes(12), "aad": rng.randbytes(rng.choice([0, 13, 17]))} | fields
    elif "cbc" in op or "ctr" in op or op == "ghash":
        fields = {"iv": rng.randbytes(16)} | fields
    offset = rng.choice([PAGE_END, rng.randrange(32)])
    fields = {"in_place": rng.random() < 0.5, "offset": offset, "out_offset": offset} | fields
    job = Job(rng.randbytes(length), key, **fields)
    if op.endswith("gcm-dec"):
        data, tag = oracle.gcm_encrypt(key.secret, job.iv, job.aad, job.data)
        job = replace(job, data=data, tag=tag)
    return job


expected = cache(oracle.expected)  # every tier gets the same jobs


def check(backend, op, jobs):
    if not capabilities.promise_for("aesni", op):
        pytest.skip("this CPU has no SHA extensions")
    for job, result in zip(jobs, backend.run(op, jobs), strict=True):
        assert result.status == Status.OK
        assert result == expected(op, job), (len(job.data), len(job.iv), len(job.aad))


def whole_blocks(op):
    return "ecb" in op or "cbc" in op


@on_their_tiers(*(f"aes-128-{mode}" for mode in AES_MODES), "ghash", *HASHES)
def test_every_tail_after_each_number_of_main_loop_passes(backend, op):
    rng = random.Random(op)
    lengths = list(range(0, 4 * GROUP, 16))
    if not whole_blocks(op):
        lengths = [*range(GROUP + 34), *(length + rng.choice([0, 1, 15]) for length in lengths)]
    check(backend, op, [make_job(op, rng, length) for length in lengths])


@on_their_tiers(*(f"aes-{bits}-{mode}" for bits in (192, 256) for mode in AES_MODES))
def test_longer_keys_at_every_step_width(backend, op):
    rng = random.Random(op)
    partial = 0 if whole_blocks(op) else 5
    lengths = [16 * blocks + partial for blocks in (*range(10), *range(11, 100, 4))]
    check(backend, op, [make_job(op, rng, length) for length in lengths])


@on_their_tiers("aes-128-ctr")
@pytest.mark.parametrize("carry_bits", [8, 32, 64, 96, 128])
def test_ctr_carries_at_every_position_in_a_group(backend, op, carry_bits):
    rng = random.Random(carry_bits)
    jobs = []
    for blocks_before in range(1, 67):
        upper = rng.getrandbits(128 - carry_bits) << carry_bits
        iv = (upper + 2**carry_bits - blocks_before).to_bytes(16)
        jobs.append(make_job(op, rng, 2 * GROUP + 37, iv=iv))
    check(backend, op, jobs)


@on_their_tiers("aes-128-gcm-enc", "aes-256-gcm-dec")
def test_gcm_counter_wraps_at_32_bits(backend, op):
    rng = random.Random(op)
    key = Key(secret=rng.randbytes(int(op[4:7]) // 8))
    jobs = []
    for blocks_before in (1, 2, 3, 16, 17, 18, 33, 40, 49, 64, 65, 72, 97, 130, 136):
        iv = oracle.gcm_iv_for_counter(key.secret, 2**128 - blocks_before)
        jobs.append(make_job(op, rng, 4 * GROUP + 133, key, iv=iv))
    check(backend, op, jobs)


@on_their_tiers("aes-128-gcm-enc")
@pytest.mark.parametrize("field", ["iv", "aad"])
def test_gcm_iv_and_aad_lengths(backend, op, field):
    rng = random.Random(field)
    jobs = []
    for size in [*range(1, 34), 127, 128, 129, 255, 256, 257, 511, 512, 513, 1100]:
        for length in (0, 127, 255, 256, GROUP - 1, GROUP, GROUP + 1):
            jobs.append(make_job(op, rng, length, **{field: rng.randbytes(size)}))
    check(backend, op, jobs)


@on_their_tiers("aes-128-gcm-enc", "aes-256-gcm-dec")
def test_runs_of_short_gcm_jobs_between_others(backend, op):
    rng = random.Random(op)
    others = [{"length": GROUP}, {"length": 5, "iv": bytes(13)}, {"length": 5, "aad": bytes(17)}]
    jobs = []
    for run in (1, 2, 31, 32, 33, 70):
        for _ in range(run):
            aad = rng.randbytes(rng.randrange(17))
            jobs.append(make_job(op, rng, rng.randrange(128), aad=aad))
        jobs.append(make_job(op, rng, **others[run % 3]))
    check(backend, op, jobs)


@on_their_tiers("aes-128-gcm-enc", "aes-192-gcm-dec", "aes-256-gcm-enc")
def test_tiny_gcm_jobs_four_at_a_time(backend, op):
    rng = random.Random(op)
    lengths = rng.sample(range(1, 65), k=64)
    check(backend, op, [make_job(op, rng, n, aad=rng.randbytes(n % 17)) for n in lengths])
    misfits = [{"length": 0}, {"length": 65}, {"iv": bytes(13)}, {"aad": bytes(17)}]
    for place, misfit in product(range(4), misfits):
        shapes = [
            {"length": 64, "aad": bytes(16)} | (misfit if i == place else {}) for i in range(4)
        ]
        check(backend, op, [make_job(op, rng, **shape) for shape in shapes])


@on_their_tiers("aes-128-gcm-enc")
def test_a_gcm_ending_that_waits_for_a_later_job(backend, op):
    rng = random.Random(op)
    between = [[], [{"length": 64, "aad": b""}] * 4, [{"length": 100}], [{"length": GROUP}]]
    between += [[{"length": 2 * GROUP, "iv": bytes(8)}]]
    for tail, others in product(range(1, GROUP + 1, 73), between):
        shapes = [{"length": GROUP + tail}, *others, {"length": 2 * GROUP - tail + 1}]
        check(backend, op, [make_job(op, rng, **shape) for shape in shapes])


@on_their_tiers(
    *(f"aes-{bits}-cbc-enc" for bits in (128, 192, 256)), "sha1", "hmac-sha256", "hmac-sha384"
)
@pytest.mark.parametrize("placing", [{}, {"in_place": True}], ids=["mixed", "in-place"])
def test_lanes_fill_and_drain_with_mixed_keys_and_lengths(backend, op, placing):
    rng = random.Random(op)
    keys = [make_job(op, rng, 0).key for _ in range(5)]
    for count in [*range(1, 19), 21, 24, 26, 27, 31, 32, 33, 130]:
        uneven = rng.choices([0, 16, 16, 64, 128, 144, 400, 2048, 2064], k=count)
        nearly_even = rng.choices([320, 336, 352], k=count)  # which keeps every lane busy
        for lengths in (uneven, nearly_even):
            jobs = [make_job(op, rng, length, rng.choice(keys), **placing) for length in lengths]
            check(backend, op, jobs)


@on_their_tiers("aes-128-cbc-enc")
def test_lanes_whose_start_is_staggered(backend, op):
    rng = random.Random(op)
    for count in (2, 5, 16, 21, 37):
        lengths = [2048, 2048, *rng.choices([0, 64, 2048, 2064], k=count - 2)]
        check(backend, op, [make_job(op, rng, length, offset=PAGE_END) for length in lengths])


@on_their_tiers("aes-128-cbc-enc", "hmac-sha1", "sha512")
@pytest.mark.parametrize("length", [0, 16, 4096])
def test_lanes_that_all_end_together(backend, op, length):
    rng = random.Random(length)
    check(backend, op, [make_job(op, rng, length) for _ in range(35)])
