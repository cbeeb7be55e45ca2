"""ACVP and Wycheproof-style files."""

import codecs
import json

import pytest
from check import json_samples
from check.checking import check, flawed
from support.library import BUILD

WYCHEPROOF, ACVP = json_samples.wycheproof(), json_samples.acvp()
PASSED = {"w-gcm": 4, "w-gmac": 3, "w-cbc": 3, "w-hmac": 2, "w-decrypt": 4, "w-sign": 1}
PASSED |= {"w-other": 0, "a-gcm": 3, "a-ctr": 1, "a-hmac": 1, "a-sha": 3, "a-rsa": 3}
PASSED |= {"a-counter": 1, "a-sigver": 3, "a-siggen": 2}
FILES = {f"w-{n}": d for n, d in WYCHEPROOF.items()} | {f"a-{n}": d for n, d in ACVP.items()}
SAVINGS = {
    "clean": lambda text: text.encode(),
    "bom-crlf": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "title-tabs": lambda text: ("From the lab\n\n" + text.replace("  ", "\t")).encode(),
    "lower-case": lambda text: text.lower().encode(),
}


def passed_by_file(checked):
    passed = {c["source"][:-5]: 0 for c in checked.checks}
    for c in checked.checks:
        passed[c["source"][:-5]] += c["passed"]
    return passed


def write_all(folder, save=SAVINGS["clean"]):
    (folder / "in").mkdir()
    for name, document in FILES.items():
        (folder / f"in/{name}.json").write_bytes(save(json.dumps(document, indent=2)))
    (folder / "in/registration.json").write_text('{"algorithm": "SHA-1"}')


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_layout_reads_the_same_however_it_was_saved(tmp_path, saving):
    write_all(tmp_path, SAVINGS[saving])
    checked = check(tmp_path, "in")
    assert (checked.status, passed_by_file(checked)) == (0, PASSED), checked.stderr
    assert {reason.lower(): count for reason, count in checked.skip_reasons.items()} == {
        "lengths that the library refuses before any backend sees them": 2,
        "another hash: sha-224": 1,
        "another algorithm: xchacha20-poly1305": 1,
        "another algorithm: rsa pss": 1,
        "a length is not whole bytes": 1,
        "a message past the limit of 1 gib": 1,
    }


def test_doing_nothing_does_not_pass_for_rejecting_a_bad_mac_or_padding(tmp_path):
    write_all(tmp_path)
    checked = check(tmp_path, "in/w-hmac.json", "in/w-cbc.json", backend=flawed("idle"))
    assert checked.counts == (0, 5, 1)


def test_a_wrong_checkpoint_fails_its_test_and_is_named(tmp_path):
    wrong = ACVP["sha"]["testGroups"][1]["tests"][0]["resultsArray"][1]["md"]
    (tmp_path / "a.json").write_text(json.dumps(ACVP["sha"]).replace(wrong, wrong[::-1]))
    checked = check(tmp_path, "a.json")
    assert checked.counts == (2, 1, 1)
    assert checked.failures[0]["case"] == "line 1 (tcId 2, checkpoint 1)"


def test_a_prompt_and_its_results_find_each_other_and_count_once(tmp_path):
    prompt = json.loads(json.dumps(ACVP["hmac"]))
    mac = prompt["testGroups"][0]["tests"][0].pop("mac")
    (tmp_path / "prompt.json").write_text(json.dumps([{"acvVersion": "1.0"}, prompt]))
    alone = check(tmp_path, "prompt.json")
    assert alone.status == 2 and "cipherbed answer" in alone.stdout
    results = {"testGroups": [{"tgId": 1, "tests": [{"tcId": 1, "mac": mac}]}]}
    (tmp_path / "expectedResults.json").write_text(json.dumps(results))
    for named in ("prompt.json", "expectedResults.json", "expectedResults.json prompt.json", "."):
        assert check(tmp_path, *named.split()).counts == (1, 0, 0)


def test_a_malformed_file_or_test_gets_its_line_and_the_others_are_checked(tmp_path):
    text = json.dumps(ACVP["gcm"], indent=2)
    (tmp_path / "good.json").write_text(text)
    (tmp_path / "cut.json").write_text("\n".join(text.splitlines()[:12]))
    (tmp_path / "hex.json").write_text(text.replace('"00000000"', '"0000000g"'))
    (tmp_path / "type.json").write_text(text.replace("AFT", "ATF"))
    checked = check(tmp_path, ".")
    assert 'tcId 1: testType cannot be "ATF"' in checked.stderr
    line = text[: text.index('"tcId": 3')].count("\n") + 1
    assert (checked.status, checked.counts) == (2, (5, 0, 1))
    assert "cut.json:12: " in checked.stderr
    assert f"hex.json:{line}: tcId 3: tag: bad hex: 'g'" in checked.stderr


def test_a_first_test_without_its_fields_costs_only_itself(tmp_path):
    damaged = json.loads(json.dumps(ACVP["gcm"]))
    damaged["testGroups"][0] = {"tests": [{"tcId": 1}]}
    damaged["testGroups"].append({"tgId": 9, "tests": None})
    (tmp_path / "a.json").write_text(json.dumps(damaged))
    checked = check(tmp_path, "a.json")
    assert (checked.status, checked.counts) == (3, (2, 0, 1))


def test_nists_files_pass_with_each_skip_explained(tmp_path, shared):
    checked = check(tmp_path, shared / "vectors", "--full", backend="openssl", build=BUILD)
    assert (checked.status, checked.counts) == (0, (6339, 0, 55))
    assert checked.skip_reasons == {
        "a length is not whole bytes": 52,
        "a message past the limit of 1 GiB": 3,
    }
