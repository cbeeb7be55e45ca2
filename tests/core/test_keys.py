"""Checking and completing key material."""

import ctypes
import math
from dataclasses import replace

import pytest
from cipherbed.abi import CBytes
from core.scripted import Scripted, fail
from support import oracle, strategies
from support.library import (
    CAP_ODD_MODULUS_ONLY,
    MAX_MESSAGE_BYTES,
    CipherbedError,
    Job,
    Key,
    Status,
    library,
    op_code,
)

RSA = oracle.rsa_key(512)
OTHER = oracle.rsa_key(512, seed=1)
PRIVATE, PUBLIC = "rsa-512-private", "rsa-512-public"
NUMBERS = ["n", "e", "d", "p", "q", "dp", "dq", "qinv"]


def as_backend_sees(spy, op, key):
    with spy.prepare(op, key):
        return spy.script.materials[-1]


def assert_completed(seen, key):
    value = {name: int.from_bytes(seen[name]) for name in NUMBERS}
    assert {value["p"], value["q"]} == {key.p, key.q}
    whole = oracle.rsa_key_from_primes(value["p"], value["q"], key.e)
    value["d"] %= math.lcm(key.p - 1, key.q - 1)
    assert Key(**value) == whole
    assert all(seen[name][0] for name in ["n", "e", "p", "q"]), "a leading zero"
    for name, as_long_as in [("d", "n"), ("dp", "p"), ("qinv", "p"), ("dq", "q")]:
        assert len(seen[name]) == len(seen[as_long_as])


@pytest.mark.parametrize("bits", [512, 521, 1024])
@pytest.mark.parametrize("given", ["n e d", "n e p q", "n e d p q", "n e d p q dp dq qinv"])
def test_private_key_is_completed(spy, bits, given):
    for key in strategies.rsa_keys_of_every_shape(bits):
        assert_completed(as_backend_sees(spy, f"rsa-{bits}-private", key.only(*given.split())), key)


def test_primes_are_found_from_either_kind_of_d(spy):
    for seed in range(12):
        key = oracle.rsa_key(512, seed=seed)
        for d in key.d, pow(key.e, -1, (key.p - 1) * (key.q - 1)):
            assert_completed(as_backend_sees(spy, PRIVATE, Key(n=key.n, e=key.e, d=d)), key)


@pytest.mark.parametrize(
    "key",
    [
        oracle.rsa_key(512, e=1),
        oracle.rsa_key(512, e=2**607 - 1),
        oracle.rsa_key_from_primes(3, oracle.prime(510)),
        oracle.rsa_key_from_primes(oracle.prime(510), 3),
    ],
    ids=["e=1", "e>n", "p=3", "q=3"],
)
def test_extreme_keys_work(ref, key):
    job = Job(b"x" * 64, key)
    for given in key, key.only("n", "e", "p", "q"):
        assert ref.run(PRIVATE, [replace(job, key=given)]) == [oracle.expected(PRIVATE, job)]


def test_leading_zeros_are_allowed(spy):
    padded = Key(**{name: getattr(RSA, name).to_bytes(2000) for name in NUMBERS})
    assert_completed(as_backend_sees(spy, PRIVATE, padded), RSA)


def test_public_key_carries_no_secret(spy):
    assert as_backend_sees(spy, PUBLIC, RSA) == {"n": RSA.n.to_bytes(64), "e": b"\1\0\1"}


@pytest.mark.parametrize(("given", "seen"), [(b"", b"\0"), (b"\0\0\5", b"\0\0\5")])
def test_modexp_exponent_keeps_its_length(spy, given, seen):
    assert as_backend_sees(spy, "modexp-4", Key(n=b"\0\x0b", d=given)) == {"n": b"\x0b", "d": seen}


def test_modexp_base_arrives_reduced(spy):
    bases = [b"", b"\7", (1000).to_bytes(2), (1001).to_bytes(2), b"\xff" * 1024]
    spy.run("modexp-10", [Job(base, Key(n=1000, d=3)) for base in bases])
    assert spy.script.inputs == [(int.from_bytes(base) % 1000).to_bytes(2) for base in bases]


def three_prime_key():
    primes = [oracle.prime(bits) for bits in (170, 171, 172)]
    n = math.prod(primes)
    key = Key(n=n, e=65537, d=pow(65537, -1, math.lcm(*(p - 1 for p in primes))))
    return f"rsa-{n.bit_length()}-private", key


@pytest.mark.parametrize(
    ("op", "key", "cause"),
    [
        ("aes-128-ctr", Key(), "16 bytes, not 0"),
        ("aes-128-ctr", Key(secret=bytes(32)), "16 bytes, not 32"),
        ("aes-256-gcm-enc", Key(secret=bytes(31)), "32 bytes, not 31"),
        ("ghash", Key(secret=bytes(17)), "16 bytes, not 17"),
        ("sha1", Key(secret=b"k"), "no key"),
        ("modexp-8", Key(n=127, d=1), "8 bits, not 7"),
        ("modexp-1", Key(n=b"\0", d=1), "not 0"),
        ("rsa-513-public", RSA, "513 bits, not 512"),
        (PUBLIC, replace(RSA, n=RSA.n - 1), "n must be an odd"),
        (PUBLIC, replace(RSA, e=65536), "e must be an odd"),
        (PUBLIC, RSA.only("n"), "e must be an odd"),
        (PRIVATE, RSA.only("n", "e"), "public"),
        (PRIVATE, RSA.only("n", "e", "p"), "one prime"),
        (PRIVATE, replace(RSA.only("n", "e"), d=RSA.d + 2), "d does not"),
        (PRIVATE, replace(RSA, d=RSA.d + RSA.p - 1), "d does not"),
        (PRIVATE, replace(RSA, d=RSA.d + RSA.q - 1), "d does not"),
        (PRIVATE, replace(RSA, dp=RSA.dp + 2), "dp does not"),
        (PRIVATE, replace(RSA, dq=RSA.dq + 2), "dq does not"),
        (PRIVATE, replace(RSA, qinv=pow(RSA.p, -1, RSA.q)), "qinv does not"),
        (PRIVATE, replace(RSA, p=OTHER.p), "product"),
        (PRIVATE, Key(n=RSA.n, e=3, p=1, q=RSA.n), "product"),
        (PRIVATE, Key(n=RSA.p**2, e=RSA.e, p=RSA.p, q=RSA.p), "distinct"),
        (
            PRIVATE,
            Key(n=RSA.n, e=(RSA.p - 1) // ((RSA.p - 1) & (1 - RSA.p)), p=RSA.p, q=RSA.q),
            "factor",
        ),
        (
            PRIVATE,
            Key(n=oracle.prime(512), e=65537, d=pow(65537, -1, oracle.prime(512) - 1)),
            "d does not",
        ),
        (*three_prime_key(), "two primes"),
    ],
)
def test_bad_key(spy, op, key, cause):
    with pytest.raises(CipherbedError, match=cause) as caught:
        spy.prepare(op, key)
    assert caught.value.status == Status.BAD_KEY
    assert not spy.script.materials


@pytest.mark.parametrize("name", NUMBERS)
def test_number_past_the_limit(ref, name):
    with pytest.raises(CipherbedError, match=f"TOO_LARGE.* {name} .*8192 bits"):
        ref.prepare(PRIVATE, replace(RSA, **{name: 2**8192 + 1}))


@pytest.mark.parametrize(
    ("op", "member", "value", "status"),
    [
        ("hmac-sha1", "size", 0, Status.BAD_ARGUMENT),
        ("hmac-sha1", "secret", CBytes(None, 4), Status.BAD_ARGUMENT),
        ("hmac-sha1", "secret", CBytes(1, MAX_MESSAGE_BYTES + 1), Status.TOO_LARGE),
        (PRIVATE, "dq", CBytes(None, 4), Status.BAD_ARGUMENT),
    ],
)
def test_malformed_material(ref, op, member, value, status):
    material, handle = RSA.material(), ctypes.c_void_p()
    setattr(material, member, value)
    assert (
        library().cb_key_new(ref.handle, op_code(op), ctypes.byref(material), handle, None)
        == status
    )
    assert not handle


def test_even_modulus_never_reaches_a_backend_that_needs_an_odd_one():
    with Scripted(flags=CAP_ODD_MODULUS_ONLY).start() as backend:
        with pytest.raises(CipherbedError, match=r"UNSUPPORTED.*even modulus"):
            backend.prepare("modexp-4", Key(n=10, d=3))
        assert not backend.script.materials
        assert backend.run("modexp-4", [Job(b"\2", Key(n=11, d=4))])[0].output == b"\5"


def test_backend_may_refuse_a_key():
    def refuse(_instance, _op, _material, _key, error):
        return fail(error, Status.UNSUPPORTED, "primes too unequal")

    with Scripted().start(prepare_key=refuse) as backend:
        with pytest.raises(CipherbedError, match="UNSUPPORTED: primes too unequal"):
            backend.prepare(PRIVATE, RSA)
        assert backend.script.live_keys == 0, "free_key was called for a key that was never made"
