"""Names and numbers of operations and statuses, which are kept for good."""

import pytest
from support.library import CipherbedError, Status, library, op_code, op_name, op_names
from support.strategies import SYMMETRIC_OPS


@pytest.mark.parametrize(
    ("name", "code", "output_for_48"),
    [
        ("aes-128-ecb-enc", 0x0101_0080, 48),
        ("aes-192-ecb-dec", 0x0102_00C0, 48),
        ("aes-256-cbc-enc", 0x0103_0100, 48),
        ("aes-128-cbc-dec", 0x0104_0080, 48),
        ("aes-128-ctr", 0x0105_0080, 48),
        ("aes-128-gcm-enc", 0x0201_0080, 48),
        ("aes-128-gcm-dec", 0x0202_0080, 48),
        ("sha1", 0x0301_0000, 20),
        ("sha256", 0x0302_0000, 32),
        ("sha384", 0x0303_0000, 48),
        ("sha512", 0x0304_0000, 64),
        ("hmac-sha384", 0x0404_0000, 48),
        ("hmac-sha512", 0x0405_0000, 64),
        ("hmac-sha1", 0x0401_0000, 20),
        ("hmac-sha256", 0x0402_0000, 32),
        ("ghash", 0x0403_0000, 16),
        ("rsa-513-private", 0x0501_0201, 65),
        ("rsa-8192-public", 0x0502_2000, 1024),
        ("modexp-1", 0x0503_0001, 1),
        ("chacha20-poly1305-enc", 0x0203_0000, 48),
        ("chacha20-poly1305-dec", 0x0204_0000, 48),
        ("x25519-base", 0x0601_0000, 32),
        ("x25519", 0x0602_0000, 32),
        ("p256-base", 0x0603_0000, 65),
        ("p256-ecdh", 0x0604_0000, 32),
        ("ecdsa-p256-sign", 0x0701_0000, 64),
        ("ecdsa-p256-verify", 0x0702_0000, 0),
        ("ml-kem-768-keygen", 0x0801_0000, 3584),
        ("ml-kem-768-encaps", 0x0802_0000, 1120),
        ("ml-kem-768-decaps", 0x0803_0000, 32),
    ],
)
def test_name_number_and_output_length(name, code, output_for_48):
    assert op_code(name) == code
    assert op_name(code) == name
    assert library().cb_op_output_length(code, 48) == output_for_48


def test_enumeration_has_each_operation_once():
    names = op_names()
    assert len(names) == len(set(names))
    assert {*SYMMETRIC_OPS, "rsa-2048-private", "rsa-2048-public", "modexp-1024"} <= set(names)


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *[(name, Status.NOT_FOUND) for name in ["", "sha", "sha2566", "aes-128", "aes--128-ctr"]],
        *[(name, Status.NOT_FOUND) for name in ["aes-128-ctr ", "modexp-", "modexp-+8", "%s%n"]],
        *[(name, Status.BAD_ARGUMENT) for name in ["aes-160-ctr", "rsa-511-public", "modexp-0"]],
        *[(f"modexp-{bits}", Status.TOO_LARGE) for bits in [8193, 2**16 + 8, 2**32 + 8, 2**64 + 8]],
    ],
)
def test_bad_name(name, status):
    with pytest.raises(CipherbedError) as caught:
        op_code(name)
    assert caught.value.status == status
    assert name in caught.value.message


@pytest.mark.parametrize("code", [0, 0x0105_0081, 0x0301_0001, 0x0501_2001, 0xFFFF_FFFF])
def test_unknown_number(code):
    assert op_name(code) == "unknown"


def test_every_status_has_a_name_of_its_own():
    names = [library().cb_status_name(status) for status in [*Status, 1000]]
    assert all(names)
    assert len(set(names)) == len(names)
    assert library().cb_status_name(-1)
