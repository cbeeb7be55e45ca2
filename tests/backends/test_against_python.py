"""Every operation, on every backend that runs on real hardware, against the Python oracle."""

import random
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import oracle, strategies
from support.library import (
    CLOCK_MEASURED,
    RSA_NO_BLINDING,
    RSA_NO_FAULT_CHECK,
    Backend,
    CipherbedError,
    Job,
    Key,
    Status,
    backend_names,
)

# Blinding would hide the chosen inputs from the backend.
UNGUARDED = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK
NEVER_DECLINE = {"ref", "table"}
FAMILIES = {
    **{
        mode: [op for op in strategies.AES_OPS if op.endswith(mode)]
        for mode in strategies.AES_MODES
    },
    **{op: [op] for op in strategies.HASH_OPS},
}

expected = cache(oracle.expected)  # every backend gets the same jobs


@pytest.fixture(scope="module", params=backend_names())
def backend(request):
    try:
        opened = Backend(request.param)
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE or request.param in NEVER_DECLINE:
            raise
        pytest.skip(f"{request.param} is unavailable: {error.message}")
    with opened:
        if opened.info.clock != CLOCK_MEASURED:
            pytest.skip(f"{request.param} is simulated or counted, and has tests of its own")
        yield opened


class Judge:
    """Compares a backend's results with the oracle's, and skips the test if there were none."""

    def __init__(self, backend):
        self.backend = backend
        self.compared = 0

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if not failure and not self.compared:
            assert self.backend.spec != "ref"
            pytest.skip(f"unsupported by {self.backend.spec}")

    def supported(self, ops):
        found = [op for op in ops if self.backend.capability(op)]
        assert found == list(ops) or self.backend.spec != "ref"
        if not found:
            pytest.skip(f"unsupported by {self.backend.spec}")
        return found

    def _accepts(self, op, key):
        try:
            with self.backend.prepare(op, key):
                return True
        except CipherbedError as error:
            if error.status != Status.UNSUPPORTED or self.backend.spec in NEVER_DECLINE:
                raise
            return False

    def check(self, op, jobs, flags=UNGUARDED):
        keys = {job.key for job in jobs}
        accepted = {key for key in keys if key is None or self._accepts(op, key)}
        jobs = [job for job in jobs if job.key in accepted]
        for index, result in enumerate(self.backend.run(op, jobs, flags)):
            if result.status != Status.UNSUPPORTED or self.backend.spec in NEVER_DECLINE:
                assert result == expected(op, jobs[index]), f"{op}, job {index}: {jobs[index]}"
                self.compared += 1

    def check_drawn(self, ops, batches_for, examples):
        for op in self.supported(ops):
            self._check_drawn(op, batches_for(op), examples)

    def _check_drawn(self, op, batches, examples):
        @strategies.seeded(examples)
        @given(batches)
        def agrees(jobs):
            self.check(op, jobs)

        agrees()


@pytest.mark.parametrize("family", FAMILIES)
def test_mixed_batches(backend, family):
    ops = FAMILIES[family]
    with Judge(backend) as judge:
        judge.check_drawn(ops, strategies.symmetric_batches, examples=24 // len(ops))


def test_every_short_length_and_a_long_one(backend):
    with Judge(backend) as judge:
        for op in judge.supported([ops[0] for ops in FAMILIES.values()]):
            rng = random.Random(op)
            key = strategies.symmetric_key(rng, op)
            step = 16 if "ecb" in op or "cbc" in op else 1
            lengths = [*range(0, 130, step), *range(144, 600, 16), 66_001]
            judge.check(op, [strategies.symmetric_job(rng, op, key, size) for size in lengths])


def test_ctr_carries_through_all_128_bits(backend):
    rng = random.Random(1)
    key, data = Key(secret=rng.randbytes(16)), rng.randbytes(16 * 40 + 5)
    counters = [
        (rng.getrandbits(128) | (1 << width) - 1) - blocks_before
        for width in (32, 64, 96, 128)
        for blocks_before in (0, 1, 2, 7, 8, 15, 16, 33, 39)
    ]
    jobs = [Job(data, key, counter.to_bytes(16), next_iv=True) for counter in counters]
    with Judge(backend) as judge:
        for op in judge.supported(["aes-128-ctr"]):
            judge.check(op, jobs)


def check_gcm(backend, jobs):
    """Encrypts the jobs, then decrypts what they should give, with each third tag spoilt."""
    rng = random.Random(2)
    sealed = [(job, expected("aes-128-gcm-enc", job)) for job in jobs]
    opened = [replace(job, data=result.output, tag=result.tag) for job, result in sealed]
    opened[1::3] = [strategies.with_bad_tag(rng, job) for job in opened[1::3]]
    with Judge(backend) as judge:
        for op in judge.supported(["aes-128-gcm-enc", "aes-128-gcm-dec"]):
            judge.check(op, jobs if op.endswith("enc") else opened)


def test_gcm_counter_wraps_at_32_bits(backend):
    rng = random.Random(3)
    key, data = Key(secret=rng.randbytes(16)), rng.randbytes(16 * 40 + 5)
    counters = [(rng.getrandbits(128) | 2**32 - 1) - before for before in (0, 1, 2, 8, 17, 33, 40)]
    ivs = [oracle.gcm_iv_for_counter(key.secret, counter) for counter in counters]
    check_gcm(backend, [Job(data, key, iv) for iv in ivs])


def test_gcm_iv_and_tag_lengths(backend):
    rng = random.Random(4)
    key = Key(secret=rng.randbytes(16))
    check_gcm(
        backend,
        [
            Job(rng.randbytes(37), key, rng.randbytes(size), b"header", tag_len=4 + size % 13)
            for size in [*range(1, 41), 63, 64, 65, 127, 128, 129, 255, 256, 257]
        ],
    )


@pytest.mark.parametrize("kind", ["public", "private"])
def test_rsa_keys_of_every_shape(backend, kind):
    ops = [f"rsa-{bits}-{kind}" for bits in (512, 521, 1023, 1024)]
    with Judge(backend) as judge:
        judge.check_drawn(ops, strategies.rsa_batches, examples=5)


@pytest.mark.parametrize("kind", ["public", "private"])
def test_rsa_edge_inputs(backend, kind):
    with Judge(backend) as judge:
        for op in judge.supported([f"rsa-1024-{kind}"]):
            jobs = [
                Job(value.to_bytes(128), key if kind == "private" else key.only("n", "e"))
                for key in strategies.rsa_keys_of_every_shape(1024)
                for value in (0, 1, key.n - 1, key.p, key.q)
            ]
            judge.check(op, jobs)


@pytest.mark.parametrize("bits", [2048, 3072, 4096, 8192])
def test_rsa_at_the_usual_and_largest_sizes(backend, bits):
    with Judge(backend) as judge:
        for op in judge.supported([f"rsa-{bits}-public", f"rsa-{bits}-private"]):
            key, data = oracle.rsa_key(bits), b"\x7f" + random.Random(bits).randbytes(bits // 8 - 1)
            judge.check(op, [Job(data, key if "private" in op else key.only("n", "e"))], flags=0)


def modexp_bits(op):
    return int(op.removeprefix("modexp-"))


def test_modexp_with_odd_moduli(backend):
    ops = [f"modexp-{bits}" for bits in (1, 2, 31, 64, 65, 300, 512, 1024, 1031, 2048)]
    with Judge(backend) as judge:
        judge.check_drawn(ops, lambda op: strategies.modexp_batches(modexp_bits(op)), examples=4)


def test_modexp_with_even_moduli(backend):
    ops = [f"modexp-{bits}" for bits in (2, 33, 64, 129, 1024)]
    with Judge(backend) as judge:
        judge.check_drawn(ops, lambda op: strategies.modexp_batches(modexp_bits(op), False), 4)


def test_modexp_at_the_limits(backend):
    rng = random.Random(5)
    jobs = {
        "modexp-8192": Job(b"\xff" * 1023 + b"\xfe", Key(n=2**8192 - 1, d=0xABCD)),
        "modexp-512": Job(rng.randbytes(1024), Key(n=2**512 - 569, d=rng.randbytes(1024))),
        "modexp-1024": Job(rng.randbytes(128), Key(n=2**1023 + 1, d=2**1024 - 1)),
    }
    with Judge(backend) as judge:
        for op in judge.supported(list(jobs)):
            judge.check(op, [jobs[op]])


def test_the_oracles_long_division():
    """Moduli in runs of zeros and ones are what make a quotient digit's first guess wrong."""

    @strategies.seeded(100)
    @given(st.integers(2, 260), strategies.seeds)
    def agrees(bits, rng):
        judge.check(f"modexp-{bits}", [strategies.modexp_job(rng, bits, odd) for odd in (0, 1)])

    with Backend("ref") as ref, Judge(ref) as judge:
        agrees()
