"""ECDSA on P-256: digests of odd lengths, and signatures solved for the verifier's edge cases."""

import hashlib

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from . import p256
from .p256 import CURVE, N, P, Point, public_point, scalar
from .writer import VectorFile, noise

SIGN, VERIFY = "ecdsa-p256-sign", "ecdsa-p256-verify"
PREHASHED = utils.Prehashed(hashes.SHA256())
RFC_6979_KEY = 0xC9AFA9D845BA75166B5C215767B1D6934E50C3DB36E89B127B8A622B120F6721


def _as_sha256(digest: bytes) -> bytes:
    """The 32 bytes that stand for the same number."""
    return digest[:32].rjust(32, b"\0")


def _add_verify(file: VectorFile, name: str, q: Point, r: int, s: int, digest: bytes) -> bool:
    """Returns whether the signature is good."""
    point, outcome = p256.encode(q), {}
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, point)
        key.verify(utils.encode_dss_signature(r, s), _as_sha256(digest), ec.ECDSA(PREHASHED))
    except (ValueError, InvalidSignature):
        outcome = {"Fails": "authentication"}
    signature = r.to_bytes(32) + s.to_bytes(32)
    file.add(VERIFY, name, {}, Point=point, Signature=signature, Digest=digest, **outcome)
    return not outcome


def add_ecdsa(file: VectorFile, name: str, d: int, digest: bytes, nonce: int = 0) -> bytes:
    """Signing, by RFC 6979 if there is no nonce, and verifying. Returns the signature."""
    given = {"Nonce": nonce.to_bytes(32)} if nonce else {}
    if nonce:
        r = public_point(nonce)[0] % N
        s = (int.from_bytes(digest[:32]) + r * d) * pow(nonce, -1, N) % N
    else:
        method = ec.ECDSA(PREHASHED, deterministic_signing=True)
        signed = ec.derive_private_key(d, CURVE).sign(_as_sha256(digest), method)
        r, s = utils.decode_dss_signature(signed)
    signature = r.to_bytes(32) + s.to_bytes(32)
    file.add(SIGN, name, {"Key": d.to_bytes(32)}, Digest=digest, **given, Signature=signature)
    assert _add_verify(file, name, public_point(d), r, s, digest)
    return signature


def _signing(file: VectorFile) -> None:
    d = scalar("ecdsa key")
    digests = {f"{length} bytes": noise("digest", length) for length in (1, 20, 31, 33, 48, 64)}
    digests |= {"0": bytes(32), "n": N.to_bytes(32), "all ones": b"\xff" * 32}
    digests["64 bytes that start with zeros"] = bytes(3) + noise("digest", 61)
    for name, digest in digests.items():
        add_ecdsa(file, f"digest of {name}", d, digest)

    digest = noise("digest", 32)
    for name, value in ("1", 1), ("n - 1", N - 1):
        add_ecdsa(file, f"key and nonce of {name}", value, digest, value)
    # The message is from the tests of Go's crypto/ecdsa. One in 2^32 is like it.
    name = "RFC 6979's first candidate is too large"
    add_ecdsa(file, name, RFC_6979_KEY, hashlib.sha256(b"wv[vnX").digest())

    k = scalar("nonce")
    r = public_point(k)[0] % N
    for name, s in ("1", 1), ("n - 1", N - 1):
        add_ecdsa(file, f"s of {name}", d, ((s * k - r * d) % N).to_bytes(32), k)
    for name, nonce in ("s of 0", k), ("nonce of 0", 0), ("nonce of n", N):
        fields = {"Digest": (-r * d % N).to_bytes(32), "Nonce": nonce.to_bytes(32)}
        file.add(SIGN, name, {"Key": d.to_bytes(32)}, **fields, Fails="rejection")


def _add_sum(file: VectorFile, name: str, q: Point, u1: int, u2: int, r: int) -> bool:
    """A signature whose verifier computes u1 G + u2 Q, and compares its x with r."""
    s = r * pow(u2, -1, N) % N
    return _add_verify(file, name, q, r, s, (u1 * s % N).to_bytes(32))


def _halves(file: VectorFile) -> None:
    """The two halves of the sum are equal, or opposite: at the end, or all the way if Q is G."""
    u2 = scalar("u2")
    for key, d in ("", scalar("ecdsa key")), (", and Q is G", 1), (", and Q is -G", N - 1):
        q, r = public_point(d), public_point(2 * u2 * d)[0] % N
        assert _add_sum(file, f"the halves are equal{key}", q, u2 * d, u2, r)
        assert not _add_sum(file, f"the halves are opposite{key}", q, -u2 * d, u2, r)
    d = scalar("ecdsa key")
    for name, u in ("1", 1), ("n - 1", N - 1), ("2^255", 2**255):
        r = public_point(u + u * d)[0] % N
        assert _add_sum(file, f"both multipliers are {name}", public_point(d), u, u, r)


def _comparisons(file: VectorFile) -> None:
    """A verifier that stays in projective coordinates compares x with both r and r + n."""
    u1, u2 = scalar("u1"), scalar("u2")
    small, large = p256.point_from_x(1), p256.point_from_x(N + 1)
    for name, point, r, is_good in (
        ("x is small", small, small[0], True),
        ("x is r + n", large, large[0] - N, True),
        ("x is r, which is above n", large, large[0], False),
        ("x is r + n - p", small, small[0] + P - N, False),
        ("x is r + n - 2^256", small, small[0] + 2**256 - N, False),
    ):
        q = p256.divide(p256.add(point, public_point(-u1)), u2)
        assert _add_sum(file, name, q, u1, u2, r) == is_good


def _out_of_range(file: VectorFile) -> None:
    d, k = scalar("ecdsa key"), scalar("nonce")
    q, r = public_point(d), public_point(k)[0] % N
    digest = ((k - r * d) % N).to_bytes(32)  # for which s is 1
    pairs = {"r is 0": (0, 1), "r is n": (N, 1), "s is 0": (r, 0), "s is n": (r, N)}
    pairs |= {"r and s are 0": (0, 0), "r and s are n": (N, N), "s is n too large": (r, N + 1)}
    for name, pair in pairs.items():
        assert not _add_verify(file, name, q, *pair, digest)
    assert _add_verify(file, "s is negated, which is valid", q, r, N - 1, digest)

    # With a digest of 0, and r and s both Q's x, the sum is Q itself, whatever curve that is on.
    x, y = p256.point_with_small_y()
    for name, key in ("has a small y", y), ("has a y above p", y + P), ("is off the curve", y + 1):
        assert _add_verify(file, f"the key {name}", (x, key), x % N, x % N, bytes(32)) == (key == y)
    assert not _add_verify(file, "the key is (0, 0)", (0, 0), r, 1, k.to_bytes(32))


def edges() -> VectorFile:
    file = VectorFile("ECDSA: digests, nonces, and the verifier's sum, comparison and ranges")
    for add in _signing, _halves, _comparisons, _out_of_range:
        add(file)
    return file
