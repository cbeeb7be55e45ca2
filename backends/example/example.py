"""A backend to start from: a function for each operation. See docs/python.md."""

import hashlib


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def hmac_sha256(data: bytes, key: bytes) -> bytes:
    block = (sha256(key) if len(key) > 64 else key).ljust(64, b"\0")
    inner = sha256(bytes(byte ^ 0x36 for byte in block) + data)
    return sha256(bytes(byte ^ 0x5C for byte in block) + inner)
