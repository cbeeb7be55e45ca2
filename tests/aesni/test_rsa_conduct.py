"""What aesni's RSA must not do: leak secrets, disturb its caller's state, or fill a small stack."""

import platform
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")

SKIPPED, FLAGGED = 77, 99
KERNELS = [
    ("ifma", "rsa=lanes"),
    ("ifma", "rsa=limbs"),
    ("mulx", "rsa=lanes"),
    ("mulx", "rsa=single"),
    ("mulx", "mul=schoolbook"),
    ("mulx", "mul=karatsuba reduce=one-step"),
]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if done.returncode == SKIPPED:
        pytest.skip("this CPU cannot run these kernels")
    return done


def environment(build, arguments):
    done = run(build.build / "tests/rsa-environment", *arguments.split())
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def under_valgrind(build, arguments):
    if not shutil.which("valgrind"):
        pytest.skip("needs Valgrind")
    program = build.build / "tests/rsa-secrets"
    return run("valgrind", "-q", f"--error-exitcode={FLAGGED}", program, *arguments.split())


@pytest.mark.parametrize(("tier", "options"), [("baseline", ""), *KERNELS])
def test_no_branch_or_address_depends_on_a_secret(plain, tier, options):
    done = under_valgrind(plain, f"{tier} secrets {options}")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("path", "culprit"), [("single", "bn_power_public"), ("lanes", "bn_lanes_power_public")]
)
def test_branching_on_the_public_exponent_is_flagged(plain, path, culprit):
    done = under_valgrind(plain, f"mulx public-exponent rsa={path}")
    assert done.returncode == FLAGGED
    assert "depends on uninitialised" in done.stderr
    assert culprit in done.stderr


@pytest.mark.parametrize(("tier", "options"), KERNELS)
def test_any_floating_point_state_works_and_is_kept(cipherbed, tier, options):
    environment(cipherbed, f"{tier} floating-point {options}")


@pytest.mark.parametrize("tier", ["mulx", "ifma"])
def test_the_lanes_meet_no_denormal_and_wipe_their_secrets(cipherbed, tier):
    environment(cipherbed, f"{tier} lanes rsa=lanes")


@pytest.mark.parametrize(("tier", "options"), KERNELS)
def test_half_of_a_32_kib_coroutine_stack_is_enough(plain, tier, options):
    assert 1024 < int(environment(plain, f"{tier} stack {options}")) < 16 * 1024
