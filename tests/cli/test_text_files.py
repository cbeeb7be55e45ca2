"""The one text decoder, as the readers of vectors, keys and certificates meet it."""

import pytest
from check.samples import SAMPLES
from cli.test_run import private_file

VECTORS = SAMPLES["cbc"].text
CASES = sum(SAMPLES["cbc"].passed.values())
COMMENT = "# d\u2019\xe9t\xe9 \u20ac\n"
WIDE_COMMENT = "# \U0001f511" + "\u9375" * 5000 + "\n"


@pytest.mark.parametrize(
    ("contents", "copies"),
    [
        ((COMMENT + VECTORS).encode("cp1252"), 1),
        ((WIDE_COMMENT + VECTORS).encode("utf-16"), 1),
        (VECTORS.encode("utf-8-sig") * 2, 2),
        (VECTORS.encode("utf-16") * 2, 2),
    ],
    ids=["windows-1252", "longer as utf-8", "joined utf-8", "joined utf-16"],
)
def test_every_case_is_read(cipherbed, tmp_path, contents, copies):
    (tmp_path / "file.rsp").write_bytes(contents)
    checks = cipherbed.results("check", "--backend", "ref", tmp_path / "file.rsp")["checks"]
    assert sum(check["passed"] for check in checks) == copies * CASES


SPOILT = {
    "no mark": lambda text: text.encode("utf-16-le"),
    "big-endian with no mark": lambda text: text.encode("utf-16-be"),
    "half a character": lambda text: text.encode("utf-16")[:-1],
    "half a surrogate pair": lambda text: f"{text}#\ud800\n{text}".encode(
        "utf-16", "surrogatepass"
    ),
}


@pytest.mark.parametrize("way", SPOILT)
@pytest.mark.parametrize(
    "command",
    [
        "check --backend ref",
        "run --backend ref --op rsa-1024-private --key-file",
        "certs --out certs --ca-cert",
    ],
)
def test_bad_utf_16_is_refused_by_name(cipherbed, tmp_path, command, way):
    text = VECTORS if command.startswith("check") else private_file().decode()
    (tmp_path / "file").write_bytes(SPOILT[way](text))
    done = cipherbed(*command.split(), "file", cwd=tmp_path)
    assert done.returncode == 2
    assert "file: not UTF-8 text, nor undamaged UTF-16 with a byte-order mark" in done.stderr
