"""Expected values for the symmetric operations, each added to a file as cases."""

import hashlib
import hmac

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from .writer import VectorFile

GF_ONE = 1 << 127  # GCM keeps the coefficient of x^0 in the leftmost bit


def gf_multiply(x: int, y: int) -> int:
    product = 0
    for bit in reversed(range(128)):
        if x >> bit & 1:
            product ^= y
        y = y >> 1 ^ (0xE1 << 120 if y & 1 else 0)
    return product


def gf_inverse(x: int) -> int:
    """x^(2^128 - 2)."""
    inverse = GF_ONE
    for _ in range(127):
        x = gf_multiply(x, x)
        inverse = gf_multiply(inverse, x)
    return inverse


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 16)


def ghash(h: bytes, data: bytes, start: bytes = b"") -> bytes:
    state = int.from_bytes(start)
    data = _padded(data)
    for at in range(0, len(data), 16):
        state = gf_multiply(state ^ int.from_bytes(data[at : at + 16]), int.from_bytes(h))
    return state.to_bytes(16)


def encrypt(key: bytes, mode: modes.ECB | modes.CBC | modes.CTR, data: bytes) -> bytes:
    encryptor = Cipher(algorithms.AES(key), mode).encryptor()
    return encryptor.update(data) + encryptor.finalize()


def hash_key(key: bytes) -> bytes:
    return encrypt(key, modes.ECB(), bytes(16))


def _ghash_pair(h: bytes, first: bytes, second: bytes) -> bytes:
    lengths = (8 * len(first)).to_bytes(8) + (8 * len(second)).to_bytes(8)
    return ghash(h, _padded(first) + _padded(second) + lengths)


def gcm(key: bytes, iv: bytes, aad: bytes, plain: bytes) -> tuple[bytes, bytes]:
    """SP 800-38D, spelt out because the library takes only IVs of 8 to 128 bytes."""
    h = hash_key(key)
    first = iv + (1).to_bytes(4) if len(iv) == 12 else _ghash_pair(h, b"", iv)
    counters = b"".join(
        first[:12] + ((int.from_bytes(first[12:]) + i) % 2**32).to_bytes(4)
        for i in range(len(plain) // 16 + 2)
    )
    stream = encrypt(key, modes.ECB(), counters)
    cipher = bytes(a ^ b for a, b in zip(plain, stream[16:], strict=False))
    tag = bytes(a ^ b for a, b in zip(_ghash_pair(h, aad, cipher), stream[:16], strict=True))
    if 8 <= len(iv) <= 128:
        library = Cipher(algorithms.AES(key), modes.GCM(iv)).encryptor()
        library.authenticate_additional_data(aad)
        assert (library.update(plain) + library.finalize(), library.tag) == (cipher, tag)
    return cipher, tag


def iv_for_counter(key: bytes, counter: bytes) -> bytes:
    """The 16-byte IV that GCM hashes to this first counter block."""
    inverse = gf_inverse(int.from_bytes(hash_key(key)))
    iv = gf_multiply(gf_multiply(int.from_bytes(counter), inverse) ^ 128, inverse).to_bytes(16)
    assert _ghash_pair(hash_key(key), b"", iv) == counter
    return iv


def add_block_mode(file: VectorFile, name: str, key: bytes, iv: bytes, plain: bytes) -> bytes:
    """Both directions of CBC, or of ECB if there is no IV. Returns the ciphertext."""
    op = f"aes-{8 * len(key)}-{'cbc' if iv else 'ecb'}"
    cipher = encrypt(key, modes.CBC(iv) if iv else modes.ECB(), plain)
    chaining = {"IV": iv} if iv else {}
    file.add(f"{op}-enc", name, {"Key": key}, **chaining, In=plain, Out=cipher)
    file.add(f"{op}-dec", name, {"Key": key}, **chaining, In=cipher, Out=plain)
    return cipher


def add_ctr(file: VectorFile, name: str, key: bytes, iv: bytes, plain: bytes) -> bytes:
    cipher = encrypt(key, modes.CTR(iv), plain)
    file.add(f"aes-{8 * len(key)}-ctr", name, {"Key": key}, IV=iv, In=plain, Out=cipher)
    return cipher


def add_gcm(
    file: VectorFile, name: str, key: bytes, iv: bytes, aad: bytes, plain: bytes, tag_len: int = 16
) -> bytes:
    """Both directions. Returns the tag."""
    op = f"aes-{8 * len(key)}-gcm"
    cipher, tag = gcm(key, iv, aad, plain)
    tag = tag[:tag_len]
    file.add(f"{op}-enc", name, {"Key": key}, IV=iv, AAD=aad, In=plain, Out=cipher, Tag=tag)
    file.add(f"{op}-dec", name, {"Key": key}, IV=iv, AAD=aad, In=cipher, Tag=tag, Out=plain)
    return tag


def add_ghash(file: VectorFile, name: str, h: bytes, data: bytes, start: bytes = b"") -> bytes:
    digest = ghash(h, data, start)
    file.add("ghash", name, {"Key": h}, IV=start, In=data, Out=digest)
    return digest


def add_hash(file: VectorFile, name: str, algorithm: str, message: bytes) -> bytes:
    digest = hashlib.new(algorithm, message).digest()
    file.add(algorithm, name, {}, In=message, Out=digest)
    return digest


def add_hmac(file: VectorFile, name: str, algorithm: str, key: bytes, message: bytes) -> bytes:
    mac = hmac.digest(key, message, algorithm)
    file.add(f"hmac-{algorithm}", name, {"Key": key}, In=message, Out=mac)
    return mac
