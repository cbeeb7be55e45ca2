"""ML-KEM-768: a matrix that takes long to sample, keys that fail their checks, and spoilt
ciphertexts. `kyber-py` is the oracle, since `cryptography` takes no randomness from its caller."""

import hashlib

from kyber_py.ml_kem import ML_KEM_768  # type: ignore[import-untyped]

from .writer import VectorFile, flipped, noise

KEYGEN, ENCAPS, DECAPS = (f"ml-kem-768-{step}" for step in ("keygen", "encaps", "decaps"))
Q = 3329
SHAKE128_BLOCK = 168


def _bytes_to_sample(seed: bytes) -> int:
    """The most that any entry of the seed's matrix takes from SHAKE."""

    def for_entry(indices: bytes) -> int:
        stream = int.from_bytes(hashlib.shake_128(rho + indices).digest(600), "little")
        accepted = [i for i in range(400) if stream >> 12 * i & 0xFFF < Q]
        return 3 * (accepted[255] // 2 + 1)

    rho = hashlib.sha3_512(seed[:32] + b"\x03").digest()[:32]
    return max(for_entry(bytes([j, i])) for i in range(3) for j in range(3))


def _add_encaps(file: VectorFile, name: str, ek: bytes, m: bytes) -> bytes:
    """Returns the ciphertext, which is empty if the key must be rejected."""
    try:
        secret, ciphertext = ML_KEM_768._encaps_internal(ek, m)
    except ValueError:
        file.add(ENCAPS, name, {}, EK=ek, Random=m, Fails="rejection")
        return b""
    file.add(ENCAPS, name, {}, EK=ek, Random=m, Ciphertext=ciphertext, Out=secret)
    return bytes(ciphertext)


def _add_decaps(file: VectorFile, name: str, dk: bytes, ciphertext: bytes) -> bytes:
    """Returns the shared secret, which is empty if the key must be rejected."""
    try:
        secret = bytes(ML_KEM_768.decaps(dk, ciphertext))
    except ValueError:
        file.add(DECAPS, name, {}, DK=dk, Ciphertext=ciphertext, Fails="rejection")
        return b""
    file.add(DECAPS, name, {}, DK=dk, Ciphertext=ciphertext, Out=secret)
    return secret


def _encode(coefficients: list[int]) -> bytes:
    return sum(value << 12 * i for i, value in enumerate(coefficients)).to_bytes(1152, "little")


def edges() -> VectorFile:
    file = VectorFile("ML-KEM-768: long sampling, the key checks and implicit rejection")
    seed = max((noise(f"ml-kem {count}", 64) for count in range(500)), key=_bytes_to_sample)
    assert _bytes_to_sample(seed) > 3 * SHAKE128_BLOCK
    long_sampling = f"an entry of the matrix takes {_bytes_to_sample(seed)} bytes of SHAKE"
    ek, dk = ML_KEM_768.key_derive(seed)
    file.add(KEYGEN, long_sampling, {}, Random=seed, EK=ek, DK=dk)

    m, rho = noise("ml-kem message", 32), ek[-32:]
    ciphertext = _add_encaps(file, long_sampling, ek, m)
    assert _add_encaps(
        file, "every coefficient is 3328", _encode([Q - 1] * 768) + rho, b"\xff" * 32
    )
    assert not _add_encaps(file, "every coefficient is 4095", b"\xff" * 1184, m)
    for name, values in ("first", [Q] + [0] * 767), ("last", [0] * 767 + [Q]):
        assert not _add_encaps(file, f"the {name} coefficient is 3329", _encode(values) + rho, m)

    # A low bit leaves the message as it was, so only the comparison can notice it.
    _add_decaps(file, long_sampling, dk, ciphertext)
    for name, spoilt in {
        "the first bit is changed": flipped(ciphertext, 0),
        "a low bit of the last byte is changed": flipped(ciphertext, -1),
        "the ciphertext is all ones": b"\xff" * 1088,
    }.items():
        assert _add_decaps(file, name, dk, spoilt) == hashlib.shake_256(dk[-32:] + spoilt).digest(
            32
        )
    assert not _add_decaps(file, "the key lacks the hash of its ek", bytes(2400), bytes(1088))
    return file
