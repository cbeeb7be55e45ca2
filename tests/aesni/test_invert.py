"""The curves' inversion against Python's."""

import platform
import random
import subprocess

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="aesni is x86-64 code")

PRIMES = {
    "25519": 2**255 - 19,
    "p256-field": 2**256 - 2**224 + 2**192 + 2**96 - 1,
    "p256-order": 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551,
    "largest": 2**256 - 189,
    "short": 2**61 - 1,
    "three": 3,
}


@pytest.mark.parametrize("p", PRIMES.values(), ids=PRIMES)
def test_inverses_match_python(cipherbed, p):
    rng = random.Random(p)
    edges = [sign * 2**bit + step for bit in range(257) for sign in (1, -1) for step in (-1, 0, 1)]
    numbers = [x % p for x in edges] + [rng.randrange(p) for _ in range(2000)]
    numbers += [pow(x, -1, p) for x in edges if x % p]
    data = b"".join(x.to_bytes(32, "little") + p.to_bytes(32, "little") for x in numbers)
    program = cipherbed.build / "tests/invert-driver"
    out = subprocess.run([program], input=data, capture_output=True, check=True, timeout=60).stdout
    inverses = [int.from_bytes(out[i : i + 32], "little") for i in range(0, len(out), 32)]
    assert inverses == [x and pow(x, -1, p) for x in numbers]
