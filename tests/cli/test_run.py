import hashlib
import hmac
import subprocess
import textwrap

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from support.oracle import prime

KEY, IV, AAD = bytes(range(16)), bytes(range(12)), b"header"
GCM = ("--key", KEY.hex(), "--iv", IV.hex(), "--aad", AAD.hex())
MESSAGE = bytes(range(256)) * 1200  # more than a pipe holds

P, Q, E = prime(480), prime(544), 65537
N, D = P * Q, pow(E, -1, (P - 1) * (Q - 1))
RSA_KEY = rsa.RSAPrivateNumbers(
    P, Q, D, D % (P - 1), D % (Q - 1), pow(Q, -1, P), rsa.RSAPublicNumbers(E, N)
).private_key()
PRIVATE, PUBLIC = (f"rsa-{N.bit_length()}-{kind}" for kind in ("private", "public"))


def number(value):
    return value.to_bytes(128)


def private_file(encoding=Encoding.PEM, form=PrivateFormat.PKCS8, key=RSA_KEY, encryption=None):
    return key.private_bytes(encoding, form, encryption or NoEncryption())


def public_file(encoding=Encoding.PEM, form=PublicFormat.SubjectPublicKeyInfo):
    return RSA_KEY.public_key().public_bytes(encoding, form)


@pytest.fixture
def run(cipherbed):
    def run(op, *arguments, input, status=0):
        done = cipherbed("run", "--backend", "ref", "--op", op, *arguments, input=input)
        assert done.returncode == status, done.stderr
        assert len(done.stderr.splitlines()) == (status != 0)
        assert status == 0 or done.stdout == b""
        return done.stderr if status else done.stdout

    return run


@pytest.fixture
def key_file(tmp_path):
    def write(contents=None):
        (tmp_path / "key").write_bytes(private_file() if contents is None else contents)
        return "--key-file", tmp_path / "key"

    return write


@pytest.mark.parametrize("message", [b"", MESSAGE], ids=["empty", "long"])
def test_symmetric(run, message):
    sealed = AESGCM(KEY).encrypt(IV, message, AAD)
    assert run("aes-128-gcm-enc", *GCM, input=message) == sealed
    assert run("aes-128-gcm-dec", *GCM, input=sealed) == message
    assert run("sha256", input=message) == hashlib.sha256(message).digest()
    assert run("hmac-sha1", "--key", "", input=message) == hmac.digest(b"", message, "sha1")


def test_hex_as_people_paste_it(run):
    for text in ("0xAB01", "ab:01", "AB 01\n"):
        assert run("hmac-sha1", "--key", text, input=b"") == hmac.digest(b"\xab\1", b"", "sha1")


def test_a_bad_tag_gives_no_output(run):
    sealed = AESGCM(KEY).encrypt(IV, b"secret", AAD)
    assert "tag" in run("aes-128-gcm-dec", *GCM, input=sealed[:-1] + b"!", status=1)
    assert "16-byte tag" in run("aes-128-gcm-dec", *GCM, input=sealed[:15], status=2)


@pytest.mark.parametrize(("base", "modulus"), [(b"\7", 2**64 - 2), (b"\xff" * 20, 1001), (b"", 3)])
def test_modexp(run, base, modulus):
    out = run("modexp-64", "--modulus", f"{modulus:x}", "--exponent", "12345", input=base)
    assert out == pow(int.from_bytes(base), 0x12345, modulus).to_bytes(8)


PRIVATE_FILES = {
    "pkcs8 pem": private_file(),
    "pkcs8 der": private_file(Encoding.DER),
    "pkcs1 pem": private_file(form=PrivateFormat.TraditionalOpenSSL),
    "pkcs1 der": private_file(Encoding.DER, PrivateFormat.TraditionalOpenSSL),
    "after other blocks": b"Bag Attributes\n" + public_file() + private_file(),
    "bom and crlf": b"\xef\xbb\xbf" + private_file().replace(b"\n", b"\r\n").strip(),
    "utf-16": private_file().decode().encode("utf-16"),
    "indented": textwrap.indent(private_file().decode(), "    ").encode(),
    "n e d": f"# a key\nN = {N:X}\ne = 10001\n\nd = 0x{D:x}".encode(),
}


@pytest.mark.parametrize("form", PRIVATE_FILES)
def test_private_key_files(run, key_file, form):
    out = run(PRIVATE, *key_file(PRIVATE_FILES[form]), input=number(N - 2))
    assert out == number(pow(N - 2, D, N))


@pytest.mark.parametrize("encoding", [Encoding.PEM, Encoding.DER])
@pytest.mark.parametrize("form", [PublicFormat.SubjectPublicKeyInfo, PublicFormat.PKCS1])
def test_public_key_files(run, key_file, encoding, form):
    arguments = key_file(public_file(encoding, form))
    assert run(PUBLIC, *arguments, input=number(5)) == number(pow(5, E, N))
    assert "public" in run(PRIVATE, *arguments, input=number(5), status=2)


def test_a_public_key_as_numbers(run):
    out = run(PUBLIC, "--modulus", f"{N:x}", "--exponent", "3", input=number(N - 5))
    assert out == number(pow(N - 5, 3, N))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "no RSA key"),
        (private_file()[:300], "no RSA key"),
        (private_file(Encoding.DER)[:300], "no RSA key"),
        (private_file(encryption=BestAvailableEncryption(b"x")), "encrypted"),
        (private_file(key=ec.derive_private_key(5, ec.SECP256R1())), "not RSA"),
        (f"n = {N:x}\ne = 10001\nd = 12g4".encode(), "line 3"),
        (f"n = {N:x}\ne = 10001\nd = {D + 2:x}".encode(), "d does not"),
        (bytes(2 << 20), "limit"),
    ],
    ids=range(8),
)
def test_bad_key_files(run, key_file, contents, cause):
    assert cause in run(PRIVATE, *key_file(contents), input=number(5), status=2)


def test_padding(run, key_file):
    ciphertext = RSA_KEY.public_key().encrypt(b"premaster", padding.PKCS1v15())
    assert run(PRIVATE, *key_file(), "--padding", "pkcs1", input=ciphertext) == b"premaster"
    assert "padding" in run(PRIVATE, *key_file(), "--padding", "pkcs1", input=number(1), status=1)
    signing = (*key_file(), "--padding", "pkcs1-sha256", "--bare")
    assert run(PRIVATE, *signing, input=hashlib.sha256(b"m").digest()) == RSA_KEY.sign(
        b"m", padding.PKCS1v15(), hashes.SHA256()
    )
    assert "digest of 32 bytes" in run(PRIVATE, *signing, input=b"m", status=2)


def test_bad_messages(run, key_file):
    assert "not below" in run(PRIVATE, *key_file(), input=number(N), status=2)
    assert "128 bytes, not 3" in run(PRIVATE, *key_file(), input=b"abc", status=2)
    assert "2048 bits" in run("rsa-2048-private", *key_file(), input=bytes(256), status=2)
    assert "multiple of 16" in run("aes-128-ecb-enc", *GCM[:2], input=bytes(17), status=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("aes-128-ctr", "--key", "00zz", "--iv", "00"), "--key: bad hex: 'z' at position 3"),
        (("aes-128-ctr", "--key", "000", "--iv", "00"), "odd number of digits"),
        (("aes-256-ctr", "--key", "00" * 16, "--iv", "00" * 16), "key of 32 bytes, not 16"),
        (("aes-128-ctr", "--key", "00" * 16, "--iv", "00" * 12), "IV of 16 bytes, not 12"),
        (("aes-128-gcm-enc", "--key", "00" * 16, "--iv", ""), "IV of 1 or more bytes"),
        (("aes-128-ctr", "--key", "00" * 16), "needs --iv"),
        (("sha1", "--key", "00"), "takes no --key"),
        (("sha*",), "one operation"),
        (("sha1", "--backend", "table"), "does not support sha1"),
        (("rsa-2048-private", "--key-file", "/no/such/key"), "cannot read /no/such/key"),
        (("modexp-8", "--modulus", "1ff", "--exponent", "1"), "8 bits, not 9"),
        (("modexp-8", "--modulus", "0", "--exponent", "1"), "8 bits, not 0"),
    ],
)
def test_bad_options_are_refused_before_input_is_read(cipherbed, arguments, cause):
    command = [cipherbed.program, "run", "--backend", "ref", "--op", *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.wait(60) == 2
        assert process.stdout.read() == ""
        [line] = process.stderr.readlines()
    assert cause in line


def test_a_message_past_the_limit_and_a_full_disk(plain, tmp_path):
    command = [plain.program, "run", "--backend", "ref", "--op", "sha1"]
    with (tmp_path / "sparse").open("w+b") as huge:
        huge.truncate((1 << 30) + 1)
        done = subprocess.run(command, stdin=huge, capture_output=True, text=True)
    assert done.returncode == 2 and "limit of 1 GiB" in done.stderr
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, input="", stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr
