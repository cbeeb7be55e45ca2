"""Small files in each CAVP form, with values from Python's libraries."""

import hashlib
import hmac
from dataclasses import dataclass, field

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import oracle

KEY, IV, TEXT = bytes(range(16)), bytes(range(16, 32)), bytes(range(100, 132))
RSA = oracle.rsa_key(1024)


@dataclass
class Sample:
    text: str
    passed: dict
    skipped: dict = field(default_factory=dict)


def record(**fields):
    def spell(value):
        return value.hex() if isinstance(value, bytes) else value

    return "".join(f"{name} = {spell(value)}\n" for name, value in fields.items()) + "\n"


def cipher(mode, decrypt=False):
    made = Cipher(algorithms.AES(KEY), mode)
    return made.decryptor() if decrypt else made.encryptor()


def cbc():
    sealed = cipher(modes.CBC(IV)).update(TEXT)
    return Sample(
        "# AESVS MMT test data for CBC\n\n[ENCRYPT]\n\n"
        + record(COUNT=0, KEY=KEY, IV=IV, PLAINTEXT=TEXT, CIPHERTEXT=sealed)
        + "[DECRYPT]\n\n"
        + record(COUNT=0, KEY=KEY, IV=IV, CIPHERTEXT=sealed, PLAINTEXT=TEXT),
        {"aes-128-cbc-enc": 1, "aes-128-cbc-dec": 1},
    )


def aes_monte_carlo(name):
    """AESAVS 6.4.1 and 6.4.2, on the library's own chaining."""
    text = f"# AESVS MCT test data for {name}\n"
    for section, fields in (("ENCRYPT", "PT CT"), ("DECRYPT", "CT PT")):
        stream = cipher(modes.CBC(IV) if name == "CBC" else modes.ECB(), section == "DECRYPT")
        block, outputs = TEXT[:16], [IV]
        for _ in range(1000):
            outputs.append(stream.update(block))
            block = outputs[-2] if name == "CBC" else outputs[-1]
        values = dict(zip(fields.split(), (TEXT[:16], outputs[-1]), strict=True))
        iv = {"IV": IV} if name == "CBC" else {}
        text += f"[{section}]\n" + record(COUNT=0, KEY=KEY, **iv, **values)
    return Sample(text, {f"aes-128-{name.lower()}-{way}": 1 for way in ("enc", "dec")})


def gcm():
    sealed = AESGCM(KEY).encrypt(IV, TEXT, b"")
    given = {"Key": KEY, "IV": IV, "CT": sealed[:32], "AAD": b""}
    return Sample(
        "# GCM Decrypt with keysize 128\n[Keylen = 128]\n[IVlen = 128]\n[PTlen = 256]\n"
        + "[AADlen = 0]\n[Taglen = 96]\n\n"
        + record(Count=0, **given, Tag=bytes(12))
        + "FAIL\n\n"
        + record(Count=1, **given, Tag=sealed[32:44], PT=TEXT),
        {"aes-128-gcm-dec": 2},
    )


def sha_bits():
    return Sample(
        '#  "SHA-256 ShortMsg" information\n#  BIT oriented\n\n[L = 32]\n\n'
        + record(Len=0, Msg="00", MD=hashlib.sha256().digest())
        + record(Len=5, Msg="68", MD=bytes(32))
        + record(Len=256, Msg=TEXT, MD=hashlib.sha256(TEXT).digest()),
        {"sha256": 2},
        {"a length is not whole bytes": 1},
    )


def hmac_by_length():
    text = "#  HMAC information\n#  Hash sizes tested: 20 28 32\n"
    for size, name in ((20, "sha1"), (28, "sha224"), (32, "sha256")):
        mac = hmac.digest(KEY, TEXT, name)[:10]
        text += f"[L={size}]\n\n" + record(Count=0, Klen=16, Tlen=10, Key=KEY, Msg=TEXT, Mac=mac)
    return Sample(text, {"hmac-sha1": 1, "hmac-sha256": 1}, {"another hash, by its length": 1})


def numbers(names):
    return {name: f"{getattr(RSA, name):x}" for name in names}


def private_key():
    public = rsa.RSAPublicNumbers(RSA.e, RSA.n)
    private = rsa.RSAPrivateNumbers(RSA.p, RSA.q, RSA.d, RSA.dp, RSA.dq, RSA.qinv, public)
    return private.private_key()


def sign(algorithm, message=TEXT):
    return private_key().sign(message, padding.PKCS1v15(), algorithm)


def sig_gen():
    return Sample(
        '# "SigGen PKCS#1 Ver 1.5"\n# SHA Algorithm selected:SHA224 SHA1\n[mod = 1024]\n\n'
        + record(**numbers("ned"))
        + record(SHAAlg="SHA224", Msg=TEXT, S=sign(hashes.SHA224()))
        + record(SHAAlg="SHA1", Msg=TEXT, S=sign(hashes.SHA1())),
        {"rsa-1024-private": 1, "rsa-1024-public": 1},
        {"another hash: SHA-224": 2},
    )


def sig_ver():
    given = {"SHAAlg": "SHA256", **numbers("e")}
    return Sample(
        '# "SigVer PKCS#1 Ver 1.5"\n[mod = 1024]\n\n'
        + record(**numbers("n"))
        + record(**given, Msg=TEXT, S=sign(hashes.SHA256()), Result="P")
        + record(**given, Msg=TEXT, S=b"\xff" * 128, Result="F (3 - Signature changed )")
        + record(**given, Msg=KEY, S=sign(hashes.SHA256()), Result="F (1 - Message changed)"),
        {"rsa-1024-public": 3},
    )


def power(value):
    return pow(value, RSA.d, RSA.n).to_bytes(128)


def rsasp1():
    return Sample(
        "# RSASP1\n[mod = 1024]\n\n"
        + record(COUNT=0, **numbers("npqed"), EM=RSA.n.to_bytes(128), S="FAIL (out of range)")
        + record(COUNT=1, **numbers("npqed"), EM=(7).to_bytes(128), S=power(7)),
        {"rsa-1024-private": 2},
    )


def rsadp():
    return Sample(
        "# RSADP Component\n[mod = 1024]\n\nCOUNT = 0\n\n"
        + record(**numbers("ned"), c="5", Result="Pass", k=power(5))
        + record(**{"c^d": power(5), "k^e": "5"})
        + record(COUNT=1, **numbers("ned"), c=b"\xff" * 128, Result="Fail"),
        {"rsa-1024-private": 2},
    )


def rsa_labs():
    def value(label, data):
        rows = (data[at : at + 16].hex(" ") for at in range(0, len(data), 16))
        return f"# {label}: \n" + "\n".join(rows) + "\n\n"

    return Sample(
        "Test vectors for RSA PKCS#1 v1.5 Signature\n\nDerived from the PSS ones.\n\n"
        + value("Modulus", RSA.n.to_bytes(128))
        + value("Public exponent", RSA.e.to_bytes(3))
        + value("Exponent", RSA.d.to_bytes(128))
        + value("Message to be signed", TEXT)
        + value("Signature", sign(hashes.SHA1())),
        {"rsa-1024-private": 1, "rsa-1024-public": 1},
    )


def vec():
    return Sample(
        "# Not CCM\n[Op = hmac-sha1]\n\n"
        + record(Case="one", Key=KEY, In="6162 ... 5", Out=hmac.digest(KEY, b"ababa", "sha1"))
        + record(Case="two", InPlace="yes", In="", Out=hmac.digest(KEY, b"", "sha1"))
        + "[Op = modexp-7]\n"
        + record(N="64", D="3", In="07", Out="2b")
        + record(D="2", In="07", Out="31"),
        {"hmac-sha1": 2, "modexp-7": 2},
    )


SAMPLES = {
    make.__name__: make()
    for make in (cbc, gcm, sha_bits, hmac_by_length, sig_gen, sig_ver, rsasp1, rsadp, rsa_labs, vec)
} | {f"{mode}_chain": aes_monte_carlo(mode) for mode in ("ECB", "CBC")}
