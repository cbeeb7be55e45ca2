"""Opening a peer, and holding it to the oracle."""

import pytest
from support import oracle
from support.library import RSA_NO_BLINDING, RSA_NO_FAULT_CHECK, Backend, CipherbedError, Status

BARE = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK


def peer(spec):
    try:
        return Backend(spec)
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE:
            raise
        pytest.skip(error.message)


def assert_right(backend, op, jobs):
    """Runs the jobs as one batch, and returns its counters."""
    with backend.batch(op, jobs, BARE if op.startswith("rsa") else 0) as batch:
        batch.run()
        for index, (job, result) in enumerate(zip(jobs, batch.results(), strict=True)):
            assert result.status in (Status.OK, Status.AUTH_FAILED), batch.message
            right = result == oracle.expected(op, job)  # too long for pytest to explain
            assert right, f"{op}: job {index}, of {len(job.data)} bytes"
        return batch.counters


def assert_refuses_key(backend, op, key, reason):
    with pytest.raises(CipherbedError, match=reason) as refusal:
        backend.prepare(op, key)
    assert refusal.value.status == Status.UNSUPPORTED
