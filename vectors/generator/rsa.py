"""The RSA primitives on awkward keys and inputs, and PKCS#1 v1.5 around them."""

import hashlib

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.padding import PKCS1v15
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicNumbers

from .rsa_keys import Key, prime_near, seeded_key
from .writer import VectorFile, noise, number

EVERYTHING = "N E D P Q DP DQ QInv"
DIGEST_INFO = {
    "sha1": bytes.fromhex("3021300906052b0e03021a05000414"),
    "sha256": bytes.fromhex("3031300d060960864801650304020105000420"),
}


def _add_key(file: VectorFile, shape: str, key: Key, given: str, edges: bool = False) -> None:
    n, bits = key.n, key.n.bit_length()
    inputs = {"a seeded input": number(shape, bits - 1), "input n - 1": n - 1}
    if bits <= 4096:
        inputs["a result with leading zeros"] = pow(number(shape, bits - 72), key.e, n)
    if edges:
        inputs |= {"input 0": 0, "input 1": 1, "input p": key.p, "input n - q": n - key.q}
        inputs["all-ones limbs"] = (1 << bits - 1) - 1
        # Garner's recombination subtracts one half from the other: make that go furthest each way.
        for name, one, other in (("p", key.p, key.q), ("q", key.q, key.p)):
            result = one * (-pow(one, -1, other) % other)
            inputs[f"a result that is 0 modulo {name}, -1 modulo the other"] = pow(result, key.e, n)
    refused = {"input n": n, "input all ones": (1 << 8 * key.length) - 1} if edges else {}
    fields = key.fields(given)
    for direction, compute in (("private", key.private), ("public", key.public)):
        op = key.op(direction)
        for name, value in inputs.items():
            if direction == "private" or "result" not in name:
                block = value.to_bytes(key.length)
                file.add(op, f"{shape}: {name}", fields, In=block, Out=compute(value))
        for name, value in refused.items():
            file.add(op, f"{shape}: {name}", fields, In=value.to_bytes(key.length), Fails="range")


def primitives() -> VectorFile:
    file = VectorFile("RSA without padding, on keys and inputs of awkward shapes")
    _add_key(file, "smallest key", seeded_key(256, 256), EVERYTHING, edges=True)
    _add_key(file, "p < q", seeded_key(512, 512, p_below_q=True), EVERYTHING, edges=True)
    _add_key(file, "p much shorter than q", seeded_key(321, 703), "N E D P Q", edges=True)
    _add_key(file, "q much shorter than p", seeded_key(703, 321), "N E P Q", edges=True)
    _add_key(file, "one bit past a limb", seeded_key(513, 512), "N E D", edges=True)
    _add_key(file, "p a limb longer than q", seeded_key(1056, 992), "N E D")
    _add_key(file, "usual key", seeded_key(1024, 1024), EVERYTHING, edges=True)
    below = prime_near(2**512 - 1, 65537, -2)
    dense = Key(below, prime_near(below - 2, 65537, -2), 65537)
    _add_key(file, "primes of all-ones limbs", dense, "N E P Q", edges=True)
    sparse = Key(prime_near(2**512, 65537), prime_near(2**511, 65537), 65537)
    _add_key(file, "primes of zero limbs", sparse, "N E P Q", edges=True)
    for name, e in (
        ("3", 3),
        ("2^32 + 1", 2**32 + 1),
        ("2^64 - 1", 2**64 - 1),
        ("2^64 + 1", 2**64 + 1),
        ("1000 bits", number("e", 1000) | 1),
    ):
        _add_key(file, f"e = {name}", seeded_key(512, 512, e), "N E D")
    _add_key(file, "p < q", seeded_key(768, 768, p_below_q=True), "N E P Q")
    _add_key(file, "p < q", seeded_key(1536, 1536, p_below_q=True), "N E D P Q")
    _add_key(file, "usual key", seeded_key(2048, 2048), "N E D")
    _add_key(file, "largest key", seeded_key(4096, 4096), "N E P Q")
    return file


def _add_decryptions(file: VectorFile, key: Key) -> None:
    def block(start: bytes, message: bytes) -> bytes:
        filler = noise("filler", key.length - len(start) - len(message) - 1)
        return start + filler.replace(b"\0", b"\1") + b"\0" + message

    def add(name: str, encoded: bytes, **expected: bytes | str) -> None:
        cipher = key.public(int.from_bytes(encoded))
        fields = key.fields("N E P Q")
        file.add(key.op("private"), name, fields, Scheme="pkcs1-decrypt", In=cipher, **expected)

    secret = noise("premaster", 48)
    for name, message in (
        ("48 bytes", secret),
        ("empty message", b""),
        ("longest message", noise("longest", key.length - 11)),
        ("message with zeros", b"\0\0\1\0"),
    ):
        add(name, block(b"\0\2", message), Out=message)
    for name, encoded in (
        ("first byte not zero", block(b"\1\2", secret)),
        ("block type 0", block(b"\0\0", secret)),
        ("block type 1", block(b"\0\1", secret)),
        ("seven bytes of padding", block(b"\0\2", noise("too long", key.length - 10))),
        ("no padding", block(b"\0\2\0", secret)),
        ("no separator", block(b"\0\2", b"")[:-1] + b"\1"),
    ):
        add(name, encoded, Fails="padding")


def _add_signatures(file: VectorFile, key: Key) -> None:
    fields = key.fields("N E P Q")
    verifier = RSAPublicNumbers(key.e, key.n).public_key()
    for algorithm, library_hash in (("sha1", hashes.SHA1()), ("sha256", hashes.SHA256())):
        message = noise(algorithm, 36)
        info = DIGEST_INFO[algorithm] + hashlib.new(algorithm, message).digest()
        encoded = b"\0\1" + b"\xff" * (key.length - len(info) - 3) + b"\0" + info
        signature = key.private(int.from_bytes(encoded))
        verifier.verify(signature, message, PKCS1v15(), library_hash)
        scheme = f"pkcs1-{algorithm}"
        file.add(key.op("private"), algorithm, fields, Scheme=scheme, In=message, Out=signature)
        public = key.op("public")
        file.add(public, algorithm, fields, Scheme=scheme, In=signature, Out=message)
        name = f"{algorithm}, another message"
        forged = {"In": signature, "Out": message[1:]}
        file.add(public, name, fields, Scheme=scheme, **forged, Fails="authentication")


def padding() -> VectorFile:
    file = VectorFile("PKCS#1 v1.5: decryption with good and bad padding, and signatures")
    for key in (seeded_key(256, 256), seeded_key(516, 515), seeded_key(1024, 1024)):
        _add_decryptions(file, key)
        _add_signatures(file, key)
    return file
