"""P-256's fields: the bounds of their limbs, which random points never reach, and ADX's secrets."""

import platform
import random
import subprocess
from array import array
from itertools import product

import pytest
from aesni.test_p256 import N, P
from support.capabilities import CPU_FLAGS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="aesni is x86-64 code")


def drive(build, command, needs, data):
    if not set(needs.split()) <= CPU_FLAGS:
        pytest.skip(f"needs {needs}")
    program, *arguments = command.split()
    command = [build.build / "tests" / program, *arguments]
    return subprocess.run(command, input=data, capture_output=True, check=True, timeout=60).stdout


def value(limbs, bits):
    return sum(int(limb) << bits * i for i, limb in enumerate(limbs))


@pytest.mark.parametrize(("kernels", "needs"), [("baseline", ""), ("adx", "adx bmi2")])
def test_words_that_carry_everywhere(cipherbed, kernels, needs):
    rng = random.Random(0)
    words = [0, 1, 2**32 - 1, 2**32, 2**63, 2**64 - 2**32, 2**64 - 2**32 + 1, 2**64 - 1]
    edges = [0, 1, 2, N - 1, N, P - 2, P - 1, 2**256 - P, 2**256 - N, P // 2, P // 2 + 1]
    pairs = list(product(edges, repeat=2))
    pairs += [[value(rng.choices(words, k=4), 64) % P for _ in "ab"] for _ in range(5000)]
    data = b"".join(x.to_bytes(32, "little") for pair in pairs for x in pair)
    out = drive(cipherbed, f"p256-words {kernels}", needs, data)
    found = (int.from_bytes(out[i : i + 32], "little") for i in range(0, len(out), 32))
    over_p, over_n = pow(2, -256, P), pow(2, -256, N)
    for (a, b), (by_p, by_n, *rest) in zip(pairs, zip(*[found] * 5, strict=True), strict=True):
        assert [by_p, *rest] == [a * b * over_p % P, a * a * over_p % P, (a + b) % P, (a - b) % P]
        assert by_n == a * b * over_n % N or min(a, b) >= N


def check_lanes(build, program, needs, code, lanes, bits, cases, is_product, is_reduced):
    """A case is the limbs of a, b and c, as p256_lanes.h takes them."""
    limbs = len(cases[0][0])
    groups = [cases[i : i + lanes] for i in range(0, len(cases), lanes)]
    rows = product(groups, range(3), range(limbs))
    data = array(code, (case[which][limb] for group, which, limb in rows for case in group))
    out = drive(build, program, needs, data.tobytes())
    as_limbs, as_words, size = array(code, out), array("Q", out), lanes * (3 * limbs + 5)
    over_r = pow(2, -bits * limbs, P)
    for i, case in enumerate(cases):
        lane = slice(i // lanes * size + i % lanes, (i // lanes + 1) * size, lanes)
        ab, aa, reduced = (as_limbs[lane][j * limbs : (j + 1) * limbs] for j in range(3))
        a, b, c = (value(each, bits) for each in case)
        found = [value(each, bits) % P for each in (ab, aa, reduced)]
        assert found == [a * b * over_r % P, a * a * over_r % P, c % P], case
        assert is_product(ab) and is_product(aa) and is_reduced(reduced), case
        words = value(as_words[lane][-5:], 64)
        assert words % P == found[0], case
        assert words < 2 * P or b >> bits * (limbs - 1) > 2**50, case  # IFMA's fe_from_words


def test_fma_limbs_at_their_greatest_weights(cipherbed):
    rng = random.Random(0)

    def element(weight, signs):
        """Low bits vary, so that the roundings do too."""
        bounds = [2**47 + 2**6] * 5 + [2**30]
        slack = rng.choice([0, 2**3, 2**24])
        pairs = zip(signs, bounds, strict=True)
        return [sign * (weight * bound - rng.randint(0, slack)) for sign, bound in pairs]

    def from_words():
        return [rng.choice([0, 2**48 - 1, 2**48 - 1, rng.getrandbits(48)]) for _ in range(6)]

    patterns = [*product((1, -1), repeat=6), *[(1,) * 6, (-1,) * 6, (1, -1) * 3] * 64]
    cases = []
    for signs in patterns * 4:
        other = rng.choice([signs, rng.choice(patterns)])
        cases += [(element(w, signs), element(4 // w, other), element(4, other)) for w in (1, 2)]
        cases += [(element(1, signs), from_words(), element(3, other))]

    def is_reduced(limbs, top=2**33):
        return all(abs(limb) <= 2**47 + 2**6 for limb in limbs[:5]) and abs(limbs[5]) < top

    def is_product(limbs):
        return is_reduced(limbs, 2**31)

    check_lanes(cipherbed, "p256-fma", "avx2 fma", "d", 4, 48, cases, is_product, is_reduced)


@pytest.mark.parametrize(
    ("program", "needs"), [("p256-ifma", "avx512ifma avx512_vbmi2"), ("p256-ifma-plain", "avx2")]
)
def test_ifma_limbs_at_their_bounds(cipherbed, program, needs):
    rng = random.Random(0)
    most = 201 * 2**48 // 100  # the top limb after fe_reduce

    def element(top):
        low = [rng.choice([0, 1, 2**52 - 1, 2**52 - 1, rng.getrandbits(52)]) for _ in range(4)]
        return [*low, rng.choice([0, 2**48 - 1, 2**48, top - 1])]

    def a_sum():
        terms = [(rng.choice([1, -1]), element(3 * most // 2)) for _ in range(4)]
        return [sum(sign * term[i] for sign, term in terms) for i in range(5)]

    cases = [(element(most), element(rng.choice([most, 2**52])), a_sum()) for _ in range(2000)]

    def is_reduced(limbs, top=most):
        return all(0 <= limb < 2**52 for limb in limbs) and limbs[4] < top

    def is_product(limbs):
        return is_reduced(limbs, most + 2**48)

    check_lanes(cipherbed, program, needs, "q", 8, 52, cases, is_product, is_reduced)
