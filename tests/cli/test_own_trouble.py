"""What goes wrong on our own side exits 2 and blames no backend."""

import hashlib
import resource

import pytest
from support.library import ROOT

COMMANDS = {
    "list": (),
    "check": (ROOT / "vectors/standards.vec", "--op", "sha1"),
    "bench": ("--op", "sha1", "--size", "64", "--batch", "1", "--seconds", "0.01"),
}


def limited(kind, most):
    return lambda: resource.setrlimit(kind, (most, most))


@pytest.mark.parametrize("command", COMMANDS)
def test_too_few_descriptors(plain, command):
    backends = ",".join(f"{plain.plugin('actor')}:role={name}" for name in "abc") + ",ref"
    for most in range(5, 40):
        limit = limited(resource.RLIMIT_NOFILE, most)
        done = plain(command, *COMMANDS[command], "--backend", backends, preexec_fn=limit)
        if done.returncode == 0:
            break
        assert done.returncode == 2 and "Too many open files" in done.stderr, done.stderr
        assert "FAILED" not in done.stdout
    assert done.returncode == 0 and most > 8


def test_a_worker_that_dies_before_it_has_a_backend(cipherbed, tmp_path):
    """The first worker, which only describes the machine, does start."""
    launcher = tmp_path / "once"
    launcher.write_text('#!/bin/sh\nmkdir "$0.used" 2>&- || exit 9\nexec "$@"\n')
    launcher.chmod(0o755)
    assert "status 9" in cipherbed.refusal("list", "--backend", "ref", "--via", launcher)


def test_a_worker_that_runs_out_of_memory(plain):
    via = ("--via", f"prlimit --as={200 << 20}")
    done = plain("run", "--backend", "ref", "--op", "sha1", *via, input=bytes(200 << 20))
    assert done.returncode == 2 and "ran out of memory" in done.stderr


def test_a_long_batch_of_cases_is_no_hang(plain, tmp_path):
    cases = "".join(
        f"Case = {n}\nIn = {bytes(n).hex()}\nOut = {hashlib.sha256(bytes(n)).hexdigest()}\n\n"
        for n in range(4000, 4032)
    )
    (tmp_path / "long.vec").write_text(f"[Op = sha256]\n{cases}")
    slow = f"{plain.plugin('actor')}:role=slow-reader"
    arguments = (tmp_path / "long.vec", "--backend", slow, "--full", "--timeout", "1")
    assert [each["passed"] for each in plain.results("check", *arguments)["checks"]] == [32]
