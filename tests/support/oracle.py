"""What every operation should give, from Python's integers, hashlib, hmac and `cryptography`."""

import hashlib
import hmac
import math
import random
from functools import cache, lru_cache

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305
from support import handshake_oracle
from support.library import Key, Result, Status


def aes(secret, mode, data, decrypt=False):
    cipher = Cipher(algorithms.AES(secret), mode)
    context = cipher.decryptor() if decrypt else cipher.encryptor()
    return context.update(data) + context.finalize()


def gf128_multiply(x, y):
    """GCM's product of two blocks, each read as a big-endian integer."""
    product = 0
    for bit in f"{x:0128b}":
        if bit == "1":
            product ^= y
        y = y >> 1 ^ 0xE1 << 120 if y & 1 else y >> 1
    return product


@cache
def gf128_inverse(x):
    inverse = 1 << 127
    for _ in range(127):
        x = gf128_multiply(x, x)
        inverse = gf128_multiply(inverse, x)
    return inverse


def _padded(data):
    return data + bytes(-len(data) % 16)


def ghash(h, data, start=b""):
    value, data = int.from_bytes(start), _padded(data)
    for at in range(0, len(data), 16):
        value = gf128_multiply(value ^ int.from_bytes(data[at : at + 16]), int.from_bytes(h))
    return value.to_bytes(16)


def gcm_iv_for_counter(secret, j0):
    """The 16-byte IV from which GCM derives the pre-counter block `j0`, an integer."""
    inverse = gf128_inverse(int.from_bytes(aes(secret, modes.ECB(), bytes(16))))
    return gf128_multiply(gf128_multiply(j0, inverse) ^ 128, inverse).to_bytes(16)


@lru_cache(4096)  # strategies seal the same messages for every backend
def gcm_encrypt(secret, iv, aad, plaintext):
    """The ciphertext and the whole tag."""
    if not 8 <= len(iv) <= 128:  # all that `cryptography` takes, so find it an equivalent
        h = aes(secret, modes.ECB(), bytes(16))
        j0 = ghash(h, _padded(iv) + (8 * len(iv)).to_bytes(16))
        iv = gcm_iv_for_counter(secret, int.from_bytes(j0))
    sealed = AESGCM(secret).encrypt(iv, plaintext, aad)
    return sealed[:-16], sealed[-16:]


@lru_cache(4096)
def chacha_encrypt(secret, iv, aad, plaintext):
    """The ciphertext and the tag."""
    sealed = ChaCha20Poly1305(secret).encrypt(iv, plaintext, aad)
    return sealed[:-16], sealed[-16:]


def _aead(encrypt, job, decrypt):
    """Both are stream ciphers, so encrypting a ciphertext gives its plaintext."""
    secret = job.key.secret
    output, tag = encrypt(secret, job.iv, job.aad, job.data)
    if not decrypt:
        return Result(Status.OK, output, tag[: job.tag_len])
    _, tag = encrypt(secret, job.iv, job.aad, output)
    if tag[: len(job.tag)] != job.tag:
        return Result(Status.AUTH_FAILED, bytes(len(output)))
    return Result(Status.OK, output)


def _aes(job, mode, decrypt):
    if mode == "gcm":
        return _aead(gcm_encrypt, job, decrypt)
    if mode == "ecb":
        return Result(Status.OK, aes(job.key.secret, modes.ECB(), job.data, decrypt))
    if mode == "cbc":
        output = aes(job.key.secret, modes.CBC(job.iv), job.data, decrypt)
        next_iv = (job.iv + (job.data if decrypt else output))[-16:]
    else:
        output = aes(job.key.secret, modes.CTR(job.iv), job.data)
        next_iv = ((int.from_bytes(job.iv) + (len(job.data) + 15) // 16) % 2**128).to_bytes(16)
    return Result(Status.OK, output, next_iv=next_iv if job.next_iv else b"")


def _number(value):
    return int.from_bytes(value) if isinstance(value, bytes) else value or 0


def _power(data, exponent, modulus):
    modulus = _number(modulus)
    power = pow(int.from_bytes(data), _number(exponent), modulus)
    return power.to_bytes((modulus.bit_length() + 7) // 8)


def _power_by_halves(data, key):
    """data^d mod n from its two residues, which takes Python a third of the time."""
    x, d, p, q = map(_number, (data, key.d, key.p, key.q))
    mod_p, mod_q = (pow(x, (d - 1) % (r - 1) + 1, r) for r in (p, q))
    power = (mod_p * q * pow(q, -1, p) + mod_q * p * pow(p, -1, q)) % (p * q)
    return power.to_bytes(len(data))


def expected(op, job):
    """The Result of a well-formed job. `op` is a name. An RSA private key must include n and d,
    and signing is as under ECDSA_FIXED_NONCE."""
    if op in handshake_oracle.OPS:
        return handshake_oracle.expected(op, job)
    match op.split("-"):
        case ["aes", _, mode, *direction]:
            return _aes(job, mode, direction == ["dec"])
        case ["chacha20", "poly1305", direction]:
            return _aead(chacha_encrypt, job, direction == "dec")
        case ["ghash"]:
            output = ghash(job.key.secret, job.data, job.iv)
        case [digest] if digest.startswith("sha"):
            output = hashlib.new(digest, job.data).digest()
        case ["hmac", digest]:
            output = hmac.digest(job.key.secret, job.data, digest)
        case ["rsa", _, "public"]:
            output = _power(job.data, job.key.e, job.key.n)
        case ["rsa", _, "private"] if job.key.p and job.key.q:
            output = _power_by_halves(job.data, job.key)
        case ["rsa", _, "private"] | ["modexp", _]:
            output = _power(job.data, job.key.d, job.key.n)
        case _:
            raise ValueError(f"no oracle for {op}")
    return Result(Status.OK, output)


_SMALL_PRIMES = [n for n in range(2, 6000) if all(n % k for k in range(2, math.isqrt(n) + 1))]
_PRIMORIAL = math.prod(_SMALL_PRIMES)

# How far the search for a long prime has to go, by (bits, seed). Starting there saves a minute.
_HEAD_START = {
    (1536, 0): 1230,
    (1536, 1): 60,
    (2048, 0): 1882,
    (2048, 1): 2600,
    (4096, 0): 3230,
    (4096, 1): 732,
}


def _search_start(bits, seed):
    return random.Random(f"{bits} {seed}").getrandbits(bits) | 3 << (bits - 2) | 1


@cache
def prime(bits, seed=0, e=65537):
    """A probable prime p of at least 16 bits, the top two of them set, with p - 1 prime to e."""
    p = _search_start(bits, seed) + _HEAD_START.get((bits, seed), 0)
    bases = (2, 3, 5, 7) if bits < 256 else (2,)  # long random pseudoprimes do not turn up
    while not (
        math.gcd(p, _PRIMORIAL) == 1
        and math.gcd(p - 1, e) == 1
        and all(pow(base, p - 1, p) == 1 for base in bases)
    ):
        p += 2
    return p if p.bit_length() == bits else prime(bits, seed + 1000, e)


def rsa_key_from_primes(p, q, e=65537):
    d = pow(e, -1, math.lcm(p - 1, q - 1))
    return Key(n=p * q, e=e, d=d, p=p, q=q, dp=d % (p - 1), dq=d % (q - 1), qinv=pow(q, -1, p))


@cache
def rsa_key(bits, p_bits=None, e=65537, seed=0, p_above_q=True):
    """A whole private key whose n has exactly `bits` bits, and whose p has `p_bits` (default half).

    `p_above_q` orders primes of one length. Above 2048 bits, only 3072, 4096 and 8192 with the
    default primes, e and seed are quick.
    """
    p_bits = p_bits or (bits + 1) // 2
    p, q = prime(p_bits, 2 * seed, e), prime(bits - p_bits, 2 * seed + 1, e)
    if 2 * p_bits == bits and (p > q) != p_above_q:
        p, q = q, p
    return rsa_key_from_primes(p, q, e)
