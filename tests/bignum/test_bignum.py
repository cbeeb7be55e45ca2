"""The shared arithmetic against Python's integers, with limbs of both widths."""

import io
import math
import random
import subprocess

import pytest

LENGTHS = [*range(2, 260), 496, 1023, 1024, 2048, 8191, 8192]


@pytest.fixture(params=["bignum-driver", "bignum-driver-32"])
def program(request, cipherbed):
    return cipherbed.build / "tests" / request.param


def compute(program, letter, cases):
    """The answers to cases of (modulus, operand, argument)."""
    sizes = [(m.bit_length() + 7) // 8 for m, _, _ in cases]
    data = b"".join(
        letter + argument.to_bytes(4, signed=True) + n.to_bytes(2) + m.to_bytes(n) + a.to_bytes(n)
        for (m, a, argument), n in zip(cases, sizes, strict=True)
    )
    done = subprocess.run([program], input=data, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr, len(done.stdout)) == (0, b"", sum(sizes))
    answers = io.BytesIO(done.stdout)
    return [int.from_bytes(answers.read(size)) for size in sizes]


def moduli(rng):
    for bits in LENGTHS:
        yield from (2**bits - 1, 2 ** (bits - 1) + 1, rng.getrandbits(bits) | 2 ** (bits - 1) | 1)


def byte_limit(m):
    return 256 ** ((m.bit_length() + 7) // 8)


def test_the_second_driver_has_narrow_limbs(cipherbed):
    assert compute(cipherbed.build / "tests/bignum-driver-32", b"w", [(1, 0, 0)]) == [32]


def test_inversion(program):
    rng, cases = random.Random(7), []
    for m in moduli(rng):
        top_bit = 2 ** (m.bit_length() - 1)
        values = [1, 2, m - 1, m // 2, top_bit, *(rng.randrange(m) for _ in range(4))]
        cases += [(m, a, 0) for a in values if math.gcd(a, m) == 1]
    assert compute(program, b"i", cases) == [pow(a, -1, m) for m, a, _ in cases]


def test_shifts_and_powers_of_two_are_reduced(program):
    rng, cases = random.Random(8), []
    for m in [1, *moduli(rng)]:
        r_bits = -(-m.bit_length() // 64) * 64
        for bits in (0, -1, -r_bits, r_bits, 2 * r_bits, rng.randrange(-600, 3 * r_bits + 600)):
            cases.append((m, rng.choice([byte_limit(m) - 1, rng.randrange(m)]), bits))
    assert compute(program, b"s", cases) == [a * pow(2, bits, m) % m for m, a, bits in cases]
    assert compute(program, b"p", cases) == [pow(2, bits, m) for m, _, bits in cases]


def test_the_negated_inverse_of_several_limbs(program):
    cases = [(m, 0, 0) for m in [1, *moduli(random.Random(9))]]
    expected = [pow(-m, -1, byte_limit(m)) for m, _, _ in cases]
    assert compute(program, b"n", cases) == expected


def test_digits_straddle_limbs_and_are_zero_past_the_end(program):
    m = random.Random(10).getrandbits(128) | 2**127 | 1
    cases = [(m, 0, at) for at in range(200)]
    assert compute(program, b"d", cases) == [m >> at & 127 for _, _, at in cases]


def symbols(path):
    listed = subprocess.run(["nm", "-P", path], capture_output=True, text=True, check=True)
    return {line.split()[0] for line in listed.stdout.splitlines()}


def test_the_fault_check_and_the_backends_multiply_with_different_code(plain):
    """A fault in code that both had could cancel itself out."""
    check = symbols(plain.build / "obj/bignum/number.c.o")
    assert "montgomery_multiply" in check
    assert not [name for name in check if name.startswith("modulus_")]
    backends = {path.stem: symbols(path) for path in plain.build.glob("lib/cipherbed/*.so")}
    sharing = [name for name, has in backends.items() if "modulus_multiply" in has]
    assert sharing and "ref" not in sharing
    assert not [name for name in sharing if "montgomery_multiply" in backends[name]]
