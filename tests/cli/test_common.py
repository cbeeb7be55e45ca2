"""`list`, and what all commands share: options, backends, workers and result files."""

import getpass
import json
import os
import platform
import select
import shlex
import socket
import subprocess

import pytest
from support.library import ROOT


def commands_of(cipherbed):
    listing = cipherbed("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_every_command_has_help_with_an_example(plain):
    assert {"list", "run", "check", "bench", "report"} <= set(commands_of(plain))
    for command in commands_of(plain):
        done = plain(command, "--help")
        assert done.returncode == 0
        assert f"cipherbed {command}" in done.stdout.lower().split("example")[-1]
        assert plain("help", command).stdout == done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("lsit",), "did you mean list?"),
        (("list", "--bakend", "ref"), "did you mean --backend?"),
        (("list", "--backend"), "--backend needs a value"),
        (("list", "ref"), "unexpected argument 'ref'"),
        (("list", "--backend", "aes-ni"), "unknown backend 'aes-ni'; did you mean aesni?"),
        (("list", "--backend", "./none.so"), "No such file"),
        (("list", "--backend", "ref:speed=1"), "no option 'speed'"),
        (("list", "--backend", "ref:speed"), "key=value"),
        (("list", "--backend", "ref,"), "empty item"),
        (("list", "--op", "aes128-ctr"), "did you mean aes-128-ctr?"),
        (("list", "--op", "aes-256-gcm"), "did you mean aes-256-gcm-enc?"),
        (("list", "--op", "x448"), "unknown operation 'x448'; `cipherbed list`"),
        (("list", "--backend", "wolfssl-fips"), "; see `cipherbed list`"),
        (("list", "--frobnicate"), "; see --help"),
        (("encrypt",), "; see `cipherbed --help`"),
        (("list", "--op", "des-*"), "unknown operation"),
        (("list", "--op", "aes-100-ctr"), "128, 192 or 256"),
        (("list", "--op", "rsa-8193-private"), "512 to 8192"),
        (("list", "--via", "no-such-launcher"), "cannot start no-such-launcher"),
        (("list", "--via", "false"), "exited with status 1"),
        (("list", "--via", "sh -c 'yes 2>&-'"), "something other than a reply"),
        (("list", "--via", "ssh 'box"), "quote"),
        (("bench", "--json", "/no/such/folder/out.json"), "cannot write /no/such/folder/out.json"),
        (("bench", "--junit", "/"), "Is a directory"),
        (("bench", "--json", "-", "--junit", "-"), "both"),
    ],
)
def test_bad_input(cipherbed, arguments, cause):
    assert cause in cipherbed.refusal(*arguments)


def test_an_unavailable_backend_has_a_reason_and_a_fix(cipherbed, actor, tmp_path):
    assert "no such device. Fix: plug it in" in cipherbed.refusal(
        "bench", "--backend", actor("absent")
    )
    (tmp_path / "unbuilt.unavailable").write_text("libfoo is missing\ninstall it\n")
    (tmp_path / "broken.so").write_text("not a shared object")
    env = {"CIPHERBED_BACKEND_PATH": str(tmp_path)}
    backends = {entry["name"]: entry for entry in cipherbed.results("list", env=env)["backends"]}
    assert backends["ref"]["available"] and not backends["broken"]["available"]
    assert str(tmp_path) not in backends["broken"]["reason"]
    done = cipherbed("list", "--backend", "unbuilt", env=env)
    assert done.returncode == 2
    assert "libfoo is missing" in done.stdout and "install it" in done.stdout


def test_a_crash_in_open_costs_only_that_backend(cipherbed, actor):
    results = cipherbed.results("list", "--backend", f"{actor('dies-opening')},ref", status=1)
    assert [entry["available"] for entry in results["backends"]] == [False, True]


def test_a_backends_text_and_chatter_harm_nothing(cipherbed, actor):
    assert "\033" not in cipherbed("list", "--backend", actor("rude")).stdout
    arguments = ("--op", "sha256", "--size", "16K", "--batch", "16", "--seconds", "0.01")
    results = cipherbed.results("bench", "--backend", actor("rude"), *arguments)
    assert results["backends"][0]["facts"] == {"device": "\033[2J\ufffd<b>"}
    assert len(results["measurements"]) == 1


def test_no_control_character_of_a_backend_reaches_the_terminal(cipherbed, tmp_path):
    (tmp_path / "rude.unavailable").write_bytes(
        "\x9b2J é ě ".encode() + b"\x9b2J \xe0\x82\x9b\nfix\n"
    )
    env = {"CIPHERBED_BACKEND_PATH": str(tmp_path)}
    done = cipherbed("list", "--backend", "rude", env=env)
    assert "2J é ě" in done.stdout and "\x9b" not in done.stdout
    assert "??2J é ě ?2J ???" in cipherbed.refusal("bench", "--backend", "rude", env=env)


def test_the_machine_is_described_without_naming_anyone(plain):
    machine = plain.results("list")["machine"]
    assert all(machine[name] for name in ("cpu", "cycle_source", "os", "compiler", "libraries"))
    words = set(json.dumps(machine).replace('"', " ").split())
    assert not words & {getpass.getuser(), socket.gethostname()}
    assert not [word for word in words if word.startswith("/")]


def test_a_result_file_is_replaced_whole_or_not_at_all(cipherbed, tmp_path):
    target, link = tmp_path / "target.json", tmp_path / "link.json"
    target.write_text("precious")
    link.symlink_to(target)
    cipherbed.refusal("list", "--backend", "ref,nonesuch", "--json", link)
    assert target.read_text() == "precious"
    assert cipherbed("list", "--backend", "ref", "--json", link).returncode == 0
    assert link.is_symlink() and json.loads(target.read_text())["format"] == 1
    assert sorted(tmp_path.iterdir()) == [link, target]


def test_via_is_words_and_never_a_shell_command(cipherbed, tmp_path):
    launcher, seen = tmp_path / "my launcher", tmp_path / "seen"
    launcher.write_text(f'#!/bin/sh\nprintf %s "$1" >"{seen}"; shift; exec "$@"\n')
    launcher.chmod(0o755)
    via = shlex.join([str(launcher), "$HOME; 'two' words"])
    results = cipherbed.results("list", "--backend", "ref", "--via", via)
    assert seen.read_text() == "$HOME; 'two' words"
    assert results["machine"]["via"] == "my launcher"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 worker")
def test_an_emulator_runs_jobs_but_gives_no_figure(plain):
    via = ("--backend", "ref", "--op", "sha1", "--via", "qemu-x86_64 -cpu Westmere")
    assert plain("run", *via, input=b"abc").stdout.hex().startswith("a9993e36")
    results = plain.results("bench", *via, status=2)
    assert "avx" not in results["machine"]["features"]
    assert results["measurements"] == [] and "emulator" in results["unmeasured"][0]["reason"]


def test_a_hung_worker_does_not_outlive_the_command(cipherbed, actor):
    command = [cipherbed.program, "run", "--backend", actor("hanger"), "--op", "sha256"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        worker = os.pidfd_open(int(process.stderr.readline().split()[-1]))
        process.kill()
    ended, _, _ = select.select([worker], [], [], 60)
    os.close(worker)
    assert ended


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"CBW\2" + (99).to_bytes(4, "little") + bytes(8),
        b"CBW\2" + (3).to_bytes(4, "little") + (8).to_bytes(8, "little") + b"\xff" * 8,
    ],
)
def test_the_worker_refuses_what_is_no_request(cipherbed, request_bytes):
    worker = cipherbed.build / "bin/cipherbed-worker"
    done = subprocess.run([worker], input=request_bytes, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr == b"cipherbed-worker: received something other than a request\n"


def test_every_backend_that_this_machine_can_run_is_available(plain):
    """Only hardware may be missing. Outside CI, so may packages."""
    backends = plain.results("list")["backends"]
    folders = {path.parent.name for path in ROOT.glob("backends/*/*.mk")} - {"example", "python"}
    assert {entry["name"] for entry in backends} >= folders
    absent = {entry["name"]: entry["reason"] for entry in backends if not entry["available"]}
    if platform.machine() != "x86_64":
        absent = {name: reason for name, reason in absent.items() if "x86" not in reason}
    if not os.path.exists("/dev/nvidiactl"):
        absent.pop("cuda", None)
    assert absent.pop("keyserver") == "no server is named"  # tests/fiat gives it one
    if absent and not os.environ.get("CI"):
        pytest.skip(f"unavailable here: {absent}")
    assert not absent
