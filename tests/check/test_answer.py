"""`answer` gives back the responses that requests were cut from."""

import json

import pytest
from check.checking import BUNDLE, SANITIZED, check, flawed
from check.json_samples import acvp, without_answers
from check.samples import KEY, SAMPLES, TEXT, record
from conftest import CommandLine
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

FOLDERS = ["ACVP-AES-CBC-1.0", "ACVP-AES-ECB-1.0", "ACVP-AES-GCM-1.0", "ACVP-AES-GMAC-1.0"]
FOLDERS += ["HMAC-SHA-1-2.0", "HMAC-SHA2-256-1.0", "SHA-1-server", "SHA2-256-1.0"]
FOLDERS += ["RSA-DecryptionPrimitive-Sp800-56Br2", "RSA-SignaturePrimitive-2.0"]
sanitized = CommandLine(SANITIZED)


def lines(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


def answers_in(text):
    found = json.loads(text.lower())
    groups = (found[1] if isinstance(found, list) else found)["testgroups"]
    return {(group["tgid"], test["tcid"]): test for group in groups for test in group["tests"]}


@pytest.mark.parametrize("folder", FOLDERS)
def test_nists_expected_results_are_reproduced(plain, shared, folder):
    folder = shared / "vectors/acvp" / folder
    done = plain("answer", "--backend", "openssl", folder / "prompt.json")
    assert done.returncode == (3 if folder.name == "SHA2-256-1.0" else 0), done.stderr
    expected = answers_in((folder / "expectedResults.json").read_text())
    if folder.name == "SHA2-256-1.0":
        assert "left out 3 of 517 cases: a message past the limit of 1 GiB" in done.stderr
        expected = {ids: test for ids, test in expected.items() if ids[1] not in (514, 515, 516)}
    assert answers_in(done.stdout) == expected


def test_ctr_gets_ivs_of_our_own_where_the_prompt_has_none(tmp_path, shared):
    folder = shared / "vectors/acvp/ACVP-AES-CTR-1.0"
    (tmp_path / "prompt.json").write_text((folder / "prompt.json").read_text())
    sanitized("answer", "prompt.json", "--output", "expectedResults.json", cwd=tmp_path)
    ours = answers_in((tmp_path / "expectedResults.json").read_text())
    nists = answers_in((folder / "expectedResults.json").read_text())
    assert all(test == nists[ids] for ids, test in ours.items() if "pt" in test)
    assert check(tmp_path, "prompt.json").counts == (98, 0, 52)


@pytest.mark.parametrize(
    "name", ["CBCMMT192", "ECBVarKey128", "gcmDecrypt128", "gcmEncryptExtIV256", "SHA256ShortMsg"]
)
def test_nists_responses_are_reproduced(plain, tmp_path, name):
    response = (BUNDLE / f"{name}.rsp").read_text()
    (tmp_path / f"{name}.req").write_text(without_answers(response))
    assert lines(plain("answer", tmp_path / f"{name}.req").stdout) == lines(response)


def test_a_sha_seed_gives_nists_checkpoints(plain, tmp_path):
    response = (BUNDLE / "SHA1Monte.rsp").read_text()
    (tmp_path / "seed.req").write_text(response.partition("COUNT")[0])
    assert lines(plain("answer", tmp_path / "seed.req").stdout) == lines(response)


@pytest.mark.parametrize("name", ["cbc", "gcm", "sig_ver", "rsasp1", "rsadp"])
def test_a_response_passes_check(tmp_path, name):
    (tmp_path / "a.req").write_text(without_answers(SAMPLES[name].text))
    assert sanitized("answer", "a.req", "--output", "a.rsp", cwd=tmp_path).returncode == 0
    checked = check(tmp_path, "a.rsp")
    assert (checked.status, checked.passed_by_op) == (0, SAMPLES[name].passed)


@pytest.mark.parametrize("name", ["hmac_by_length", "sig_gen"])
def test_what_is_out_of_scope_is_left_unanswered(tmp_path, name):
    (tmp_path / "a.req").write_text(without_answers(SAMPLES[name].text))
    done = sanitized("answer", tmp_path / "a.req")
    assert done.returncode == 3 and "left out 1 of" in done.stderr
    given, all_of_it = lines(done.stdout), lines(SAMPLES[name].text)
    assert len(given) == len(all_of_it) - 1 and set(given) < set(all_of_it)


def prompt_of(name, *answers):
    prompt = acvp()[name]
    for group in prompt["testGroups"]:
        for fields in (group, *group["tests"]):
            for answer in answers:
                fields.pop(answer, None)
    return prompt


def answered(folder, prompt):
    (folder / "prompt.json").write_text(json.dumps(prompt))
    done = sanitized("answer", "prompt.json", "--output", "expectedResults.json", cwd=folder)
    return done, json.loads((folder / "expectedResults.json").read_text())["testGroups"]


def test_acvp_signatures_are_verified(tmp_path):
    done, groups = answered(tmp_path, prompt_of("sigver", "testPassed"))
    assert [test["testPassed"] for test in groups[0]["tests"]] == [True, False, False]
    assert (done.returncode, groups[1]["tests"]) == (3, [])
    assert check(tmp_path, "prompt.json").counts == (3, 0, 1)


def test_acvp_signatures_are_made_with_a_new_key(tmp_path):
    done, groups = answered(tmp_path, prompt_of("siggen", "signature", "n", "e"))
    assert done.returncode == 0
    for group, algorithm in zip(groups, (hashes.SHA256(), hashes.SHA1()), strict=True):
        key = rsa.RSAPublicNumbers(int(group["e"], 16), int(group["n"], 16)).public_key()
        [test] = group["tests"]
        assert (key.key_size, set(test)) == (1024, {"tcId", "signature"})
        key.verify(bytes.fromhex(test["signature"]), TEXT, padding.PKCS1v15(), algorithm)
    assert check(tmp_path, "prompt.json").counts == (2, 0, 0)


def test_an_odd_test_is_left_out_and_the_rest_are_written(tmp_path):
    prompt = prompt_of("counter", "ct")
    [group] = prompt["testGroups"]
    [good] = group["tests"]
    group["tests"] = [good | {"tcId": 7, "key": "zz"}, "words", good]
    prompt["testGroups"] = [
        group | {"tests": None},
        group | {"incremental": False, "tests": [good]},
        group,
    ]
    done, groups = answered(tmp_path, prompt)
    right = acvp()["counter"]["testGroups"][0]["tests"][0]["ct"].upper()
    assert [group["tests"] for group in groups] == [[], [], [{"tcId": 1, "ct": right}]]
    assert done.returncode == 3 and "tcId 7: key: bad hex" in done.stderr


def test_an_odd_case_of_a_request_is_left_unanswered(tmp_path):
    request = without_answers(SAMPLES["cbc"].text).replace("IV = ", "IV = z", 1)
    (tmp_path / "a.req").write_text(request)
    done = sanitized("answer", tmp_path / "a.req")
    assert done.returncode == 3 and "a.req:7: IV: bad hex" in done.stderr
    assert lines(done.stdout) == [*lines(request), f"PLAINTEXT = {TEXT.hex()}"]


def test_an_aes_chain_and_an_internal_iv(plain, tmp_path):
    (tmp_path / "CBC.req").write_text(without_answers(SAMPLES["CBC_chain"].text.split("[DEC")[0]))
    gcm = "# GCM\n[IVlen = 96]\n[Taglen = 64]\n" + record(Count=0, Key=KEY, PT=TEXT, AAD="")
    (tmp_path / "gcm.req").write_text(gcm)
    for name in ("CBC", "gcm"):
        plain("answer", f"{name}.req", "--output", f"{name}.rsp", cwd=tmp_path)
    assert check(tmp_path, ".", build=plain.build).counts == (101, 0, 0)
    assert check(tmp_path, "gcm.req", "gcm.rsp").counts == (1, 0, 1)


def test_a_failure_leaves_the_old_response(tmp_path):
    (tmp_path / "a.req").write_text(without_answers(SAMPLES["cbc"].text))
    (tmp_path / "a.rsp").write_text(SAMPLES["cbc"].text)
    crashing = ["--backend", flawed("always-crash")]
    assert (
        sanitized("answer", *crashing, "a.req", "--output", "a.rsp", cwd=tmp_path).returncode == 1
    )
    assert (tmp_path / "a.rsp").read_text() == SAMPLES["cbc"].text
    assert "a.rsp:5: the case already has its answer" in sanitized.refusal(
        "answer", tmp_path / "a.rsp"
    )
