"""Launches every kernel of the backends named, on as little as will show a race. For Oclgrind."""

import random
import sys

from gpu.devices import ONE_OF_EACH, agree, messages, rippling_jobs
from support import oracle, strategies
from support.library import Backend, Job, Key


def symmetric(backend):
    for op in ONE_OF_EACH:
        agree(backend, op, messages(op, [0, 530, 17]))
    odd_iv = Job(bytes(20), Key(secret=bytes(32)), iv=bytes(33))
    agree(backend, "aes-256-gcm-enc", [odd_iv])


def power(backend):
    agree(backend, "modexp-700", rippling_jobs(700, 2))


def crt(backend):
    key = oracle.rsa_key(512)
    agree(
        backend, "rsa-512-private", [strategies.rsa_job(random.Random(1), "rsa-512-private", key)]
    )


if __name__ == "__main__":
    with Backend(sys.argv[1]) as opened:
        assert "Oclgrind" in opened.facts["device"]
        for part in sys.argv[2:]:
            {"symmetric": symmetric, "power": power, "crt": crt}[part](opened)
