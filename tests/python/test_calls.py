"""A backend's calls, as a user of `import cipherbed` meets them."""

import array
import hashlib
import hmac
import importlib
import inspect
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from cipherbed import (
    AuthFailed,
    Backend,
    BadInput,
    Key,
    Rejected,
    Status,
    Unsafe,
    Unsupported,
    abi,
    describe,
    operations,
)
from core.scripted import Scripted
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import handshake_oracle, oracle
from support.library import ROOT

KEY, IV, SCALAR = bytes(range(16)), bytes(range(12)), bytes(range(1, 33))
P, Q = 2**255 + 95, 2**256 + 297
RSA = Key(n=P * Q, e=65537, p=P, q=Q)


@pytest.fixture
def ref():
    with Backend("ref") as backend:
        yield backend


def test_the_import_needs_only_the_standard_library():
    script = "import cipherbed, sys; print(*{name.split('.')[0] for name in sys.modules})"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], env=environment)
    assert set(loaded.decode().split()) - sys.stdlib_module_names <= {"cipherbed", "__main__"}


def test_the_constants_are_the_headers(tmp_path):
    constants = {name: value for name, value in vars(abi).items() if type(value) is int}
    constants |= Status.__members__
    lines = [f'_Static_assert(CB_{name} == {int(v)}, "{name}");' for name, v in constants.items()]
    header = ROOT / "harness/include/cipherbed/cipherbed.h"
    command = ["cc", "-fsyntax-only", "-include", header, "-x", "c", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    assert len(constants) > 40


def test_hashes_take_any_buffer_of_bytes(ref):
    for data in (b"abc", bytearray(b"abc"), memoryview(b"a.b.c")[::2], array.array("B", b"abc")):
        assert ref.sha256(data) == hashlib.sha256(b"abc").digest()
    assert ref["hmac-sha1"](b"", key=b"") == hmac.digest(b"", b"", "sha1")


def test_an_aead_both_ways(ref):
    sealed, tag = ref.aes_128_gcm_enc(b"text", key=KEY, iv=IV, aad=b"head")
    assert sealed + tag == AESGCM(KEY).encrypt(IV, b"text", b"head")
    assert ref.aes_128_gcm_dec(sealed, key=KEY, iv=IV, aad=b"head", tag=tag) == b"text"
    with pytest.raises(AuthFailed, match="tag does not match"):
        ref.aes_128_gcm_dec(sealed, key=KEY, iv=IV, tag=tag)


def test_a_short_tag_is_taken_only_when_asked_for(ref):
    sealed, tag = ref.aes_128_gcm_enc(b"text", key=KEY, iv=IV, tag_len=4)
    assert ref.aes_128_gcm_dec(sealed, key=KEY, iv=IV, tag=tag, tag_len=4) == b"text"
    with pytest.raises(BadInput, match="the tag has 4 bytes, but tag_len is 16"):
        ref.aes_128_gcm_dec(sealed, key=KEY, iv=IV, tag=tag)


def test_numbers_may_be_integers(ref):
    public = ref.rsa_512_public(5, key=Key(n=RSA.n, e=RSA.e))
    assert public == pow(5, RSA.e, RSA.n).to_bytes(64)
    assert ref.rsa_512_private(public, key=RSA) == (5).to_bytes(64)
    assert ref.modexp_8(1000, key=Key(n=251, d=3)) == bytes([pow(1000, 3, 251)])
    assert str(P) not in repr(RSA)


def test_fields_that_share_a_buffer(ref):
    ek, dk = ref.ml_kem_768_keygen(bytes(64))
    assert ek + dk == handshake_oracle.keygen(bytes(64))
    ciphertext, secret = ref.ml_kem_768_encaps(ek, random=SCALAR)
    assert ref.ml_kem_768_decaps(dk, ciphertext=ciphertext) == secret
    with pytest.raises(BadInput, match="scalar must be 32 bytes, not 33"):
        ref.x25519(bytes(33), point=bytes(31))
    with pytest.raises(Rejected, match="small order"):
        ref.x25519(SCALAR, point=bytes(32))


def test_nonces_are_hedged_unless_told_otherwise(ref):
    sign, digest, point = ref.ecdsa_p256_sign, bytes(32), ref.p256_base(SCALAR)
    hedged = {sign(digest, key=SCALAR) for _ in range(2)}
    fixed = {sign(digest, key=SCALAR, unsafe=Unsafe.ECDSA_FIXED_NONCE) for _ in range(2)}
    assert len(hedged) == 2 and fixed == {handshake_oracle.sign(SCALAR, digest)}
    assert ref.ecdsa_p256_verify(point, signature=hedged.pop(), digest=digest) is True
    with pytest.raises(AuthFailed):
        ref.ecdsa_p256_verify(point, signature=hedged.pop(), digest=SCALAR)
    with pytest.raises(BadInput, match="nonce"):
        sign(digest, key=SCALAR, nonce=SCALAR)


def test_rsa_is_blinded_unless_told_otherwise():
    script = Scripted()
    with script.start() as spy:
        spy.rsa_512_private(5, key=RSA)
        spy.rsa_512_private(5, key=RSA, unsafe=Unsafe.RSA_NO_BLINDING)
    assert [int.from_bytes(seen) == 5 for seen in script.inputs] == [False, True]


def test_a_batch_is_one_run_in_which_equal_keys_are_shared():
    script, keys, texts = Scripted(), [KEY, KEY[::-1], KEY], [b"", b"a", b"b" * 40]
    with script.start() as spy:
        outputs = spy.aes_128_ctr.batch(texts, key=keys, iv=KEY)
        assert (len(script.materials), script.live_keys) == (2, 0)
        assert spy.sha1.batch([]) == []
    expected = map(oracle.aes, keys, [oracle.modes.CTR(KEY)] * 3, texts)
    assert outputs == list(expected)


def test_a_job_of_a_batch_fails_alone(ref):
    sealed, tag = ref.aes_128_gcm_enc(b"text", key=KEY, iv=IV)
    jobs = {"key": [KEY, KEY, b"short", KEY], "iv": IV, "tag": [tag, bytes(16), tag, tag]}
    results = ref.aes_128_gcm_dec.batch(sealed, **jobs, return_exceptions=True)
    assert [*map(type, results)] == [bytes, AuthFailed, BadInput, bytes]
    with pytest.raises(BadInput, match="16 bytes, not 5") as caught:
        ref.aes_128_gcm_dec.batch(sealed, **jobs)
    assert caught.value.__notes__ == ["in job 2 of the batch"]
    assert pickle.loads(pickle.dumps(caught.value)).status == Status.BAD_KEY


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (lambda b: b.sha256("abc"), TypeError, "data must be bytes, not str"),
        (lambda b: b.sha256(3), TypeError, "data must be bytes, not int"),
        (lambda b: b.sha256(array.array("q", [1])), TypeError, "items of 8 bytes"),
        (lambda b: b.sha256(b"", key=KEY), TypeError, "unexpected keyword argument 'key'"),
        (lambda b: b.aes_128_ctr(b"", key=KEY), TypeError, "missing a required .*'iv'"),
        (lambda b: b.aes_128_ctr(b"", key=KEY, iv=IV), ValueError, "iv must be 16 bytes, not 12"),
        (lambda b: b.aes_128_ecb_enc(b"a", key=KEY), BadInput, "a multiple of 16 bytes"),
        (lambda b: b.aes_128_gcm_enc(b"", key=KEY, iv=IV, tag_len=3), BadInput, "4 to 16 bytes"),
        (lambda b: b.rsa_512_public(1, key=KEY), TypeError, "must be a Key"),
        (lambda b: b.rsa_512_public(-1, key=RSA), BadInput, "data is negative"),
        (lambda b: b.rsa_512_public(RSA.n, key=RSA), BadInput, "not below the modulus"),
        (lambda b: b.rsa_512_private(1, key=RSA, unsafe=True), BadInput, "RSA_NO_BLINDING"),
        (lambda b: b.sha1.batch(b"abc"), BadInput, "it has no list"),
        (lambda b: b.hmac_sha1.batch([b""], key=[]), BadInput, "data has 1, key has 0"),
        (lambda b: b.sha1.batch([b""] * (2**20 + 1)), BadInput, "limit"),
        (lambda b: b.sha257, AttributeError, "unknown operation"),
        (lambda b: b["aes-160-ctr"], BadInput, "the size must be"),
        (lambda b: b["sha1\0x"], BadInput, "NUL"),
        (lambda b: Backend("nonesuch"), BadInput, "unknown backend 'nonesuch'"),
        (lambda b: Backend("table").x25519_base(SCALAR), Unsupported, "table does not support"),
    ],
)
def test_bad_calls_name_their_cause(ref, call, kind, cause):
    with pytest.raises(kind, match=cause):
        call(ref)


def test_nothing_is_used_after_it_is_closed(ref):
    script = Scripted()
    spy = script.start()
    call, kept, closed = spy.hmac_sha1, *(spy.prepare("hmac-sha1", KEY) for _ in range(2))
    assert call(b"", key=kept) == hmac.digest(KEY, b"", "sha1")
    closed.close()
    for misuse in (lambda: call(b"", key=closed), lambda: ref.hmac_sha1(b"", key=kept)):
        with pytest.raises(BadInput, match="closed, or another backend's"):
            misuse()
    with pytest.raises(BadInput, match="not prepared for hmac-sha256"):
        spy.hmac_sha256(b"", key=kept)
    spy.close()
    with pytest.raises(BadInput, match="is closed"):
        call(b"", key=kept)
    kept.close()
    assert (script.live_keys, script.live_instances) == (0, 0)


def test_threads_take_turns(ref):
    texts = [bytes([n]) * 20000 for n in range(64)]
    with ThreadPoolExecutor(4) as pool:
        digests = list(pool.map(lambda text: ref.sha1.batch([text] * 4), texts))
    assert digests == [[hashlib.sha1(text).digest()] * 4 for text in texts]


def test_every_call_describes_itself(ref):
    assert ref.operations == operations() and "sha256" in dir(ref)
    assert str(inspect.signature(ref.aes_128_gcm_enc)) == (
        "(data: bytes, *, key: bytes, iv: bytes, aad: bytes = b'', tag_len: int = 16)"
        " -> tuple[bytes, bytes]"
    )
    assert "digest: the digest, 1 to 64 bytes" in ref.ecdsa_p256_sign.__doc__
    for op in operations():
        assert all(f"{field.name}: " in ref[op].__doc__ for field in describe(op).inputs)


def test_a_type_checker_knows_the_calls_of_an_installation(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "mk/packaging")
    package = tmp_path / "cipherbed"
    shutil.copytree(ROOT / "python/cipherbed", package)
    (package / "calls.pyi").write_text(importlib.import_module("installer.stubs").calls())
    (tmp_path / "user.py").write_text(
        "from cipherbed import Backend\n"
        "sealed, tag = Backend('ref').aes_128_gcm_enc(b'', key=b'', iv=b'')\n"
        "digests: list[bytes] = Backend('ref').sha1.batch([sealed, tag])\n"
        "Backend('ref').aes_128_ctr(b'', key=b'')\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "user.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [complaint] = [line for line in done.stdout.splitlines() if ": error: " in line]
    assert complaint.startswith('user.py:4: error: Missing named argument "iv"')
