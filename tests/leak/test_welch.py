"""The statistics of the timing method, on a made-up clock that ticks every 10.02 ns."""

import random
import statistics
import subprocess

import pytest

CONFIRMING_T, SHOWING_T = 4.5, 5.8


def compare(build, trials):
    """For each pair of lists of times, each crop's t and each crop's standard error."""
    text = "".join(
        "".join(f"{which} {ns}\n" for which, times in enumerate(pair) for ns in times) + "2\n"
        for pair in trials
    )
    done = subprocess.run([build.build / "tests/welch"], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [list(map(float, line.split())) for line in done.stdout.splitlines()]
    assert len(rows) == len(trials)
    return [(row[0::2], row[1::2]) for row in rows]


def times(rng, ns, jitter, count=1000):
    def one():
        start = rng.uniform(0, 1e6)
        end = start + ns + rng.expovariate(1 / jitter) + (rng.random() < 0.02) * rng.uniform(0, 4e6)
        return int(end // 10.02 * 10.02) - int(start // 10.02 * 10.02)

    return [one() for _ in range(count)]


def test_the_uncropped_t_is_welchs(cipherbed):
    rng = random.Random(1)
    a, b = times(rng, 300, 50, 200), times(rng, 90000, 70000, 50)
    [(ts, _)] = compare(cipherbed, [(a, b)])
    error = (statistics.variance(a) / len(a) + statistics.variance(b) / len(b)) ** 0.5
    assert ts[-1] == pytest.approx((statistics.mean(b) - statistics.mean(a)) / error)


@pytest.mark.parametrize(("ns", "jitter"), [(39, 1), (44, 0.1), (500, 40)])
def test_nothing_shows_without_a_delay_and_the_stated_delay_does(plain, ns, jitter):
    rng = random.Random(ns)
    alike = compare(plain, [(times(rng, ns, jitter), times(rng, ns, jitter)) for _ in range(20)])
    assert max(abs(t) for ts, _ in alike for t in ts) < CONFIRMING_T
    delay = SHOWING_T * statistics.median(min(errors) for _, errors in alike)
    pairs = [(times(rng, ns, jitter), times(rng, ns + delay, jitter)) for _ in range(20)]
    delayed = compare(plain, pairs)
    assert sum(max(ts) >= CONFIRMING_T for ts, _ in delayed) >= 16
    assert all(ts[-1] < CONFIRMING_T for ts, _ in delayed), "the outliers hide it, uncropped"
