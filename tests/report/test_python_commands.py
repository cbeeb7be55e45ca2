"""What the commands in Python share: their streams, signals, and care for existing files."""

import json
import os
import resource
import select
import shutil
import signal
import subprocess
import sys

import pytest
from cli.test_outputs import FILES, KEPT, contents, shell
from support.library import ROOT

TUNE = "tune --cpu ref --device ./table.so --op aes-128-ctr --size 64 --batch 1 --seconds 0.01"


@pytest.fixture
def folder(plain, reporter, tmp_path):
    for name, rate in (("old.json", 1000), ("slow.json", 500)):
        result = reporter.result(measurements=[reporter.figure("a", rate)])
        (tmp_path / name).write_text(json.dumps(result))
    shutil.copy(plain.build / "lib/cipherbed/table.so", tmp_path)
    return tmp_path


@pytest.mark.parametrize("stdout", [">&-", ">/dev/full", ">/dev/full 2>&1", ">&- 2>&-"])
@pytest.mark.parametrize(
    "line", ["compare old.json slow.json", "report old.json -o r.md", "study --list", "tune --help"]
)
def test_a_closed_or_full_standard_output(plain, folder, line, stdout):
    done = shell(plain, folder, f"{line} {stdout}")
    assert done.returncode == 2
    if "2>" not in stdout:
        [said] = done.stderr.splitlines()
        assert "cannot write standard output" in said


def test_a_lack_of_descriptors_is_our_own_trouble(plain, folder):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (11, 11))

    script = 'exec "$0" "$@" 3<&0 4<&0 5<&0 6<&0'
    command = ["sh", "-c", script, plain.program, *TUNE.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=limit)
    assert done.returncode == 2 and "Too many open files" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("control", ["\x9b", "\udc9b", "\x1b"], ids=["C1", "raw C1", "escape"])
def test_control_characters_never_reach_the_terminal(plain, reporter, tmp_path, control):
    name = f"a{control}2J"
    for file, rate in (("old", 1000), ("new", 500)):
        result = reporter.result(measurements=[reporter.figure(name, rate, name, mix=name)])
        (tmp_path / file).write_text(json.dumps(result))
    done = plain("compare", "old", "new", input=b"", cwd=tmp_path, env={"LC_ALL": "C"})
    assert done.returncode == 1 and done.stdout.count(b"a 2J") == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare old.json slow.json >>old.json", "one of the inputs"),
        ("report old.json -o r.md >>old.json", "one of the inputs"),
        (f"{TUNE} -o table.so", "one of the inputs"),
        (f"{TUNE} --via 'sh old.json' -o old.json", "one of the inputs"),
        (f"{TUNE} -o new.json --json ./new.json", "one file"),
        (f"{TUNE} -o pem", "a key file"),
        (f"{TUNE} --json pem", "a key file"),
        ("study cell-rsa -o .", "a key file"),
        ("study batch-rsa -o .", "one file"),
    ],
)
def test_an_output_destroys_nothing(plain, folder, line, cause):
    (folder / "pem").write_bytes(FILES["pem"])
    (folder / "cell-rsa.csv").symlink_to("pem")
    (folder / "batch-rsa.csv").symlink_to("batch-rsa.json")
    before = contents(folder)
    done = shell(plain, folder, line)
    assert done.returncode == 2 and cause in done.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("name", [name for name in KEPT if name in FILES])
def test_a_report_spares_the_files_that_the_other_commands_spare(plain, folder, name):
    (folder / "r.md").write_bytes(FILES[name])
    assert "remove that one first" in plain.refusal("report", "old.json", "-o", "r.md", cwd=folder)
    assert (folder / "r.md").read_bytes() == FILES[name]


@pytest.mark.parametrize("name", ["r.html", "r.md", "r.csv"])
def test_a_report_replaces_an_earlier_one_that_quotes_a_key(reporter, tmp_path, name):
    (tmp_path / name).write_text("some words")
    for backend in ("-----BEGIN KEY", "second"):
        result = reporter.result(checks=[reporter.check(backend)])
        assert backend in reporter.write(name, result).read_text()


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg), (signal.SIGHUP, os.kill)],
)
def test_a_signal_to_tune_stops_its_workers_and_keeps_its_figures(plain, tmp_path, number, send):
    device = f"{plain.plugin('actor')}:role=chokes"
    sweep = ("--op", "sha256", "--size", "64", "--batch", "1,64", "--seconds", "0.05")
    command = [plain.program, "tune", "--cpu", "ref", "--device", device, *sweep, "--json", "kept"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        line = next(line for line in process.stderr if "hanging" in line)
        worker = os.pidfd_open(int(line.split()[-1]))
        send(process.pid, number)
        ended, _, _ = select.select([worker], [], [], 60)
        os.close(worker)
        process.wait()
        if not ended:
            os.killpg(process.pid, signal.SIGKILL)
    assert ended and process.returncode == -number
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]
    assert json.loads((tmp_path / "kept").read_text())["measurements"]


COUNT_CALLS = """
import cProfile, pstats, sys
from pathlib import Path
from cipherbed.report_command import write_report
for count in (1, 101, 201):
    with cProfile.Profile() as profile:
        write_report([f"{n}.json" for n in range(count)], Path("r.csv"))
    print(pstats.Stats(profile).total_calls)
"""


def test_the_work_of_a_report_grows_in_step_with_its_files(reporter, tmp_path):
    for n in range(201):
        result = reporter.result(measurements=[reporter.figure("a", 1000 + n)])
        (tmp_path / f"{n}.json").write_text(json.dumps(result))
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    printed = subprocess.check_output([sys.executable, "-c", COUNT_CALLS], cwd=tmp_path, env=env)
    none, some, twice = map(int, printed.split())
    assert twice - none < 2.2 * (some - none)
