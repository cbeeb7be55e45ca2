"""Keys as people type them, for `run`."""

import hmac
import subprocess
import textwrap

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from support.oracle import prime

P, Q, E = prime(480), prime(544), 65537
N, D = P * Q, pow(E, -1, (P - 1) * (Q - 1))


def run(cipherbed, kind, *options):
    op = f"rsa-{N.bit_length()}-{kind}"
    return cipherbed("run", "--backend", "ref", "--op", op, *options, input=(5).to_bytes(128))


def run_file(cipherbed, folder, kind, text):
    (folder / "key").write_text(text)
    return run(cipherbed, kind, "--key-file", folder / "key")


@pytest.mark.parametrize("between_bytes", [" ", ":"])
@pytest.mark.parametrize("sign", [" = ", ":\n    "])
def test_numbers_may_be_wrapped(cipherbed, tmp_path, between_bytes, sign):
    n, d = ("\n  ".join(textwrap.wrap(x.to_bytes(128).hex(between_bytes), 45)) for x in (N, D))
    text = f"n{sign}{n}\ne{sign}10001\nd{sign}{d}\n# then a note\n2024\n"
    assert run_file(cipherbed, tmp_path, "private", text).stdout == pow(5, D, N).to_bytes(128)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"n = {N:x}\ne = 65537", "line 2, e: numbers are hex, so write 10001"),
        (f"n = {N}\ne = 3", "line 1, n: it looks decimal"),
        (f"n = {N:x}\ne = 3\nE = 3", "line 3, e: it is given twice"),
        ("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----", "openssl x509"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n", "ssh-keygen -p"),
        ("ssh-rsa AAAA", "ssh-keygen -e"),
        ('{"kty": "RSA",\n"n": "q6s",\n"e": "AQAB"}', "JWK"),
    ],
    ids=["65537", "decimal", "twice", "certificate", "openssh", "openssh-public", "jwk"],
)
def test_what_cannot_be_read_is_named(cipherbed, tmp_path, text, cause):
    done = run_file(cipherbed, tmp_path, "public", text)
    assert done.returncode == 2 and cause in done.stderr


def test_65537_is_hex_only_if_it_says_so(cipherbed):
    modulus = ("--modulus", f"{N:x}")
    assert "write 10001" in run(cipherbed, "public", *modulus, "--exponent", "65537").stderr
    done = run(cipherbed, "public", *modulus, "--exponent", "0x65537")
    assert done.stdout == pow(5, 0x65537, N).to_bytes(128)


def test_pkcs12_a_der_certificate_and_a_key_of_three_primes(cipherbed, tmp_path):
    for line in (
        "genrsa -primes 3 -out key.pem 1024",
        "req -x509 -key key.pem -subj /CN=a -outform DER -out certificate",
        "pkcs12 -export -nocerts -inkey key.pem -passout pass:x -out bundle",
    ):
        subprocess.run(["openssl", *line.split()], cwd=tmp_path, check=True)

    def run_with(kind, name):
        options = ("--backend", "ref", "--op", f"rsa-1024-{kind}", "--key-file", tmp_path / name)
        return cipherbed("run", *options, input=(1).to_bytes(128))

    assert "a PKCS#12 file" in run_with("private", "bundle").stderr
    assert "a certificate" in run_with("public", "certificate").stderr
    assert "make a new one" in run_with("private", "key.pem").stderr
    assert run_with("public", "key.pem").stdout == (1).to_bytes(128)


RAW, LOOKS_HEX = bytes(range(0xF0, 0xFF)) + b"\n", b"00112233445566778899aabbccddeeff"


def run_secret(cipherbed, folder, op, contents, *options):
    (folder / "key").write_bytes(contents)
    options = ("--op", op, "--key-file", folder / "key", *options)
    return cipherbed("run", "--backend", "ref", *options, input=bytes(16))


@pytest.mark.parametrize(
    ("op", "contents", "options", "key"),
    [
        ("aes-128-ecb-enc", RAW, "", RAW),
        ("aes-128-ecb-enc", RAW.hex().encode(), "", RAW),
        ("aes-128-ecb-enc", f"{RAW.hex(':').upper()}\r\n".encode("utf-16"), "", RAW),
        ("aes-256-ecb-enc", LOOKS_HEX, "--key-format raw", LOOKS_HEX),
        ("hmac-sha1", RAW, "", RAW),
        ("hmac-sha1", b"pass phrase", "", b"pass phrase"),
        ("hmac-sha1", b"0xabcd\n", "", b"\xab\xcd"),
        ("hmac-sha1", b"abcd\n", "--key-format hex", b"\xab\xcd"),
        ("hmac-sha1", b"abcd\n", "--key-format raw", b"abcd\n"),
    ],
    ids=range(9),
)
def test_a_symmetric_key_file(cipherbed, tmp_path, op, contents, options, key):
    if op == "hmac-sha1":
        right = hmac.digest(key, bytes(16), "sha1")
    else:
        right = Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(bytes(16))
    assert run_secret(cipherbed, tmp_path, op, contents, *options.split()).stdout == right


@pytest.mark.parametrize(
    ("op", "contents", "options", "cause"),
    [
        ("aes-256-ecb-enc", LOOKS_HEX, "", "could be hex or raw"),
        ("hmac-sha1", b"abcd\n", "", "could be hex or raw"),
        ("hmac-sha1", b"", "", "could be hex or raw"),
        ("hmac-sha1", b"pass phrase\n", "", "ends in a newline"),
        ("aes-128-ecb-enc", RAW + b"\n", "", "17 bytes: neither a raw key of 16, nor hex"),
        ("aes-128-ecb-enc", b"abcd", "", "key of 16 bytes, not 2"),
        ("aes-128-ecb-enc", RAW, "--key-format hex", "bad hex"),
        ("aes-128-ecb-enc", RAW, "--key-format pem", "raw or hex"),
        ("aes-128-ecb-enc", RAW, "--key 00", "either --key or --key-file"),
        ("sha1", RAW, "", "takes no --key-file"),
    ],
    ids=range(10),
)
def test_a_doubtful_symmetric_key_file_is_refused(
    cipherbed, tmp_path, op, contents, options, cause
):
    done = run_secret(cipherbed, tmp_path, op, contents, *options.split())
    assert (done.returncode, done.stdout) == (2, b"") and cause in done.stderr
