import json

import pytest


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
        (1.10, {"spread": 0.045}, (), (0, "1 too noisy to tell")),
        (1.10, {"best_cycles_per_op": 3.03e6}, (), (0, "1 too noisy to tell")),
        (1.10, {"best_cycles_per_op": 3.27e6}, (), (1, "1 slower")),
        (2.00, {"processes": 2}, (), (0, "1 too noisy to tell")),
        (2.00, {"processes": 3}, (), (1, "1 slower")),
        (1.07, {"processes": 3}, (), (0, "1 too noisy to tell")),
        (1.07, {"processes": 16}, (), (1, "1 slower")),
        (2.00, {"issue_width": 3}, (), (0, "1 too noisy to tell")),
        (2.00, {"issue_width": 5.9}, (), (1, "1 slower")),
        (2.00, {"disturbed": True}, (), (0, "1 too noisy to tell")),
        (2.00, {"spread": None}, (), (0, "1 too noisy to tell")),
    ],
)
def test_a_change_must_pass_threshold_and_noise(
    compare, reporter, slowdown, members, options, outcome
):
    old = reporter.result(measurements=[reporter.figure("a", 1000, issue_width=6)])
    new = reporter.result(measurements=[reporter.figure("a", 1000 / slowdown, **members)])
    assert compare(old, new, *options) == outcome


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
