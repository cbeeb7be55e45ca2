"""aesni's ChaCha20-Poly1305: how batches share lanes, its counters, and Poly1305 at its bounds."""

import platform
import random
import struct
import subprocess
from functools import cache
from itertools import product

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from support.library import BUILD, PAGE_END, Job, Key, Status

from aesni import tiers

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="aesni is x86-64 code")
on_every_tier = pytest.mark.parametrize("spec", tiers.specs("chacha"), ids=tiers.short_name)

P = 2**130 - 5
LARGEST_R = 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF


def check(backend, rng, shapes, iv=None):
    """One batch each way, with a job of its own key for each pair of text and AAD lengths."""
    sealing, opening = [], []
    for length, aad_length in shapes:
        key, text = Key(secret=rng.randbytes(32)), rng.randbytes(length)
        offset = rng.choice([PAGE_END, rng.randrange(64)])
        fields = {"iv": iv or rng.randbytes(12), "aad": rng.randbytes(aad_length)}
        fields |= {"in_place": rng.random() < 0.5, "offset": offset, "out_offset": offset}
        sealed = ChaCha20Poly1305(key.secret).encrypt(fields["iv"], text, fields["aad"])
        sealing.append(Job(text, key, **fields))
        opening.append(Job(sealed[:-16], key, tag=sealed[-16:], **fields))
    encrypted = backend.run("chacha20-poly1305-enc", sealing)
    decrypted = backend.run("chacha20-poly1305-dec", opening)
    for i, shape in enumerate(shapes):
        assert (encrypted[i].status, decrypted[i].status) == (Status.OK, Status.OK), shape
        assert (encrypted[i].output, encrypted[i].tag) == (opening[i].data, opening[i].tag), shape
        assert decrypted[i].output == sealing[i].data, shape


@on_every_tier
@pytest.mark.parametrize("longest", [70, 600, 2200, 6200])
def test_mixed_lengths_and_keys_in_every_size_of_batch(backend, longest):
    rng = random.Random(longest)
    for count in range(1, 35):
        aads = rng.choices([0, 5, 13, 13, 13, 16, 70, 600], k=count)
        check(backend, rng, [(rng.randrange(longest), aad) for aad in aads])


@on_every_tier
def test_each_kind_of_job_after_each_other(backend):
    """On AVX2, what one job leaves unhashed goes into the next one's first pass."""
    lengths = [0, 256, 257, 511, 512, 513, 768, 769, 1024, 1500]
    shapes = [(length, 13) for pair in product(lengths, repeat=2) for length in pair]
    check(backend, random.Random(0), shapes)


@on_every_tier
def test_a_group_of_the_longest_tails(backend):
    for length in (255, 256, 511, 2047, 4095):
        check(backend, random.Random(length), [(length, 0)] * 16)


@on_every_tier
def test_the_counter_carries_within_a_vector_and_leaves_the_nonce_alone(backend):
    lengths = [64 * 256 - 1, 64 * 256, 64 * 259, 64 * 65536 + 65]
    check(backend, random.Random(0), [(length, 13) for length in lengths], iv=b"\xff" * 12)


def accumulate(r, text):
    h = 0
    for at in range(0, len(text), 16):
        h = (h + int.from_bytes(text[at : at + 16], "little") + 2**128) * r % P
    return h


def length_block(length):
    return 2**128 + (length << 64)


def text_that_reaches(rng, r, length, target):
    """Whole blocks after which, with the lengths, the accumulator is `target`; or None."""
    inverse = pow(r, -1, P)
    start = b"\xff" * (length - 48)
    for _ in range(40):
        text = start + rng.randbytes(32)
        last = ((target * inverse - length_block(length)) * inverse - accumulate(r, text)) % P
        if last >> 128 == 1:
            return text + (last - 2**128).to_bytes(16, "little")
    return None


@cache
def poly1305_cases():
    """Triples of r, s and text."""
    rng = random.Random(1305)
    keys = [LARGEST_R, LARGEST_R % 2**64, LARGEST_R >> 64 << 64, 1, 2, 4]
    keys += [rng.getrandbits(128) & LARGEST_R for _ in range(2)]
    lengths = [*range(50), *range(240, 530, 15), 1024]
    cases = [(r, 2**128 - 1, b"\xff" * length) for r in (0, *keys) for length in lengths]
    cases += [(r, 0, bytes(length)) for r in keys for length in (16, 256, 1024)]
    # Round p, and round each boundary between words or limbs.
    targets = [step % P for step in range(-6, 7)]
    targets += [2**bit + step for bit in (44, 64, 88, 128, 129) for step in (-6, -5, -1, 0)]
    targets += [2**130 - 2**bit + step for bit in (44, 64, 88, 128) for step in (-5, -1, 0)]
    for r, target, length in product(keys, targets, (48, 64, 272, 400)):
        if text := text_that_reaches(rng, r, length, target):
            cases.append((r, rng.choice([0, 2**128 - 1, -target % 2**128]), text))
    assert len(cases) > 1700
    return cases


@pytest.mark.parametrize(
    ("spec", "program", "form"),
    [
        *(("aesni:isa=avx2", "driver-plain", f) for f in ("scalar", "stitched", "wide", "lanes")),
        *(("aesni:isa=avx512", "driver", form) for form in ("wide", "lanes")),
    ],
)
def test_poly1305_at_the_bounds_of_its_limbs(backend, program, form):
    """`backend` is only there to skip what this CPU cannot run."""
    cases = poly1305_cases()
    data = b"".join(
        struct.pack("<32sQ1024s", (r | s << 128).to_bytes(32, "little"), len(text), text)
        for r, s, text in cases
    )
    command = [BUILD / f"tests/poly1305-{program}", form]
    tags = subprocess.run(command, input=data, capture_output=True, check=True, timeout=60).stdout
    for i, (r, s, text) in enumerate(cases):
        tag = ((accumulate(r, text) + length_block(len(text))) * r % P + s) % 2**128
        assert tags[16 * i : 16 * i + 16] == tag.to_bytes(16, "little"), (hex(r), len(text))
