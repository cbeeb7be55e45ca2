"""`make peers` when it cannot fetch, and a build that has not run it."""

import os
import shutil
import subprocess

import pytest
from support.library import ROOT


@pytest.fixture
def fetch(tmp_path):
    """Runs the script where the only package tools are the given shell scripts."""

    def run(**tools):
        folder = tmp_path / "bin"
        folder.mkdir()
        for name in ("cp", "dirname", "mkdir", "mktemp", "mv", "realpath", "rm", "tail", "touch"):
            (folder / name).symlink_to(shutil.which(name))
        for name, script in tools.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        command = [ROOT / "backends/fetch-peer", "openssl", "1.0", tmp_path / "peers/openssl"]
        env = {"PATH": str(folder), "JOBS": "1"}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def test_without_a_package_tool_both_are_named(fetch):
    done = fetch()
    assert done.returncode == 1 and "install cargo or micromamba" in done.stderr


def test_a_failed_fetch_says_why_and_keeps_the_old_library(fetch, tmp_path):
    (tmp_path / "peers/openssl").mkdir(parents=True)
    (tmp_path / "peers/openssl/old").touch()
    done = fetch(cargo="echo the network is down; exit 101")
    assert done.returncode == 1
    assert "the network is down" in done.stderr and "cargo failed" in done.stderr
    left = sorted(path.name for path in (tmp_path / "peers").rglob("*"))
    assert left == ["old", "openssl", "openssl.log"]


@pytest.mark.parametrize("name", ["aws-lc", "openssl-latest"])
def test_a_peer_that_was_not_fetched_says_how_to_get_it(plain, tmp_path, name):
    env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    folders = [f"BUILD={tmp_path}", f"PEERS={tmp_path}/peers"]
    subprocess.run(["make", *folders, f"backend-{name}"], cwd=ROOT, env=env, check=True)
    search = {"CIPHERBED_BACKEND_PATH": str(tmp_path / "lib/cipherbed")}
    backends = {entry["name"]: entry for entry in plain.results("list", env=search)["backends"]}
    assert not backends[name]["available"] and "make peers" in backends[name]["fix"]
