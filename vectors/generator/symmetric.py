"""Edge cases of AES, GHASH and the hashes: the lengths and counters that NIST's files lack."""

from . import oracle
from .writer import VectorFile, flipped, noise, pattern

KEY_LENGTHS = (16, 24, 32)
ONES = b"\xff" * 16


def block_modes() -> VectorFile:
    file = VectorFile("ECB and CBC, at lengths around the widths of pipelined loops")
    for key_length in KEY_LENGTHS:
        for iv_length in (0, 16):
            for blocks in (0, 1, 7, 16, 17, 47):
                label = f"block {key_length} {iv_length} {blocks}"
                key, iv = noise(label, key_length), noise(f"{label} iv", iv_length)
                oracle.add_block_mode(
                    file, f"{blocks} blocks", key, iv, pattern(label, 16 * blocks)
                )
    return file


def counter_mode() -> VectorFile:
    file = VectorFile("CTR: partial blocks, and counters that carry")
    for key_length in KEY_LENGTHS:
        key = noise("ctr", key_length)
        for length in (0, 1, 15, 16, 17, 127, 129, 256, 783):
            label = f"ctr {key_length} {length}"
            oracle.add_ctr(file, f"{length} bytes", key, noise(label, 16), pattern(label, length))
        for bits in (8, 16, 32, 64, 96, 128):
            # In the first block, inside a wide loop, and in the tail after one.
            for before, length in ((1, 33), (5, 272), (17, 299)):
                high = int.from_bytes(noise(f"ctr {bits}", 16)) >> (bits + 1) << (bits + 1)
                iv = (high | (1 << bits) - before).to_bytes(16)
                name = f"carry out of {bits} bits after {before} blocks"
                oracle.add_ctr(file, name, key, iv, pattern(name, length))
    return file


def _forgeries(file: VectorFile, key: bytes) -> None:
    iv, aad = noise("forged iv", 12), noise("forged aad", 13)
    cipher, tag = oracle.gcm(key, iv, aad, pattern("forged", 33))
    for name, change in (
        ("first byte of the tag", {"Tag": flipped(tag, 0)}),
        ("last byte of the tag", {"Tag": flipped(tag, -1)}),
        ("last byte of a short tag", {"Tag": flipped(tag[:4], -1)}),
        ("last byte of the ciphertext", {"In": flipped(cipher, -1)}),
        ("last byte of the AAD", {"AAD": flipped(aad, -1)}),
    ):
        fields = {"IV": iv, "AAD": aad, "In": cipher, "Tag": tag} | change
        op = f"aes-{8 * len(key)}-gcm-dec"
        file.add(op, f"{name} changed", {"Key": key}, **fields, Fails="authentication")


def galois_counter_mode() -> VectorFile:
    file = VectorFile("GCM: long messages, odd IVs, short tags, counter wrap and forgeries")
    for key_length in KEY_LENGTHS:
        key, iv = noise("gcm", key_length), noise("gcm iv", 12)
        for length, aad in ((0, 529), (127, 0), (128, 13), (256, 128), (407, 257), (1069, 5)):
            name = f"{length} bytes with {aad} of AAD"
            oracle.add_gcm(file, name, key, iv, pattern("aad", aad), pattern(name, length))
        for length in (1, 8, 11, 13, 16, 17, 129, 257):
            name = f"IV of {length} bytes"
            oracle.add_gcm(file, name, key, pattern(name, length), b"", noise(name, 17))
        for length in (4, 5, 11, 15):
            name = f"tag of {length} bytes"
            oracle.add_gcm(file, name, key, iv, b"", noise(name, 5), length)
        for before, length in ((0, 33), (1, 33), (6, 272), (21, 531)):
            # All ones above the counter, so that a carry out of it changes every byte.
            wrapping = oracle.iv_for_counter(key, (2**128 - 1 - before).to_bytes(16))
            name = f"counter wraps after {before} blocks"
            oracle.add_gcm(file, name, key, wrapping, b"", pattern(name, length))
        _forgeries(file, key)
    name = "counter carries out of its low byte"
    oracle.add_gcm(file, name, noise("gcm", 16), noise(name, 12), b"", pattern(name, 4200))
    return file


def galois_hash() -> VectorFile:
    file = VectorFile("GHASH: special field elements, starting values and partial blocks")
    elements = {
        "0": bytes(16),
        "1": oracle.GF_ONE.to_bytes(16),
        "x^127": (1).to_bytes(16),
        "all ones": ONES,
    }
    for h_name, h in elements.items():
        for name, block in elements.items():
            oracle.add_ghash(file, f"H = {h_name}, block = {name}", h, block)
    oracle.add_ghash(file, "all ones throughout", ONES, ONES * 33, ONES)
    h = noise("ghash", 16)
    for length in (0, 1, 15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257, 511, 513, 4099):
        data = pattern(f"ghash {length}", length)
        oracle.add_ghash(file, f"{length} bytes", h, data)
        oracle.add_ghash(file, f"{length} bytes, continuing", h, data, noise("start", 16))
    return file


def hashes() -> VectorFile:
    file = VectorFile("SHA and HMAC, at the lengths where padding and key handling change")
    lengths: tuple[int, ...] = (
        0,
        1,
        55,
        56,
        63,
        64,
        65,
        119,
        120,
        127,
        128,
        407,
        8191,
        8192,
        65537,
    )
    key_lengths = (0, 1, 63, 64, 65, 119, 120, 128, 300)
    for algorithm in ("sha1", "sha256", "sha384", "sha512"):
        if algorithm == "sha384":  # from here on, a block has 128 bytes and the length 16
            lengths = (0, 1, 111, 112, 119, 120, 127, 128, 129, 239, 240, 256, 8191, 8192, 65537)
            key_lengths = (0, 1, 64, 127, 128, 129, 239, 240, 300)
        for length in lengths:
            oracle.add_hash(file, f"{length} bytes", algorithm, pattern(algorithm, length))
        oracle.add_hash(file, "all ones", algorithm, ONES * 12)
        for length in lengths:
            message = pattern("hmac", length)
            oracle.add_hmac(file, f"{length} bytes", algorithm, noise("hmac key", 32), message)
        for length in key_lengths:
            name = f"key of {length} bytes"
            oracle.add_hmac(file, name, algorithm, pattern(name, length), noise(name, 20))
    return file
