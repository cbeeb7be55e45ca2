"""What the peers declare constant-time, as Valgrind sees it."""

import pytest
from aesni.test_symmetric_constant_time import SHA_OPS
from leak.leaking import NEEDS_VALGRIND, assert_constant_time
from peers.driving import peer
from support.library import CAP_CONSTANT_TIME

pytestmark = NEEDS_VALGRIND

MODES = {f"aes-128-{mode}" for mode in ("ecb-enc", "ecb-dec", "cbc-enc", "cbc-dec", "ctr")}
CHACHA = "chacha20-poly1305-enc"


# --thorough also tries GCM IVs that are not 12 bytes, where only IPP does not branch.
@pytest.mark.parametrize(
    ("name", "more_ops", "options"),
    [
        ("openssl", [CHACHA], ""),
        ("openssl-latest", [CHACHA], ""),
        ("aws-lc", [CHACHA, "x25519", "ml-kem-768-decaps"], ""),
        ("ipp", ["aes-128-gcm-enc", "aes-128-gcm-dec"], ""),
        ("ipsec-mb", ["ghash", CHACHA], ":manager=sse"),
        ("ipsec-mb", ["ghash", CHACHA], ":manager=avx2"),
    ],
)
def test_no_branch_or_address_depends_on_a_secret(plain, name, more_ops, options):
    ops = {*MODES, *SHA_OPS, *more_ops}
    with peer(name) as backend:
        assert all(backend.capability(op).flags & CAP_CONSTANT_TIME for op in ops)
    assert_constant_time(plain, name + options, ops)


@pytest.mark.parametrize("name", ["openssl", "openssl-latest", "aws-lc", "ipp", "gmp"])
def test_no_peer_declares_rsa_constant_time(name):
    with peer(name) as backend:
        assert not backend.capability("rsa-2048-private").flags & CAP_CONSTANT_TIME
