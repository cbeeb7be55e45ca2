"""What the library refuses, so that no backend has to."""

import ctypes
from dataclasses import replace

import pytest
from cipherbed.abi import CJob
from core.scripted import Scripted
from support import oracle
from support.library import (
    FILL,
    MAX_BATCH_BYTES,
    MAX_BATCH_JOBS,
    MAX_MESSAGE_BYTES,
    Backend,
    Job,
    Key,
    Status,
)

AES = Key(secret=bytes(range(16)))
RSA = oracle.rsa_key(512)
CBC, CTR, SEAL, OPEN = "aes-128-cbc-enc", "aes-128-ctr", "aes-128-gcm-enc", "aes-128-gcm-dec"
ECB, PUBLIC, PRIVATE = "aes-128-ecb-dec", "rsa-512-public", "rsa-512-private"
CHACHA = "chacha20-poly1305-enc"
SEALED, TAG = oracle.gcm_encrypt(AES.secret, b"twelve bytes", b"aad", b"x" * 32)
VALID = {
    ECB: Job(b"x" * 32, AES),
    CBC: Job(b"x" * 32, AES, b"i" * 16),
    CTR: Job(b"x" * 32, AES, b"i" * 16),
    SEAL: Job(b"x" * 32, AES, b"twelve bytes", b"aad"),
    OPEN: Job(SEALED, AES, b"twelve bytes", b"aad", TAG),
    CHACHA: Job(b"x" * 32, Key(secret=bytes(32)), b"twelve bytes", b"aad"),
    "ghash": Job(b"x" * 32, AES),
    "sha256": Job(b"x" * 32),
    "hmac-sha1": Job(b"x" * 32, AES),
    PUBLIC: Job(b"x" * 64, RSA),
    PRIVATE: Job(b"x" * 64, RSA),
    "modexp-512": Job(b"x" * 64, RSA.only("n", "d")),
}


def assert_only_the_middle_job_is_refused(spy, op, batch, status, cause):
    assert batch.run() == status
    assert cause in batch.message
    before, refused, after = batch.results()
    assert before == after == oracle.expected(op, VALID[op])
    assert refused.status == status
    assert set(refused.output + refused.tag + refused.next_iv) <= set(FILL), "it wrote something"
    assert len(spy.script.tasks) == 2


@pytest.mark.parametrize(
    ("op", "changes", "status", "cause"),
    [
        (ECB, {"data": bytes(17)}, Status.BAD_LENGTH, "multiple of 16"),
        (CBC, {"data": bytes(15), "next_iv": True}, Status.BAD_LENGTH, "multiple of 16"),
        (ECB, {"iv": bytes(16)}, Status.BAD_IV, "no IV"),
        ("sha256", {"iv": bytes(16)}, Status.BAD_IV, "no IV"),
        (CBC, {"iv": b""}, Status.BAD_IV, "16 bytes"),
        (CBC, {"iv": bytes(17)}, Status.BAD_IV, "not 17"),
        (CTR, {"iv": bytes(12)}, Status.BAD_IV, "not 12"),
        ("ghash", {"iv": bytes(15)}, Status.BAD_IV, "not 15"),
        (SEAL, {"iv": b""}, Status.BAD_IV, "1 or more"),
        (SEAL, {"tag_len": 3}, Status.BAD_LENGTH, "4 to 16"),
        (SEAL, {"tag_len": 17}, Status.BAD_LENGTH, "4 to 16"),
        (OPEN, {"tag": b""}, Status.BAD_LENGTH, "4 to 16"),
        (OPEN, {"tag": TAG[:3]}, Status.BAD_LENGTH, "4 to 16"),
        (CHACHA, {"iv": bytes(8)}, Status.BAD_IV, "not 8"),
        (CHACHA, {"iv": bytes(24)}, Status.BAD_IV, "not 24"),
        (CHACHA, {"tag_len": 15}, Status.BAD_LENGTH, "16 bytes"),
        (CTR, {"aad": b"aad"}, Status.BAD_LENGTH, "no AAD"),
        ("hmac-sha1", {"tag": TAG}, Status.BAD_LENGTH, "no tag"),
        (SEAL, {"next_iv": True}, Status.BAD_ARGUMENT, "next IV"),
        (CTR, {"key": None}, Status.BAD_KEY, "needs a key"),
        (PRIVATE, {"key": None}, Status.BAD_KEY, "needs a key"),
        (PUBLIC, {"data": bytes(63)}, Status.BAD_LENGTH, "64 bytes"),
        (PRIVATE, {"data": bytes(65)}, Status.BAD_LENGTH, "64 bytes"),
        (PUBLIC, {"data": RSA.n.to_bytes(64)}, Status.OUT_OF_RANGE, "not below"),
        (PRIVATE, {"data": (RSA.n + 1).to_bytes(64)}, Status.OUT_OF_RANGE, "not below"),
        (PRIVATE, {"data": b"\xff" * 4 + bytes(60)}, Status.OUT_OF_RANGE, "not below"),
        ("modexp-512", {"data": b"x" * 1025}, Status.TOO_LARGE, "8192 bits"),
    ],
)
def test_invalid_job(spy, op, changes, status, cause):
    with spy.batch(op, [VALID[op], replace(VALID[op], **changes), VALID[op]]) as batch:
        assert_only_the_middle_job_is_refused(spy, op, batch, status, cause)


@pytest.mark.parametrize(
    ("op", "member", "value", "status", "cause"),
    [
        *[
            (SEAL, name, None, Status.BAD_ARGUMENT, "null")
            for name in ["in_", "out", "iv", "aad", "tag"]
        ],
        *[
            (SEAL, name, size, Status.TOO_LARGE, "1 GiB")
            for name in ["in_len", "iv_len", "aad_len"]
            for size in [MAX_MESSAGE_BYTES + 1, 2**32 + 12, 2**64 - 1]
        ],
        (SEAL, "tag_len", 2**32 + 16, Status.BAD_LENGTH, "4 to 16"),
        (CTR, "out_len", 31, Status.BAD_LENGTH, "room for 32"),
        ("hmac-sha1", "out_len", 19, Status.BAD_LENGTH, "room for 20"),
        (PUBLIC, "out_len", 63, Status.BAD_LENGTH, "room for 64"),
    ],
)
def test_invalid_pointer_or_length(spy, op, member, value, status, cause):
    with spy.batch(op, [VALID[op]] * 3) as batch:
        setattr(batch.raw_jobs[1], member, value)
        assert_only_the_middle_job_is_refused(spy, op, batch, status, cause)


@pytest.mark.parametrize(
    ("shift", "status"),
    [(shift, Status.BAD_ARGUMENT) for shift in (-31, -1, 1, 31)]
    + [(shift, Status.OK) for shift in (-32, 0, 32)],
)
def test_buffers_may_touch_or_coincide_but_not_overlap(ref, shift, status):
    memory = ctypes.create_string_buffer(96)
    with ref.batch(CTR, [VALID[CTR]]) as batch:
        batch.raw_jobs[0].in_ = ctypes.addressof(memory) + 32
        batch.raw_jobs[0].out = ctypes.addressof(memory) + 32 + shift
        assert batch.run() == status
    assert any(memory.raw) == (status == Status.OK)


def test_key_made_for_something_else(spy, ref):
    with spy.prepare(CBC, AES) as other_op, ref.prepare(CTR, AES) as other_backend:
        for op, key in [(CTR, other_op), (CTR, other_backend), ("sha256", other_op)]:
            [result] = spy.run(op, [replace(VALID[op], key=key)])
            assert result.status == Status.BAD_KEY
    assert not spy.script.tasks


@pytest.mark.parametrize(
    ("member", "value", "status"),
    [
        ("size", 0, Status.BAD_ARGUMENT),
        ("jobs", None, Status.BAD_ARGUMENT),
        ("flags", 8, Status.BAD_ARGUMENT),
        ("flags", 1 << 63, Status.BAD_ARGUMENT),
        ("op", 0, Status.NOT_FOUND),
        ("op", 0x0601_0100, Status.NOT_FOUND),
        ("count", MAX_BATCH_JOBS + 1, Status.TOO_LARGE),
    ],
)
@pytest.mark.parametrize("start", ["run", "submit"])
def test_invalid_batch(spy, start, member, value, status):
    with spy.batch(CTR, [VALID[CTR]]) as batch:
        setattr(batch.raw, member, value)
        assert getattr(batch, start)() == status
        assert batch.message
        assert not batch.raw.in_flight
    assert not spy.script.tasks


def test_report_must_have_a_size_but_is_optional(ref):
    with ref.batch(CTR, [VALID[CTR]]) as batch:
        batch.report.size = 0
        assert batch.run() == Status.BAD_ARGUMENT
        batch.raw.report = None
        assert batch.run() == Status.OK


@pytest.mark.parametrize(("extra", "status"), [(0, Status.OK), (1, Status.TOO_LARGE)])
def test_limit_on_a_batchs_bytes(extra, status):
    """The backend does nothing, so the gibibytes need not exist."""
    count = MAX_BATCH_BYTES // MAX_MESSAGE_BYTES
    idle = Scripted().start(run=lambda *_: Status.OK)
    with idle, idle.batch(CTR, [replace(VALID[CTR], in_place=True)] * (count + 1)) as batch:
        for job, size in zip(batch.raw_jobs, [MAX_MESSAGE_BYTES] * count + [extra], strict=True):
            job.in_len = job.out_len = size
        assert batch.run() == status
        assert {job.status for job in batch.raw_jobs} == {status}
        assert ("8 GiB" in batch.message) == bool(extra)


def test_batch_of_the_most_jobs_allowed(ref):
    with ref.batch(ECB, [Job(b"", AES)]) as batch:
        jobs = (CJob * MAX_BATCH_JOBS).from_buffer(bytearray(batch.raw_jobs) * MAX_BATCH_JOBS)
        batch.raw.jobs, batch.raw.count = jobs, MAX_BATCH_JOBS
        assert batch.run() == jobs[0].status == jobs[-1].status == Status.OK


def test_backend_never_sees_an_empty_batch():
    with Scripted().start(run=lambda *_: Status.DEVICE_ERROR) as backend:
        assert backend.run(CTR, []) == []
        assert backend.run(CTR, [Job(b"x", AES)])[0].status == Status.BAD_IV


def test_backend_never_sees_a_null_pointer(spy):
    spy.run(SEAL, [Job(key=AES, iv=b"i")])
    spy.run("ghash", [Job(key=AES)])
    assert all(task.in_ and task.out and task.iv and task.aad for task in spy.script.tasks)
    assert [task.iv_len for task in spy.script.tasks] == [1, 16]


def test_backends_own_limit_counts_input_and_aad():
    jobs = [replace(VALID[SEAL], aad=bytes(size), in_place=True) for size in (8, 9)]
    with Scripted(max_len=40).start() as backend:
        assert [result.status for result in backend.run(SEAL, jobs)] == [
            Status.OK,
            Status.UNSUPPORTED,
        ]
        assert len(backend.script.tasks) == 1


def test_undeclared_operation_is_unsupported():
    with Backend("table") as table:
        assert table.run("sha1", [Job(b"abc")])[0].status == Status.UNSUPPORTED


def test_first_failure_is_the_one_reported_and_user_is_untouched(ref):
    jobs = [VALID[OPEN], replace(VALID[OPEN], tag=bytes(16)), replace(VALID[OPEN], iv=b"")]
    with ref.batch(OPEN, jobs) as batch:
        for job in batch.raw_jobs:
            job.user = 1234
        assert batch.run() == Status.AUTH_FAILED
        assert "tag" in batch.message
        assert [job.status for job in batch.raw_jobs] == [
            Status.OK,
            Status.AUTH_FAILED,
            Status.BAD_IV,
        ]
        assert {job.user for job in batch.raw_jobs} == {1234}
