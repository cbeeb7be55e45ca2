"""`cipherbed certs`, read back with Python's cryptography package."""

import datetime
import os
import stat

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from fiat.families import PRIMES

QUICK = ("--bits", "1024", "--count", "2")


def make(cipherbed, folder, *options):
    done = cipherbed("certs", "--out", folder, *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert sorted(done.stdout.splitlines()) == sorted(map(str, folder.iterdir()))


def certificates(path):
    return x509.load_pem_x509_certificates(path.read_bytes())


def names_in(holder):
    names = holder.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return [str(name.value) for name in names]


def authority(folder, name, key, encoding=Encoding.PEM, issuer=None, is_ca=True):
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    now = datetime.datetime.now(datetime.UTC)
    issuer_name, signer = issuer or (subject, key)
    builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), 1, now, now)
    builder = builder.add_extension(x509.BasicConstraints(is_ca, None), True)
    digest = None if isinstance(signer, ed25519.Ed25519PrivateKey) else hashes.SHA256()
    certificate = builder.sign(signer, digest)
    paths = folder / f"{name}.crt", folder / f"{name}.key"
    paths[0].write_bytes(certificate.public_bytes(encoding))
    paths[1].write_bytes(key.private_bytes(encoding, PrivateFormat.PKCS8, NoEncryption()))
    return certificate, ("--ca-cert", paths[0], "--ca-key", paths[1])


def new_key():
    return ec.generate_private_key(ec.SECP256R1())


def test_by_default_eight_self_signed_keys_share_a_modulus(cipherbed, tmp_path):
    folder = tmp_path / "new" / "certs"
    make(cipherbed, folder)
    assert len(list(folder.iterdir())) == 16
    moduli = set()
    for e in PRIMES:
        key = serialization.load_pem_private_key((folder / f"e{e}.key").read_bytes(), None)
        [certificate] = certificates(folder / f"e{e}.crt")
        certificate.verify_directly_issued_by(certificate)
        assert certificate.public_key() == key.public_key()
        assert (key.key_size, key.public_key().public_numbers().e) == (2048, e)
        assert names_in(certificate) == ["localhost", "127.0.0.1", "::1"]
        assert stat.S_IMODE((folder / f"e{e}.key").stat().st_mode) == 0o600
        moduli.add(key.public_key().public_numbers().n)
    assert len(moduli) == 1


@pytest.mark.parametrize("form", ["pem", "der", "utf-8-sig", "utf-16", "ed25519", "intermediate"])
def test_a_given_ca_signs(cipherbed, tmp_path, form):
    key = ed25519.Ed25519PrivateKey.generate() if form == "ed25519" else new_key()
    issuer = (
        (x509.Name.from_rfc4514_string("CN=root"), new_key()) if form == "intermediate" else None
    )
    ca, options = authority(
        tmp_path, "ca", key, Encoding.DER if form == "der" else Encoding.PEM, issuer
    )
    for path in options[1::2] if form.startswith("utf") else ():
        path.write_text(path.read_text(), form, newline="\r\n")
    make(cipherbed, tmp_path / "out", *QUICK, *options, "--days", "3")
    certificate, *chain = certificates(tmp_path / "out/e5.crt")
    certificate.verify_directly_issued_by(ca)
    assert chain == ([ca] if issuer else [])
    assert (certificate.not_valid_after_utc - certificate.not_valid_before_utc).days == 3


def test_requests(cipherbed, tmp_path):
    make(cipherbed, tmp_path, *QUICK, "--requests", "--name", "*.example.test, 192.0.2.1")
    request = x509.load_pem_x509_csr((tmp_path / "e5.csr").read_bytes())
    assert request.is_signature_valid and request.public_key().public_numbers().e == 5
    assert names_in(request) == ["*.example.test", "192.0.2.1"]


def test_nothing_is_overwritten(cipherbed, tmp_path):
    (tmp_path / "e5.crt").write_text("precious")
    assert "e5.crt: it exists" in cipherbed.refusal("certs", "--out", tmp_path, *QUICK)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("link", ["itself", "symbolic", "hard", "folder"])
def test_the_cas_key_is_not_replaced_by_any_path(plain, tmp_path, link):
    _, ca = authority(tmp_path, "e3", new_key())
    before, out = ca[3].read_bytes(), tmp_path if link == "itself" else tmp_path / "out"
    if link == "folder":
        out.symlink_to(tmp_path)
    elif link != "itself":
        out.mkdir()
        (os.link if link == "hard" else os.symlink)(ca[3], out / "e5.crt")
    assert "nothing is overwritten" in plain.refusal("certs", "--out", out, *QUICK, *ca)
    assert ca[3].read_bytes() == before


def test_bad_usage_writes_nothing(cipherbed, tmp_path):
    _, ca = authority(tmp_path, "ca", new_key())
    _, leaf = authority(tmp_path, "leaf", new_key(), is_ca=False)
    (tmp_path / "cut").write_bytes(ca[1].read_bytes() + leaf[1].read_bytes()[:-100])
    for options, cause in [
        (("--ca-cert", tmp_path / "cut", *ca[2:]), "cut short at certificate 2"),
        (("--count", "17"), "16"),
        (("--bits", "512"), "1024"),
        (("--name", "a/CN=b"), "host names"),
        (("--requests", *ca), "do not go together"),
        (ca[2:], "needs --ca-cert"),
        (ca[:2], "no private key"),
        (("--ca-cert", ca[3]), "no certificate"),
        (("--ca-cert", tmp_path / "none"), "No such file"),
        ((*ca[:2], *leaf[2:]), "does not belong"),
        (leaf, "not a CA"),
    ]:
        assert cause in cipherbed.refusal("certs", "--out", tmp_path / "out", *options)
        assert not (tmp_path / "out").exists()
    assert "needs --out" in cipherbed.refusal("certs")
    assert "Not a directory" in cipherbed.refusal("certs", "--out", ca[1])
