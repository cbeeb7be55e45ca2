"""PKCS#1 v1.5 padding, against `cryptography` and the rule in RFC 8017."""

import ctypes
import hashlib

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from hypothesis import given
from hypothesis import strategies as st
from support import oracle, strategies
from support.library import FILL, SHA1, SHA256, SHA384, SHA512, Buffer, Job, Status, library


def their_key(key):
    public = rsa.RSAPublicNumbers(key.e, key.n)
    return rsa.RSAPrivateNumbers(
        key.p, key.q, key.d, key.dp, key.dq, key.qinv, public
    ).private_key()


def pad(algorithm, digest, size):
    source, block = Buffer(digest), Buffer(FILL * size)
    return library().cb_pkcs1_pad_signature(
        algorithm, source.address, block.address, size
    ), block.read()


def unpad(block, in_place=False):
    """The status, the length, and all of the message buffer."""
    source, length = Buffer(block), ctypes.c_uint64(999)
    message = source if in_place else Buffer(FILL * len(block))
    status = library().cb_pkcs1_unpad(source.address, len(block), message.address, length)
    return status, length.value, message.read()


@pytest.mark.parametrize("bits", [1023, 1024])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SHA1, hashes.SHA1()),
        (SHA256, hashes.SHA256()),
        (SHA384, hashes.SHA384()),
        (SHA512, hashes.SHA512()),
    ],
)
def test_signature_equals_theirs(ref, bits, ours, theirs):
    key = oracle.rsa_key(bits)
    status, block = pad(ours, hashlib.new(theirs.name, b"signed").digest(), 128)
    assert status == Status.OK
    [result] = ref.run(f"rsa-{bits}-private", [Job(block, key)])
    assert result.output == their_key(key).sign(b"signed", padding.PKCS1v15(), theirs)


@pytest.mark.parametrize(
    ("algorithm", "digest_len", "shortest"), [(SHA1, 20, 46), (SHA256, 32, 62), (SHA512, 64, 94)]
)
def test_signature_block_needs_eight_bytes_of_padding(algorithm, digest_len, shortest):
    status, block = pad(algorithm, bytes(digest_len), shortest)
    assert (status, block[:12]) == (Status.OK, b"\0\1" + b"\xff" * 8 + b"\0\x30")
    assert pad(algorithm, bytes(digest_len), shortest - 1) == (
        Status.BAD_LENGTH,
        FILL * (shortest - 1),
    )


def test_refusals():
    assert pad(0x0401, bytes(20), 64)[0] == Status.UNSUPPORTED
    assert pad(SHA1, bytes(20), 1025)[0] == Status.TOO_LARGE
    assert unpad(bytes(10))[:2] == (Status.BAD_LENGTH, 0)
    assert unpad(bytes(1025))[:2] == (Status.TOO_LARGE, 0)
    assert library().cb_pkcs1_pad_signature(SHA1, None, None, 64) == Status.BAD_ARGUMENT
    assert library().cb_pkcs1_unpad(None, 64, None, None) == Status.BAD_ARGUMENT


@pytest.mark.parametrize("message", [b"", b"\0", b"\0premaster\0", b"m" * 117])
def test_their_encryption_is_decrypted(ref, message):
    key = oracle.rsa_key(1024)
    ciphertext = their_key(key).public_key().encrypt(message, padding.PKCS1v15())
    [result] = ref.run("rsa-1024-private", [Job(ciphertext, key)])
    assert unpad(result.output) == (Status.OK, len(message), message.ljust(128, b"\0"))


def assert_unpads_by_the_rule(block, in_place):
    filler, separator, message = block[2:].partition(b"\0")
    if block[:2] == b"\0\2" and len(filler) >= 8 and separator:
        assert unpad(block, in_place) == (Status.OK, len(message), message.ljust(len(block), b"\0"))
    else:
        assert unpad(block, in_place) == (Status.BAD_PADDING, 0, bytes(len(block)))


@pytest.mark.parametrize("size", [11, 12, 64, 65, 256])
def test_separator_at_every_position_or_none(size):
    for at in range(2, size + 1):
        block = b"\0\2" + b"\x80" * (at - 2) + bytes(range(256))
        assert_unpads_by_the_rule(block[:size], in_place=at % 2)


@strategies.seeded(100)
@given(
    st.sampled_from([b"\0\2", b"\0\2", b"\0\1", b"\0\0", b"\1\2", b"\2\0", b"\0\x82", b"\x80\2"]),
    st.integers(11, 1024) | st.just(1024),
    strategies.seeds,
)
def test_arbitrary_blocks(header, size, rng):
    assert_unpads_by_the_rule(header + rng.randbytes(size - 2), in_place=rng.random() < 0.5)
