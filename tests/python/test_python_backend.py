"""--backend ./mine.py"""

import hashlib
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from cipherbed import AuthFailed, Backend, BadInput, CipherbedError, Unavailable, Unsupported
from support.library import BUILD

TEXTS = [b"a", b"bb", b"ccc", b"dddd"]
DIGESTS = [hashlib.sha1(text).digest() for text in TEXTS]
NO_OPERATION = "no function is named after an operation. Fix:"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Writes mine.py, in a folder that has four cases of SHA-1 in four.vec."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CIPHERBED_BUILD", str(BUILD))  # Python cannot load the library with ASan
    monkeypatch.setenv("CIPHERBED_INTERPRETER", sys.executable)
    cases = (
        f"Case = {t.decode()}\nIn = {t.hex()}\nOut = {hashlib.sha1(t).hexdigest()}" for t in TEXTS
    )
    Path("four.vec").write_text("\n".join(["[Op = sha1]", *cases, ""]))

    def write(source, head="import cipherbed, ctypes, hashlib, os, sys"):
        Path("mine.py").write_text(head + textwrap.dedent(source))
        return "./mine.py"

    return write


def sha1_that(action, when='data == b"bb"'):
    return f"""
        def sha1(data):
            if {when}:
                {action}
            return hashlib.sha1(data).digest()
    """


def failures(program, spec, *options):
    [row] = program.results("check", "--backend", spec, "four.vec", *options, status=1)["checks"]
    assert row["passed"] + row["failed"] + row["skipped"] == 4
    return {each["case"].split("(")[1][:-1]: each["message"] for each in row["failures"]}


def test_every_operation_can_be_written_in_python(cipherbed, mine):
    """Each of these functions is ref's call, so arguments and results must mean the same."""
    spec = mine("""
        from cipherbed.backend_file import name_without_size
        ref = cipherbed.Backend("ref")

        def forward(op):
            def function(*first, **given):
                key = given.get("key")
                bits = key.n.bit_length() if op.has_numeric_key else 8 * len(key or b"")
                call = ref[op.code & ~0xFFFF | bits if op.code & 0xFFFF else op.code]
                given |= {"tag_len": len(given["tag"])} if "tag" in given else {}
                given |= {"unsafe": op.batch_flags} if op.batch_flags else {}
                return call(*first, **given)
            return function

        for op in map(cipherbed.describe, cipherbed.operations()):
            globals()[name_without_size(op)] = forward(op)
    """)
    kinds = "random,tags,digests,one-invalid,bad-signatures"
    results = cipherbed.results(
        "cross", "--backend", spec, "--kind", kinds, "--rounds", 1, "--seed", 1
    )
    assert not any(row["skipped"] for row in results["checks"])
    passed = {row["op"].split("-")[0] for row in results["checks"] if row["passed"]}
    assert passed >= {"aes", "chacha20", "hmac", "rsa", "modexp", "x25519", "ecdsa", "ml"}


def test_each_case_fails_with_its_own_exception(cipherbed, mine):
    spec = mine(sha1_that("check(data)", "len(data) % 2") + "\n        def check(data): {}[data]")
    found = failures(cipherbed, spec)
    assert list(found) == ["a", "ccc"]
    for case, message in found.items():
        assert message.endswith(
            f"KeyError: b'{case}', at mine.py:7 in check, from mine.py:4 in sha1"
        )
    printed = cipherbed("check", "--backend", spec, "four.vec").stderr
    assert printed.count("Traceback") == 1 and "host.py" not in printed and "{}[data]" in printed


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("ctypes.string_at(8)", "the worker crashed with signal 11"),
        ("os._exit(7)", "the worker exited with status 7"),
        ("sys.exit(7)", "SystemExit: 7, at mine.py:4"),
        ("print('hello')", 'printed to standard output: "hello"'),
        ("return None", "sha1, at mine.py:2, returned a bad value: the output must be bytes"),
        ("return data.hex()", "must be bytes, not str"),
        ("return data", "returned 2 bytes of output, not 20"),
    ],
)
def test_misconduct_costs_only_its_case(plain, mine, action, cause):
    [(case, message)] = failures(plain, mine(sha1_that(action))).items()
    assert case == "bb" and cause in message


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_a_hang_in_compiled_code_leaves_no_process(plain, mine):
    """It closes standard error, or we would wait for the end of that, and so of the process."""
    note = "print(os.getpid(), file=open('pids', 'a'), flush=True)"
    hang = f"{note}; os.close(2); ctypes.PyDLL(None).sleep(30)"
    assert "the worker hung" in failures(plain, mine(sha1_that(hang)), "--timeout", 2)["bb"]
    time.sleep(0.2)
    assert all(map(has_ended, Path("pids").read_text().split()))


def test_a_program_that_is_no_worker_survives_a_crash(mine):
    with Backend(mine(sha1_that("os.abort()"))) as backend:
        for when in ("in this batch", "in an earlier batch"):
            with pytest.raises(CipherbedError, match=f"Python crashed with signal 6 .* {when}"):
                backend.sha1(b"bb")


def test_a_forked_child_leaves_the_interpreter_alone(mine):
    with Backend(mine(sha1_that("pass"))) as backend:
        if (child := os.fork()) == 0:
            [result] = backend.sha1.batch([b"a"], return_exceptions=True)
            backend.close()
            os._exit("after a fork" not in str(result))
        assert os.waitpid(child, 0)[1] == 0 and backend.sha1(b"a") == DIGESTS[0]


def batch_of(mine, body):
    spec = mine(f"""
        def sha1_batch(data):
            digests = [hashlib.sha1(each).digest() for each in data]
            {body}
            return digests
    """)
    with Backend(spec) as backend:
        return backend.sha1.batch(TEXTS, return_exceptions=True)


def test_a_batch_function_gets_the_whole_batch(mine):
    assert batch_of(mine, "assert len(data) == 4") == DIGESTS
    results = batch_of(mine, "digests[2] = cipherbed.Unsupported('too odd')")
    assert isinstance(results.pop(2), Unsupported) and results == DIGESTS[:2] + DIGESTS[3:]


def test_its_exception_fails_the_jobs_that_raise_it_alone_or_else_all(mine):
    results = batch_of(mine, "assert b'bb' not in data")
    assert "AssertionError" in str(results.pop(1)) and results == DIGESTS[:1] + DIGESTS[2:]
    for body, cause in [
        ("assert len(data) == 1", "Assertion"),
        ("digests.pop()", "3 results for 4"),
    ]:
        results = batch_of(mine, body)
        assert cause in str(results[0]) and {type(each) for each in results} == {CipherbedError}


def test_a_signature_is_accepted_only_by_true(mine):
    source = (
        "\ndef ecdsa_p256_verify(point, signature, digest): return [True, False, None][digest[0]]"
    )
    with Backend(mine(source)) as backend:
        results = backend.ecdsa_p256_verify.batch(
            b"\4" * 65, signature=bytes(64), digest=[b"\0", b"\1", b"\2"], return_exceptions=True
        )
    assert [*map(type, results)] == [bool, AuthFailed, CipherbedError]


def test_names_choose_the_operations(mine):
    spec = mine("""
        from hashlib import sha256
        def aes_ecb_enc(key, data): return b"any size 12345678"[:16]
        def aes_192_ecb_enc(key, data): return b"192 bits 12345678"[:16]
        def rsa_1024_public(data, key): return data
        sha1 = lambda message: bytes(20)
        def SHA512(data): pass
    """)
    with Backend(spec) as backend:
        sized = [f"aes-{bits}-ecb-enc" for bits in (128, 192, 256)]
        assert backend.operations == [*sized, "sha1", "rsa-1024-public"]
        outputs = [backend[op](bytes(16), key=bytes(int(op[4:7]) // 8))[:3] for op in sized]
    assert outputs == [b"any", b"192", b"any"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("x = 1\ndef sha1(data)\n", "mine.py:2: SyntaxError: expected ':'"),
        ("\nimport nonesuch", "No module named 'nonesuch', at mine.py:2 in <module>. Fix: install"),
        ("", f"mine.py:1: {NO_OPERATION} define one such as"),
        ("\n\ndef sha_256(data): pass", f"mine.py:3: {NO_OPERATION} if sha_256 is meant as one"),
        ("\nfrom hashlib import sha1", f"mine.py:2: {NO_OPERATION} an import does not count"),
        ("\ndef aes_ctr(key, data): pass", "mine.py:2: aes_ctr must take (data, key, iv)"),
        ("import os; os._exit(3)", "Python exited with status 3 before it had loaded the file"),
        ("\0", "null bytes"),
    ],
)
def test_a_file_that_cannot_be_loaded_costs_only_itself(plain, mine, source, cause):
    spec = mine(source, head="")
    done = plain("check", "--backend", f"{spec},ref", "four.vec")
    assert done.returncode == 2 and cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert done.stdout.splitlines()[1].split() == ["ref", "4", "0", "0"]


def test_bad_specs(cipherbed, mine):
    spec = mine(sha1_that("pass"))
    assert "cannot read absent.py" in cipherbed.refusal("check", "--backend", "absent.py")
    assert "no option 'file'" in cipherbed.refusal("check", "--backend", f"{spec}:file=x.py")
    assert "would overwrite" in cipherbed.refusal("list", "--backend", "mine.py", "--json", spec)
    with pytest.raises(Unavailable, match=r"cannot start ./nonesuch.*:python=PATH"):
        Backend(f"{spec}:python=./nonesuch")
    with pytest.raises(BadInput, match="cannot read"):
        Backend("absent.py")


def test_it_imports_from_its_folder_and_the_users_environment(plain, mine, tmp_path):
    venv = tmp_path / "an environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [site] = venv.glob("lib/python*/site-packages")
    (site / "theirs.py").write_text("from hashlib import sha1")
    (tmp_path / "model").mkdir()
    (tmp_path / "model/beside.py").write_text("from theirs import sha1")
    (tmp_path / "model/mine.py").write_text(
        "import beside\nsha1 = lambda m: beside.sha1(m).digest()"
    )
    (tmp_path / "inspect.py").write_text("raise SystemExit('the current folder was searched')")

    def status(spec="model/mine.py", **variables):
        return plain("check", "--backend", spec, "four.vec", env=variables).returncode

    assert status(VIRTUAL_ENV=str(venv)) == 2  # CIPHERBED_INTERPRETER comes first
    assert status(VIRTUAL_ENV=str(venv), CIPHERBED_INTERPRETER="") == 0
    assert status(f"model/mine.py:python={venv}/bin/python") == 0
