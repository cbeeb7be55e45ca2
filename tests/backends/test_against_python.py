"""What support/capabilities.py promises of each backend, against the Python oracle.

The simulators are too slow for this, and have like tests in their own folders.
"""

import random
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import capabilities, handshake_jobs, handshake_oracle, oracle, strategies
from support.capabilities import promise_for
from support.library import (
    ECDSA_FIXED_NONCE,
    RSA_NO_BLINDING,
    RSA_NO_FAULT_CHECK,
    Backend,
    CipherbedError,
    Job,
    Key,
    Status,
)

# Blinding would hide the chosen inputs from the backend, and a hedged nonce the right signature.
UNGUARDED = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK | ECDSA_FIXED_NONCE
BACKENDS = [name for name in capabilities.RUNNABLE if name not in capabilities.SIMULATORS]
SYMMETRIC = {
    algorithm: capabilities.every_size(algorithm)
    for algorithm in capabilities.SIZES
    if not capabilities.works_on_numbers(algorithm) and algorithm not in handshake_oracle.OPS
}
HANDSHAKE = {op: [op] for op in handshake_oracle.OPS}
GCM = ["aes-128-gcm-enc", "aes-128-gcm-dec"]

expected = cache(oracle.expected)  # every backend gets the same jobs


class Judge:
    """Compares a backend's results with the oracle's. It may decline only as the table allows."""

    def __init__(self, name, backend):
        self.name = name
        self.backend = backend
        self.compared = 0

    def _accepts(self, op, key):
        try:
            with self.backend.prepare(op, key):
                return True
        except CipherbedError as error:
            allowed = promise_for(self.name, op).may_decline(error.message)
            if error.status != Status.UNSUPPORTED or not allowed:
                raise
            return False

    def check(self, op, jobs, flags=UNGUARDED):
        promise = promise_for(self.name, op)
        keys = {key for key in {job.key for job in jobs} if key is None or self._accepts(op, key)}
        jobs = [job for job in jobs if job.key in keys and not 0 < promise.max_len < len(job.data)]
        with self.backend.batch(op, jobs, flags) as batch:
            status, results = batch.run(), batch.results()
        assert status == next((each.status for each in results if each.status), Status.OK)
        # The batch's message is about its first failure, which need not be the declined job's.
        may_decline = promise.declines and (
            status != Status.UNSUPPORTED or promise.may_decline(batch.message)
        )
        for index, (job, result) in enumerate(zip(jobs, results, strict=True)):
            if result.status != Status.UNSUPPORTED or not may_decline:
                assert result == expected(op, job), f"{op}, job {index}: {job}: {batch.message}"
                self.compared += 1

    def check_drawn(self, op, batches, examples):
        @strategies.seeded(examples)
        @given(batches)
        def agrees(jobs):
            self.check(op, jobs)

        agrees()


@pytest.fixture(scope="module")
def backend_named(spec_of):
    with ExitStack() as backends:
        yield cache(lambda name: backends.enter_context(Backend(spec_of(name))))


@pytest.fixture
def judge(backend_named, name):
    judge = Judge(name, backend_named(name))
    yield judge
    assert judge.compared, f"{name} declined every job"


def where_promised(groups, condition=lambda promise: True):
    """Runs a test for each backend and each named group of operations, with those of the group
    that the backend promises as `ops`."""
    cases = []
    for name in BACKENDS:
        for label, ops in groups.items():
            promised = [op for op in ops if (each := promise_for(name, op)) and condition(each)]
            if promised:
                cases.append(pytest.param(name, promised, id=f"{name}-{label}"))
    return pytest.mark.parametrize(("name", "ops"), cases)


def rsa_ops(*sizes):
    return {kind: [f"rsa-{bits}-{kind}" for bits in sizes] for kind in ("public", "private")}


def modexp_ops(*sizes):
    return {"modexp": [f"modexp-{bits}" for bits in sizes]}


def bits_of(op):
    return capabilities.split(op)[1]


@where_promised(SYMMETRIC)
def test_mixed_batches(judge, ops):
    for op in ops:
        judge.check_drawn(op, strategies.symmetric_batches(op), examples=24 // len(ops))


@where_promised({"symmetric": [ops[0] for ops in SYMMETRIC.values()]})
def test_every_short_length_and_a_long_one(judge, ops):
    for op in ops:
        rng = random.Random(op)
        key = strategies.symmetric_key(rng, op)
        step = 16 if "ecb" in op or "cbc" in op else 1
        lengths = [*range(0, 130, step), *range(144, 600, 16), 66_001]
        judge.check(op, [strategies.symmetric_job(rng, op, key, size) for size in lengths])


@where_promised({"ctr": ["aes-128-ctr"]})
def test_ctr_carries_through_all_128_bits(judge, ops):
    rng = random.Random(1)
    key, data = Key(secret=rng.randbytes(16)), rng.randbytes(16 * 40 + 5)
    counters = [
        (rng.getrandbits(128) | (1 << width) - 1) - blocks_before
        for width in (32, 64, 96, 128)
        for blocks_before in (0, 1, 2, 7, 8, 15, 16, 33, 39)
    ]
    for op in ops:
        judge.check(
            op, [Job(data, key, counter.to_bytes(16), next_iv=True) for counter in counters]
        )


def check_gcm(judge, ops, jobs):
    """Encrypts the jobs, then decrypts what they should give, with each third tag spoilt."""
    rng = random.Random(2)
    sealed = [(job, expected("aes-128-gcm-enc", job)) for job in jobs]
    opened = [replace(job, data=result.output, tag=result.tag) for job, result in sealed]
    opened[1::3] = [strategies.with_bad_tag(rng, job) for job in opened[1::3]]
    for op in ops:
        judge.check(op, jobs if op.endswith("enc") else opened)


@where_promised({"gcm": GCM})
def test_gcm_counter_wraps_at_32_bits(judge, ops):
    rng = random.Random(3)
    key, data = Key(secret=rng.randbytes(16)), rng.randbytes(16 * 40 + 5)
    counters = [(rng.getrandbits(128) | 2**32 - 1) - before for before in (0, 1, 2, 8, 17, 33, 40)]
    ivs = [oracle.gcm_iv_for_counter(key.secret, counter) for counter in counters]
    check_gcm(judge, ops, [Job(data, key, iv) for iv in ivs])


@where_promised({"gcm": GCM})
def test_gcm_iv_and_tag_lengths(judge, ops):
    rng = random.Random(4)
    key = Key(secret=rng.randbytes(16))
    jobs = [
        Job(rng.randbytes(37), key, rng.randbytes(size), b"header", tag_len=4 + size % 13)
        for size in [*range(1, 41), 63, 64, 65, 127, 128, 129, 255, 256, 257]
    ]
    check_gcm(judge, ops, jobs)


@where_promised(HANDSHAKE)
def test_handshake_batches_of_any_size(judge, ops):
    """Up to two passes of sixteen lanes and a remainder, with and without failing jobs."""
    [op] = ops
    rng = random.Random(op)
    valid, failing = handshake_jobs.valid(op), list(handshake_jobs.failing(op).values())
    batches = [valid, *(rng.choices(valid, k=count) for count in (1, 2, 3, 4, 5, 8, 9, 16))]
    batches += [rng.choices(valid + failing, k=count) for count in (7, 17, 35)]
    for jobs in batches:
        judge.check(op, [strategies.placed(rng, job) for job in jobs])


@where_promised({op: [op] for op in HANDSHAKE if handshake_jobs.can_fail(op)})
def test_a_failing_handshake_job_fails_alone(judge, ops):
    """Each kind of failure goes alone, and then among valid jobs, each kind in the next lane."""
    [op] = ops
    rng = random.Random(op)
    failing = list(handshake_jobs.failing(op).values())
    for lane, job in enumerate(failing):
        assert expected(op, job).status != Status.OK
        among = rng.sample(handshake_jobs.valid(op), 7)
        among.insert(lane % 8, job)
        for jobs in [job], among:
            judge.check(op, [strategies.placed(rng, job) for job in jobs])
    judge.check(op, failing)


@where_promised({"ecdsa": ["ecdsa-p256-sign"]})
def test_hedged_signatures_differ_and_verify(judge, ops):
    [op] = ops
    job = replace(handshake_jobs.valid(op)[-1], iv=b"")
    results = judge.backend.run(op, [job] * 9) + judge.backend.run(op, [job])
    assert len({result.output[:32] for result in results}) == 10
    point = handshake_oracle.p256_base(job.key.secret)
    for result in results:
        assert (
            expected("ecdsa-p256-verify", Job(point + result.output + job.data)).status == Status.OK
        )
        judge.compared += 1


# Without IFMA, ipp declines primes of up to 512 bits, so one size is longer.
@where_promised(rsa_ops(512, 521, 1023, 1024, 1100))
def test_rsa_keys_of_every_shape(judge, ops):
    for op in ops:
        judge.check_drawn(op, strategies.rsa_batches(op), examples=5)


@where_promised(rsa_ops(1024))
def test_rsa_edge_inputs(judge, ops):
    [op] = ops
    jobs = [
        Job(value.to_bytes(128), key if "private" in op else key.only("n", "e"))
        for key in strategies.rsa_keys_of_every_shape(1024)
        for value in (0, 1, key.n - 1, key.p, key.q)
    ]
    judge.check(op, jobs)


@where_promised(rsa_ops(2048, 3072, 4096, 8192))
def test_rsa_at_the_usual_and_largest_sizes(judge, ops):
    for op in ops:
        bits = bits_of(op)
        key, data = oracle.rsa_key(bits), b"\x7f" + random.Random(bits).randbytes(bits // 8 - 1)
        judge.check(op, [Job(data, key if "private" in op else key.only("n", "e"))], flags=0)
    assert judge.compared == len(ops)


@where_promised(modexp_ops(1, 2, 31, 64, 65, 300, 512, 1024, 1031, 2048))
def test_modexp_with_odd_moduli(judge, ops):
    for op in ops:
        judge.check_drawn(op, strategies.modexp_batches(bits_of(op)), examples=4)


@where_promised(modexp_ops(2, 33, 64, 129, 1024), lambda promise: not promise.odd_modulus_only)
def test_modexp_with_even_moduli(judge, ops):
    for op in ops:
        judge.check_drawn(op, strategies.modexp_batches(bits_of(op), odd=False), examples=4)


@where_promised(modexp_ops(512, 1024, 8192))
def test_modexp_at_the_limits(judge, ops):
    rng = random.Random(5)
    jobs = {
        "modexp-8192": Job(b"\xff" * 1023 + b"\xfe", Key(n=2**8192 - 1, d=0xABCD)),
        "modexp-512": Job(rng.randbytes(1024), Key(n=2**512 - 569, d=rng.randbytes(1024))),
        "modexp-1024": Job(rng.randbytes(128), Key(n=2**1023 + 1, d=2**1024 - 1)),
    }
    for op in ops:
        judge.check(op, [jobs[op]])


def test_the_oracles_long_division():
    """Moduli in runs of zeros and ones are what make a quotient digit's first guess wrong."""

    @strategies.seeded(100)
    @given(st.integers(2, 260), strategies.seeds)
    def agrees(bits, rng):
        judge.check(f"modexp-{bits}", [strategies.modexp_job(rng, bits, odd) for odd in (0, 1)])

    with Backend("ref") as ref:
        judge = Judge("ref", ref)
        agrees()
