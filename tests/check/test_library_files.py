"""The test files of OpenSSL, BoringSSL and Botan."""

import json
import re

import pytest
from check.checking import SANITIZED, check, flawed
from check.library_samples import LIBRARY_FILES, SIGNATURE
from check.samples import RSA, SAMPLES, TEXT, record
from conftest import CommandLine

SAVED_AS = [
    lambda text: text.encode(),
    lambda text: text.replace("\n", " \r\n").encode("utf-16"),
    lambda text: text.replace(" = ", "=").replace("\n\n", "\n\n\n# note\n").rstrip().encode(),
    lambda text: f"Our vectors\n{text}".encode(),
]


def check_text(folder, name, text, *arguments, **options):
    (folder / f"{name}.txt").write_text(text)
    return check(folder, f"{name}.txt", *arguments, **options)


@pytest.mark.parametrize("name", LIBRARY_FILES)
def test_each_layout_reads_the_same_however_it_is_saved(tmp_path, name):
    sample = LIBRARY_FILES[name]
    for save in SAVED_AS:
        (tmp_path / f"{name}.txt").write_bytes(save(sample.text))
        checked = check(tmp_path, f"{name}.txt")
        assert checked.status == 0, checked.stdout + checked.stderr
        assert (checked.passed_by_op, checked.skip_reasons) == (sample.passed, sample.skipped)


@pytest.mark.parametrize("name", LIBRARY_FILES)
def test_a_changed_value_fails(tmp_path, name):
    text = LIBRARY_FILES[name].text
    at = list(re.finditer("[0-9a-f]{32,}", text))[-1].end() - 1
    checked = check_text(tmp_path, name, text[:at] + "01"[text[at] == "0"] + text[at + 1 :])
    assert (checked.status, checked.counts[1]) == (1, 1)


def test_doing_nothing_passes_no_case_of_rsa(tmp_path):
    text = LIBRARY_FILES["openssl_rsa"].text
    assert check_text(tmp_path, "a", text, backend=flawed("idle")).counts[:2] == (0, 7)


@pytest.mark.parametrize(
    ("name", "old", "new", "note"),
    [
        ("openssl_symmetric", "NextIV", "Tweak", 'unknown or repeated field "Tweak"'),
        ("openssl_symmetric", "AES-128-CBC", "AES-256-CBC", "the key has the wrong length"),
        ("boringssl", "IV: 10", "IV: zz", "IV: bad hex"),
        ("botan", "AD =", "ADD =", 'unknown or repeated field "ADD"'),
        ("botan", "Base = 7", "Base = 7a", "expected a decimal number"),
        ("botan", "In = 6465", "In 6465", "the case has no Plaintext"),
    ],
)
def test_an_odd_line_costs_its_own_case(tmp_path, name, old, new, note):
    sample = LIBRARY_FILES[name]
    checked = check_text(tmp_path, name, sample.text.replace(old, new, 1))
    assert (checked.status, checked.counts[:2]) == (3, (sum(sample.passed.values()) - 1, 0))
    assert note in checked.stderr


def test_a_key_that_an_odd_line_spoils_is_not_blamed_on_the_backend(tmp_path):
    signed = record(Msg=TEXT, Signature=SIGNATURE)
    text = "[EMSA3(SHA-256)]\n" + record(E=3, N=RSA.n, Msg=TEXT, InvalidSignature=SIGNATURE)
    checked = check_text(tmp_path, "a", text + record(Ee=RSA.e) + signed * 2)
    assert (checked.status, checked.counts) == (3, (1, 0, 2))


def test_op_chooses_the_direction_and_names_an_aead(tmp_path):
    checked = check_text(tmp_path, "a", LIBRARY_FILES["botan"].text, "--op", "*-dec")
    assert checked.passed_by_op == {
        "aes-128-ecb-dec": 1,
        "aes-128-cbc-dec": 1,
        "aes-128-gcm-dec": 3,
    }
    aead = LIBRARY_FILES["aes_128_gcm_tests"].text
    assert check_text(tmp_path, "aes_128_gcm_siv_tests", aead).counts == (0, 0, 2)
    assert "--op" in check_text(tmp_path, "a", aead).stdout
    assert check_text(tmp_path, "a", aead, "--op", "*gcm*").counts == (2, 0, 0)


def test_a_title_does_not_make_a_cavp_file_one_of_these(tmp_path):
    text = "Cipher: AES\nInput: two blocks\n" + SAMPLES["cbc"].text
    assert check_text(tmp_path, "a", text).passed_by_op == SAMPLES["cbc"].passed


def test_the_known_awkward_files(tmp_path, shared):
    folder = shared / "faults"
    files = [*folder.glob("*-layout.*"), *folder.glob("RSADP*"), *folder.glob("SigVer*")]
    assert check(tmp_path, *files).counts == (6, 0, 0)
    assert "as D, not E" in check(tmp_path, folder / "modexp-exponent-as-E.vec").stderr
    for name, field, right in (
        ("acvp-null-group", "mac", "D601CC177559B024"),
        ("ctr-counter-test", "ct", "B6B5C2D8"),
        ("acvp-sigver", "testPassed", "True"),
    ):
        done = CommandLine(SANITIZED)("answer", folder / f"{name}.json")
        last = json.loads(done.stdout)["testGroups"][-1]["tests"][-1]
        assert done.returncode == 0 and str(last[field]).startswith(right)
