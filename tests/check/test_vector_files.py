"""The readers, under the sanitizers."""

import hashlib
import hmac
import os
import random
import re

import pytest
from check.checking import check
from check.library_samples import LIBRARY_FILES
from check.samples import IV, KEY, SAMPLES, TEXT, numbers, record, sign
from cryptography.hazmat.primitives import hashes

SAVED_AS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "upper": lambda text: text.upper().encode(),
    "lower": lambda text: text.lower().encode(),
    "tabs": lambda text: text.replace(" = ", "\t=\t").replace("\n", "\t\n\t").encode(),
    "no-break-spaces": lambda text: text.replace(" = ", "\xa0=\xa0").encode(),
    "blank-lines": lambda text: text.replace("\n", "\n\n").encode(),
    "no-blank-lines": lambda text: re.sub("\n+", "\n", text).encode(),
    "title": lambda text: f"Laboratoire été: vectors\nBatch = 7\n=====\n{text}".encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
}


def check_text(folder, text, *arguments, name="file.rsp"):
    (folder / name).write_text(text)
    return check(folder, name, *arguments)


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_form_reads_the_same_however_it_is_saved(tmp_path, kind):
    sample = SAMPLES[kind]
    ways = ["clean"] if kind.endswith("chain") else SAVED_AS
    for way in ways:
        (tmp_path / f"{way}.txt").write_bytes(SAVED_AS[way](sample.text))
    checked = check(tmp_path, ".")
    assert checked.status == 0, checked.stdout + checked.stderr
    for way in ways:
        own = [c for c in checked.checks if c["source"] == f"{way}.txt"]
        assert {c["op"]: c["passed"] for c in own if c["passed"]} == sample.passed, way
    assert checked.skip_reasons == {why: n * len(ways) for why, n in sample.skipped.items()}


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_changed_value_fails(tmp_path, kind):
    text = SAMPLES[kind].text
    pattern = r"(?m)^(PLAINTEXT|PT|MD|Mac|S|k|Out) = [0-9a-f]+$|^[0-9a-f ]{47}$"
    found = list(re.finditer(pattern, text))
    at = found[0 if kind == "sig_ver" else -1].end() - 1
    checked = check_text(tmp_path, text[:at] + "01"[text[at] == "0"] + text[at + 1 :])
    assert checked.status == 1
    assert "differs at byte" in checked.failures[0]["message"]


CBC, LABS = SAMPLES["cbc"].text, SAMPLES["rsa_labs"].text
VEC = SAMPLES["vec"].text
# Each has one malformed case. The number is of the others, which must still pass.
MALFORMED = [
    (CBC.replace(KEY.hex(), "zz", 1), 1, "6: KEY: bad hex: 'z'"),
    (CBC.replace(KEY.hex(), "0011", 1), 1, "6: Key has 2 bytes, not 16, 24 or 32"),
    (CBC.replace(IV.hex(), "00", 1), 1, "5: aes-128-cbc-enc needs an IV of 16 bytes, not 1"),
    (CBC.replace("IV = ", "IV ", 1), 1, '7: expected "name = value"'),
    (CBC.replace(TEXT.hex(), f"{TEXT[:16].hex()}\n{TEXT[16:].hex()}", 1), 1, "9: expected"),
    (CBC[: CBC.rindex("PLAINTEXT")], 1, "13: the case has no PLAINTEXT"),
    (CBC.rstrip()[:-2], 1, "13: the expected output has 31 bytes, not 32"),
    (CBC.replace("IV", "\0", 1), 1, "5: the case has no IV"),
    (SAMPLES["hmac_by_length"].text.rstrip()[:-2], 1, "28: Mac has 9 bytes, but Tlen is 10"),
    (SAMPLES["sha_bits"].text.replace("Len = 256", "Len = -1"), 1, "14: Len: expected a decimal"),
    (SAMPLES["sha_bits"].text.replace("Msg = 00", "Mgs = 00"), 1, "6: the case has no Msg"),
    (SAMPLES["sig_gen"].text.rstrip()[:-100], 0, "15: S is cut off"),
    (SAMPLES["sig_gen"].text.partition("SHAAlg")[0], 0, "8: the file ends where a case should be"),
    (SAMPLES["sig_ver"].text.rpartition("Result")[0], 2, "18: the case has no Result"),
    (SAMPLES["rsadp"].text.replace("e = 10001", "e = 10000", 1), 1, "4: the key's n or e is even"),
    (LABS.partition("# Signature")[0], 0, "28: the example has no signature"),
    (LABS.replace(TEXT[:2].hex(" "), "zz") + LABS[LABS.index("# Message") :], 2, "29: bad hex"),
    (VEC.replace("InPlace = yes", "ADD = 00"), 3, '10: unknown field "ADD"'),
    (VEC.replace("In = 6162", "In 6162"), 3, '6: expected "name = value"'),
    ("[Op = sha1]\nIn = 00\nFails = range\n", 0, '3: Fails cannot be "range" here'),
    ("[Op = sha1]\nIn = 00 ... 1073741825\nOut = 00\n", 0, "2: repeated values pass the limit"),
    ("[Op = sha1]\nIn = 00\nSubmit = 1\n", 0, '3: Submit cannot be "1" here'),
    ("[Op = sha1]\n[Batch]\nIn = 00\nSubmit = 0\n", 0, '4: Submit cannot be "0" here'),
    ("[Op = ghash]\nIn = 00\nOut = 00\n", 0, "2: the case has no key"),
    ("[Op = modexp-8]\nN = 7\nIn = 01\nOut = 01\n", 0, "2: the modulus has 3 bits, not 8"),
    ("[Op = modexp-4]\nN = b\nE = 3\nIn = 02\nOut = 08\n", 0, "2: modexp takes its exponent as D"),
    ("\n[Op = rot13]\nIn = 00\nOut = 00\n", 0, "2: "),
]


@pytest.mark.parametrize(("text", "others", "complaint"), MALFORMED, ids=range(len(MALFORMED)))
def test_a_malformed_case_gets_its_line_and_cause_and_the_rest_are_checked(
    tmp_path, text, others, complaint
):
    (tmp_path / "bad.rsp").write_text(text)
    (tmp_path / "good.rsp").write_text(CBC)
    checked = check(tmp_path, ".")
    assert checked.counts[:2] == (2 + others, 0)
    assert f"bad.rsp:{complaint}" in checked.stderr
    if "unread" in checked.result:
        assert (checked.status, others) == (2, 0)
    else:
        assert checked.status == 3
        assert checked.skip_reasons["malformed, as the note on its line says"] == 1
        assert checked.notes[0].startswith(f"bad.rsp: line {complaint}")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (SAMPLES["rsadp"].text.replace("c^d", "d\nc^d"), 'not "d"'),
        (CBC.replace("IV =", "see the note above\nIV =", 1), 'not "see the note above"'),
        (CBC.replace("[DECRYPT]", "[DECRYPT"), "no closing bracket"),
    ],
    ids=["letter", "words", "bracket"],
)
def test_a_line_that_holds_no_value_costs_only_a_note(tmp_path, text, note):
    checked = check_text(tmp_path, text)
    assert (checked.status, checked.counts) == (0, (2, 0, 0))
    assert note in checked.stderr and note in checked.notes[0]


def test_a_message_may_lack_its_leading_zero_digit(tmp_path):
    signed = record(SHAAlg="SHA1", Msg=KEY.hex()[1:], S=sign(hashes.SHA1(), KEY))
    checked = check_text(tmp_path, "[mod = 1024]\n" + record(**numbers("ne")) + signed)
    assert (checked.status, checked.counts) == (0, (1, 0, 0))
    assert "odd number of digits" in checked.stderr


def keyed(name, *keys):
    return "".join(
        record(Case=n, **{name: k}, In="", Out=hmac.digest(k, b"", "sha1"))
        for n, k in enumerate(keys)
    )


@pytest.mark.parametrize(
    "text",
    [
        "[Op = hmac-sha1]\n"
        + keyed("Key", KEY)
        + keyed("Kye", IV, IV).replace(f"Case = 1\nKye = {IV.hex()}", "Case = 1"),
        VEC + record(D="0z", In="07", Out="07") + record(In="09", Out="09"),
        VEC + record(E="1", In="07", Out="07"),
        VEC + "[Op = sha1]\n" + keyed("Key", KEY),
        SAMPLES["sig_gen"].text.replace("e = 10001", "e = 3\nd = 1z"),
        "# SHA-1 Monte\n"
        + record(Seed=TEXT[:20])
        + record(COUNT=0, MD="zz")
        + record(COUNT=1, MD=TEXT[:20]),
    ],
    ids=["misspelt", "bad-number", "exponent-as-e", "key-for-a-hash", "rsa", "checkpoint"],
)
def test_a_key_that_an_odd_line_spoils_is_not_blamed_on_the_backend(tmp_path, text):
    checked = check_text(tmp_path, text)
    assert checked.counts[1] == 0 and checked.notes
    assert "a mismatch that a noted line of the file may explain" in checked.skip_reasons


def test_batches_stay_apart_when_their_first_cases_are_malformed(tmp_path):
    case = record(In="", Out=hashlib.sha1().digest())
    batch = "[Batch]\n" + record(In="z", Out="") + case * 2047
    checked = check_text(tmp_path, "[Op = sha1]\n" + batch * 2)
    assert (checked.status, checked.counts) == (3, (4094, 0, 2))


def test_damaged_files_never_upset_the_sanitizers(tmp_path):
    rng = random.Random(1)
    texts = [sample.text for kind, sample in SAMPLES.items() if "chain" not in kind]
    texts += [sample.text for sample in LIBRARY_FILES.values()]
    for i in range(400):
        text = rng.choice(texts)
        lines = text.splitlines(keepends=True)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(lines)), rng.choice(rng.choice(texts).splitlines())
            emptied = lines[at].partition("=")[0] + "=\n"
            lines[at] = rng.choice(["", emptied, lines[at][:-3] + "\n", f"{lines[at]}{other}\n"])
        (tmp_path / f"{i}.rsp").write_text("".join(lines))
    checked = check(tmp_path, ".")
    heard = {
        entry["source"]
        for entry in checked.checks + checked.result["unread"] + checked.result["notes"]
    }
    assert len(heard) == 400


def test_the_name_and_then_op_settle_what_the_header_does_not(tmp_path):
    bare = CBC.partition("\n")[2]
    assert check_text(tmp_path, bare, name="CBCMMT128.rsp").counts == (2, 0, 0)
    assert check_text(tmp_path, CBC, name="ctr.rsp").counts == (2, 0, 0)
    assert check_text(tmp_path, bare, "--op", "aes-*-cbc-*").counts == (2, 0, 0)
    stream_cipher = record(KEY=KEY, PLAINTEXT=TEXT, CIPHERTEXT=TEXT)  # must not be taken for ECB
    for text in (bare, stream_cipher):
        unsettled = check_text(tmp_path, text)
        assert (unsettled.status, unsettled.counts) == (2, (0, 0, 0))
        assert "--op" in unsettled.stderr


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CBC.replace("CBC", "CFB128"), "another algorithm: CFB"),
        (SAMPLES["sig_gen"].text.replace("Ver 1.5", "RSASSA-PSS"), "another algorithm: RSA-PSS"),
        (
            '# "SHA-512/256 ShortMsg"\n[L = 32]\n'
            + record(Len=256, Msg=TEXT, MD=hashlib.sha256(TEXT).digest()),
            "another hash: SHA-512/256",
        ),
    ],
    ids=["cfb", "pss", "sha512-256"],
)
def test_lookalikes_are_skipped_and_that_is_no_pass(tmp_path, text, reason):
    checked = check_text(tmp_path, text)
    assert (checked.status, checked.counts[:2], list(checked.skip_reasons)) == (2, (0, 0), [reason])
    assert "nothing was checked" in checked.stderr


def test_a_folder_is_searched_and_what_is_passed_over_is_named(tmp_path):
    (tmp_path / "lab" / "aes").mkdir(parents=True)
    (tmp_path / "lab" / "aes" / "one.RSP").write_text(CBC)
    (tmp_path / "lab" / "Readme.txt").write_text("Example test files.\n")
    (tmp_path / "lab" / "loop").symlink_to(tmp_path / "lab")
    (tmp_path / "lab" / ".old").mkdir()
    for name in ("two.dat", ".old/three.rsp"):
        (tmp_path / "lab" / name).write_text(CBC)
    os.mkfifo(tmp_path / "lab" / "pipe.rsp")
    checked = check(tmp_path, "lab/")
    passed_over = [".old", "Readme.txt", "pipe.rsp", "two.dat"]
    assert [note.partition(": passed over: ")[0] for note in checked.notes] == passed_over
    assert all(f"passed over lab/{name}: it " in checked.stderr for name in passed_over)
    assert (checked.status, {c["source"] for c in checked.checks}) == (0, {"aes/one.RSP"})
    named = check(tmp_path, "lab/Readme.txt", "missing.rsp")
    assert named.status == 2
    assert "Readme.txt holds no cases" in named.stderr
    assert "cannot read missing.rsp" in named.stderr


def test_a_file_past_the_limit_is_refused(tmp_path):
    (tmp_path / "huge.rsp").touch()
    os.truncate(tmp_path / "huge.rsp", (256 << 20) + 1)
    checked = check(tmp_path, "huge.rsp")
    assert checked.status == 2
    assert "256 MiB" in checked.stderr
