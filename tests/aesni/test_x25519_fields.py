"""X25519's fields at the bounds of their limbs, which random points never reach."""

import platform
import random
import subprocess
from array import array
from dataclasses import dataclass
from itertools import product

import pytest
from support.capabilities import CPU_FLAGS

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="aesni is x86-64 code")

P = 2**255 - 19


@dataclass
class Field:
    """What a field_*.h promises. `factor` and `product` have the range of each limb."""

    lanes: int
    starts: list
    factor: list
    product: list
    doubles: bool = False
    factor_mask: int = -1

    def value(self, limbs):
        return sum(limb << start for limb, start in zip(limbs, self.starts, strict=True)) % P

    def store(self, limb, k):
        return array("d", [limb << self.starts[k]]) if self.doubles else array("Q", [limb])

    def load(self, word, k):
        if not self.doubles:
            return word
        limb = array("d", word.to_bytes(8, "little"))[0] / 2 ** self.starts[k]
        assert limb.is_integer()
        return int(limb)


def radixes(low, high, bits, slack):
    margin = 2 ** (bits - slack)
    return range(int(low * 2**bits) - margin, int(high * 2**bits) + margin)


SCALAR = Field(1, [0, 51, 102, 153, 204], [range(2**54)] * 5, [range(2**51 + 2**13)] * 5)
FMA = Field(
    4,
    [0, 43, 85, 128, 170, 213],
    [radixes(-1, 2, bits, 18) for bits in (43, 42) * 3],
    [radixes(-0.5, 0.5, 43, 20), *(radixes(0, 1, bits, 20) for bits in (42, 43, 42, 43, 42))],
    doubles=True,
)
IFMA = Field(
    8,
    [0, 52, 104, 156, 208],
    [*[range(2**52)] * 4, range(2**47 + 2**7)],
    [range(2**56)] * 5,
    factor_mask=2**52 - 1,
)
PROGRAMS = {
    "scalar": (SCALAR, set()),
    "fma": (FMA, {"avx2", "fma"}),
    "ifma": (IFMA, {"avx512ifma", "avx512_vbmi2"}),
    "ifma-plain": (IFMA, {"aes", "sse4_1"}),
}


def make_cases(field):
    """Every limb at one end of its range, then near it, and then at either end or anywhere."""
    rng = random.Random(0)
    kinds = [field.factor, field.factor, field.product, field.product]
    for spread, ends in product([1, *[2**12, 2**36] * 8], product((0, -1), repeat=4)):
        yield [
            [limb[end ^ rng.randrange(spread)] for limb in limbs]
            for end, limbs in zip(ends, kinds, strict=True)
        ]
    for _ in range(1024):
        yield [[rng.choice([r[0], r[-1], 0, rng.choice(r)]) for r in limbs] for limbs in kinds]


@pytest.mark.parametrize("name", PROGRAMS)
def test_results_are_right_and_within_bounds(cipherbed, name):
    field, needs = PROGRAMS[name]
    if not needs <= CPU_FLAGS:
        pytest.skip(f"needs {' and '.join(sorted(needs))}")
    cases, lanes, limbs = list(make_cases(field)), field.lanes, len(field.starts)
    order = product(range(0, len(cases), lanes), range(4), range(limbs), range(lanes))
    data = b"".join(field.store(cases[i + lane][which][k], k) for i, which, k, lane in order)
    program = cipherbed.build / f"tests/x25519-{name}"
    done = subprocess.run([program], input=data, capture_output=True, check=True, timeout=60)
    words, size = array("Q", done.stdout), 7 * limbs * lanes
    for i, case in enumerate(cases):
        own = words[i // lanes * size :][i % lanes : size : lanes]
        a, b, c, d = map(field.value, case)
        for which, wanted in enumerate([a * b, a * a, c + d, c - d, c, c + 121665 * a]):
            found = [field.load(own[which * limbs + k], k) for k in range(limbs)]
            bounds = field.product
            if which >= 2:
                found, bounds = [limb & field.factor_mask for limb in found], field.factor
            assert field.value(found) == wanted % P, (which, case)
            assert all(limb in bound for limb, bound in zip(found, bounds, strict=True))
        assert field.value(own[-limbs:]) == a
        assert own[-1] << field.starts[-1] < 2**258  # a fraction's top limb has 54 bits
