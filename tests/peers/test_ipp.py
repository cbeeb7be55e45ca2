"""IPP's known faults, on this CPU and on older ones, and its multi-buffer lanes."""

import random
from pathlib import Path

import pytest
from peers.driving import assert_refuses_key, assert_right, peer
from support import oracle, strategies
from support.library import Job, Key, plugin_path

# The features to hide from IPP, as its ippCPUID_ flags, for it to run as on another CPU.
AVX512, ADX, AVX2 = 0x3F_3FF0_0000, 0x1_0000, 0x8100
CPUS = {"this": 0, "zen3": AVX512, "haswell": AVX512 | ADX, "westmere": AVX512 | ADX | AVX2}

# The operation, kind, seed and rounds with which `cross` meets each fault, and a CPU that has it.
FAULTS = {
    "squaring": ("rsa-1024-private", "limb-carries", 2, 7, "zen3"),
    "multiplying": ("rsa-1536-private", "uneven-carries", 7, 1, "zen3"),
    "unreduced": ("modexp-1536", "zero-powers", 1, 1, "haswell"),
}


@pytest.fixture
def rng():
    return random.Random(1)


@pytest.fixture
def on_cpu(plain, tmp_path):
    """Runs a command on IPP with features hidden, and gives the sums of its counts."""
    peer("ipp").close()

    def run(cpu, options, *command, status=0):
        spec = f"{plain.plugin('ipp-older-cpu')}:{options}"
        env = {"IPP_HIDDEN_FEATURES": f"{CPUS[cpu]:x}"}
        results = plain.results(*command, "--backend", spec, env=env, cwd=tmp_path, status=status)
        counts = ("passed", "failed", "skipped")
        return {count: sum(check[count] for check in results["checks"]) for count in counts}

    return run


def crossing(fault):
    op, kind, seed, rounds, _ = FAULTS[fault]
    return "cross", "--op", op, "--kind", kind, "--seed", seed, "--rounds", rounds


@pytest.mark.parametrize("fault", FAULTS)
def test_cross_finds_each_fault_that_is_let_through(on_cpu, fault):
    if not {"avx2", "adx"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("IPP's faulty code needs AVX2 and ADX")
    cpu = FAULTS[fault][-1]
    assert on_cpu(cpu, "faults=show:rsa=single", *crossing(fault), status=1)["failed"] == 1


@pytest.mark.parametrize("cpu", CPUS)
def test_by_default_a_zero_power_is_reduced(on_cpu, cpu):
    counts = on_cpu(cpu, "rsa=auto", *crossing("unreduced"))
    assert counts["passed"] > 0 and counts["skipped"] == 0


def test_crypto_mb_squares_rightly_where_single_calls_do_not(on_cpu):
    peer("ipp:rsa=multi").close()
    counts = on_cpu("this", "rsa=auto", *crossing("squaring"))
    # Single calls would decline them all. crypto_mb declines the few moduli that it gets wrong.
    assert counts["passed"] > 3 * counts["skipped"]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("rsa", ["auto", "single"])
def test_no_saved_fault_gets_a_wrong_answer(on_cpu, shared, cpu, rsa):
    counts = on_cpu(cpu, f"rsa={rsa}", "check", *sorted(shared.glob("faults/ipp-*.vec")))
    assert counts["passed"] >= 2 and counts["passed"] + counts["skipped"] == 4


@pytest.mark.parametrize(
    ("bits", "p_bits", "reason"),
    [
        (1024, 512, "193 to 512 bits"),
        (1024, 193, "193 to 512 bits"),
        (1536, 1100, "193 to 512 bits"),
        (1536, 832, "unequal length"),
        (2048, 640, "unequal length"),
    ],
)
def test_primes_that_meet_a_fault_are_declined(bits, p_bits, reason):
    with peer("ipp:rsa=single") as backend:
        assert_refuses_key(backend, f"rsa-{bits}-private", oracle.rsa_key(bits, p_bits), reason)


@pytest.mark.parametrize(("bits", "p_bits"), [(1024, 192), (1026, 513), (1200, 590)])
def test_primes_next_to_those_are_run(bits, p_bits, rng):
    op = f"rsa-{bits}-private"
    with peer("ipp:rsa=single") as backend:
        assert_right(backend, op, [strategies.rsa_job(rng, op, oracle.rsa_key(bits, p_bits))])


def test_small_moduli_are_declined_unless_asked_for():
    job = Job(b"\2", Key(n=2**512 - 1, d=3))
    with peer("ipp") as default, peer("ipp:small-moduli=run") as asked:
        assert_refuses_key(default, "modexp-512", job.key, "193 to 512 bits")
        assert_right(asked, "modexp-512", [job])


# ---- Lanes: on crypto_mb, and on a stand-in for it that runs without IFMA ----


@pytest.fixture(params=["crypto_mb", "stand-in"])
def lanes(request):
    """The name of a backend that has lanes."""
    peer("ipp:rsa=multi" if request.param == "crypto_mb" else "ipp").close()
    if request.param == "crypto_mb":
        return "ipp"
    peer("gmp").close()
    return plugin_path("ipp-stand-in")


def lane_jobs(rng, op, count, **shape):
    if op.startswith("modexp"):
        n = rng.getrandbits(1024) | 1 << 1023 | 1
        exponents = [rng.getrandbits(1024), 1, (65537).to_bytes(600), 2**64, 2**1024 - 1]
        return [Job(rng.randbytes(128), Key(n=n, d=exponents[i % 5])) for i in range(count)]
    keys = [oracle.rsa_key(1024, seed=i, p_above_q=i == 0, **shape) for i in range(2)]
    return [strategies.rsa_job(rng, op, keys[i % 2]) for i in range(count)]


LANE_OPS = ["rsa-1024-private", "rsa-1024-public", "modexp-1024"]


@pytest.mark.parametrize("op", LANE_OPS)
@pytest.mark.parametrize("count", [1, 8, 19])
def test_lanes_take_the_keys_that_fit(lanes, op, count, rng):
    jobs = lane_jobs(rng, op, count)
    if op.startswith("rsa"):
        jobs += lane_jobs(rng, op, 2, p_bits=150, e=3)
    rng.shuffle(jobs)
    with peer(f"{lanes}:rsa=multi") as backend:
        assert backend.facts["rsa"] == "multi-buffer"
        assert assert_right(backend, op, jobs) == {"multi_buffer_jobs": count}


@pytest.mark.parametrize("op", ["rsa-1024-public", "modexp-1024"])
def test_timing_the_lanes_leaves_the_jobs_alone(lanes, op, rng):
    with peer(lanes) as backend:
        jobs = [Job(job.data, job.key, in_place=True) for job in lane_jobs(rng, op, 9)]
        assert assert_right(backend, op, jobs)["multi_buffer_jobs"] in (0, 8)


def test_a_lone_job_takes_a_lane_if_single_calls_could_be_wrong(lanes, rng):
    op = "rsa-1024-private"
    with peer(lanes) as backend:
        assert assert_right(backend, op, lane_jobs(rng, op, 1)) == {"multi_buffer_jobs": 1}


def test_lanes_can_be_turned_off(lanes, rng):
    with peer(f"{lanes}:rsa=single") as backend:
        assert backend.facts["rsa"] == "single-buffer"
        assert assert_right(backend, "modexp-1024", lane_jobs(rng, "modexp-1024", 8)) == {}


@pytest.mark.parametrize("spec", ["ipp:rsa=single", "ipp:rsa=multi"])
@pytest.mark.parametrize("bits", [1024, 2048, 3072, 4096])
def test_a_multiple_of_the_modulus_is_zero(spec, bits):
    root = 2 ** (bits // 2) - 1
    base = root.to_bytes(bits // 8)
    with peer(spec) as backend:
        assert_right(backend, f"modexp-{bits}", [Job(base, Key(n=root**2, d=2))])
        assert_right(backend, f"rsa-{bits}-public", [Job(base, Key(n=root**2, e=65537))])


def test_a_modulus_that_crypto_mb_gets_wrong_is_kept_out_of_the_lanes(rng):
    n = 2**1024 - 1 - 2**704 - (2**64 - 2 << 512)
    jobs = [Job(rng.randbytes(128), Key(n=n, d=rng.getrandbits(64))) for _ in range(8)]
    with peer("ipp:rsa=multi") as default, peer("ipp:rsa=multi:faults=show") as shown:
        assert assert_right(default, "modexp-1024", jobs) == {"multi_buffer_jobs": 0}
        assert shown.run("modexp-1024", jobs)[0] != oracle.expected("modexp-1024", jobs[0])
