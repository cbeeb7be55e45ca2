"""Leads and their intervals, from scripted slices."""

import random
import subprocess
from collections import namedtuple

import pytest

Lead = namedtuple("Lead", "ratio low high rounds shared settled")
WHOLE, SHARED = 6, 3
SETTLED_IF_SHARED, SETTLED = 1, 2


@pytest.fixture
def leads(cipherbed):
    def of(runs, *points):
        lines = "".join("".join("{} {} {} {}\n".format(*lap) for lap in run) + "\n" for run in runs)
        command = [cipherbed.plugin("leads").with_suffix(""), *map(str, points)]
        done = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
        return [Lead(*map(float, line.split())) for line in done.stdout.splitlines()]

    return of


def noisy_run(chance, rounds, slowdown, bias=0.02):
    """The machine's speed swings twofold, each process has a bias, and some slices are hit."""
    for process in range(rounds):
        old, new = chance.lognormvariate(0, bias), slowdown * chance.lognormvariate(0, bias)
        for _ in range(3):
            swing = chance.uniform(1, 2)
            hits = [chance.choices([1, 3], [19, 1])[0] for _ in "ab"]
            yield process, WHOLE, old * swing * hits[0], new * swing * hits[1]


@pytest.mark.parametrize(("rounds", "rank"), [(3, 0), (6, 1), (9, 2), (17, 5), (100, 40)])
def test_the_interval_is_that_of_the_sign_tests_tables(leads, rounds, rank):
    [lead] = leads([[(n, WHOLE, n + 1, 1) for n in range(rounds)]])
    assert (lead.low, lead.high) == ((rank, rounds + 1 - rank) if rank else (0, 0))


def test_slices_of_one_process_are_one_piece_of_evidence(leads):
    [lead] = leads([[(n // 500, WHOLE, 2, 1) for n in range(1000)]])
    assert (lead.rounds, lead.low) == (2, 0)


def test_only_slices_of_one_lap_are_paired(leads):
    laps = [(WHOLE, 0, 50), (WHOLE, 3, 1), (WHOLE, 0.01, 0), (WHOLE, 0, 70)]
    [lead] = leads([[(n, *lap) for n in range(6) for lap in laps]])
    assert lead[:4] == (3, 3, 3, 6)


def test_a_shared_core_counts_only_for_want_of_better_and_then_widens_the_interval(leads):
    shared = [(n, SHARED, 2, 1) for n in range(20)]
    few, enough = leads([shared + [(n, WHOLE, 3, 1) for n in range(20, end)] for end in (22, 26)])
    assert few[:5] == pytest.approx((2, 2 / 1.18, 2 * 1.18, 22, 1))
    assert enough[:5] == (3, 3, 3, 6, 0)


def test_undisturbed_slices_need_not_be_neighbours(leads):
    def run(old, new):
        laps = [(WHOLE, time, 0) for time in old] + [(WHOLE, 0, time) for time in new]
        return [(n, *lap) for n, lap in enumerate(laps)]

    few, enough = leads([run([8, 9, 10], [4, 4, 5, 5]), run([8, 9, 9, 10], [4, 4, 5, 5])])
    assert few.low == 0 and enough[:5] == (2, 8 / 5, 10 / 4, 4, 0)


def test_the_interval_covers_the_truth(leads):
    chance = random.Random(1)
    found = leads(noisy_run(chance, 17, 1.25) for _ in range(400))
    assert 0.92 < sum(lead.low <= 0.8 <= lead.high for lead in found) / 400 < 0.98


def test_stopping_early_does_not_let_a_slowdown_at_the_threshold_pass(leads):
    chance = random.Random(2)
    found = leads((noisy_run(chance, 60, 1.0301) for _ in range(400)), 1)
    assert sum(lead.low * 1.03 >= 1 for lead in found) <= 0.025 * 400


@pytest.mark.parametrize("slowdown", [1, 1.05])
def test_the_gate_settles_either_way(leads, slowdown):
    chance = random.Random(3)
    for lead in leads((noisy_run(chance, 200, slowdown, bias=0.01) for _ in range(20)), 50):
        assert lead.settled == SETTLED and (lead.ratio * 1.03 < 1) == (slowdown > 1)


def test_more_points_need_more_rounds_for_an_alarm_but_not_for_a_pass(leads):
    runs = [[(n, WHOLE, 1, slowdown) for n in range(40)] for slowdown in (2, 1)]
    rounds = [[lead.rounds for lead in leads(runs, points)] for points in (1, 50, 1000)]
    assert rounds == [[8, 8], [14, 8], [19, 8]]


def test_the_gate_sees_a_cost_that_only_some_slices_pay(leads):
    [lead] = leads([[(n // 4, WHOLE, 1, 1.2 if n % 4 == 0 else 1) for n in range(40)]], 1)
    assert lead.ratio == pytest.approx(1 / 1.05)


def test_a_shared_core_does_not_overrule_a_slowdown_on_a_whole_one(leads):
    shared = [(n, SHARED, 1, 1.02) for n in range(100)]
    whole = [(100 + n, WHOLE, 1, 1.02 if n % 3 == 0 else 1.05) for n in range(12)]
    alone, both = leads([shared, shared + whole], 1)
    assert (alone.shared, alone.settled) == (1, SETTLED_IF_SHARED)
    assert (both.shared, both.ratio) == (0, pytest.approx(1 / 1.05))
