"""Jobs of a handshake's public-key operations: some that succeed, and one of each kind of failure.

They are few and fixed, so that the oracle works each out once for all backends. The inputs that
have to be solved for are in vectors/.
"""

import random
from functools import cache

from support import handshake_oracle as oracle
from support.handshake_oracle import ORDER
from support.library import Job, Key
from support.strategies import edge_bytes, edge_number

COUNT = 24
P25519 = 2**255 - 19
P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1
OF_ORDER_8 = 325606250916557431795983626356110631294008115727848805560023387167927233504
BAD_SCALARS = {"of 0": 0, "of n": ORDER, "of all ones": 2**256 - 1}
DIGEST_LENGTHS = [32, 32, 32, 1, 20, 31, 33, 48, 64]


def changed(data, at, new):
    return data[:at] + new + data[at + len(new) :]


def flipped(data, bit):
    return changed(data, bit // 8, bytes([data[bit // 8] ^ 1 << bit % 8]))


def _scalar(rng):
    edge = rng.choice([1, 2, ORDER - 2, ORDER - 1])
    return (edge if rng.random() < 0.2 else edge_number(rng, 256) % ORDER or 1).to_bytes(32)


def _u(rng):
    """Any 256 bits, or above p; but of no small order."""
    u = rng.choice([edge_number(rng, 256), rng.getrandbits(256), P25519 + rng.randint(2, 18)])
    return (9 if u % 2**255 % P25519 in (0, 1, P25519 - 1) else u).to_bytes(32, "little")


def _signing(rng):
    """Half have a nonce, and the library draws the others'."""
    digest = edge_bytes(rng, rng.choice(DIGEST_LENGTHS))
    return Job(digest, Key(secret=_scalar(rng)), rng.choice([b"", _scalar(rng)]))


def _verifying(rng):
    secret, digest = _scalar(rng), edge_bytes(rng, rng.choice(DIGEST_LENGTHS))
    return Job(oracle.p256_base(secret) + oracle.sign(secret, digest) + digest)


def _kem_keys(rng):
    """ek and dk, out of a few, since they are slow to make."""
    both = oracle.keygen(random.Random(rng.randrange(6)).randbytes(64))
    return both[:1184], both[1184:]


def _decapsulating(rng):
    """Half are spoilt, which gives the rejection secret and is no failure."""
    ek, dk = _kem_keys(rng)
    ciphertext = oracle.encaps(ek, edge_bytes(rng, 32))[:1088]
    return Job(dk + rng.choice([ciphertext, flipped(ciphertext, rng.randrange(8 * 1088))]))


_MAKERS = {
    "x25519-base": lambda rng: Job(edge_number(rng, 256).to_bytes(32)),
    "x25519": lambda rng: Job(edge_number(rng, 256).to_bytes(32) + _u(rng)),
    "p256-base": lambda rng: Job(_scalar(rng)),
    "p256-ecdh": lambda rng: Job(_scalar(rng) + oracle.p256_base(_scalar(rng))),
    "ecdsa-p256-sign": _signing,
    "ecdsa-p256-verify": _verifying,
    "ml-kem-768-keygen": lambda rng: Job(edge_bytes(rng, 64)),
    "ml-kem-768-encaps": lambda rng: Job(_kem_keys(rng)[0] + edge_bytes(rng, 32)),
    "ml-kem-768-decaps": _decapsulating,
}


@cache
def valid(op):
    rng = random.Random(op)
    jobs = [_MAKERS[op](rng) for _ in range(COUNT)]
    assert not any(oracle.expected(op, job).status for job in jobs)
    return jobs


def _bad_points(point):
    b = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B
    y_at_0 = pow(b, (P256 + 1) // 4, P256)
    return {
        "a point off the curve": flipped(point, 8 * 64),
        "the point (0, 0)": b"\x04" + bytes(64),
        "a point whose x is p": b"\x04" + P256.to_bytes(32) + y_at_0.to_bytes(32),
        "a point in the hybrid form": bytes([6 + point[-1] % 2]) + point[1:],
    }


def _failing_x25519(rng):
    points = {"0": 0, "1": 1, "p - 1": P25519 - 1, "p": P25519, "p + 1": P25519 + 1}
    points |= {"order 8": OF_ORDER_8, "order 8, with the top bit": OF_ORDER_8 + 2**255}
    return {
        f"u of {name}": Job(rng.randbytes(32) + u.to_bytes(32, "little"))
        for name, u in points.items()
    }


def _failing_base(_rng, point=b""):
    return {f"a scalar {name}": Job(k.to_bytes(32) + point) for name, k in BAD_SCALARS.items()}


def _failing_ecdh(rng):
    point = oracle.p256_base(_scalar(rng))
    jobs = {name: Job(_scalar(rng) + bad) for name, bad in _bad_points(point).items()}
    return jobs | _failing_base(rng, point)


def _failing_signing(rng):
    key, nonce = Key(secret=_scalar(rng)), _scalar(rng)
    jobs = {
        f"a nonce {name}": Job(b"d" * 32, key, k.to_bytes(32)) for name, k in BAD_SCALARS.items()
    }
    e = -int.from_bytes(oracle.p256_base(nonce)[1:33]) * int.from_bytes(key.secret) % ORDER
    return jobs | {"an s of 0": Job(e.to_bytes(32), key, nonce)}


def _failing_verifying(rng):
    secret, digest = _scalar(rng), rng.randbytes(32)
    point, signature = oracle.p256_base(secret), oracle.sign(secret, digest)
    inputs = {name: bad + signature + digest for name, bad in _bad_points(point).items()}
    for half, at in ("r", 0), ("s", 32):
        inputs[f"a changed {half}"] = point + flipped(signature, 8 * at + 100) + digest
        for name, value in BAD_SCALARS.items():
            inputs[f"an {half} {name}"] = (
                point + changed(signature, at, value.to_bytes(32)) + digest
            )
    inputs["a changed digest"] = point + signature + flipped(digest, 255)
    e = -int.from_bytes(signature[:32]) * int.from_bytes(secret) % ORDER
    inputs["a sum at infinity"] = point + signature + e.to_bytes(32)
    return {name: Job(data) for name, data in inputs.items()}


def _failing_encapsulating(rng):
    def with_coefficient(index, value):
        ek = int.from_bytes(_kem_keys(rng)[0], "little")
        return (ek & ~(0xFFF << 12 * index) | value << 12 * index).to_bytes(1184, "little")

    cases = [(0, 3329), (255, 3329), (300, 4095), (767, 3329)]
    return {f"{value} at {at}": Job(with_coefficient(at, value) + bytes(32)) for at, value in cases}


def _failing_decapsulating(rng):
    places = {"start of ek": 1152, "end of ek": 2335, "start of its hash": 2336, "end of it": 2367}
    data = _decapsulating(rng).data
    return {f"a changed {name}": Job(flipped(data, 8 * at)) for name, at in places.items()}


_FAILING = {
    "x25519": _failing_x25519,
    "p256-base": _failing_base,
    "p256-ecdh": _failing_ecdh,
    "ecdsa-p256-sign": _failing_signing,
    "ecdsa-p256-verify": _failing_verifying,
    "ml-kem-768-encaps": _failing_encapsulating,
    "ml-kem-768-decaps": _failing_decapsulating,
}


def can_fail(op):
    return op in _FAILING


@cache
def failing(op):
    """By what is wrong with each."""
    return _FAILING[op](random.Random(f"failing {op}")) if can_fail(op) else {}
