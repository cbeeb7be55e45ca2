"""Jobs of the handshake's operations where an adapter, and not its library, decides the outcome."""

import hashlib
import random
from functools import cache

from support.library import ECDSA_FIXED_NONCE, Backend, Job, Key

P = 2**256 - 2**224 + 2**192 + 2**96 - 1
N = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B
DIGESTS = [bytes(32), N.to_bytes(32), b"\xff" * 32, b"\7", b"\1" * 20, bytes(3) + b"\xfe" * 61]


def flags_for(op):
    return ECDSA_FIXED_NONCE if op == "ecdsa-p256-sign" else 0


def _ref(op, data, **fields):
    with Backend("ref") as ref:
        return ref.run(op, [Job(data, **fields)], flags_for(op))[0].output


def _scalar(rng):
    return rng.randrange(1, N).to_bytes(32)


def _point(x, y):
    return b"\4" + x.to_bytes(32) + y.to_bytes(32)


def _y(x):
    """None if no point has this x."""
    square = (x**3 - 3 * x + B) % P
    root = pow(square, (P + 1) // 4, P)
    return root if root**2 % P == square else None


def _odd_points():
    """x = 0 and the largest x, which are valid; x = p, which is 0 unreduced; two off the curve."""
    top = next(x for x in range(P - 1, 0, -1) if _y(x))
    return [_point(0, _y(0)), _point(top, _y(top)), _point(P, _y(0)), _point(1, 1), _point(0, 0)]


def _x25519(rng):
    us = [0, 1, 2**255 - 19, 2**255 - 10, 2**256 - 1, *(rng.getrandbits(256) for _ in range(6))]
    return [Job(rng.randbytes(32) + u.to_bytes(32, "little")) for u in us]


def _p256_base(rng):
    return [Job(k.to_bytes(32)) for k in (1, 2, 2**64, 2**192 - 1, N - 1, N - 2)] + [
        Job(_scalar(rng)) for _ in range(5)
    ]


def _p256_ecdh(rng):
    points = _odd_points() + [_ref("p256-base", _scalar(rng)) for _ in range(5)]
    return [Job(_scalar(rng) + point) for point in points] + [Job((1).to_bytes(32) + points[0])]


def _sign(rng):
    d, nonce = _scalar(rng), _scalar(rng)
    r = int.from_bytes(_ref("p256-base", nonce)[1:33])
    gives_zero_s = Job((-r * int.from_bytes(d) % N).to_bytes(32), Key(secret=d), nonce)
    digests = DIGESTS + [rng.randbytes(32) for _ in range(4)]
    jobs = [Job(digest, Key(secret=_scalar(rng)), _scalar(rng)) for digest in digests]
    return [*jobs, gives_zero_s]


def _signed_for(point, rng):
    """With a digest of 0, a signature needs no private key."""
    u = _scalar(rng)
    r = int.from_bytes(_ref("p256-ecdh", u + point)) % N
    return point + r.to_bytes(32) + (r * pow(int.from_bytes(u), -1, N) % N).to_bytes(32) + b"\0"


def _verify(rng):
    d, nonce = _scalar(rng), _scalar(rng)
    point = _ref("p256-base", d)
    r = int.from_bytes(_ref("p256-base", nonce)[1:33])
    halves = [(sign * r * int.from_bytes(d) % N).to_bytes(32) for sign in (1, -1)]
    digests = [*DIGESTS, halves[0], rng.randbytes(32)]
    good = [point + _ref("ecdsa-p256-sign", e, key=Key(secret=d), iv=nonce) + e for e in digests]
    last, zero_x = good[-1], _signed_for(_odd_points()[0], rng)
    bad = [last[:-32] + halves[1], last[:-1], _odd_points()[2] + zero_x[65:]]
    bad += [other + last[65:] for other in _odd_points()]
    bad += [last[:at] + n.to_bytes(32) + last[at + 32 :] for at in (65, 97) for n in (0, N)]
    return [Job(data) for data in (*good, zero_x, *bad)]


def _with_coefficient(key, index, value):
    number = int.from_bytes(key, "little") & ~(0xFFF << 12 * index) | value << 12 * index
    return number.to_bytes(len(key), "little")


def _encaps(rng):
    ek = _ref("ml-kem-768-keygen", rng.randbytes(64))[:1184]
    changes = [(i, value) for i in (0, 1, 2, 3, 767) for value in (3328, 3329)] + [(5, 4095)]
    return [Job(_with_coefficient(ek, *change) + rng.randbytes(32)) for change in changes]


def _decaps(rng):
    keys = _ref("ml-kem-768-keygen", rng.randbytes(64))
    dk, c = keys[1184:], _ref("ml-kem-768-encaps", keys[:1184] + rng.randbytes(32))[:1088]
    wrong_hash = dk[:2367] + bytes([dk[2367] ^ 1]) + dk[2368:]
    wrong_secret = _with_coefficient(dk, 0, 1234)
    return [Job(data) for data in (dk + c, dk + c[::-1], wrong_hash + c, wrong_secret + c)]


def unreduced_decaps_jobs():
    """FIPS 203 accepts a dk with a coefficient past 3328 in either vector, if its hash is right."""
    data = jobs_for("ml-kem-768-decaps")[0].data
    ek = _with_coefficient(data[1152:2336], 7, 4095)
    rehashed = data[:1152] + ek + hashlib.sha3_256(ek).digest() + data[2368:]
    return [Job(_with_coefficient(data, 7, 4095)), Job(rehashed)]


_MAKERS = {
    "x25519-base": lambda rng: [Job(rng.randbytes(32)) for _ in range(11)],
    "x25519": _x25519,
    "p256-base": _p256_base,
    "p256-ecdh": _p256_ecdh,
    "ecdsa-p256-sign": _sign,
    "ecdsa-p256-verify": _verify,
    "ml-kem-768-keygen": lambda rng: [Job(rng.randbytes(64)) for _ in range(2)],
    "ml-kem-768-encaps": _encaps,
    "ml-kem-768-decaps": _decaps,
}
OPS = list(_MAKERS)


@cache
def jobs_for(op):
    rng = random.Random(op)
    jobs = _MAKERS[op](rng)
    if op != "ml-kem-768-decaps":
        rng.shuffle(jobs)
    return jobs
