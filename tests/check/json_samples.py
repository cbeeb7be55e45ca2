"""Small JSON vector files, with values from Python's libraries."""

import hashlib
import hmac

from check.samples import IV, KEY, RSA, TEXT, cipher, sign
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PRIVATE_KEY = {"modulus": "n", "publicExponent": "e", "privateExponent": "d"}
CRT_KEY = {
    "prime1": "p",
    "prime2": "q",
    "exponent1": "dp",
    "exponent2": "dq",
    "coefficient": "qinv",
}


def spelt(fields):
    return {name: v.hex() if isinstance(v, bytes) else v for name, v in fields.items()}


def document(heading, *groups):
    """Each group is its own fields and then its tests."""
    ids = iter(range(1, 1000))
    return heading | {
        "testGroups": [
            fields | {"tests": [{"tcId": next(ids)} | spelt(test) for test in tests]}
            for fields, *tests in groups
        ]
    }


def spoilt(data):
    return data[:-1] + bytes([data[-1] ^ 1])


def private_key(names):
    number = {name: getattr(RSA, part) for name, part in names.items()}
    return spelt({name: n.to_bytes(n.bit_length() // 8 + 1) for name, n in number.items()})


def wycheproof():
    def file(algorithm, *groups):
        return document({"algorithm": algorithm, "schema": "test_schema.json"}, *groups)

    def test(result, **fields):
        return {"comment": "", "flags": [], "result": result} | fields

    def rsa_encrypt(block):
        return pow(int.from_bytes(block), RSA.e, RSA.n).to_bytes(128)

    sealed, gmac = AESGCM(KEY).encrypt(IV, TEXT, KEY), AESGCM(KEY).encrypt(IV, b"", TEXT)
    aead = {"key": KEY, "iv": IV, "aad": KEY, "msg": TEXT, "ct": sealed[:32], "tag": sealed[32:]}
    cbc = {"key": KEY, "iv": IV, "msg": TEXT[:30]}
    mac = hmac.digest(KEY, TEXT, "sha256")[:16]
    block = b"\0\2" + b"\xaa" * 93 + b"\0" + TEXT
    signer = {"type": "RsassaPkcs1Generate", "privateKey": private_key(PRIVATE_KEY)}
    return {
        "gcm": file(
            "AES-GCM",
            [
                {"type": "AeadTest", "keySize": 128, "ivSize": 128, "tagSize": 128},
                test("valid", **aead),
                test("acceptable", **aead),
                test("invalid", **aead | {"tag": spoilt(sealed[32:])}),
                test("invalid", **aead | {"iv": b""}),
            ],
        ),
        "gmac": file(
            "AES-GMAC",
            [
                {"type": "MacWithIvTest"},
                test("valid", key=KEY, iv=IV, msg=TEXT, tag=gmac),
                test("invalid", key=KEY, iv=IV, msg=TEXT, tag=spoilt(gmac)),
            ],
        ),
        "cbc": file(
            "AES-CBC-PKCS5",
            [
                {"type": "IndCpaTest"},
                test("valid", **cbc, ct=cipher(modes.CBC(IV)).update(TEXT[:30] + b"\2\2")),
                test("invalid", **cbc, ct=cipher(modes.CBC(IV)).update(TEXT[:30] + b"\0\2")),
                test("invalid", **cbc, ct=b""),
            ],
        ),
        "hmac": file(
            "HMACSHA256",
            [
                {"type": "MacTest", "tagSize": 128},
                test("valid", key=KEY, msg=TEXT, tag=mac),
                test("invalid", key=KEY, msg=TEXT, tag=spoilt(mac)),
            ],
        ),
        "decrypt": file(
            "RSAES-PKCS1-v1_5",
            [
                {"type": "RsaesPkcs1Decrypt", "privateKey": private_key(PRIVATE_KEY | CRT_KEY)},
                test("valid", msg=TEXT, ct=rsa_encrypt(block)),
                test("invalid", msg=TEXT, ct=rsa_encrypt(b"\0\1" + block[2:])),
                test("invalid", msg=TEXT, ct=b"\0" + rsa_encrypt(block)),
                test("invalid", msg=TEXT, ct=b"\xff" * 128),
            ],
        ),
        "sign": file(
            "RSASSA-PKCS1-v1_5",
            [signer | {"sha": "SHA-256"}, test("valid", msg=TEXT, sig=sign(hashes.SHA256()))],
            [signer | {"sha": "SHA-224"}, test("valid", msg=TEXT, sig=sign(hashes.SHA224()))],
        ),
        "other": file("XCHACHA20-POLY1305", [{"type": "AeadTest"}, test("valid", **aead)]),
    }


def alternate_checkpoints(seed, count):
    length = len(seed)
    for _ in range(count):
        last = [seed] * 3
        for _ in range(1000):
            seed = hashlib.sha256(b"".join(last).ljust(length, b"\0")[:length]).digest()
            last = [*last[1:], seed]
        yield {"md": seed.hex()}


def acvp():
    """With both halves in one file, as in an internalProjection.json."""

    def file(algorithm, *groups, **heading):
        numbered = [
            [{"tgId": number, "testType": "AFT"} | fields, *tests]
            for number, (fields, *tests) in enumerate(groups, 1)
        ]
        return document({"vsId": 1, "algorithm": algorithm} | heading, *numbered)

    sealed = AESGCM(KEY).encrypt(IV, TEXT, b"")
    aead = {"key": KEY, "iv": IV, "aad": b"", "ct": sealed[:32], "tag": sealed[32:36]}
    large = {"content": "6162", "contentLength": 16, "expansionTechnique": "repeating"}
    key = {name: f"{getattr(RSA, name):x}" for name in "nepq"}
    counted = cipher(modes.CTR(IV)).update(TEXT)
    public, signature = {"n": key["n"], "e": key["e"]}, sign(hashes.SHA256())
    signing = {"testType": "GDT", "sigType": "pkcs1v1.5", "modulo": 1024, "hashAlg": "SHA2-256"}
    signed = {"message": TEXT, "signature": signature}
    chain = list(alternate_checkpoints(TEXT * 4, 2))
    return {
        "gcm": file(
            "ACVP-AES-GCM",
            [{"direction": "encrypt", "tagLen": 32}, aead | {"pt": TEXT}],
            [
                {"direction": "decrypt", "tagLen": 32},
                aead | {"pt": TEXT},
                aead | {"tag": bytes(4), "testPassed": False},
            ],
        ),
        "ctr": file(
            "ACVP-AES-CTR",
            [
                {"direction": "encrypt"},
                {"key": KEY, "iv": IV, "pt": TEXT, "ct": counted, "payloadLen": 256},
                {"key": KEY, "iv": IV, "pt": "80", "ct": "00", "payloadLen": 3},
            ],
        ),
        "hmac": file(
            "HMAC-SHA-1",
            [{"macLen": 80}, {"key": KEY, "msg": TEXT, "mac": hmac.digest(KEY, TEXT, "sha1")[:10]}],
        ),
        "sha": file(
            "SHA2-256",
            [{}, {"msg": "00", "len": 0, "md": hashlib.sha256().digest()}],
            [
                {"testType": "MCT", "mctVersion": "alternate"},
                {"msg": TEXT * 4, "resultsArray": chain},
            ],
            [
                {"testType": "LDT"},
                {
                    "largeMsg": large | {"fullLength": 80000},
                    "md": hashlib.sha256(b"ab" * 5000).digest(),
                },
                {"largeMsg": large | {"fullLength": 2**34}, "md": bytes(32)},
            ],
        ),
        "rsa": file(
            "RSA",
            [
                {"modulo": 1024},
                key | {"ct": f"{pow(5, RSA.e, RSA.n):x}", "testPassed": True, "pt": "05"},
                key | {"ct": "01", "testPassed": False},
                key | {"ct": key["n"], "testPassed": False},
            ],
            mode="decryptionPrimitive",
        ),
        "counter": file(
            "ACVP-AES-CTR",
            [
                {"direction": "encrypt", "testType": "CTR", "incremental": True},
                {"key": KEY, "iv": IV, "pt": TEXT, "ct": counted},
            ],
        ),
        "sigver": file(
            "RSA",
            [
                signing | public,
                signed | {"testPassed": True},
                signed | {"message": KEY, "testPassed": False},
                signed | {"signature": b"\1" + signature, "testPassed": False},
            ],
            [signing | public | {"sigType": "pss"}, signed | {"testPassed": True}],
            mode="sigVer",
        ),
        "siggen": file(
            "RSA",
            [signing | public, signed],
            [signing | public | {"hashAlg": "SHA-1"}, signed | {"signature": sign(hashes.SHA1())}],
            mode="sigGen",
        ),
    }


def without_answers(response):
    """The request that goes with a CAVP response."""
    answers = {"FAIL", "MD", "Mac", "Result", "k", "c^d", "k^e"}
    answers |= set() if "SigVer" in response else {"S"}
    answers |= {"Tag"} if "GCM Encrypt" in response else set()
    kept, has_input = [], False
    for line in response.splitlines():
        name = line.partition(" =")[0]
        is_text = name in ("PT", "CT", "PLAINTEXT", "CIPHERTEXT")
        if name not in answers and not (is_text and has_input):
            kept.append(line)
        has_input = is_text or (has_input and name.upper() != "COUNT")
    return "\n".join(kept) + "\n"
