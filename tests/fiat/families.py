"""Keys that share a modulus, jobs for them, and a key server."""

import json
import math
import signal
import subprocess
from functools import cache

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


class KeyServer:
    def __init__(self, cipherbed, path, backend):
        self.command = [cipherbed.program, "keyserver", "--socket", path, "--backend", backend]
        self.path = path
        self.spec = f"keyserver:socket={path}"

    def start(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(self.command, text=True, **pipes)
        assert self.process.stderr.readline().startswith("Listening on")
        return self

    def counters(self):
        self.process.send_signal(signal.SIGUSR1)
        return json.loads(self.process.stdout.readline())

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def stop(self):
        """Its last counters. A sanitizer's report, of a leak too, fails the test."""
        self.process.terminate()
        out, err = self.process.communicate(timeout=30)
        assert (self.process.returncode, err) == (0, "")
        return json.loads(out)

    __enter__ = start

    def __exit__(self, error, *_):
        if self.process.returncode is None:
            (self.kill if error else self.stop)()
