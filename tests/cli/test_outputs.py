"""No output destroys an input, a vector file, a key or another output."""

import json
import shutil
import subprocess

import pytest
from check import json_samples
from check.samples import KEY, SAMPLES
from cli.test_run import Encoding, private_file

PROMPT = json_samples.acvp()["hmac"]
del PROMPT["testGroups"][0]["tests"][0]["mac"]
RESULTS = {"testGroups": [{"tgId": 1, "tests": [{"tcId": 1, "mac": "00"}]}]}
FILES = {
    "in.vec": SAMPLES["vec"].text.encode(),
    "cbc.req": json_samples.without_answers(SAMPLES["cbc"].text).encode(),
    "unix.rsp": SAMPLES["cbc"].text.encode() + b"# from the lab\n",
    "theirs.json": json.dumps(RESULTS).encode(),
    "nist.rsp": SAMPLES["cbc"].text.replace("\n", "\r\n").encode(),
    "lab/a.json": json.dumps(json_samples.acvp()["gcm"]).encode(),
    "lab/b.json": json.dumps(json_samples.wycheproof()["gcm"]).encode(),
    "lab/notes.txt": b"From the lab.\n",
    "p.json": json.dumps(PROMPT).encode(),
    "expectedResults.json": json.dumps(RESULTS).encode(),
    "cavp": SAMPLES["gcm"].text.encode(),
    "labs": SAMPLES["rsa_labs"].text.encode(),
    "utf16": SAMPLES["gcm"].text.encode("utf-16"),
    "pem": private_file(),
    "der": private_file(Encoding.DER),
    "hex": KEY.hex().encode() + b"\n",
    "raw": bytes(range(200, 216)),
    "numbers": b"n = c0ffeec0ffeec0ffeec0ffee\ne = 3\n",
    "plain": b"some words\n",
}
SHA = "run --backend ref --op sha1"
KEPT = [
    "nist.rsp",
    "expectedResults.json",
    "in.vec",
    "cavp",
    "labs",
    "utf16",
    "pem",
    "der",
    "hex",
    "raw",
    "numbers",
    "ref.so",
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path, cipherbed):
    (tmp_path / "lab").mkdir()
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
    shutil.copy(cipherbed.build / "lib/cipherbed/ref.so", tmp_path)
    (tmp_path / "soft").symlink_to("plain")
    (tmp_path / "hard").hardlink_to(tmp_path / "plain")
    (tmp_path / "dangling").symlink_to("new")
    return tmp_path


def shell(cipherbed, folder, line):
    command = ["sh", "-c", f'exec "$0" {line}', cipherbed.program]
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check --backend ref --json lab/*.json", "lab/a.json, a vector"),
        ("check --backend ref in.vec --json in.vec", "in.vec, which this command reads"),
        ("check --backend ref lab --junit lab/../lab/notes.txt", "reads"),
        ("check --backend ref plain --json soft", "reads"),
        ("check --backend ref soft --json hard", "reads"),
        ("check --backend ref in.vec >>in.vec", "reads"),
        ("check --backend rtl:trace=in.vec in.vec", "reads"),
        ("list --backend cell:profile=pem", "a key file"),
        ("answer p.json --output p.json", "reads"),
        ("answer - --output cbc.req <cbc.req", "standard input, which"),
        ("answer p.json --output expectedResults.json", "a vector"),
        ("answer p.json --output lab/a.json", "a vector"),
        ("answer cbc.req --output nist.rsp", "a vector"),
        ("answer cbc.req --output unix.rsp", "a vector"),
        ("answer p.json --output theirs.json", "a vector"),
        ("answer cbc.req --output cavp", "a vector"),
        ("run --backend ref --op rsa-1024-private --key-file pem --json pem", "reads"),
        (f"{SHA} --json plain <hard", "reads"),
        (f"{SHA} --json plain >>soft", "both name"),
        ("bench --backend ./ref.so --op sha1 --seconds 0.01 --json ref.so", "reads"),
        ("bench --backend hybrid:tuning=plain --op sha1 --seconds 0.01 --junit hard", "reads"),
        ("list --via 'sh plain' --json plain", "reads"),
        ("cross --backend ref --rounds 1 --kind tags --json new --junit ./new", "both name"),
        ("check --backend ref in.vec --json new --junit dangling", "both name"),
        ("list --backend rtl:trace=new --json new", "both name"),
        *((f"list --backend ref --json {name}", f"overwrite {name}, a") for name in KEPT),
    ],
)
def test_a_harmful_output_is_refused(cipherbed, folder, line, cause):
    before = contents(folder)
    done = shell(cipherbed, folder, line)
    assert contents(folder) == before
    assert (done.returncode, done.stdout) == (2, "")
    [complaint] = done.stderr.splitlines()
    assert cause in complaint


@pytest.mark.parametrize(
    "line",
    [
        "check --backend ref lab --json lab/out.json --junit lab/out.txt >lab/log.txt",
        "check --backend ref in.vec --json plain --junit /dev/null >/dev/null",
        "run --backend cell:profile=a:pipeline=b --op sha1 >/dev/null",
        f"run --backend rtl:trace=a --op aes-128-ecb-enc --key {KEY.hex()} <raw >/dev/null",
        "answer p.json --output response.json",
        "answer cbc.req --output cbc.rsp",
        "answer long.req --output long.rsp",
    ],
)
def test_an_earlier_output_is_replaced(cipherbed, folder, line):
    (folder / "long.req").write_bytes(FILES["cbc.req"] * 300)
    for _ in range(2):
        done = shell(cipherbed, folder, line)
        assert done.returncode == 0, done.stderr
