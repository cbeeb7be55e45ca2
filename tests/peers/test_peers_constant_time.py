"""What the peers declare constant-time, as Valgrind sees it."""

import pytest
from aesni.test_symmetric_constant_time import SHA_OPS, assert_constant_time
from aesni.test_symmetric_constant_time import pytestmark as NEEDS_VALGRIND
from peers.driving import peer
from support.library import BUILD, CAP_CONSTANT_TIME

pytestmark = NEEDS_VALGRIND

MODES = {f"aes-128-{mode}" for mode in ("ecb-enc", "ecb-dec", "cbc-enc", "cbc-dec", "ctr")}


# The program also tries GCM IVs that are not 12 bytes, where only IPP does not branch.
@pytest.mark.parametrize(
    ("name", "more_ops", "options"),
    [
        ("openssl", [], []),
        ("openssl-latest", [], []),
        ("aws-lc", [], []),
        ("ipp", ["aes-128-gcm-enc", "aes-128-gcm-dec"], []),
        ("ipsec-mb", ["ghash"], ["manager", "sse"]),
        ("ipsec-mb", ["ghash"], ["manager", "avx2"]),
    ],
)
def test_no_branch_or_address_depends_on_a_secret(name, more_ops, options):
    ops = {*MODES, *SHA_OPS, *more_ops}
    with peer(name) as backend:
        assert all(backend.capability(op).flags & CAP_CONSTANT_TIME for op in ops)
    assert_constant_time(BUILD / f"lib/cipherbed/{name}.so", ops, *options)


@pytest.mark.parametrize("name", ["openssl", "openssl-latest", "aws-lc", "ipp", "gmp"])
def test_no_peer_declares_rsa_constant_time(name):
    with peer(name) as backend:
        assert not backend.capability("rsa-2048-private").flags & CAP_CONSTANT_TIME
