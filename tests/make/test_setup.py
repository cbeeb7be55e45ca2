"""tools/setup, on stand-ins for Debian's tools."""

import os
import subprocess

import pytest
from support.library import ROOT

STAND_INS = {
    "dpkg-query": 'case "$3" in have-*) echo installed ;; *) exit 1 ;; esac',
    "apt-get": 'echo "apt-get $*" >>"$LOG"; case "$*" in *impossible*) exit 100 ;; esac',
    "id": 'echo "$FAKE_UID"',
    "sudo": 'echo "sudo $1" >>"$LOG"; exec "$@"',
}


@pytest.fixture
def setup(tmp_path):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    log = tmp_path / "log"
    log.touch()

    def run(*arguments, **settings):
        env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LOG": log, "FAKE_UID": "0", **settings}
        done = subprocess.run(
            [ROOT / "tools/setup", *arguments], env=env, capture_output=True, text=True
        )
        return done.returncode, done.stderr, log.read_text().splitlines()

    return run


def test_nothing_missing_means_nothing_done(setup):
    assert setup("apt", "have-a", "have-b") == (0, "", [])


@pytest.mark.parametrize("uid", ["0", "1000"])
def test_only_what_is_missing_is_named_and_installed(setup, uid):
    status, said, calls = setup("apt", "have-a", "lack-b", FAKE_UID=uid)
    assert status == 0 and "lack-b" in said and "have-a" not in said
    assert calls[-1].endswith(" lack-b") and "have-a" not in calls[-1]
    assert any(call.startswith("sudo") for call in calls) == (uid != "0")


def test_one_impossible_package_costs_only_itself(setup):
    status, said, calls = setup("apt", "impossible", "lack-b")
    assert status == 1 and "could not install impossible" in said
    assert calls[-1].endswith(" lack-b") and "impossible" not in calls[-1]


def test_the_switches_forbid_installing(setup, tmp_path):
    status, said, calls = setup("apt", "lack-b", NO_APT="1")
    assert (status, calls) == (1, []) and "lack-b" in said
    status, said, _ = setup("pip", tmp_path / "venv", "anything==1", NO_PIP="1")
    assert status == 1 and "anything==1" in said and not (tmp_path / "venv").exists()
