"""SHA-384, SHA-512 and their HMACs, where their 128-byte block and 16-byte length field matter."""

import random

import pytest
from peers.driving import assert_right, peer
from support.library import Job, Key

MANAGERS = [f"ipsec-mb:manager={name}" for name in ("auto", "sse", "avx", "avx2", "avx512")]
SPECS = ["ref", "ppu", "openssl", "openssl-latest", "aws-lc", "ipp", *MANAGERS]
LANE_BYTES = 65534  # ipsec-mb's longest job
LENGTHS = [*range(1, 260), 1500, LANE_BYTES - 1, LANE_BYTES]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("op", ["sha384", "sha512"])
def test_every_length_of_padding(spec, op):
    rng = random.Random(1)
    jobs = [Job(rng.randbytes(length)) for length in [0, *LENGTHS, LANE_BYTES + 1, 200_000]]
    with peer(spec) as backend:
        assert_right(backend, op, jobs)
        assert_right(backend, op, jobs[112:113])


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("op", ["hmac-sha384", "hmac-sha512"])
def test_keys_around_the_length_of_a_block(spec, op):
    rng = random.Random(1)
    keys = [Key(secret=rng.randbytes(size)) for size in (0, 1, 64, 65, 127, 128, 129, 240, 256)]
    jobs = [Job(rng.randbytes(n), key) for key in keys for n in (111, 112, 120, 127, 128)]
    jobs += [Job(rng.randbytes(length), rng.choice(keys)) for length in LENGTHS]
    with peer(spec) as backend:
        assert_right(backend, op, jobs)
