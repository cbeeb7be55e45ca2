"""The scheduler on its own, constant time, and the harness's keys."""

import math
import random
import shutil
import statistics
import subprocess

import pytest
from fiat.families import PRIMES
from hypothesis import given
from hypothesis import strategies as st
from support import strategies
from support.sanitizers import rerun_under_sanitizers

SKIPPED, FLAGGED = 77, 99


def drive(build, program, arguments, data):
    command = [build.build / "tests" / program, *map(str, arguments)]
    done = subprocess.run(command, input=data, capture_output=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def schedule(build, b, timeout, lines):
    """What each `t` line took."""
    out = drive(build, "fiat-scheduler", [b, timeout], "\n".join(lines).encode())
    return [list(map(int, line.split())) for line in out.splitlines()]


@pytest.mark.parametrize(("b", "k", "papers"), [(4, 4, 8.33), (4, 6, 5.70)])
def test_the_mean_queue_at_the_first_batch_is_equation_6(plain, b, k, papers):
    assert round(k * sum(1 / (k - i) for i in range(b)), 2) == papers
    rng, trials, arrivals = random.Random(6), 3000, 50
    lines = []
    for _ in range(trials):
        lines += [f"a 0 {e} 0\nt 0" for e in rng.choices(PRIMES[:k], k=arrivals)] + ["q"]
    taken = [bool(group) for group in schedule(plain, b, 1, lines)]
    lengths = [taken.index(True, at) - at + 1 for at in range(0, len(taken), arrivals)]
    standard_error = statistics.stdev(lengths) / math.sqrt(trials)
    assert abs(statistics.mean(lengths) - papers) < 3 * standard_error < 0.25


@strategies.seeded(40)
@given(rng=strategies.seeds, b=st.sampled_from([2, 4, 8]), k=st.integers(1, 12))
def test_the_scheduler_does_what_a_plain_list_would(cipherbed, rng, b, k):
    exponents, timeout = (*PRIMES, 29, 31, 37, 251)[:k], 25
    waiting, lines, expected, arrived = [], [], [], 0
    for now in range(300):
        if rng.random() < 0.7:
            waiting.append((arrived, rng.choice(exponents), now))
            lines.append(f"a 0 {waiting[-1][1]} {now}")
            arrived += 1
            continue
        heads = sorted({request[1]: request for request in reversed(waiting)}.values())
        due = [request for request in heads[:1] if now - request[2] >= timeout]
        taken = heads[:b] if len(heads) >= b else due
        waiting = [request for request in waiting if request not in taken]
        lines.append(f"t {now}")
        expected.append([request[0] for request in taken])
    assert schedule(cipherbed, b, timeout, lines) == expected


@pytest.mark.parametrize(
    ("b", "arrivals", "expected"),
    [
        (2, ["0 3", "1 5", "0 3", "1 3"], [[1, 3], []]),  # moduli never mix
        (2, ["0 3", "0 9", "0 5"], [[0, 2], []]),
        (4, ["0 15", "0 3", "0 5", "0 7", "0 11"], [[1, 2, 3, 4], []]),
        (2, ["0 3", "0 0"], [[1], []]),
        (2, [*["0 3", "0 5"] * 3, "1 3", "1 5"], [[0, 1], [2, 3], [6, 7], [4, 5]]),  # in turns
    ],
)
def test_who_may_share_a_group(cipherbed, b, arrivals, expected):
    lines = [*(f"a {arrival} 0" for arrival in arrivals), *["t 0"] * len(expected)]
    assert schedule(cipherbed, b, 1, lines) == expected


def under_valgrind(build, arguments):
    if not shutil.which("valgrind"):
        pytest.skip("needs Valgrind")
    program = build.build / "tests/fiat-secrets"
    command = ["valgrind", "-q", f"--error-exitcode={FLAGGED}", program, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    if done.returncode == SKIPPED:
        pytest.skip("this CPU has no lanes")
    return done


@pytest.mark.parametrize("arithmetic", ["lanes", "fma", "portable"])
@pytest.mark.parametrize(
    "options",
    ["b=4", "b=8 tree-per-prime=off delayed-division=off batched-division=off simultaneous=off"],
)
def test_no_branch_or_address_depends_on_a_secret(plain, arithmetic, options):
    done = under_valgrind(plain, f"secrets arithmetic={arithmetic} {options}")
    assert done.returncode == 0, done.stderr


def test_branching_on_the_public_exponents_is_flagged(plain):
    done = under_valgrind(plain, "public-exponent")
    assert done.returncode == FLAGGED and "depends on uninitialised" in done.stderr


def test_bench_gives_every_backend_the_keys_that_a_named_one_wants(cipherbed):
    common = ("--batch", "16", "--seconds", "0.05")
    named = ("--backend", "ref,fiat:b=2,fiat:b=8", "--op", "rsa-512-private,rsa-512-public")
    rows = cipherbed.results("bench", *named, *common)["measurements"]
    assert {(row["backend"], row["op"], row.get("exponents_per_modulus")) for row in rows} == {
        *((backend, "rsa-512-private", 8) for backend in ("ref", "fiat:b=2", "fiat:b=8")),
        ("ref", "rsa-512-public", None),
    }
    counters = {row["backend"]: row["counters"] for row in rows}
    assert (counters["fiat:b=2"]["groups"], counters["fiat:b=8"]["groups"]) == (1 / 2, 1 / 8)


def test_bench_keeps_to_ordinary_keys_unless_fiat_is_named(plain):
    results = plain.results("bench", "--op", "rsa-512-private", "--batch", "1", "--seconds", "0.05")
    assert "fiat" in {entry["name"] for entry in results["backends"] if entry["available"]}
    rows = results["measurements"]
    assert rows and not [r for r in rows if r["backend"] == "fiat" or "exponents_per_modulus" in r]


def test_the_backends_under_sanitizers():
    files = ["tests/fiat/test_fiat.py", "tests/fiat/test_keyserver.py"]
    rerun_under_sanitizers(*files, "-k", "not every_subset and not sanitize and not are_chosen")
