import json
import xml.etree.ElementTree as ET

import pytest

NOTHING_IN_COMMON = "cipherbed compare: the two files have no figure or check in common"


@pytest.fixture
def compare(plain, tmp_path):
    def run(old, new, *options):
        for name, document in (("old", old), ("new", new)):
            (tmp_path / name).write_text(json.dumps(document))
        done = plain("compare", tmp_path / "old", tmp_path / "new", *options)
        return done.returncode, (done.stdout or done.stderr).splitlines()[-1]

    return run


@pytest.mark.parametrize(
    ("slowdown", "members", "options", "outcome"),
    [
        (1.10, {}, (), (1, "1 slower")),
        (0.90, {}, (), (0, "1 faster")),
        (1.04, {}, (), (0, "1 unchanged")),
        (1.045, {}, ("--threshold", "2%"), (1, "1 slower")),
        (1.10, {}, ("--threshold", "12"), (0, "1 unchanged")),
        (1.10, {"spread": 0.045}, (), (3, "1 too noisy to tell")),
        (1.10, {"best_cycles_per_op": 3.03e6}, (), (3, "1 too noisy to tell")),
        (1.10, {"best_cycles_per_op": 3.27e6}, (), (1, "1 slower")),
        (2.00, {"processes": 2}, (), (3, "1 too noisy to tell")),
        (2.00, {"processes": 3}, (), (1, "1 slower")),
        (1.07, {"processes": 3}, (), (3, "1 too noisy to tell")),
        (1.07, {"processes": 16}, (), (1, "1 slower")),
        (2.00, {"issue_width": 3}, (), (3, "1 too noisy to tell")),
        (2.00, {"issue_width": 5.9}, (), (1, "1 slower")),
        (2.00, {"disturbed": True}, (), (3, "1 too noisy to tell")),
        (2.00, {"spread": None}, (), (3, "1 too noisy to tell")),
        (0.60, {"disturbed": True}, (), (3, "1 too noisy to tell")),
        (2.60, {"disturbed": True, "processes": 0, "spread": 9}, (), (1, "1 slower")),
        (2.60, {"disturbed": True}, ("--threshold", "200"), (0, "1 unchanged")),
        (1.00, {"cycles_per_op": None}, (), (2, NOTHING_IN_COMMON)),
    ],
)
def test_a_change_must_pass_threshold_and_noise(
    compare, reporter, slowdown, members, options, outcome
):
    old = reporter.result(measurements=[reporter.figure("a", 1000, issue_width=6)])
    new = reporter.result(measurements=[reporter.figure("a", 1000 / slowdown, **members)])
    assert compare(old, new, *options) == outcome


def test_a_shared_core_in_the_old_run_does_not_hide_a_slowdown(compare, reporter):
    old = reporter.figure("a", 1000, disturbed=True, best_cycles_per_op=1.6e6)
    new = reporter.figure("a", 1000, best_cycles_per_op=2.9e6)
    files = (reporter.result(measurements=[figure]) for figure in (old, new))
    assert compare(*files) == (3, "1 too noisy to tell")


def test_what_is_missing_is_no_pass(compare, reporter):
    figures = [reporter.figure(name, 1000) for name in "ab"]
    checks = [reporter.check(name) for name in "ab"]
    skipped = reporter.check("b", passed=0, skipped=10)
    whole = reporter.result(measurements=figures, checks=checks)
    for part in ({"measurements": figures[:1]}, {"checks": [checks[0], skipped]}):
        assert compare(whole, whole | part) == (3, "1 only in OLD, 3 unchanged")
        assert compare(whole | part, whole)[0] == 0
    assert compare(whole, whole | {"interrupted": True}) == (3, "4 unchanged")


def test_differences_come_first_and_the_verdicts_reach_json_and_junit(plain, reporter, tmp_path):
    name = "<a>\x01\uffff"
    for file, commit, rates in (("old", "1", (900, 900, 900)), ("new", "2", (300, 900))):
        machine = {"cpu": "Zen", "commit": commit, "libraries": {"b": f"B {commit}"}}
        machine["environment"] = {"OPENSSL_ia32cap": "0"} if file == "new" else {}
        figures = list(map(reporter.figure, (name, "b", "c"), rates))
        (tmp_path / file).write_text(
            json.dumps(reporter.result(machine=machine, measurements=figures))
        )
    for _ in range(2):  # the second time, over its own files
        done = plain("compare", "old", "new", "--json", "j", "--junit", "x", cwd=tmp_path)
        assert done.returncode == 1
    assert done.stdout.splitlines()[:3] == [
        "Commit: 1 -> 2",
        "Environment: (none) -> OPENSSL_ia32cap=0",
        "Library of b: B 1 -> B 2",
    ]
    document = json.loads((tmp_path / "j").read_text())
    assert document["status"] == 1 and len(document["differences"]) == 3
    assert [(each["verdict"], each["backend"], each["change"]) for each in document["changes"]] == [
        ("slower", name, pytest.approx(2)),
        ("only in OLD", "c", None),
        ("unchanged", "b", 0),
    ]
    cases = ET.parse(tmp_path / "x").iter("testcase")
    assert [case[0].tag for case in cases] == ["failure", "error", "system-out"]
    assert "one of the inputs" in plain.refusal(
        "compare", "old", "new", "--json", "old", cwd=tmp_path
    )


def test_a_counted_backend_is_compared_by_instructions(compare, reporter):
    def counted(instructions):
        figure = reporter.figure("a", 1, clock="counted", counters={"instructions": instructions})
        return reporter.result(measurements=[figure])

    assert compare(counted(1000), counted(1001), "--threshold", "0") == (1, "1 slower")


def test_a_new_failure_is_a_regression(compare, reporter):
    good = reporter.result(checks=[reporter.check("a")])
    bad = reporter.result(checks=[reporter.check("a", failed=1)])
    assert compare(good, good) == (0, "1 unchanged")
    assert compare(good, bad) == (1, "1 now fails")
    assert compare(bad, good) == (0, "1 no longer fails")
    figure = reporter.figure("a", 1000)
    wrong = reporter.result(unmeasured=[{**figure, "failed": True, "reason": "wrong"}])
    assert compare(reporter.result(measurements=[figure]), wrong)[0] == 1


def test_bad_input(compare, reporter):
    old, new = (reporter.result(measurements=[reporter.figure(name, 1)]) for name in "ab")
    for outcome, cause in [
        (compare(old, new), "no figure or check in common"),
        (compare(old, old, "--threshold", "nan"), "needs a percentage"),
        (compare(old, []), "not a result file"),
    ]:
        assert outcome[0] == 2 and cause in outcome[1]


def test_bare_rsa_is_never_compared_with_guarded(compare, reporter):
    def rsa(rate, **members):
        figure = reporter.figure("a", rate, "rsa-2048-private", 256, **members)
        return reporter.result(measurements=[figure])

    assert compare(rsa(1000), rsa(1000, guarded=False)) == (0, "1 unchanged")
    status, line = compare(rsa(1000), rsa(500, guarded=True))
    assert status == 2 and "no figure or check in common" in line
