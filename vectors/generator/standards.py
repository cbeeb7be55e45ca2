"""The standards' worked examples. The oracle's answer must end as the printed one does."""

import hashlib

from .chacha import add_chacha
from .ecdsa import RFC_6979_KEY, add_ecdsa
from .oracle import add_block_mode, add_ctr, add_gcm, add_ghash, add_hash, add_hmac
from .writer import VectorFile
from .x25519 import add_x25519, add_x25519_base

unhex = bytes.fromhex


def _agree(computed: bytes, printed_end: str) -> None:
    assert computed.hex().endswith(printed_end), (computed.hex(), printed_end)


def _fips_197(file: VectorFile) -> None:
    key = unhex("2b7e151628aed2a6abf7158809cf4f3c")
    plain = unhex("3243f6a8885a308d313198a2e0370734")
    _agree(add_block_mode(file, "FIPS 197 B", key, b"", plain), "dc118597196a0b32")
    plain = unhex("00112233445566778899aabbccddeeff")
    for i, end in enumerate(("d8cdb78070b4c55a", "6eaf70a0ec0d7191", "eafc49904b496089")):
        key = bytes(range(16 + 8 * i))
        _agree(add_block_mode(file, f"FIPS 197 C.{i + 1}", key, b"", plain), end)


def _sp_800_38a(file: VectorFile) -> None:
    plain = unhex(
        "6bc1bee22e409f96e93d7e117393172aae2d8a571e03ac9c9eb76fac45af8e51"
        "30c81c46a35ce411e5fbc1191a0a52eff69f2445df4f9b17ad2b417be66c3710"
    )
    examples = {
        "2b7e151628aed2a6abf7158809cf4f3c": ("04725dd4", "7586e1a7", "f3009cee"),
        "8e73b0f7da0e6452c810f32b809079e562f8ead2522c6b7b": ("03c18e0e", "4f5615cd", "58c6b050"),
        "603deb1015ca71be2b73aef0857d77811f352c073b6108d72d9810a30914dff4": (
            "9e24ecc7",
            "8c6a9d1b",
            "457941a6",
        ),
    }
    for i, (key, (ecb, cbc, ctr)) in enumerate(examples.items()):
        name = f"SP 800-38A F.{{}}.{2 * i + 1}"
        _agree(add_block_mode(file, name.format(1), unhex(key), b"", plain), ecb)
        _agree(add_block_mode(file, name.format(2), unhex(key), bytes(range(16)), plain), cbc)
        _agree(add_ctr(file, name.format(5), unhex(key), bytes(range(240, 256)), plain), ctr)


def _gcm_specification(file: VectorFile) -> None:
    """McGrew and Viega, The Galois/Counter Mode of Operation, appendix B."""
    key = unhex("feffe9928665731c6d6a8f9467308308") * 2
    iv = unhex("cafebabefacedbaddecaf888")
    long_iv = unhex(
        "9313225df88406e555909c5aff5269aa6a7a9538534f7da1e4c303d2a318a728"
        "c3c0c95156809539fcf0e2429a6b525416aedbf5a0de6a57a637b39b"
    )
    aad = unhex("feedfacedeadbeeffeedfacedeadbeefabaddad2")
    plain = unhex(
        "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
        "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b391aafd255"
    )
    inputs = (
        (bytes(32), bytes(12), b"", b""),
        (bytes(32), bytes(12), b"", bytes(16)),
        (key, iv, b"", plain),
        (key, iv, aad, plain[:60]),
        (key, iv[:8], aad, plain[:60]),
        (key, long_iv, aad, plain[:60]),
    )
    tag_ends = (
        ("a4e7455a", "1257bddf", "2ba6fab4", "e7121a47", "aca2fccb", "1699d050"),
        ("12572435", "7514f0fb", "b8674a14", "6d27618c", "0d3533f8", "d376a6d9"),
        ("c4cb738b", "d48ab919", "70e3cc6c", "bb2d551b", "fe2ea8f2", "5ae9f19a"),
    )
    for size, ends in enumerate(tag_ends):
        for i, (secret, nonce, header, message) in enumerate(inputs):
            name = f"GCM specification, test case {6 * size + i + 1}"
            _agree(add_gcm(file, name, secret[: 16 + 8 * size], nonce, header, message), ends[i])
    h = unhex("66e94bd4ef8a2c3b884cfa59ca342b2e")
    hashed = unhex("0388dace60b6a392f328c2b971b2fe78") + (128).to_bytes(16)
    _agree(add_ghash(file, "GCM specification, test case 2", h, hashed), "c3457ae5b6b0f885")


def _fips_180(file: VectorFile) -> None:
    messages = {
        "one block": b"abc",
        "two blocks": b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
        "a million letters": b"a" * 1_000_000,
    }
    for algorithm, ends in (
        ("sha1", ("9cd0d89d", "e54670f1", "6534016f")),
        ("sha256", ("f20015ad", "19db06c1", "c7112cd0")),
    ):
        for (name, message), end in zip(messages.items(), ends, strict=True):
            _agree(add_hash(file, f"FIPS 180-2, {name}", algorithm, message), end)


def _hmac_rfcs(file: VectorFile) -> None:
    common = (
        (b"\x0b" * 20, b"Hi There"),
        (b"Jefe", b"what do ya want for nothing?"),
        (b"\xaa" * 20, b"\xdd" * 50),
        (bytes(range(1, 26)), b"\xcd" * 50),
    )
    larger = b"Test Using Larger Than Block-Size Key"
    rfc_2202 = (*common, (b"\xaa" * 80, larger + b" - Hash Key First"))
    rfc_4231 = (*common, (b"\xaa" * 131, larger + b" - Hash Key First"))
    for rfc, algorithm, cases, ends in (
        (2202, "sha1", rfc_2202, ("f146be00", "259a7c79", "63f175d3", "2d7235da", "ed402112")),
        (4231, "sha256", rfc_4231, ("2e32cff7", "64ec3843", "ced565fe", "6729665b", "0ee37f54")),
    ):
        for case, (key, message), end in zip((1, 2, 3, 4, 6), cases, ends, strict=True):
            _agree(add_hmac(file, f"RFC {rfc}, test case {case}", algorithm, key, message), end)


def _rfc_8439(file: VectorFile) -> None:
    key, iv = bytes(range(0x80, 0xA0)), unhex("070000004041424344454647")
    aad = unhex("50515253c0c1c2c3c4c5c6c7")
    plain = (
        b"Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the "
        b"future, sunscreen would be it."
    )
    _agree(add_chacha(file, "RFC 8439, 2.8.2", key, iv, aad, plain), "7e902ecbd0600691")


def _rfc_7748(file: VectorFile) -> None:
    nine = "09" + "00" * 31
    for name, scalar, u, end in (
        (
            "first",
            "a546e36bf0527c9d3b16154b82465edd62144c0ac1fc5a18506a2244ba449ac4",
            "e6db6867583030db3594c1a424b15f7c726624ec26b3353b10a903a6d0ab1c4c",
            "54b4075577a28552",
        ),
        (
            "second",
            "4b66e9d4d1b4673c5ad22691957d6af5c11b6421e0ea01d42ca4169e7918ba0d",
            "e5210f12786811d3f4b7959d0538ae2c31dbe7106fc03c3efc4cd549c715a493",
            "e6f8f7647aac7957",
        ),
        ("one iteration", nine, nine, "3c60e80311ae3079"),
    ):
        _agree(add_x25519(file, f"RFC 7748, 5.2, {name}", unhex(scalar), unhex(u)), end)
    alice = unhex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a")
    bob = unhex("5dab087e624a8a4b79e17f8b83800ee66f3bb1292618b6fd1c2f8b27ff88e0eb")
    _agree(alices := add_x25519_base(file, "RFC 7748, 6.1, Alice", alice), "eba4a98eaa9b4e6a")
    _agree(bobs := add_x25519_base(file, "RFC 7748, 6.1, Bob", bob), "adfc7e146f882b4f")
    for name, own, public in ("Alice", alice, bobs), ("Bob", bob, alices):
        _agree(add_x25519(file, f"RFC 7748, 6.1, {name}", own, public), "76f09b3c1e161742")


def _rfc_6979(file: VectorFile) -> None:
    """The library's nonces are always made with SHA-256, so the other hashes' are given."""
    nonces = {
        "sha1": 0x882905F1227FD620FBF2ABF21244F0BA83D0DC3A9103DBBEE43A1FB858109DB4,
        "sha384": 0x09F634B188CEFD98E7EC88B1AA9852D734D0BC272F7D2A47DECC6EBEB375AAD4,
        "sha512": 0x5FA81C63109BADB88C1F367B47DA606DA28CAD69AA22C4FE6AD7DF73A7173AA5,
    }
    for algorithm, message, end in (
        ("sha256", "sample", "4dc4ab2f843acda8"),
        ("sha256", "test", "0cc84250e46f0083"),
        ("sha1", "sample", "00d7c996e1b8b7eb"),
        ("sha384", "sample", "261f13abde940954"),
        ("sha512", "sample", "6554f61fae3302fe"),
    ):
        name = f'RFC 6979, A.2.5, "{message}" with {algorithm}'
        digest = hashlib.new(algorithm, message.encode()).digest()
        _agree(add_ecdsa(file, name, RFC_6979_KEY, digest, nonces.get(algorithm, 0)), end)


def worked_examples() -> VectorFile:
    file = VectorFile("The worked examples of the standards")
    for add in (_fips_197, _sp_800_38a, _gcm_specification, _fips_180, _hmac_rfcs):
        add(file)
    for add in (_rfc_8439, _rfc_7748, _rfc_6979):
        add(file)
    return file
