"""Seeded RSA keys of awkward shapes. They are published here, so they protect nothing."""

import math
from dataclasses import dataclass

from .writer import byte_length, number

SMALL_PRIMES = math.prod(n for n in range(3, 2000) if all(n % k for k in range(2, n)))

# Where the search for the longest primes ends, so that it need not take minutes each time.
HEAD_START = {
    "p 1536": 830,
    "q 1536": 706,
    "p 2048": 3928,
    "q 2048": 2564,
    "p 4096": 3692,
    "q 4096": 374,
}


def prime_near(start: int, e: int, step: int = 2) -> int:
    """The first probable prime from `start` that suits e. Every use of a key verifies it."""
    candidate = start | 1
    while not (
        math.gcd(candidate, SMALL_PRIMES) == 1
        and math.gcd(candidate - 1, e) == 1
        and pow(3, candidate - 1, candidate) == 1
    ):
        candidate += step
    return candidate


@dataclass(frozen=True)
class Key:
    p: int
    q: int
    e: int

    @property
    def n(self) -> int:
        return self.p * self.q

    @property
    def d(self) -> int:
        return pow(self.e, -1, math.lcm(self.p - 1, self.q - 1))

    @property
    def length(self) -> int:
        return byte_length(self.n)

    def op(self, direction: str) -> str:
        return f"rsa-{self.n.bit_length()}-{direction}"

    def fields(self, names: str) -> dict[str, int]:
        p, q, d = self.p, self.q, self.d
        values = {"N": self.n, "E": self.e, "D": d, "P": p, "Q": q}
        values |= {"DP": d % (p - 1), "DQ": d % (q - 1), "QInv": pow(q, -1, p)}
        return {name: values[name] for name in names.split()}

    def public(self, value: int) -> bytes:
        return pow(value, self.e, self.n).to_bytes(self.length)

    def private(self, value: int) -> bytes:
        p, q, d = self.p, self.q, self.d
        mod_p, mod_q = pow(value, d % (p - 1), p), pow(value, d % (q - 1), q)
        root = mod_q + q * ((mod_p - mod_q) * pow(q, -1, p) % p)
        assert pow(root, self.e, self.n) == value
        return root.to_bytes(self.length)


def seeded_key(p_bits: int, q_bits: int, e: int = 65537, p_below_q: bool = False) -> Key:
    """A key of p_bits + q_bits bits. `p_below_q` orders primes of equal length."""
    primes = []
    for label, bits in ((f"p {p_bits}", p_bits), (f"q {q_bits}", q_bits)):
        start = number(label, bits) | 3 << (bits - 2) | 1
        primes.append(prime_near(start + HEAD_START.get(label, 0), e))
    if p_bits == q_bits:
        primes.sort(reverse=not p_below_q)
    return Key(primes[0], primes[1], e)
