"""`cipherbed gate`, on backends whose verdict does not depend on the machine's speed."""

import json
import shutil
import sys
import xml.etree.ElementTree as ET

import msgspec
import pytest
from support.library import ROOT

sys.path.insert(0, str(ROOT / "python"))
from cipherbed.changes import by_pairs, changes
from cipherbed.results import Result

POINT = ("--op", "sha256", "--size", "64", "--batch", "4", "--seconds", "0.3")


@pytest.fixture
def gate(plain, tmp_path):
    def run(old, new, *options):
        done = plain("gate", old, new, *POINT, *options, "--json", "-", cwd=tmp_path)
        document = json.loads(done.stdout)
        assert document["status"] == done.returncode
        return done.returncode, [change["verdict"] for change in document["changes"]]

    return run


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("honest", "sleeper", (1, ["slower"])),
        ("sleeper", "honest", (0, ["faster"])),
        ("model", "model", (0, ["unchanged"])),
        ("model", "slow-model", (1, ["slower"])),
        ("honest", "skips-last", (1, ["now fails"])),
        ("skips-last", "skips-last", (1, ["now fails"])),
        ("model", "counter", (3, ["only in OLD", "only in NEW"])),
    ],
)
def test_verdicts(plain, gate, old, new, outcome):
    assert gate(*(f"{plain.plugin('actor')}:role={role}" for role in (old, new))) == outcome


def test_a_baseline_that_fails_is_no_pass(plain, gate):
    assert gate(f"{plain.plugin('actor')}:role=crasher", "ref")[0] == 3


def test_a_lost_operation_is_no_pass(gate):
    assert gate("ref", "table") == (3, ["only in OLD"])


def test_too_little_time_is_no_pass(plain, gate):
    sleeper = f"{plain.plugin('actor')}:role=sleeper"
    assert gate(sleeper, sleeper, "--seconds", "0.001") == (3, ["too noisy to tell"])


def test_it_stops_once_all_is_decided(plain, gate, tmp_path):
    """A model needs no second look, so this would otherwise outlast the test's time-out."""
    model = f"{plain.plugin('actor')}:role=model"
    assert gate(model, model, "--seconds", "9999") == (0, ["unchanged"])


def test_a_backend_is_taken_from_a_checkout_and_an_installation(plain, tmp_path):
    for folder in ("base/build/lib/cipherbed", "usr/lib/cipherbed"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(plain.plugin("actor"), tmp_path / folder)
    files = ("--junit", "speed.xml", "--results", "kept.json")
    done = plain(
        "gate", "base", "usr", "--backend", "actor:role=model", *POINT, *files, cwd=tmp_path
    )
    assert done.returncode == 0 and "the same build" in done.stderr
    specs = [each["name"] for each in json.loads((tmp_path / "kept.json").read_text())["backends"]]
    assert specs[0] == "base/build/lib/cipherbed/actor.so:role=model"
    assert done.stdout.splitlines() == [f"Backend: {specs[0]} -> {specs[1]}", "1 unchanged"]
    assert ET.parse(tmp_path / "speed.xml").find("testsuite").get("tests") == "1"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("..", "."), "with --backend"),
        (("ref", ".", "--backend", "ref"), "ref is none"),
        ((".", ".", "--backend", "ref"), "no built backend 'ref'"),
        (("ref", "ref,table"), "one backend"),
        (("ref", "./none.so"), "No such file"),
        (("none", "none"), "unknown backend"),
        (("table", "ref"), "OLD has none of the chosen operations"),
        (("ref", "ref:x=1", "--threshold", "-1"), "needs a percentage"),
        (("ref", "table", "--json", "a", "--results", "a"), "one file"),
    ],
)
def test_bad_input(plain, tmp_path, arguments, cause):
    assert cause in plain.refusal("gate", *arguments, *POINT, cwd=tmp_path)


@pytest.mark.parametrize(
    ("low", "change", "high", "verdict"),
    [
        (-1, 0, 1, "unchanged"),
        (-100, 0, 1, "unchanged"),
        (-100, 9, 10, "too noisy to tell"),
        (1, 2, 2.9, "unchanged"),
        (-1, 0, 3.1, "too noisy to tell"),
        (1, 2.5, 4, "too noisy to tell"),
        (-1, 5, 9, "too noisy to tell"),
        (-9, -5, 4, "too noisy to tell"),
        (2, 5, 9, "slower"),
        (-9, -5, -1, "faster"),
    ],
)
def test_only_an_interval_below_the_threshold_passes(reporter, low, change, high, verdict):
    speeds = (100 / (100 + percent) if percent > -100 else None for percent in (high, change, low))
    lead = {"over": "old", **dict(zip(("low", "ratio", "high"), speeds, strict=True))}
    side = msgspec.convert(
        reporter.result(measurements=[reporter.figure("a", 1, lead=lead)]), Result
    )
    [found] = changes(side, side, by_pairs(0.03))
    assert found.verdict.value == verdict and found.fraction == pytest.approx(change / 100)
