"""`check` and `cross` on every backend: all that it promises passes, and only what the table
allows is skipped."""

import pytest
from support import capabilities
from support.capabilities import PROMISES, RUNNABLE, SIMULATORS
from support.library import ROOT

SLOW = SIMULATORS | {"ref", "opencl", "hybrid"}
SMALL_MODULI = (65, 512, 521, 1024)
# Hashing 512 MiB takes seconds, so it is left to the backends that count its length themselves.
HASH_512_MIB = {"aesni", "ipsec-mb"}


def ops_of(name, moduli=None):
    """The value of --op for all that a backend promises, with only these sizes of modulus."""
    ops = []
    for algorithm in PROMISES[name]:
        sized = moduli and capabilities.works_on_numbers(algorithm)
        ops += [algorithm.replace("*", str(bits)) for bits in moduli] if sized else [algorithm]
    return ",".join(op for op in ops if "*" in op or capabilities.promise_for(name, op))


def is_allowed_skip(name, op, reason):
    promise = capabilities.promise_for(name, op)
    if reason.startswith(("another hash", "another curve")):  # no backend gets those cases
        return True
    if not promise:
        return reason == "unsupported operation"
    return (
        promise.may_decline(reason)
        or (promise.odd_modulus_only and reason.startswith("an even modulus"))
        or reason.startswith(f"more than {promise.max_len} bytes")
    )


def assert_conforms(name, checks):
    passed = {capabilities.split(check["op"])[0] for check in checks if check["passed"]}
    assert passed == set(PROMISES[name])
    assert not any(check["failed"] for check in checks)
    skips = {(check["op"], reason) for check in checks for reason in check["skip_reasons"]}
    assert {skip for skip in skips if not is_allowed_skip(name, *skip)} == set()


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_bundled_vectors(plain, spec_of, name):
    """A sample that `check` takes depends on the clock, so a slow backend gets a fixed one."""
    sample = [ROOT / "vectors", "--op", ops_of(name, SMALL_MODULI)] if name in SLOW else []
    checks = plain.results("check", "--backend", spec_of(name), "--full", *sample)["checks"]
    assert_conforms(name, checks)


@pytest.mark.parametrize("name", sorted(SLOW))
def test_a_slow_backend_passes_a_sample_of_the_published_vectors(plain, spec_of, name):
    checks = plain.results("check", "--backend", spec_of(name), "--seconds", 1)["checks"]
    assert any(check["passed"] and not check["source"].endswith(".vec") for check in checks)


@pytest.mark.parametrize("name", RUNNABLE)
def test_cross(plain, spec_of, name, tmp_path):
    def cross(ops, rounds):
        options = ["--op", ops, "--kind", "*" if name in HASH_512_MIB else "[!v]*"]
        options += ["--seed", 1, "--rounds", rounds, "--save", tmp_path]
        return plain.results("cross", "--backend", spec_of(name), *options)["checks"]

    checks = cross(ops_of(name, SMALL_MODULI), 1) if name in SIMULATORS else cross(ops_of(name), 2)
    # The first rounds keep to short keys, and without IFMA ipp declines all of those.
    if name not in SLOW and capabilities.promise_for(name, "rsa-2048-private"):
        checks += cross("rsa-2048-private", 1)
    assert_conforms(name, checks)
