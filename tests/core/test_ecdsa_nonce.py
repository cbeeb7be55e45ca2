"""The nonces that the library draws for ECDSA: RFC 6979's, and hedged with fresh randomness."""

import ctypes
import hashlib
import hmac
import os
import platform
import random
import shutil
from dataclasses import replace

import pytest
from core.probed import REF, use_probed_library
from core.scripted import Scripted, tasks_of
from support import handshake_oracle, oracle
from support.handshake_oracle import ORDER
from support.library import (
    ECDSA_FIXED_NONCE,
    FILL,
    ROOT,
    RSA_NO_BLINDING,
    RSA_NO_FAULT_CHECK,
    UNDER_ASAN,
    Backend,
    Job,
    Key,
    Result,
    Status,
)

SIGN = "ecdsa-p256-sign"
# RFC 6979, A.2.5
KEY = Key(secret=bytes.fromhex("c9afa9d845ba75166b5c215767b1d6934e50c3db36e89b127b8a622b120f6721"))
PRINTED_NONCES = {
    b"sample": "a6e3c57dd01abe90086538398355dd4c3b17aa873382b0f24d6129493d8aad60",
    b"test": "d16b6ae827f17175e040871a1c7ec3500192c4c92677336ec2537acaee0008e0",
}


def job_for(message):
    return Job(hashlib.sha256(message).digest(), KEY)


JOB = job_for(b"sample")
# One message in 2^32 has a first candidate that is too large. This one is from Go's crypto/ecdsa.
RETRIED = job_for(b"wv[vnX")


def candidates(job, additional=b""):
    """RFC 6979, sections 3.2 and 3.6."""
    seed = job.key.secret + (int.from_bytes(job.data[:32]) % ORDER).to_bytes(32) + additional
    k, v = bytes(32), b"\x01" * 32
    for separator in b"\x00", b"\x01":
        k = hmac.digest(k, v + separator + seed, "sha256")
        v = hmac.digest(k, v, "sha256")
    while True:
        yield (v := hmac.digest(k, v, "sha256"))
        k = hmac.digest(k, v + b"\x00", "sha256")
        v = hmac.digest(k, v, "sha256")


class KeepsNonces(Scripted):
    def run(self, instance, work, error):
        self.nonces = [ctypes.string_at(task.iv, task.iv_len) for task in tasks_of(work)]
        return super().run(instance, work, error)


def nonces(jobs, flags=0):
    with KeepsNonces().start() as backend:
        assert {result.status for result in backend.run(SIGN, jobs, flags)} == {Status.OK}
    return backend.script.nonces


@pytest.fixture(params=["as built", "portable SHA-256"])
def either_hash(request, monkeypatch):
    if request.param != "as built":
        use_probed_library(monkeypatch, no_sha=1)


def assert_as_python(jobs):
    with Backend(REF) as ref:
        results = ref.run(SIGN, jobs, ECDSA_FIXED_NONCE)
    assert results == [oracle.expected(SIGN, job) for job in jobs]


# ---- With ECDSA_FIXED_NONCE


def test_the_nonces_that_the_rfc_prints(either_hash):
    drawn = nonces([job_for(message) for message in PRINTED_NONCES], ECDSA_FIXED_NONCE)
    assert [nonce.hex() for nonce in drawn] == list(PRINTED_NONCES.values())


def test_digests_around_the_order_and_of_every_length(either_hash):
    rng = random.Random(1)
    # Subtracting the order from the last of these borrows through most bytes.
    numbers = [0, 1, ORDER - 1, ORDER, ORDER + 1, 2**256 - 1, 2**256 - 2**192]
    digests = [number.to_bytes(32) + tail for number in numbers for tail in (b"", b"\xff" * 32)]
    digests += [rng.randbytes(length) for length in range(1, 65)]
    digests += [b"\xff" * 31, bytes(16) + rng.randbytes(32)]
    assert_as_python([Job(digest, KEY) for digest in digests])


@pytest.mark.parametrize(("count", "place"), [(1, 0), (3, 1), (17, 15), (18, 16)])
def test_a_candidate_that_is_too_large_is_drawn_again_for_its_job_alone(either_hash, count, place):
    assert int.from_bytes(next(candidates(RETRIED))) >= ORDER
    assert_as_python([RETRIED if i == place else job_for(bytes([i])) for i in range(count)])


def test_given_and_refused_nonces_leave_the_drawn_ones_in_step(either_hash):
    rng = random.Random(2)
    ivs = [b"", b"", b"n" * 32, bytes(32)]
    jobs = [
        Job(rng.randbytes(32), Key(secret=rng.randbytes(32)), rng.choice(ivs)) for _ in range(40)
    ]
    assert_as_python([replace(job, in_place=rng.random() < 0.5) for job in jobs])


def test_on_a_cpu_without_sha_extensions(plain):
    if UNDER_ASAN or platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"):
        pytest.skip("needs qemu-x86_64, and a build that is not sanitized")
    options = ["--backend", "ref", "--op", SIGN, "--full", "--via", "qemu-x86_64 -cpu Westmere"]
    [check] = plain.results("check", *options, ROOT / "vectors/ecdsa.vec")["checks"]
    assert check["passed"] and not check["failed"] and not check["skip_reasons"]


# ---- Without it


@pytest.mark.parametrize("flags", [0, RSA_NO_BLINDING | RSA_NO_FAULT_CHECK])
def test_a_given_nonce_is_refused(spy, flags):
    with spy.batch(SIGN, [JOB, replace(JOB, iv=b"n" * 32), JOB], flags) as batch:
        assert batch.run() == Status.BAD_IV
        assert "library draws" in batch.message
        before, refused, after = batch.results()
    assert refused == Result(Status.BAD_IV, FILL * 64)
    assert before.status == after.status == Status.OK
    assert len(spy.script.tasks) == 2


@pytest.mark.parametrize("length", [1, 31, 33, 64])
def test_a_nonce_of_the_wrong_length_is_refused_even_with_the_flag(ref, length):
    [result] = ref.run(SIGN, [replace(JOB, iv=b"n" * length)], ECDSA_FIXED_NONCE)
    assert result.status == Status.BAD_IV


def test_signatures_differ_between_jobs_and_calls_and_all_verify(either_hash):
    with Backend(REF) as ref, ref.prepare(SIGN, KEY) as key:
        job = replace(JOB, key=key)
        results = [each for count in (1, 1, 33, 2) for each in ref.run(SIGN, [job] * count)]
    rs = {result.output[:32] for result in [*results, oracle.expected(SIGN, JOB)]}
    assert len(rs) == len(results) + 1
    point = handshake_oracle.p256_base(KEY.secret)
    for result in results:
        handshake_oracle.verify(point, result.output[:32], result.output[32:], JOB.data)


def test_forked_children_share_no_nonce(ref):
    def signature():
        return ref.run(SIGN, [replace(JOB, key=key)])[0].output

    def in_child():
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.write(writer, signature())
            finally:
                os._exit(0)
        os.close(writer)
        os.waitpid(child, 0)
        with open(reader, "rb") as pipe:
            return pipe.read()

    with ref.prepare(SIGN, KEY) as key:
        signatures = [signature(), in_child(), in_child(), signature()]
    assert {len(each) for each in signatures} == {64}
    assert len({each[:32] for each in signatures}) == 4


@pytest.mark.parametrize("no_sha", [0, 1])
def test_with_stuck_randomness_a_nonce_still_depends_on_the_key_and_digest(monkeypatch, no_sha):
    use_probed_library(monkeypatch, stuck=7, no_sha=no_sha)
    for job in JOB, job_for(b"test"), replace(JOB, key=Key(secret=b"k" * 32)):
        assert nonces([job]) == [next(candidates(job, additional=b"\x07" * 32))]
    assert len(set(nonces([JOB] * 20))) == 20


def test_without_randomness_nothing_is_signed(monkeypatch):
    use_probed_library(monkeypatch, no_random=1)
    with Scripted().start() as spy, spy.batch(SIGN, [JOB] * 2) as batch:
        assert batch.run() == Status.DEVICE_ERROR
        assert "no randomness" in batch.message
        assert batch.results() == [Result(Status.DEVICE_ERROR, bytes(64))] * 2
        assert not spy.script.tasks
        assert spy.run(SIGN, [JOB], ECDSA_FIXED_NONCE) == [oracle.expected(SIGN, JOB)]


def test_a_nonce_is_wiped_after_its_batch(spy):
    spy.run(SIGN, [JOB] * 3)
    assert [ctypes.string_at(task.iv, 32) for task in spy.script.tasks] == [bytes(32)] * 3
