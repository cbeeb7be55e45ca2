"""Keys that share a modulus, jobs for them, and a key server."""

import json
import math
from functools import cache

from cipherbed import servers
from support import oracle
from support.library import RSA_NO_BLINDING, RSA_NO_FAULT_CHECK, Job, Result, Status

UNGUARDED = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK  # blinding would hide the chosen inputs
PRIMES = (3, 5, 7, 11, 13, 17, 19, 23)
OP = "rsa-512-private"


@cache
def family(bits=512, exponents=PRIMES, p_bits=None, seed=0):
    """A key for each exponent."""
    first = oracle.rsa_key(bits, p_bits, math.prod(exponents), seed)
    return {e: oracle.rsa_key_from_primes(first.p, first.q, e) for e in exponents}


def job(rng, key, value=None):
    value = rng.randrange(key.n) if value is None else value
    return Job(value.to_bytes((key.n.bit_length() + 7) // 8), key, in_place=rng.random() < 0.5)


def is_root(result: Result, job: Job, key=None):
    key = key or job.key
    root = int.from_bytes(result.output)
    is_right = root < key.n and pow(root, key.e, key.n) == int.from_bytes(job.data)
    return result.status == Status.OK and is_right


def run_checked(backend, jobs, op=OP, flags=UNGUARDED):
    """The batch's counters, once every result has proved to be its input's root."""
    with backend.batch(op, jobs, flags) as batch:
        assert batch.run() == Status.OK, batch.message
        assert all(map(is_root, batch.results(), jobs))
        return batch.counters


class KeyServer(servers.KeyServer):
    def __init__(self, cipherbed, path, backend):
        super().__init__(cipherbed.program, path, "--backend", backend)

    def stop(self):
        """Its last counters. Any complaint, a sanitizer's too, fails the test."""
        counters = json.loads(super().stop())
        assert self.log().splitlines()[1:] == []
        return counters
