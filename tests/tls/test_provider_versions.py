"""One build of the provider under each OpenSSL here: the system's, the one that `make peers`
fetches, and the libcrypto files in CIPHERBED_TEST_LIBCRYPTO, separated by colons."""

import ctypes.util
import functools
import os
import subprocess
import sys

import pytest
from support import tls
from support.library import BUILD

LIBRARIES = {
    "system": ctypes.util.find_library("crypto"),
    "fetched": str(BUILD / "lib/cipherbed/openssl-latest/libcrypto.so"),
    **{path: path for path in os.environ.get("CIPHERBED_TEST_LIBCRYPTO", "").split(":") if path},
}


@functools.cache
def version_of(library):
    """In another process, since one should hold only one libcrypto."""
    code = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).OpenSSL_version_num())"
    number = int(subprocess.check_output([sys.executable, "-c", code, library]))
    return number >> 28, number >> 20 & 0xFF


@pytest.fixture(params=LIBRARIES)
def trial(cipherbed, tmp_path, request):
    library = LIBRARIES[request.param]
    if request.param == "fetched" and not os.path.exists(library):
        pytest.skip("the newest OpenSSL has not been fetched; `make peers` does it")

    def run(name, since=(3, 0), **settings):
        """What it printed, and the provider's counters."""
        if version_of(library) < since:
            pytest.skip(f"this needs OpenSSL {since[0]}.{since[1]}, and {library} is older")
        provider = tls.Provider(cipherbed.build, tmp_path, **settings)
        done = subprocess.run(
            [cipherbed.build / "tests/provider-hosted", library, name, tls.identity(tmp_path).key],
            env={**os.environ, **provider.env},
            capture_output=True,
            text=True,
            timeout=tls.PATIENCE,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout, provider.stats()

    return run


def test_secret_keys_work_with_every_cipher(trial):
    _, stats = trial("secret-keys", (3, 5))
    assert stats["aes_cbc"] == 4 and stats["aes_gcm"] and stats["aes_ctr"]


@pytest.mark.parametrize("algorithms", ["rsa,hmac", "gcm"])
def test_secret_keys_work_when_little_is_offered(trial, algorithms):
    _, stats = trial("secret-keys", (3, 5), algorithms=algorithms)
    assert (bool(stats["aes_gcm"]), stats["aes_cbc"]) == (algorithms == "gcm", 0)


def test_a_hash_is_saved_and_restored(trial):
    _, stats = trial("serializing", (4, 0))
    assert stats["openssl_sha"] == 12


def test_signatures_named_with_their_hash_reach_the_backend(trial):
    names, stats = trial("sigalgs", (3, 4))
    assert "RSA-SHA2-256" in names.split()
    assert (stats["rsa_sign"], stats["openssl_rsa_private"]) == (3 * len(names.split()), 0)


def test_paused_jobs_form_a_batch(trial):
    _, stats = trial("batch")
    assert (stats["rsa_batch_sizes"], stats["instances"]) == ({"4": 1}, 1)


def test_hmac_refuses_shake_at_once_and_says_why(trial):
    assert "xof digests not allowed" in trial("shake")[0]
