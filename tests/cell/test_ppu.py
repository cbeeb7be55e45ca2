"""The ppu backend: big-endian code under QEMU, and what its instruction count covers."""

import hashlib
import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import oracle, strategies
from support.library import BUILD, ROOT, Backend, CipherbedError, Job, Key, Status, backend_names

KEY = Key(secret=bytes(range(16)))
needs_cell = pytest.mark.skipif("cell" not in backend_names(), reason="cell is not built")


@pytest.fixture(scope="module", autouse=True)
def ppu():
    try:
        backend = Backend("ppu")
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE or os.environ.get("CI"):
            raise
        pytest.skip(f"ppu is unavailable: {error.message}")
    with backend:
        yield backend


def skip_without_counts(facts):
    if "instructions" in facts:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(facts["instructions"])


def counters(backend, op, jobs):
    """The counters of a second run, because the library allocates in the first."""
    skip_without_counts(backend.facts)
    with backend.batch(op, jobs) as batch:
        assert batch.run() == batch.run() == Status.OK
        return batch.counters


def instructions(backend, op, jobs):
    return counters(backend, op, jobs)["instructions"]


def assert_correct(backend, op, jobs):
    assert backend.run(op, jobs) == [oracle.expected(op, job) for job in jobs]


@pytest.mark.parametrize("spec", ["ppu", "ppu:backend=table"])
@pytest.mark.parametrize("cipherbed", ["sanitize"], indirect=True)
def test_the_standards_vectors_pass_under_the_sanitizers(cipherbed, spec):
    results = cipherbed.results(
        "check", "--full", "--backend", spec, ROOT / "vectors/standards.vec"
    )
    assert results["backends"][0]["clock"] == "counted"
    assert sum(check["passed"] for check in results["checks"]) >= 60


@strategies.seeded(60)
@given(st.data())
def test_symmetric_batches_match_python(ppu, data):
    op = data.draw(st.sampled_from([*strategies.AES_OPS, *strategies.HASH_OPS]))
    assert_correct(ppu, op, data.draw(strategies.symmetric_batches(op, max_jobs=6, max_len=300)))


@strategies.seeded(4)
@given(st.data())
def test_public_key_batches_match_python(ppu, data):
    for op in "rsa-512-private", "rsa-512-public":
        assert_correct(ppu, op, data.draw(strategies.rsa_batches(op, max_jobs=3)))
    assert_correct(ppu, "modexp-130", data.draw(strategies.modexp_batches(130, odd=False)))


def test_a_batch_of_several_parts_keeps_its_keys_apart(ppu):
    rng = random.Random(1)
    keys = [Key(secret=rng.randbytes(16)) for _ in range(3)]
    jobs = [Job(rng.randbytes(16), rng.choice(keys)) for _ in range(1100)]
    assert_correct(ppu, "aes-128-ecb-enc", jobs)


def test_a_message_past_the_limit_is_unsupported(ppu):
    results = ppu.run("sha1", [Job(bytes(2**24 + 1)), Job(b"abc")])
    assert [result.status for result in results] == [Status.UNSUPPORTED, Status.OK]


def test_each_block_costs_the_same_count_in_any_process(ppu):
    def count(backend, blocks):
        return instructions(backend, "aes-128-ecb-enc", [Job(bytes(16 * blocks), KEY)])

    fifty, hundred, thousand = (count(ppu, blocks) for blocks in (50, 100, 1000))
    assert thousand - hundred == 18 * (hundred - fifty) > 0
    assert 0 < 2 * fifty - hundred < 1000  # all that is not a block's own work
    with Backend("ppu") as another, Backend("ppu:backend=table") as table:
        assert count(another, 100) == hundred > count(table, 100)


def test_key_set_up_is_not_counted(ppu):
    short, long = (Job(b"message", Key(secret=bytes(size))) for size in (20, 50000))
    assert instructions(ppu, "hmac-sha1", [short]) == instructions(ppu, "hmac-sha1", [long])


def test_bench_gives_a_count_and_no_time(cipherbed, ppu):
    skip_without_counts(ppu.facts)
    arguments = "bench --backend ppu --op sha1 --size 64 --batch 2 --seconds 0.1"
    [figure] = cipherbed.results(*arguments.split())["measurements"]
    assert (figure["clock"], figure["cycles_per_op"], figure["ops_per_second"]) == (
        "counted",
        None,
        None,
    )
    assert figure["counters"]["instructions"] > 2 * 80


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("backend=gmp", "'gmp' is not built for the PPU"),
        ("backend=", "1 to 255"),
        ("spus=2", "spus"),
    ],
)
def test_bad_options_are_refused(cipherbed, options, words):
    assert words in cipherbed.refusal("run", "--backend", f"ppu:{options}", "--op", "sha1")


def test_without_qemu_it_is_unavailable_with_the_fix(cipherbed, tmp_path):
    done = cipherbed("run", "--backend", "ppu", "--op", "sha1", env={"PATH": str(tmp_path)})
    assert done.returncode == 2
    assert "cannot start qemu-ppc64" in done.stderr and "install qemu-user" in done.stderr


def with_qemu(folder, script):
    """An environment in which the script stands in front of the real QEMU."""
    (qemu := folder / "qemu-ppc64").write_text(f"#!/bin/sh\n{script}\n")
    qemu.chmod(0o755)
    return {"PATH": str(folder), "QEMU": shutil.which("qemu-ppc64")}


def test_a_worker_that_ends_is_given_the_right_reason(cipherbed, tmp_path):
    env = with_qemu(tmp_path, 'exec "$QEMU" "$@" </dev/null')
    done = cipherbed("run", "--backend", "ppu", "--op", "sha1", env=env)
    assert done.returncode == 2 and "the worker exited" in done.stderr and "run make" in done.stderr


def test_a_qemu_without_plugins_gives_answers_and_no_counts(cipherbed, tmp_path):
    refuse = 'case "$*" in *" -plugin "*) echo "qemu: unknown option" >&2; exit 1 ;; esac'
    env = with_qemu(tmp_path, f'{refuse}; exec "$QEMU" "$@"')
    done = cipherbed("run", "--backend", "ppu", "--op", "sha1", input=b"abc", env=env)
    assert (done.stdout, done.stderr) == (hashlib.sha1(b"abc").digest(), "")
    arguments = "bench --backend ppu --op sha1 --size 64 --batch 2 --seconds 0.1 --json -"
    done = cipherbed(*arguments.split(), env=env)
    assert done.returncode == 2 and "not counted: that needs QEMU" in done.stderr


def test_without_the_cross_compiler_it_is_unavailable_with_the_fix(plain, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    make = ["make", "backend-ppu", "PPU_CC=absent-gcc", f"BUILD={tmp_path}"]
    subprocess.run(make, cwd=ROOT, env=env, check=True)
    found = {"CIPHERBED_BACKEND_PATH": str(tmp_path / "lib/cipherbed")}
    done = plain("run", "--backend", "ppu", "--op", "sha1", env=found)
    assert done.returncode == 2 and "install gcc-powerpc64-linux-gnu" in done.stderr


SURVIVOR = f"""
import os, signal
from pathlib import Path
from support.library import Backend, Job
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
with Backend("ppu") as ppu:
    [qemu] = Path(f"/proc/self/task/{{os.getpid()}}/children").read_text().split()
    os.kill(int(qemu), {signal.SIGKILL})
    os.waitid(os.P_PID, int(qemu), os.WEXITED | os.WNOWAIT)
    print(*(ppu.run("sha1", [Job(b"abc")])[0].status.name for _ in range(2)))
"""


def test_a_dead_emulator_fails_one_batch_and_not_the_caller():
    if not Path(f"/proc/self/task/{os.getpid()}/children").exists():
        pytest.skip("this kernel does not list a process's children")
    env = {**os.environ, "CIPHERBED_BUILD": str(BUILD)}
    output = subprocess.check_output([sys.executable, "-c", SURVIVOR], cwd=ROOT / "tests", env=env)
    assert output == b"DEVICE_ERROR OK\n"


@needs_cell
def test_the_ppu_drives_the_spus_in_the_same_cycles_as_the_host():
    op, rng = "aes-128-ctr", random.Random(2)
    jobs = [Job(rng.randbytes(16384), KEY, iv=rng.randbytes(16)) for _ in range(4)]
    with Backend("ppu:backend=cell:spus=2") as ppu, Backend("cell:spus=2") as host:
        assert_correct(ppu, op, jobs)
        counted = counters(ppu, op, jobs)
        with host.batch(op, jobs) as batch:
            assert batch.run() == batch.run() == Status.OK
            assert counted["spu_cycles"] == pytest.approx(batch.report.cycles, rel=0.01)
        # Simulating a cycle takes tens of instructions, which must not be in the count.
        assert 0 < counted["instructions"] < counted["spu_cycles"]


@needs_cell
@pytest.mark.parametrize("options", ["rsa=lanes", "rsa=mpm", "spus=2:split=crt"])
def test_the_ppu_drives_rsa_on_the_spus(options):
    op, rng = "rsa-512-private", random.Random(3)
    jobs = [strategies.rsa_job(rng, op, key) for key in strategies.rsa_keys_of_every_shape(512)[:2]]
    with Backend(f"ppu:backend=cell:{options}") as ppu:
        assert_correct(ppu, op, jobs)
