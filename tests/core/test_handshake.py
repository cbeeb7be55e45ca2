"""The library's part of a handshake's operations: what it refuses, and what a failure leaves."""

import ctypes
from dataclasses import replace

import pytest
from core.scripted import Scripted, tasks_of
from support import handshake_jobs, oracle
from support.handshake_oracle import OPS, ORDER
from support.library import ECDSA_FIXED_NONCE, FILL, CipherbedError, Job, Key, Result, Status

SIGN, VERIFY = "ecdsa-p256-sign", "ecdsa-p256-verify"


def between_valid_jobs(backend, op, job):
    """The job's result, and the batch's message. Its neighbours must be right."""
    before, after = handshake_jobs.valid(op)[:2]
    with backend.batch(op, [before, job, after], ECDSA_FIXED_NONCE) as batch:
        status = batch.run()
        first, result, last = batch.results()
    assert (first, last) == (oracle.expected(op, before), oracle.expected(op, after))
    assert status == result.status
    return result, batch.message


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize(
    ("op", "flaw", "cause", "reaches_backend"),
    [
        ("x25519", "u of order 8", "small order", True),
        ("p256-base", "a scalar of 0", "scalar is 0", False),
        ("p256-base", "a scalar of n", "not below the order", False),
        ("p256-ecdh", "a scalar of all ones", "not below the order", False),
        ("p256-ecdh", "a point in the hybrid form", "start with 04", False),
        ("p256-ecdh", "a point off the curve", "not on P-256", True),
        (SIGN, "a nonce of 0", "nonce is 0", False),
        (SIGN, "a nonce of n", "not below the order", False),
        (SIGN, "an s of 0", "r or s of 0", True),
        (VERIFY, "a point in the hybrid form", "start with 04", False),
        (VERIFY, "a changed digest", "signature does not verify", True),
        ("ml-kem-768-encaps", "3329 at 767", "not below 3329", True),
        ("ml-kem-768-decaps", "a changed end of ek", "hash of its encapsulation key", True),
    ],
)
def test_a_failure_leaves_zeros_and_its_cause(spy, op, flaw, cause, reaches_backend, in_place):
    job = replace(handshake_jobs.failing(op)[flaw], in_place=in_place)
    result, message = between_valid_jobs(spy, op, job)
    status = Status.AUTH_FAILED if op == VERIFY else Status.REJECTED
    assert result == Result(status, bytes(OPS[op][2]))
    assert cause in message
    assert len(spy.script.tasks) == 2 + reaches_backend


@pytest.mark.parametrize("op", OPS)
def test_an_input_of_the_wrong_length_is_refused_and_nothing_is_written(spy, op):
    job = handshake_jobs.valid(op)[0]
    lengths = {SIGN: [0, 65], VERIFY: [129, 194]}.get(op, [0, len(job.data) - 1, len(job.data) + 1])
    for length in lengths:
        result, message = between_valid_jobs(spy, op, replace(job, data=b"\x04" * length))
        assert result == Result(Status.BAD_LENGTH, FILL * OPS[op][2])
        assert f"not {length}" in message
    assert len(spy.script.tasks) == 2 * len(lengths)


def test_every_word_of_a_scalar_counts_in_its_range(ref):
    scalars = [k for at in range(0, 256, 32) for k in (1 << at, ORDER - 2**at, ORDER + 2**at)]
    scalars = [k for k in scalars if k < 2**256]
    results = ref.run("p256-base", [Job(k.to_bytes(32)) for k in scalars])
    assert [each.status for each in results] == [
        Status.OK if k < ORDER else Status.REJECTED for k in scalars
    ]


def test_only_an_x25519_result_that_is_all_zeros_is_rejected():
    def give_the_scalar(_instance, work, _error):
        for task in tasks_of(work):
            ctypes.memmove(task.out, task.in_, 32)
        return Status.OK

    jobs = [Job(value.to_bytes(32) + bytes(32)) for value in [0, *(1 << at for at in range(256))]]
    with Scripted().start(run=give_the_scalar) as backend:
        zero, *others = backend.run("x25519", jobs)
    assert zero.status == Status.REJECTED
    assert {each.status for each in others} == {Status.OK}


def test_a_backend_that_does_nothing_verifies_nothing():
    with Scripted().start(run=lambda *_: Status.OK) as idle:
        results = idle.run(VERIFY, handshake_jobs.valid(VERIFY))
    assert {each.status for each in results} == {Status.AUTH_FAILED}


@pytest.mark.parametrize(
    ("op", "secret", "cause"),
    [
        (SIGN, bytes(32), "is 0"),
        (SIGN, ORDER.to_bytes(32), "not below the order"),
        (SIGN, b"k" * 31, "32 bytes"),
        (SIGN, b"k" * 33, "32 bytes"),
        ("chacha20-poly1305-enc", b"k" * 16, "32 bytes"),
    ],
)
def test_a_bad_key_never_reaches_the_backend(spy, op, secret, cause):
    with pytest.raises(CipherbedError, match=cause) as refusal:
        spy.prepare(op, Key(secret=secret))
    assert refusal.value.status == Status.BAD_KEY
    assert not spy.script.materials
