"""In a forked child a backend works or fails at once, and never disturbs its parent."""

import json
import os
import subprocess
import sys

import pytest
from fiat.families import KeyServer
from gpu.devices import opened, stand_in_driver
from support.library import ROOT

INHERITED = ["inherited batch", "inherited key", "new key"]
OPENED_LATER = ["opened beside", "opened after"]
ALL_WORK = dict.fromkeys(["opened first", *INHERITED, *OPENED_LATER], "works")
AES = "aes-128-ctr"


def trial(spec, op=AES, environment=None):
    done = subprocess.run(
        [sys.executable, ROOT / "tests/backends/fork_trial.py", spec, op],
        env={**os.environ, **(environment or {}), "PYTHONPATH": str(ROOT / "tests")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_only_these_fail(outcomes, statuses):
    for attempt in ALL_WORK:
        if attempt in statuses:
            assert outcomes[attempt].startswith(statuses[attempt]), attempt
            assert "forked" in outcomes[attempt], attempt
        else:
            assert outcomes[attempt] == "works", attempt


CANNOT_OPEN = dict.fromkeys(OPENED_LATER, "UNAVAILABLE")
DRIVER_IS_LOST = dict.fromkeys(INHERITED, "DEVICE_ERROR") | CANNOT_OPEN


@pytest.mark.parametrize(
    "spec", ["cuda-sim", "cell", "rtl", "hybrid:cpu=ref:device=cuda-sim:min=1"]
)
def test_simulators_work(spec):
    opened(spec).close()
    assert trial(spec) == ALL_WORK


def test_the_key_servers_client_works(plain, tmp_path_factory):
    with KeyServer(plain, tmp_path_factory.mktemp("fork") / "socket", "fiat") as server:
        assert trial(server.spec, "rsa-512-private") == ALL_WORK


def test_opencl_fails_at_once():
    opened("opencl").close()
    assert_only_these_fail(trial("opencl"), DRIVER_IS_LOST)


def test_cuda_fails_at_once(tmp_path):
    assert_only_these_fail(trial("cuda", AES, stand_in_driver(tmp_path)), DRIVER_IS_LOST)


def test_an_inherited_hybrid_goes_on_without_its_device():
    opened("opencl").close()
    assert_only_these_fail(trial("hybrid:cpu=ref:device=opencl:min=1"), CANNOT_OPEN)


def test_ppu_keeps_its_emulator_to_the_process_that_started_it():
    opened("ppu").close()
    assert_only_these_fail(
        trial("ppu"), dict.fromkeys(["inherited key", "new key"], "DEVICE_ERROR")
    )


def test_the_waveform_is_the_parents_alone(tmp_path):
    opened("rtl").close()
    path = tmp_path / "trace.vcd"
    assert trial(f"rtl:trace={path}") == ALL_WORK
    assert list(tmp_path.iterdir()) == [path]
    lines = path.read_text().splitlines()
    times = [int(line[1:]) for line in lines if line.startswith("#")]
    assert times and times == sorted(set(times))
    assert lines.count("$enddefinitions $end") == 1
