"""Verdicts on right and wrong backends, and how they are reported."""

import hashlib
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from check.checking import BUNDLE, VECTORS, check, flawed
from check.samples import SAMPLES, record
from support.library import BUILD, ROOT


@pytest.fixture
def lengths(tmp_path):
    """For each hash, a case of every length from 0 to 99."""
    text = ""
    for name in ("sha1", "sha256"):
        text += f"[Op = {name}]\n"
        for n in range(100):
            text += record(Case=f"{n} bytes", In=bytes(n), Out=hashlib.new(name, bytes(n)).digest())
    (tmp_path / "lengths.vec").write_text(text)
    return "lengths.vec"


def test_the_generator_reproduces_the_committed_vectors(tmp_path):
    subprocess.run([sys.executable, "-m", "vectors.generator", tmp_path], cwd=ROOT, check=True)
    committed = {path.name: path.read_bytes() for path in VECTORS.glob("*.vec")}
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == committed
    assert sum(map(len, committed.values())) < 700_000


def test_ref_passes_every_bundled_case(tmp_path):
    checked = check(tmp_path, "--full", build=BUILD)
    assert checked.status == 0, checked.stdout + checked.stderr

    def passed(prefix):
        return sum(c["passed"] for c in checked.checks if c["source"].startswith(prefix))

    published = {"ECB": 2138, "CBC": 2138, "aes-": 9, "rfc-": 25, "SHA": 2 * 229 + 2 * 357}
    published |= {"pkcs1v15": 1200, "SigGen15": 800, "SigVer15": 480}
    published |= {"gcmEncrypt": 23625, "gcmDecrypt": 23625}
    published |= {"SigGen.txt": 150, "SigVer.rsp": 75, "PKV": 12, "KeyPair": 10, "KASValidity": 96}
    published |= {"kat_MLKEM": 4000, "rfc7748": 3, "chacha20-poly1305.txt": 5}
    assert {prefix: passed(prefix) for prefix in published} == published
    for path in VECTORS.glob("*.vec"):
        assert passed(path.name) == path.read_text().count("\nCase = ")
    assert all(
        reason.startswith(("another hash", "another curve")) for reason in checked.skip_reasons
    )
    assert set(checked.passed_by_op) >= set(checked.result["backends"][0]["operations"])


def test_our_vectors_and_a_monte_carlo_test_run_under_the_sanitizers(tmp_path):
    files = [VECTORS / name for name in ("standards.vec", "gcm.vec", "ghash.vec", "pkcs1.vec")]
    monte = (BUNDLE / "SHA1Monte.rsp").read_text()
    (tmp_path / "short.rsp").write_text(monte.partition("COUNT = 3")[0])
    checked = check(tmp_path, *files, "short.rsp")
    cases = sum(path.read_text().count("\nCase = ") for path in files)
    assert (checked.status, checked.counts) == (0, (cases + 3, 0, 0))


def test_a_wrong_byte_is_named_and_other_backends_are_unharmed(tmp_path, lengths):
    checked = check(tmp_path, lengths, "--op", "sha1", backend=f"{flawed('byte')},ref")
    assert checked.status == 1
    assert [(c["passed"], c["failed"]) for c in checked.checks] == [(99, 1), (100, 0)]
    right = hashlib.sha1(bytes(55)).digest()[3]
    message = f"the output differs at byte 3 of 20: got {right ^ 1:02x}, expected {right:02x}"
    assert checked.failures == [{"case": "line 222 (55 bytes)", "message": message}]
    assert f"lengths.vec, line 222 (55 bytes): {message}" in checked.stdout


def test_a_flaw_that_shows_only_in_place(tmp_path, lengths):
    checked = check(tmp_path, lengths, backend=flawed("in-place"))
    assert (checked.status, checked.counts) == (1, (0, 200, 0))
    assert checked.failures[0]["message"].startswith("in place, ")


def test_a_wrong_tag_fails_in_both_directions(tmp_path):
    checked = check(tmp_path, VECTORS / "standards.vec", "--op", "*gcm*", backend=flawed("tag"))
    assert checked.counts == (0, 36, 0)
    assert "the tag differs at byte 15" in checked.failures[0]["message"]


def test_nonsense_does_not_pass_for_rejecting_a_bad_signature(tmp_path):
    (tmp_path / "ver.rsp").write_text(SAMPLES["sig_ver"].text)
    checked = check(tmp_path, "ver.rsp", backend=flawed("idle"))
    assert checked.counts == (1, 2, 0)  # the library itself refuses the one that is out of range


def test_unsupported_is_a_counted_skip(tmp_path, lengths):
    checked = check(tmp_path, lengths, backend=flawed("decline"))
    assert (checked.status, checked.counts) == (0, (198, 0, 2))
    checked = check(tmp_path, lengths, backend=flawed("sha1-only"))
    assert (checked.status, checked.skip_reasons) == (0, {"unsupported operation": 100})
    checked = check(tmp_path, lengths, "--op", "sha256", backend=flawed("sha1-only"))
    assert (checked.status, checked.counts) == (2, (0, 0, 100))


def test_a_crash_is_traced_to_its_case_and_the_run_goes_on(tmp_path, lengths):
    checked = check(tmp_path, lengths, backend=flawed("crash"))
    assert (checked.status, checked.counts) == (1, (198, 2, 0))
    assert all(failure["case"].endswith("(55 bytes)") for failure in checked.failures)


def test_a_crash_that_needs_a_batch_says_so(tmp_path, lengths):
    checked = check(tmp_path, lengths, "--op", "sha1", backend=flawed("crowd"))
    assert (checked.status, sum(checked.counts)) == (1, 100)
    assert "cases that starts here" in checked.failures[0]["message"]


def test_patience_with_crashes_is_bounded(tmp_path, lengths):
    checked = check(tmp_path, lengths, "--op", "sha1", backend=flawed("always-crash"))
    assert (checked.status, checked.counts) == (1, (0, 3, 97))


def test_a_hang_is_traced_to_its_case_and_the_run_goes_on(tmp_path, lengths):
    both = f"{flawed('hang')},ref"
    checked = check(tmp_path, lengths, "--op", "sha1", "--timeout", "2", backend=both)
    assert (checked.status, sum(checked.counts), checked.checks[1]["passed"]) == (1, 200, 100)
    assert [failure["case"] for failure in checked.failures] == ["line 222 (55 bytes)"]
    assert set(checked.skip_reasons) == {"not run: the backend hung"}


def test_printing_fails_the_one_case_that_did_it(tmp_path, lengths):
    checked = check(tmp_path, lengths, backend=f"{BUILD}/tests/gallery-prints.so", build=BUILD)
    assert (checked.status, checked.counts) == (1, (199, 1, 0))
    assert checked.failures[0]["case"].endswith("(64 bytes)")
    assert checked.stdout.count("one whole block") == 1


def test_a_canary_shows_an_overrun_that_stops_short_of_the_guard_page(tmp_path):
    case = record(Case="odd", Offset=7, In="", Out=hashlib.sha1().digest())
    (tmp_path / "a.vec").write_text("[Op = sha1]\n" + case)
    checked = check(tmp_path, "a.vec", backend=f"{BUILD}/tests/gallery-overrun.so", build=BUILD)
    assert "wrote to byte 20 of the output" in checked.failures[0]["message"]


def test_files_of_other_algorithms_are_skips_stated_once(tmp_path, lengths):
    (tmp_path / "curve.rsp").write_text(record(COUNT=0, Qx="01", Qy="02", Z="03") * 2)
    (tmp_path / "ARC4").mkdir()
    (tmp_path / "ARC4/rfc.txt").write_text(
        record(COUNT=0, KEY="01", PLAINTEXT="00", CIPHERTEXT="b2")
    )
    checked = check(tmp_path, ".", backend=f"ref,{flawed('none')}")
    assert (checked.status, checked.counts) == (0, (400, 0, 6))
    assert checked.stdout.count("another algorithm") == 2


def test_any_text_stays_text_in_junit(tmp_path):
    name = "<a href='x'>&\"]]>é"
    case = f"Case = {name}\x1b\x9b\x7f\uffff".encode() + b"\xff\nIn =\nOut = 00 ... 20\n"
    (tmp_path / "<&>.vec").write_bytes(b"[Op = sha1]\n" + case)
    (tmp_path / "bad.rsp").write_text("[ENCRYPT]\nIV <b>\n")
    (tmp_path / "sig.rsp").write_text(SAMPLES["hmac_by_length"].text)
    checked = check(tmp_path, ".", "--junit", "out.xml")
    assert checked.status == 2
    assert not set("\x1b\x9b\x7f") & set(checked.stdout + (tmp_path / "out.xml").read_text())
    suite, files = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [suite.get(n) for n in ("name", "tests", "failures", "skipped")] == [
        "ref",
        "4",
        "1",
        "1",
    ]
    assert suite[0].get("name") == "sha1 <&>.vec"
    assert name in suite[0].find("failure").text
    assert "<b>" in files[0].find("error").get("message")


def test_an_unwritable_output_is_refused_before_the_work(tmp_path, lengths):
    checked = check(tmp_path, lengths, "--junit", "nowhere/out.xml")
    assert (checked.status, checked.stdout) == (2, "")
    assert "nowhere/out.xml" in checked.stderr
