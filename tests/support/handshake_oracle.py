"""What a handshake's public-key operations should give, from `cryptography` and `kyber-py`.

Each function takes the parts of a job's input, and raises if the job must fail.
"""

from functools import cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from kyber_py.ml_kem import ML_KEM_768  # `cryptography` takes no randomness from its caller
from support.library import Result, Status

P256 = ec.SECP256R1()
ORDER = P256.group_order
PREHASHED = utils.Prehashed(hashes.SHA256())


def x25519(scalar, u=b"\x09" + bytes(31)):
    return X25519PrivateKey.from_private_bytes(scalar).exchange(
        X25519PublicKey.from_public_bytes(u)
    )


def _private(scalar):
    if not 0 < int.from_bytes(scalar) < ORDER:
        raise ValueError("the scalar is out of range")
    return ec.derive_private_key(int.from_bytes(scalar), P256)


def _public(point):
    return ec.EllipticCurvePublicKey.from_encoded_point(P256, point)


def p256_base(scalar):
    return _private(scalar).public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def p256_ecdh(scalar, point):
    return _private(scalar).exchange(ec.ECDH(), _public(point))


def _as_sha256(digest):
    """The 32 bytes that stand for the same number."""
    return digest[:32].rjust(32, b"\0")


def sign(secret, digest, nonce=b""):
    """With no nonce, by RFC 6979."""
    if nonce:
        e, d, k = map(int.from_bytes, (digest[:32], secret, nonce))
        r = int.from_bytes(p256_base(nonce)[1:33]) % ORDER
        s = (e + r * d) * pow(k, -1, ORDER) % ORDER
    else:
        method = ec.ECDSA(PREHASHED, deterministic_signing=True)
        r, s = utils.decode_dss_signature(_private(secret).sign(_as_sha256(digest), method))
    if not (r and s):
        raise ValueError("the signature is degenerate")
    return r.to_bytes(32) + s.to_bytes(32)


def verify(point, r, s, digest):
    signature = utils.encode_dss_signature(int.from_bytes(r), int.from_bytes(s))
    _public(point).verify(signature, _as_sha256(digest), ec.ECDSA(PREHASHED))
    return b""


@cache
def keygen(seed):
    return b"".join(ML_KEM_768.key_derive(seed))


@cache
def encaps(ek, m):
    secret, ciphertext = ML_KEM_768._encaps_internal(ek, m)
    return ciphertext + secret


@cache
def decaps(dk, ciphertext):
    return ML_KEM_768.decaps(dk, ciphertext)


# Each operation's function, where its input divides, and the length of its output.
OPS = {
    "x25519-base": (x25519, [], 32),
    "x25519": (x25519, [32], 32),
    "p256-base": (p256_base, [], 65),
    "p256-ecdh": (p256_ecdh, [32], 32),
    "ecdsa-p256-sign": (sign, [], 64),
    "ecdsa-p256-verify": (verify, [65, 97, 129], 0),
    "ml-kem-768-keygen": (keygen, [], 1184 + 2400),
    "ml-kem-768-encaps": (encaps, [1184], 1088 + 32),
    "ml-kem-768-decaps": (decaps, [2400], 32),
}


def expected(op, job):
    function, cuts, output_len = OPS[op]
    parts = [job.data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    if function is sign:
        parts = [job.key.secret, job.data, job.iv]
    try:
        return Result(Status.OK, function(*parts))
    except (ValueError, InvalidSignature):
        failure = Status.AUTH_FAILED if function is verify else Status.REJECTED
        return Result(failure, bytes(output_len))
