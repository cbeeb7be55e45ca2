"""What the library does after the backend: chaining, tags, wiping and reports."""

from dataclasses import replace

import pytest
from core.scripted import Scripted, fail, tasks_of
from hypothesis import given
from hypothesis import strategies as st
from support import oracle, strategies
from support.library import CAP_COMPARES_TAG, Backend, Job, Key, Result, Status

AES = Key(secret=bytes(range(16)))
OPEN = "aes-128-gcm-dec"
PLAIN = b"attack at dawn, or soon after"
SEALED, TAG = oracle.gcm_encrypt(AES.secret, b"twelve bytes", b"aad", PLAIN)
GENUINE = Job(SEALED, AES, b"twelve bytes", b"aad", TAG)
CTR_JOB = Job(PLAIN, AES, b"i" * 16)


@pytest.mark.parametrize("op", ["aes-128-cbc-enc", "aes-128-cbc-dec", "aes-128-ctr"])
@strategies.seeded(25)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=5), st.booleans(), strategies.seeds)
def test_pieces_chained_through_next_iv_equal_the_whole(op, block_counts, overwrite_iv, rng):
    pieces = [rng.randbytes(16 * count) for count in block_counts]
    iv = strategies.counter_near_carry(rng, sum(block_counts)).to_bytes(16)
    whole = oracle.expected(op, Job(b"".join(pieces), AES, iv, next_iv=True))
    output = b""
    with Backend("ref") as ref:
        for piece in pieces:
            job = strategies.placed(rng, Job(piece, AES, iv, next_iv=True))
            with ref.batch(op, [job]) as batch:
                [raw], [memory] = batch.raw_jobs, batch.memory
                if overwrite_iv:
                    raw.next_iv = raw.iv
                assert batch.run() == Status.OK
                output += memory.out.read()
                iv = (memory.iv if overwrite_iv else memory.next_iv).read()
    assert (output, iv) == (whole.output, whole.next_iv)


def test_partial_block_uses_up_a_counter(ref):
    [result] = ref.run("aes-128-ctr", [Job(bytes(17), AES, b"\xff" * 16, next_iv=True)])
    assert result.next_iv == (1).to_bytes(16)


class ComparesTags(Scripted):
    def __init__(self):
        super().__init__(flags=CAP_COMPARES_TAG)

    def run(self, instance, work, error):
        wanted = [bytes(task.tag[: task.tag_len]) for task in tasks_of(work)]
        status = super().run(instance, work, error)
        for task, tag in zip(tasks_of(work), wanted, strict=True):
            if bytes(task.tag).startswith(tag):
                task.status = Status.OK
        return status


@pytest.mark.parametrize("script", [Scripted, ComparesTags])
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("tag_len", [4, 13, 16])
def test_every_bit_of_a_tag_counts_and_failure_leaves_zeros(script, in_place, tag_len):
    good = replace(GENUINE, tag=TAG[:tag_len], in_place=in_place)
    tags = [(int.from_bytes(good.tag) ^ 1 << bit).to_bytes(tag_len) for bit in range(8 * tag_len)]
    with script().start() as backend:
        first, *forged, last = backend.run(
            OPEN, [good, *(replace(good, tag=t) for t in tags), good]
        )
    assert first == last == Result(Status.OK, PLAIN)
    assert set(forged) == {Result(Status.AUTH_FAILED, bytes(len(PLAIN)))}


@pytest.mark.parametrize("flags", [0, CAP_COMPARES_TAG])
def test_backend_that_stops_working_authenticates_nothing(flags):
    class Tires(ComparesTags if flags else Scripted):
        def run(self, *arguments):
            return Status.OK if self.tasks else super().run(*arguments)

    with Tires().start() as backend:
        statuses = [backend.run(OPEN, [GENUINE])[0].status for _ in range(2)]
    assert statuses == [Status.OK, Status.AUTH_FAILED]


def test_device_error_fails_every_valid_job_and_zeroes_its_output():
    class Burns(Scripted):
        def run(self, instance, work, error):
            super().run(instance, work, error)
            return fail(error)

    jobs = [CTR_JOB, replace(CTR_JOB, in_place=True), replace(CTR_JOB, iv=b"")]
    with Burns().start() as backend, backend.batch("aes-128-ctr", jobs) as batch:
        assert batch.run() == Status.DEVICE_ERROR
        assert batch.message == "the device caught fire"
        *failed, invalid = batch.results()
    assert failed == [Result(Status.DEVICE_ERROR, bytes(len(PLAIN)))] * 2
    assert invalid.status == Status.BAD_IV


@pytest.mark.parametrize("status", [Status.PENDING, Status.BUSY])
def test_run_may_not_answer_as_a_queue_does(status):
    with Scripted().start(run=lambda *_: status) as backend:
        assert backend.run("aes-128-ctr", [CTR_JOB])[0].status == Status.DEVICE_ERROR


def test_declined_job_keeps_its_input():
    def decline(_instance, work, _error):
        tasks_of(work)[0].status = Status.UNSUPPORTED
        return Status.OK

    with Scripted().start(run=decline) as backend:
        results = backend.run("aes-128-ctr", [replace(CTR_JOB, in_place=True)])
    assert results == [Result(Status.UNSUPPORTED, PLAIN)]


def test_report_arrives_empty_and_goes_back_filled():
    def count(_instance, work, _error):
        report = work[0].report[0]
        report.cycles += 70
        report.device_ns += 9
        report.counters[report.counter_count] = (b"stalls", 3, 0)
        report.counter_count += 1
        return Status.OK

    with Scripted().start(run=count) as backend, backend.batch("aes-128-ctr", [CTR_JOB]) as batch:
        assert batch.run() == batch.run() == Status.OK
    report = batch.report
    assert (report.cycles, report.device_ns, report.counter_count) == (70, 9, 1)
    assert batch.counters == {"stalls": 3}
