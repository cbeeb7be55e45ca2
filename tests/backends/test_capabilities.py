"""Each backend declares what support/capabilities.py expects of it: no less and no more."""

import pytest
from support import capabilities
from support.capabilities import PROMISES, Promise
from support.library import (
    CAP_COMPARES_TAG,
    CAP_CONSTANT_TIME,
    CAP_ODD_MODULUS_ONLY,
    CLOCK_MEASURED,
    Backend,
    backend_names,
    op_name,
    op_names,
)


def declared(backend):
    for each in backend.info.capabilities[: backend.info.capability_count]:
        assert not each.flags & ~(CAP_CONSTANT_TIME | CAP_ODD_MODULUS_ONLY | CAP_COMPARES_TAG)
        algorithm, _ = capabilities.split(op_name(each.algorithm << 16 | each.min_bits))
        promise = Promise(
            constant_time=bool(each.flags & CAP_CONSTANT_TIME),
            bits=range(each.min_bits, each.max_bits + 1, each.step_bits or 1),
            max_len=each.max_len,
            odd_modulus_only=bool(each.flags & CAP_ODD_MODULUS_ONLY),
            compares_tag=bool(each.flags & CAP_COMPARES_TAG),
        )
        yield algorithm, promise


def test_the_table_has_every_backend_and_every_algorithm():
    assert set(PROMISES) == set(backend_names())
    assert set(PROMISES["ref"]) == {capabilities.split(op)[0] for op in op_names()}


@pytest.mark.parametrize("name", PROMISES)
def test_a_backend_declares_what_the_table_promises(spec_of, name):
    with Backend(spec_of(name)) as backend:
        found = list(declared(backend))
        assert (backend.info.clock != CLOCK_MEASURED) == (name in capabilities.SIMULATORS)
    expected = {algorithm: each.but(declines="") for algorithm, each in PROMISES[name].items()}
    assert dict(found) == expected
    assert len(found) == len(expected), "an algorithm is declared twice"
