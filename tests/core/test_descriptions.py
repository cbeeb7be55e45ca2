"""An operation's description is what the library enforces, and a family must be whole."""

import os
import re
import shlex
import subprocess
from ctypes import byref, sizeof

import pytest
from cipherbed.abi import CDescription
from support.library import ROOT, Job, Key, Status, library, op_code, op_names

IV, AAD, IN, OUT, TAG = range(5)
WRITTEN, SECRET, NUMBER, LIKE_INPUT = 1, 2, 4, 8


def describe(op):
    description = CDescription(size=sizeof(CDescription))
    assert library().cb_op_describe(op_code(op), byref(description)) == Status.OK
    return description


def summary(fields):
    return [(f.name.decode(), f.flags, f.min_len, f.max_len) for f in fields if f.name]


def test_two_descriptions_in_full():
    gcm, rsa = describe("aes-192-gcm-enc"), describe("rsa-1025-public")
    assert summary(gcm.key) == [("Key", SECRET, 24, 24)]
    assert summary(gcm.fields) == [
        ("In", SECRET, 0, 2**30),
        ("Out", WRITTEN | SECRET | LIKE_INPUT, 0, 2**30),
        ("IV", 0, 1, 2**30),
        ("AAD", 0, 0, 2**30),
        ("Tag", WRITTEN, 4, 16),
    ]
    assert summary(rsa.key) == [("N", NUMBER, 0, 1024), ("E", NUMBER, 0, 1024)]
    assert summary(rsa.fields) == [("In", NUMBER, 129, 129), ("Out", NUMBER | WRITTEN, 129, 129)]
    assert (gcm.batch_flags, describe("rsa-512-private").batch_flags) == (0, 3)


@pytest.mark.parametrize(
    ("op", "public", "secret"),
    [
        ("x25519-base", "Out", "Scalar"),
        ("x25519", "Point", "Scalar Out"),
        ("p256-base", "Out", "Scalar"),
        ("p256-ecdh", "Point", "Scalar Out"),
        ("ecdsa-p256-sign", "Digest Signature", "Key Nonce"),
        ("ecdsa-p256-verify", "Point Signature Digest", ""),
        ("ml-kem-768-keygen", "EK", "Random DK"),
        ("ml-kem-768-encaps", "EK Ciphertext", "Random Out"),
        ("ml-kem-768-decaps", "Ciphertext", "DK Out"),
    ],
)
def test_the_names_and_secrets_of_a_handshakes_fields(op, public, secret):
    description = describe(op)
    fields = summary([*description.key, *description.fields])
    assert [name for name, flags, *_ in fields if not flags & SECRET] == public.split()
    assert [name for name, flags, *_ in fields if flags & SECRET] == secret.split()
    assert description.batch_flags == (4 if op == "ecdsa-p256-sign" else 0)


def test_an_unknown_operation_or_an_unset_size_is_refused():
    unset, sized = CDescription(), CDescription(size=sizeof(CDescription))
    assert library().cb_op_describe(op_code("sha1"), byref(unset)) == Status.BAD_ARGUMENT
    assert library().cb_op_describe(0x0105_0081, byref(sized)) == Status.NOT_FOUND


@pytest.mark.parametrize("op", op_names())
def test_a_description_keeps_the_rules_that_the_harness_relies_on(op):
    description = describe(op)
    fields = description.fields[: description.field_count]
    assert fields[0].buffer == IN
    assert len({field.name.lower() for field in fields}) == len(fields)
    for at, field in enumerate(fields):
        assert field.step_len.bit_count() == 1
        assert field.min_len <= field.usual_len <= field.max_len
        assert field.buffer == TAG or bool(field.flags & WRITTEN) == (field.buffer == OUT)
        is_last = all(later.buffer != field.buffer for later in fields[at + 1 :])
        assert is_last or field.min_len == field.max_len


def reads_a_tag(op):
    return any(f.buffer == TAG and not f.flags & WRITTEN for f in describe(op).fields)


@pytest.mark.parametrize("op", [op for op in op_names() if reads_a_tag(op)])
@pytest.mark.parametrize("aad", [b"", bytes(1 << 20)], ids=["short way", "long way"])
def test_any_operation_that_reads_a_tag_refuses_a_forged_one(ref, op, aad):
    description = describe(op)
    key, iv = Key(secret=bytes(description.key[0].usual_len)), bytes(12)
    [sealed] = ref.run(op.replace("-dec", "-enc"), [Job(b"message", key, iv, aad)])
    tags = [sealed.tag, sealed.tag[:-1] + bytes([sealed.tag[-1] ^ 1])]
    right, forged = ref.run(op, [Job(sealed.output, key, iv, aad, tag) for tag in tags])
    assert (right.status, right.output) == (Status.OK, b"message")
    assert (forged.status, forged.output) == (Status.AUTH_FAILED, bytes(7))


def compile_source(text, *flags):
    command = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", "-D_GNU_SOURCE", *flags]
    command += [f"-I{ROOT}", f"-I{ROOT}/harness/include", "-x", "c", "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True)


@pytest.mark.parametrize("part", ["jobs", "formats"])
def test_a_family_that_lacks_a_part_of_a_file_does_not_compile(part):
    whole = (ROOT / f"harness/ops/mac/{part}.c").read_text()
    assert compile_source(whole, "-fsyntax-only").returncode == 0
    lacking = re.sub(r", \w+\);\n\Z", ");\n", whole)
    assert f"FAMILY_{part.upper()}" in compile_source(lacking, "-fsyntax-only").stderr


@pytest.mark.parametrize(
    ("source", "parts"), [("core/ops.c", ["algorithms"]), ("ops/families.c", ["jobs", "formats"])]
)
def test_a_family_that_lacks_a_file_does_not_link(tmp_path, source, parts):
    one_more = """
        #include "harness/ops/algorithm.h"
        #undef EACH_FAMILY
        #define EACH_FAMILY(X) X(novel, 99)
        int main(void) { return 0; }
    """
    text = one_more + (ROOT / "harness" / source).read_text()
    complaints = compile_source(text, "-o", tmp_path / "program").stderr
    assert all(f"novel_{part}" in complaints for part in parts)
