"""`run` takes and gives a handshake's values as the manual lays them out."""

import hashlib
import subprocess

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils, x25519
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat
from support.library import BUILD

KEY = ec.derive_private_key(3**150, ec.SECP256R1())
SECRET = (3**150).to_bytes(32)
POINT = KEY.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
DIGEST = hashlib.sha384(b"cipherbed").digest()
BARE = serialization.NoEncryption()


def run(op, data, *options):
    command = [BUILD / "sanitize/bin/cipherbed", "run", "--backend", "ref", "--op", op, *options]
    return subprocess.run(command, input=data, capture_output=True, check=False)


def pem(key, protection=BARE):
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, protection)


def test_both_sides_reach_one_secret():
    ours, theirs = bytes(range(32)), x25519.X25519PrivateKey.from_private_bytes(DIGEST[:32])
    share = x25519.X25519PublicKey.from_public_bytes(run("x25519-base", ours).stdout)
    assert run("x25519", ours + theirs.public_key().public_bytes_raw()).stdout == theirs.exchange(
        share
    )

    share = ec.EllipticCurvePublicKey.from_encoded_point(KEY.curve, run("p256-base", ours).stdout)
    assert run("p256-ecdh", ours + POINT).stdout == KEY.exchange(ec.ECDH(), share)

    pair = run("ml-kem-768-keygen", bytes(range(64))).stdout
    sent = run("ml-kem-768-encaps", pair[:1184] + ours).stdout
    assert (len(pair), len(sent)) == (1184 + 2400, 1088 + 32)
    assert run("ml-kem-768-decaps", pair[1184:] + sent[:1088]).stdout == sent[1088:]


@pytest.mark.parametrize(
    "saved",
    [
        SECRET,
        SECRET.hex().encode() + b"\n",
        pem(KEY),
        pem(KEY).decode().replace("\n", "\r\n  ").encode("utf-16"),
        KEY.private_bytes(Encoding.DER, PrivateFormat.PKCS8, BARE),
        KEY.private_bytes(Encoding.DER, PrivateFormat.TraditionalOpenSSL, BARE),
        b"-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"
        + KEY.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, BARE),
    ],
    ids=["raw", "hex", "pem", "pasted", "der", "sec1", "ecparam"],
)
def test_signatures_verify_and_never_repeat(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    first, second = (run("ecdsa-p256-sign", DIGEST, "--key-file", tmp_path / "key") for _ in "12")
    assert first.stdout != second.stdout, first.stderr
    r, s = int.from_bytes(first.stdout[:32]), int.from_bytes(first.stdout[32:])
    hashed = ec.ECDSA(utils.Prehashed(hashes.SHA384()))
    KEY.public_key().verify(utils.encode_dss_signature(r, s), DIGEST, hashed)
    done = run("ecdsa-p256-verify", POINT + first.stdout + DIGEST)
    assert (done.returncode, done.stdout) == (0, b"")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (pem(ec.derive_private_key(5, ec.SECP384R1())), "secp384r1, not P-256"),
        (pem(ed25519.Ed25519PrivateKey.from_private_bytes(SECRET)), "ED25519, not P-256"),
        (pem(KEY, serialization.BestAvailableEncryption(b"x")), "encrypted"),
        (KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo), "public"),
        (bytes(32), "is 0"),
    ],
    ids=["p384", "ed25519", "encrypted", "public", "zero"],
)
def test_a_key_that_cannot_sign_is_explained(tmp_path, saved, cause):
    (tmp_path / "key").write_bytes(saved)
    done = run("ecdsa-p256-sign", DIGEST, "--key-file", tmp_path / "key")
    assert (done.returncode, done.stdout) == (2, b"")
    assert cause in done.stderr.decode()


@pytest.mark.parametrize("option", [["--iv", "01" * 32], ["--bare"]])
def test_no_option_fixes_the_nonce(option):
    done = run("ecdsa-p256-sign", DIGEST, "--key", SECRET.hex(), *option)
    assert (done.returncode, done.stdout) == (2, b"")
    assert f"takes no {option[0]}" in done.stderr.decode()


@pytest.mark.parametrize(
    ("op", "data", "status", "cause"),
    [
        ("x25519", SECRET + bytes(32), 1, "small order"),
        ("p256-base", bytes(32), 1, "scalar is 0"),
        ("p256-ecdh", SECRET + POINT[:-1] + b"?", 1, "not on P-256"),
        ("ecdsa-p256-verify", POINT + SECRET * 3, 1, "does not verify"),
        ("ml-kem-768-encaps", b"\xff" * 1216, 1, "3329"),
        ("ml-kem-768-decaps", bytes(3488), 1, "hash"),
        ("x25519", SECRET, 2, "64 bytes, not 32"),
        ("p256-ecdh", SECRET + POINT[:33], 2, "97 bytes, not 65"),
        ("ecdsa-p256-verify", POINT + SECRET, 2, "no room for the 64-byte signature"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_failed_job_gives_its_cause_and_no_output(op, data, status, cause):
    done = run(op, data)
    assert (done.returncode, done.stdout) == (status, b"")
    assert cause in done.stderr.decode()
