"""ChaCha20-Poly1305: lengths, the block counter, and ciphertexts solved for Poly1305's edges."""

import itertools

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from .writer import VectorFile, flipped, noise, pattern

ENCRYPT, DECRYPT = "chacha20-poly1305-enc", "chacha20-poly1305-dec"
P = 2**130 - 5
CLAMP = 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF
KEY = noise("chacha", 32)


def _seal(key: bytes, iv: bytes, aad: bytes, plain: bytes) -> tuple[bytes, bytes]:
    sealed = ChaCha20Poly1305(key).encrypt(iv, plain, aad)
    return sealed[:-16], sealed[-16:]


def add_chacha(
    file: VectorFile, name: str, key: bytes, iv: bytes, aad: bytes, plain: bytes, both: bool = True
) -> bytes:
    """Encryption, and decryption too if `both`. Returns the tag."""
    cipher, tag = _seal(key, iv, aad, plain)
    file.add(ENCRYPT, name, {"Key": key}, IV=iv, AAD=aad, In=plain, Out=cipher, Tag=tag)
    if both:
        file.add(DECRYPT, name, {"Key": key}, IV=iv, AAD=aad, In=cipher, Tag=tag, Out=plain)
    return tag


def _add_giving(file: VectorFile, name: str, iv: bytes, aad: bytes, cipher: bytes) -> bytes:
    """For the plaintext that encrypts to `cipher`, which is what Poly1305 reads."""
    return add_chacha(file, name, KEY, iv, aad, _seal(KEY, iv, b"", cipher)[0])


def _r_and_s(iv: bytes) -> tuple[int, int]:
    block = Cipher(algorithms.ChaCha20(KEY, bytes(4) + iv), None).encryptor().update(bytes(32))
    return int.from_bytes(block[:16], "little") & CLAMP, int.from_bytes(block[16:], "little")


def _ciphertext_for(r: int, accumulator: int, blocks: int, is_final: bool) -> bytes:
    """Whole blocks that leave this accumulator: at the very end, or else before the lengths."""
    inverse = pow(r, -1, P)
    if is_final:
        accumulator = accumulator * inverse - (2**128 + (16 * blocks << 64))
    for attempt in itertools.count():
        start, so_far = noise(f"poly1305 {attempt}", 16 * (blocks - 1)), 0
        for at in range(0, len(start), 16):
            so_far = (so_far + int.from_bytes(start[at : at + 16] + b"\x01", "little")) * r % P
        last = (accumulator * inverse - so_far - 2**128) % P
        if last < 2**128:  # one time in four
            break
    return start + last.to_bytes(16, "little")


def _accumulators(file: VectorFile) -> None:
    """Partly reduced, 0 to 4 may stand as p to 2^130 - 1. The long message reaches vector code."""
    iv = noise("poly1305 iv", 12)
    r, s = _r_and_s(iv)
    finals = {"0": 0, "4": 4, "5": 5, "p - 1": P - 1, "2^128 - 1": 2**128 - 1}
    finals |= {"2^128 - s": 2**128 - s, "2^129 - s - 1": 2**129 - s - 1}
    for (name, value), blocks in [*((each, 2) for each in finals.items()), (("2", 2), 32)]:
        cipher = _ciphertext_for(r, value, blocks, is_final=True)
        tag = _add_giving(file, f"{blocks} blocks, final accumulator {name}", iv, b"", cipher)
        assert int.from_bytes(tag, "little") == (value + s) % 2**128
    for name, value in ("1", 1), ("p - 1", P - 1):
        cipher = _ciphertext_for(r, value, 4, is_final=False) + b"\xff" * 32
        _add_giving(file, f"accumulator {name} after 4 blocks of 6", iv, b"", cipher)


def _largest_products(file: VectorFile) -> None:
    """r comes out of ChaCha20, so it can only be searched for."""

    def smallest_word(iv: bytes) -> int:
        r, _ = _r_and_s(iv)
        return min(r >> at & 0xFFFFFFFF for at in range(0, 128, 32))

    iv = max((count.to_bytes(12) for count in range(1 << 16)), key=smallest_word)
    for aad, length in (0, 64), (4096, 16), (16, 528):
        name = f"large r, {length} bytes and {aad} of AAD all ones"
        _add_giving(file, name, iv, b"\xff" * aad, b"\xff" * length)


def _forgeries(file: VectorFile) -> None:
    iv, aad = noise("forged iv", 12), noise("forged aad", 13)
    cipher, tag = _seal(KEY, iv, aad, pattern("forged", 33))
    for name, change in (
        ("first byte of the tag changed", {"Tag": flipped(tag, 0)}),
        ("last byte of the tag changed", {"Tag": flipped(tag, -1)}),
        ("last byte of the ciphertext changed", {"In": flipped(cipher, -1)}),
        ("a zero added to the AAD", {"AAD": aad + bytes(1)}),
    ):
        fields = {"IV": iv, "AAD": aad, "In": cipher, "Tag": tag} | change
        file.add(DECRYPT, name, {"Key": KEY}, **fields, Fails="authentication")


def edges() -> VectorFile:
    file = VectorFile("ChaCha20-Poly1305: lengths, the counter, Poly1305's carries and forgeries")
    for length, aad in (0, 0), (0, 17), (1, 0), (63, 13), (64, 16), (65, 5), (193, 257), (513, 1):
        name = f"{length} bytes with {aad} of AAD"
        add_chacha(file, name, KEY, noise(name, 12), pattern("aad", aad), pattern(name, length))
    name = "the counter carries out of its low byte, beside a nonce of all ones"
    add_chacha(file, name, KEY, b"\xff" * 12, b"", bytes(64 * 256 + 1), both=False)
    _accumulators(file)
    _largest_products(file)
    _forgeries(file)
    return file
