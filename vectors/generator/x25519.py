"""X25519: u above p or with its top bit set, small orders, and results that need reducing."""

import itertools

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from .writer import VectorFile, noise

P = 2**255 - 19
ORDER = 2**252 + 0x14DEF9DEA2F79CD65812631A5CF5D3ED
SMALL_ORDERS = {
    "0": 0,
    "1": 1,
    "p - 1": P - 1,
    "p": P,
    "p + 1": P + 1,
    "of order 8": 0x00B8495F16056286FDB1329CEB8D09DA6AC49FF1FAE35616AEB8413B7C7AEBE0,
    "the other of order 8": 0x57119FD0DD4E22D8868E1C58C45C44045BEF839C55B1D0B1248C50A3BC959C5F,
}


def _encode(number: int) -> bytes:
    return number.to_bytes(32, "little")


def _x25519(scalar: bytes, u: bytes) -> bytes:
    """Raises ValueError for a result of zero."""
    private = X25519PrivateKey.from_private_bytes(scalar)
    return private.exchange(X25519PublicKey.from_public_bytes(u))


def add_x25519_base(file: VectorFile, name: str, scalar: bytes) -> bytes:
    public = _x25519(scalar, _encode(9))
    file.add("x25519-base", name, {}, Scalar=scalar, Out=public)
    return public


def add_x25519(file: VectorFile, name: str, scalar: bytes, u: bytes) -> bytes:
    """Returns the shared secret, which is empty if it must be rejected."""
    try:
        shared = _x25519(scalar, u)
    except ValueError:
        file.add("x25519", name, {}, Scalar=scalar, Point=u, Fails="rejection")
        return b""
    file.add("x25519", name, {}, Scalar=scalar, Point=u, Out=shared)
    return shared


def _add_result_near(file: VectorFile, name: str, start: int, step: int) -> None:
    """Only one u in 16 is in the subgroup, and so can be a result. The scalar's inverse leads from
    it to the input. Clamping leaves alone either that inverse or its negative."""
    eighth = int.from_bytes(noise(name, 32)) % 2**251 + 2**251
    inverse = pow(64 * eighth, -1, ORDER)
    scalar, undoing = _encode(8 * eighth), _encode(8 * max(inverse, ORDER - inverse))
    for result in itertools.count(start, step):
        u = _x25519(undoing, _encode(result))
        if _x25519(scalar, u) == _encode(result):
            add_x25519(file, f"result {name} {result - start:+}", scalar, u)
            return


def edges() -> VectorFile:
    file = VectorFile("X25519: clamping, u that is not reduced, small orders and chosen results")
    scalars = {f"scalar of all {byte:02x}": bytes([byte]) * 32 for byte in (0, 0x77, 0x88, 0xFF)}
    scalars["scalar of -1 modulo the order"] = _encode(5 * ORDER - 1)
    for name, scalar in scalars.items():
        add_x25519_base(file, name, scalar)
    for name, scalar in scalars.items():
        add_x25519(file, name, scalar, noise(name, 32))

    points = {"2, on the twist": 2, "p - 2": P - 2, "p + 2": P + 2, "p + 9": P + 9}
    points |= {"2^255 - 1": 2**255 - 1, "2^255 + 9": 2**255 + 9, "2^256 - 1": 2**256 - 1}
    points |= {f"2^{bits} - 1": 2**bits - 1 for bits in (26, 51, 52, 64, 192, 204, 208, 230)}
    for name, u in points.items():
        assert add_x25519(file, f"u is {name}", noise(name, 32), _encode(u))
    for name, u in SMALL_ORDERS.items():
        for top, words in (0, ""), (2**255, ", with the top bit set"):
            assert not add_x25519(file, f"u is {name}{words}", noise(name, 32), _encode(u + top))

    _add_result_near(file, "2", 2, 1)  # below 19, so that p more still fits in 255 bits
    _add_result_near(file, "p - 2", P - 2, -1)
    for bits in 204, 208, 254:
        _add_result_near(file, f"2^{bits}", 2**bits, 1)
        _add_result_near(file, f"2^{bits} - 1", 2**bits - 1, -1)
    return file
