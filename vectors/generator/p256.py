"""P-256: points with small coordinates, encodings that are not reduced, and special scalars.

The arithmetic here solves for inputs. Every expected value comes from `cryptography`.
"""

import itertools

from cryptography.hazmat.primitives.asymmetric import ec

from .writer import VectorFile, noise

CURVE = ec.SECP256R1()
P = 2**256 - 2**224 + 2**192 + 2**96 - 1
N = CURVE.group_order
B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B

Point = tuple[int, int]


def scalar(label: str) -> int:
    return int.from_bytes(noise(label, 40)) % (N - 1) + 1


def encode(point: Point) -> bytes:
    return b"\x04" + point[0].to_bytes(32) + point[1].to_bytes(32)


def public_point(d: int) -> Point:
    numbers = ec.derive_private_key(d % N, CURVE).public_key().public_numbers()
    return numbers.x, numbers.y


def add(first: Point, second: Point) -> Point:
    """They must not be opposite."""
    (x1, y1), (x2, y2) = first, second
    rise, run = (3 * x1 * x1 - 3, 2 * y1) if first == second else (y2 - y1, x2 - x1)
    slope = rise * pow(run, -1, P)
    x3 = (slope * slope - x1 - x2) % P
    return x3, (slope * (x1 - x3) - y1) % P


def divide(point: Point, k: int) -> Point:
    """The point whose k-th multiple is this one."""
    quotient = point
    for bit in f"{pow(k, -1, N):b}"[1:]:
        quotient = add(quotient, quotient)
        quotient = add(quotient, point) if bit == "1" else quotient
    return quotient


def _square_root(square: int) -> int:
    """Right only if there is one."""
    return pow(square, (P + 1) // 4, P)


def _is_on_curve(point: Point) -> bool:
    x, y = point
    return (x**3 - 3 * x + B - y * y) % P == 0


def point_from_x(start: int, step: int = 1) -> Point:
    """The first that there is."""
    tries = ((x, _square_root(x**3 - 3 * x + B)) for x in itertools.count(start, step))
    return next(filter(_is_on_curve, tries))


def point_with_small_y() -> Point:
    """If x is t + 1/t, the curve's equation is a quadratic in t^3. p is 4 modulo 9."""

    def attempt(y: int) -> Point:
        c = y * y - B
        t = pow((c + _square_root(c * c - 4)) * pow(2, -1, P), (2 * P + 1) // 9, P)
        return (t + pow(t, -1, P)) % P, y

    return next(filter(_is_on_curve, map(attempt, itertools.count(1))))


def _add_base(file: VectorFile, name: str, d: int) -> None:
    outcome: dict[str, bytes | str] = {"Fails": "rejection"}
    if 0 < d < N:
        outcome = {"Out": encode(public_point(d))}
    file.add("p256-base", name, {}, Scalar=d.to_bytes(32), **outcome)


def _add_ecdh(file: VectorFile, name: str, d: int, point: bytes) -> bytes:
    """Returns the shared secret, which is empty if the job must be rejected."""
    try:
        peer = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, point)
        shared = ec.derive_private_key(d, CURVE).exchange(ec.ECDH(), peer) if 0 < d < N else b""
    except ValueError:
        shared = b""
    outcome: dict[str, bytes | str] = {"Out": shared} if shared else {"Fails": "rejection"}
    file.add("p256-ecdh", name, {}, Scalar=d.to_bytes(32), Point=point, **outcome)
    return shared


def _special_scalars() -> dict[str, int]:
    """With signed windows of w bits, some scalars within 2^(w + 1) of n end by adding a point to
    itself. The patterns give every window its largest digit, or a carry."""
    scalars = {str(k): k for k in (0, 1, 2, 3, 16, 17)} | {"n": N, "2^256 - 1": 2**256 - 1}
    ends = {2 * (N % 2**width) for width in range(3, 9)} | {1, 2, 6, 30, 32}
    scalars |= {f"n - {k}": N - k for k in sorted(ends)}
    scalars |= {"(n + 1) / 2": (N + 1) // 2, "2^255": 2**255, "2^255 - 1": 2**255 - 1}
    for width in range(4, 8):
        halves = sum(1 << at for at in range(width - 1, 256, width))
        scalars[f"the top bit of each {width}"] = halves
    return scalars


def edges() -> VectorFile:
    file = VectorFile("P-256: special scalars, small and large coordinates, and invalid points")
    x, y = public_point(scalar("peer"))
    for name, d in _special_scalars().items():
        _add_base(file, f"scalar {name}", d)
    for name, d in _special_scalars().items():
        _add_ecdh(file, f"scalar {name}", d, encode((x, y)))

    x_of_0, small_y = point_from_x(0), point_with_small_y()
    assert x_of_0[0] == 0
    for name, point in {
        "x of 0": x_of_0,
        "a small x": point_from_x(1),
        "a small y": small_y,
        "x just below p": point_from_x(P - 1, -1),
        "x just below 2^224": point_from_x(2**224 - 1, -1),
        "x above n": point_from_x(N + 1),
    }.items():
        d = scalar(name)
        assert _add_ecdh(file, f"a point with {name}", d, encode(point))
        shared = _add_ecdh(file, f"a result with {name}", d, encode(divide(point, d)))
        assert int.from_bytes(shared) == point[0]

    for name, encoded in {
        "x is p, in place of 0": encode((P, x_of_0[1])),
        "y is p too large": encode((small_y[0], small_y[1] + P)),
        "y is 1 too large": encode((x, y + 1)),
        "y is 0": encode((x, 0)),
        "x and y are 0": encode((0, 0)),
        "the first byte is 00": b"\x00" + encode((x, y))[1:],
        "the hybrid form": bytes([6 + y % 2]) + encode((x, y))[1:],
    }.items():
        assert not _add_ecdh(file, name, scalar(name), encoded)
    assert _add_ecdh(file, "a valid point after invalid ones", scalar("last"), encode((x, y)))
    return file
