"""Two kinds of core, and a cycle counter, through stand-ins for what the kernel says of them."""

import os
import subprocess

import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2]
POINT = ("--op", "sha256", "--size", "64", "--batch", "1", "--seconds", "0.05")


def bench(plain, cpus, *arguments, **env):
    return plain.results(
        *("bench", "--backend", f"{plain.plugin('actor')}:role=placed", *POINT, *arguments),
        env={"LD_PRELOAD": str(plain.plugin("other-cpu")), **env},
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
    )


def devices(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return str(folder)


def intel(fast, slow):
    return {"cpu_core/cpus": f"900-903,{fast}", "cpu_atom/cpus": f"{slow}-{slow},904"}


def arm(fast, slow, least=446):
    capacities = {f"system/cpu/cpu{fast}/cpu_capacity": 1024}
    capacities[f"system/cpu/cpu{slow}/cpu_capacity"] = least
    return {"system/cpu/online": f"0-{max(fast, slow)}", **capacities}


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two cores")
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("layout", "names"),
    [
        (intel, ["performance", "efficiency"]),
        (arm, ["capacity 1024 of 1024", "capacity 446 of 1024"]),
    ],
)
def test_the_fastest_allowed_kind_of_core_is_used(plain, tmp_path, layout, names, order):
    fast, slow = CPUS[::order]
    fake = devices(tmp_path, layout(fast, slow))
    results = bench(plain, CPUS, "--threads", "1,2", FAKE_DEVICES=fake)
    one, two = results["measurements"]
    assert results["machine"]["core_kind"] == names[0] and one["counters"]["cpu"] == fast
    assert two["mixed_cores"] and "mixed_cores" not in one
    assert bench(plain, [slow], FAKE_DEVICES=fake)["machine"]["core_kind"] == names[1]


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two cores")
def test_cores_that_differ_a_little_are_of_one_kind(plain, tmp_path):
    results = bench(plain, CPUS, "--threads", "2", FAKE_DEVICES=devices(tmp_path, arm(*CPUS, 1000)))
    assert not results["machine"]["core_kind"] and "mixed_cores" not in results["measurements"][0]


@pytest.mark.parametrize("kind", ["user", "kernel"])
def test_a_counter_includes_the_kernel_where_it_may(plain, kind):
    results = bench(plain, CPUS, FAKE_COUNTER=kind, FAKE_HZ="5e10")
    source = results["machine"]["cycle_source"]
    assert "hardware cycle counter" in source and ("in the kernel" in source) == (kind == "user")
    assert results["measurements"][0]["frequency_hz"] == pytest.approx(5e10, rel=0.01)


@pytest.mark.parametrize(
    ("cycles", "running_ns", "with_kernel", "hz"),
    [
        pytest.param(3100, 1000, 0, 3.1e9, id="nothing missed"),
        pytest.param(2550, 1000, 0, 3e9, id="15% in the kernel, unseen"),
        pytest.param(2550, 1000, 1, 2.55e9, id="a lower clock, with the kernel seen"),
        pytest.param(1400, 500, 1, 3e9, id="half asleep"),
        pytest.param(0, 0, 1, 3e9, id="on another kind of core"),
    ],
)
def test_a_counter_is_believed_only_if_it_missed_nothing(
    plain, cycles, running_ns, with_kernel, hz
):
    readings = map(str, (3e9, 1000, cycles, running_ns, with_kernel))
    program = plain.plugin("core-clock").with_suffix("")
    assert float(subprocess.check_output([program, *readings])) == hz
