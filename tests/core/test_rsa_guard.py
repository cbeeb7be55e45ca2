"""Blinding and the fault check."""

import ctypes
import random

import pytest
from core.scripted import Scripted, tasks_of
from support import oracle, strategies
from support.library import RSA_NO_BLINDING, RSA_NO_FAULT_CHECK, Job, Result, Status

OP = "rsa-521-private"
KEY = oracle.rsa_key(521)
JOB = Job((2**500 + 12345).to_bytes(66), KEY)
ALL_FLAGS = [0, RSA_NO_BLINDING, RSA_NO_FAULT_CHECK, RSA_NO_BLINDING | RSA_NO_FAULT_CHECK]


@pytest.mark.parametrize("flags", ALL_FLAGS)
@pytest.mark.parametrize("bits", [512, 521])
def test_guards_never_change_a_result(ref, bits, flags):
    op, rng = f"rsa-{bits}-private", random.Random(flags)
    jobs = [
        strategies.rsa_job(rng, op, key) for key in strategies.rsa_keys_of_every_shape(bits) * 8
    ]
    assert ref.run(op, jobs, flags) == [oracle.expected(op, job) for job in jobs]


@pytest.mark.parametrize("flags", ALL_FLAGS)
def test_blinding_gives_the_backend_a_new_number_every_time(spy, flags):
    for count in 300, 2:  # enough to outlast one random factor; then the same key made afresh
        assert spy.run(OP, [JOB] * count, flags) == [oracle.expected(OP, JOB)] * count
    seen = set(spy.script.inputs)
    if flags & RSA_NO_BLINDING:
        assert seen == {JOB.data}
    else:
        assert len(seen - {JOB.data}) == 302
        assert all(int.from_bytes(number) < KEY.n for number in seen)


class Faulty(Scripted):
    """Adds `error` to the second result of a batch."""

    def __init__(self, error):
        super().__init__()
        self._error = error

    def run(self, instance, work, error):
        status = super().run(instance, work, error)
        task = tasks_of(work)[1]
        wrong = int.from_bytes(ctypes.string_at(task.out, task.len)) + self._error
        ctypes.memmove(task.out, wrong.to_bytes(task.len), task.len)
        return status


@pytest.mark.parametrize("flags", ALL_FLAGS)
@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("error", [1, KEY.p, KEY.q], ids=["one", "right mod p", "right mod q"])
def test_fault_is_withheld(flags, in_place, error):
    """A result that is right modulo one prime only would give that prime away."""
    with Faulty(error).start() as backend:
        first, faulty, last = backend.run(OP, [Job(JOB.data, KEY, in_place=in_place)] * 3, flags)
    assert first == last == oracle.expected(OP, JOB)
    if flags & RSA_NO_FAULT_CHECK:
        assert faulty.status == Status.OK and faulty != first
    else:
        assert faulty == Result(Status.FAULT, bytes(66))


def test_unreduced_result_is_a_fault():
    with Faulty(KEY.n).start() as backend:
        assert backend.run(OP, [JOB] * 2, RSA_NO_BLINDING)[1] == Result(Status.FAULT, bytes(66))
