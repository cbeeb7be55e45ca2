"""Small files laid out as OpenSSL's, BoringSSL's and Botan's. Python's libraries give values."""

import hashlib
import hmac

from check.samples import IV, KEY, RSA, TEXT, Sample, cipher, private_key, record, sign
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)

SEALED, GMAC = AESGCM(KEY).encrypt(IV, TEXT, b"header"), AESGCM(KEY).encrypt(IV, b"", TEXT)
ECB, CBC, CTR = (cipher(mode).update(TEXT) for mode in (modes.ECB(), modes.CBC(IV), modes.CTR(IV)))
DIGEST, SIGNATURE = hashlib.sha256(TEXT).digest(), sign(hashes.SHA256())
BLOCK = b"\0\2" + b"\xaa" * 93 + b"\0" + TEXT
OPTION = "an option that is out of scope: "


def encrypted(block):
    return pow(int.from_bytes(block), RSA.e, RSA.n).to_bytes(128)


def openssl_symmetric():
    block = {"Key": KEY, "IV": IV, "Plaintext": TEXT}
    gcm = {
        "Cipher": "id-aes128-GCM",
        "AAD": '"head"\nAAD = "er"',
        **block,
        "Ciphertext": SEALED[:32],
    }
    return Sample(
        "# For a Cipher, a Digest or a KDF\n\nTitle = Counter and CCM\n"
        + record(Cipher="AES-128-CBC", **block, Ciphertext=CBC, NextIV=CBC[16:])
        + record(Availablein="default", Cipher="aes-128-ctr", **block, Ciphertext=CTR)
        + record(Cipher="AES-128-ECB", **block, Operation="DECRYPT", Ciphertext=ECB)
        + record(Cipher="AES-128-CBC-CTS", **block, Ciphertext=TEXT)
        + record(**gcm, Tag=SEALED[32:])
        + record(**gcm, Tag=KEY, Operation="DECRYPT", Result="CIPHERFINAL_ERROR")
        + record(**gcm, Tag=SEALED[32:], Result="KEY_SET_ERROR")
        + record(MAC="GMAC", Algorithm="AES-128-GCM", Key=KEY, IV=IV, Input=TEXT, Output=GMAC)
        + record(KDF="HKDF", Digest="SHA256", Input=TEXT, Output=TEXT)
        + record(
            Digest="SHA2-256",
            Input='"ab"\nNcopy = 3\nCount = 2\nInput = "ab"',
            Output=hashlib.sha256(b"ab" * 7).digest(),
        )
        + record(
            MAC="HMAC",
            Algorithm="SHA1",
            Key='"a=b"',
            Input=r'"c\n"',
            Output=hmac.digest(b"a=b", b"c\n", "sha1"),
        )
        + record(ModExp="2b", A="7", E="03", M="64")
        + record(ModExp="39", A="-7", E="3", M="64"),
        {"aes-128-cbc-enc": 1, "aes-128-ctr": 1, "aes-128-ecb-dec": 1, "aes-128-gcm-enc": 2}
        | {"aes-128-gcm-dec": 1, "sha256": 1, "hmac-sha1": 1, "modexp-7": 1},
        {
            "another algorithm, by its fields": 1,
            "another algorithm: key derivation": 1,
            "an error that only the library's own interface gives": 1,
            "a negative number": 1,
        },
    )


def openssl_rsa():
    pem = private_key().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    digest = {"Ctrl": "digest:SHA256", "Input": DIGEST}
    return Sample(
        f"PrivateKey = ours\n{pem}\n"
        + record(Verify="ours", **digest, Output=SIGNATURE)
        + record(Verify="ours", **digest, Output=BLOCK, Result="VERIFY_ERROR")
        + record(
            Verify="ours", **digest, Output=SIGNATURE, Availablein="fips", Result="VERIFY_ERROR"
        )
        + record(Verify="theirs", **digest, Output=BLOCK)
        + record(Sign="ours", Ctrl="rsa_padding_mode:pss", Input=DIGEST, Output=BLOCK)
        + record(Sign="ours", **digest, Output=SIGNATURE)
        + record(
            Decrypt="ours", Input=encrypted(BLOCK[::-1].rstrip(b"\0").rjust(128, b"\0")), Output=KEY
        )
        + record(Decrypt="ours", Ctrl="rsa_padding_mode:none", Input=encrypted(BLOCK), Output=BLOCK)
        + record(Decrypt="ours", Input=encrypted(BLOCK), Output=TEXT)
        + record(DigestSign="SHA256", Key="ours", Input=TEXT, Output=SIGNATURE),
        {"rsa-1024-private": 5, "rsa-1024-public": 2},
        {
            "an error that only the library's own interface gives": 1,
            "another kind of key": 1,
            "another padding": 1,
        },
    )


def boringssl():
    public = (
        private_key().public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    )
    return Sample(
        record(Cipher="AES-128-CTR", Key=KEY, IV=IV, Plaintext=TEXT, Ciphertext=CTR).replace(
            " =", ":"
        )
        + record(Mode="Raw", Key=KEY, Plaintext=TEXT, Ciphertext=ECB)
        + record(PublicKey="ours", Type="RSA", Input=f"{public.hex()}\nExpectNoRawPrivate")
        + record(VerifyMessage="ours", Digest="SHA256", Input=TEXT, Output=SIGNATURE)
        + record(
            Verify="ours", Digest="SHA256", Input=TEXT, Output=SIGNATURE, Error="BAD_SIGNATURE"
        )
        + record(HMAC="SHA256", Key="", Input=TEXT, Output=hmac.digest(b"", TEXT, "sha256")),
        {"aes-128-ctr": 1, "aes-128-ecb-enc": 1, "rsa-1024-public": 2, "hmac-sha256": 1},
    )


def aes_128_gcm_tests():
    """BoringSSL's files for an AEAD name it only in their own names."""
    given = {"KEY": KEY, "NONCE": IV, "AD": '"header"', "CT": SEALED[:32]}
    text = record(**given, TAG=KEY, FAILS="", NO_SEAL="", IN="") + record(
        **given, IN=TEXT, TAG=SEALED[32:]
    )
    return Sample(text.replace(" =", ":"), {"aes-128-gcm-enc": 1, "aes-128-gcm-dec": 1})


def botan():
    block = {"Key": KEY, "Nonce": IV}
    padded = cipher(modes.CBC(IV)).update(KEY[:15] + b"\1")
    repeated = hashlib.sha1(b"ababa").digest()
    stream = cipher(modes.CTR(IV[:8] + bytes(8))).update(bytes(20))
    return Sample(
        "#test cpuid aesni\n[AES-128]\n" + record(Key=KEY, In=TEXT, Out=ECB)
        + "[AES-128/CBC/PKCS7]\n" + record(**block, In=KEY[:15], Out=padded)
        + "[CTR-BE(AES-128)]\n" + record(Key=KEY, Nonce=IV[:8], Out=stream)
        + record(Seek=1, **block, In=TEXT, Out=TEXT)
        + "[AES-128/GCM(12)]\n" + record(**block, AD=b"header", In=TEXT, Out=SEALED[:44])
        + record(**block, In="", Out=AESGCM(KEY).encrypt(IV, b"", b"")[:12])
        + "[GMAC(AES-128)]\n" + record(IV=IV, Key=KEY, In=TEXT, Out=GMAC)
        + "[SHA-512-256]\n" + record(In=TEXT, Out=TEXT)
        + "[SHA-160]\n" + record(Input="6162", TotalLength=5, Digest=repeated)
        + "[ModExp]\n" + record(Base=7, Exponent="0x3", Modulus=100, Output=43)
        + "[HMAC(SHA-256)]\n" + record(Key=KEY, In=TEXT, Out=hmac.digest(KEY, TEXT, "sha256")),
        {"aes-128-ecb-enc": 1, "aes-128-cbc-enc": 1, "aes-128-ctr": 1, "aes-128-gcm-enc": 3}
        | {"sha1": 1, "modexp-7": 1, "hmac-sha256": 1},
        {f"{OPTION}Seek": 1, "another hash: SHA-512/256": 1},
    )  # fmt: skip


def botan_rsa():
    private = record(E=RSA.e, P=RSA.p, Q=hex(RSA.q))
    return Sample(
        f"[EME-PKCS1-v1_5]\n{private}" + record(Ciphertext=encrypted(BLOCK), Msg=TEXT)
        + "[EMSA_PKCS1(SHA-256)]\n" + record(E=RSA.e, N=RSA.n, Msg=TEXT)
        + record(InvalidSignature=BLOCK).strip() + "\n" + record(InvalidSignature=KEY)
        + f"[EMSA3(SHA-256)]\n{private}" + record(Msg=KEY, Signature=sign(hashes.SHA256(), KEY))
        + record(Msg=TEXT, Signature=SIGNATURE),
        {"rsa-1024-private": 3, "rsa-1024-public": 2},
    )  # fmt: skip


LIBRARY_FILES = {
    make.__name__: make()
    for make in (openssl_symmetric, openssl_rsa, boringssl, aes_128_gcm_tests, botan, botan_rsa)
}
