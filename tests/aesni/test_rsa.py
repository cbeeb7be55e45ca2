"""aesni's big-number kernels, against Python's integers: block edges, long carries and lanes."""

import functools
import importlib
import random
import re

import pytest
from support import oracle
from support.library import (
    PAGE_END,
    ROOT,
    RSA_NO_BLINDING,
    RSA_NO_FAULT_CHECK,
    Backend,
    CipherbedError,
    Job,
    Key,
    Status,
    plugin_path,
)
from support.strategies import edge_number

# One to five blocks of every width (4, 6 and 8), with every amount of padding, and the longest.
LIMB_COUNTS = [*range(1, 43), 47, 48, 49, 64, 65, 121, 125, 126, 127, 128]

PLAIN = "plain:"  # before the options: IFMA in plain C, which runs on any CPU with AVX2
KERNELS = [
    "isa=avx512:rsa=lanes",
    "isa=avx512:rsa=limbs",
    PLAIN + "rsa=lanes",
    PLAIN + "rsa=limbs",
    "isa=sse",
    "isa=avx2:rsa=single",
    "isa=avx2:rsa=lanes",
    "mul=schoolbook",
    "reduce=one-step",
    "isa=sse:mul=karatsuba:reduce=one-step",
]

# (bits in a limb, limbs) of each size of each kind of lanes. A modulus leaves 4 bits spare.
FMA_SIZES = [
    *[(49, 6), (49, 8), (48, 11), (48, 17), (47, 22), (47, 28)],
    *[(47, 33), (46, 45), (46, 67), (45, 92), (45, 137), (44, 187)],
]


def ifma_sizes(file, table, limb_bits, macro="SIZE"):
    source = (ROOT / "aesni/lanes" / file).read_text()
    entries = re.search(rf"{table}\[\] = (.*?);", source, re.DOTALL)[1]
    sizes = [(limb_bits, int(n)) for n in re.findall(rf"\b{macro}\((?:[12], )?(\d+)", entries)]
    assert sizes
    return sizes


# The options that choose a kind, how many lanes it has, and one of its sizes.
LANE_SIZES = [("isa=avx2:rsa=lanes", 4, *size) for size in FMA_SIZES] + [
    (f"{build}rsa={path}", lanes, *size)
    for build in ("isa=avx512:", PLAIN)
    for path, lanes, sizes in [
        ("lanes", 8, ifma_sizes("ifma_lanes.c", "bn_ifma_lane_sizes", 52, "SHORT_SIZE")),
        ("lanes", 8, ifma_sizes("ifma_lanes.c", "bn_ifma_lane_sizes", 51)),
        ("limbs", 2, ifma_sizes("ifma_limbs.c", "bn_ifma_x2_sizes", 52)),
        ("limbs", 1, ifma_sizes("ifma_limbs.c", "bn_ifma_x1_sizes", 52)),
    ]
    for size in sizes
]

LONGEST_ON_LIMBS = 6232

expected = functools.cache(oracle.expected)  # Python takes far longer than the kernels


def opened(options):
    try:
        name = plugin_path("aesni-plain") if options.startswith(PLAIN) else "aesni"
        return Backend(f"{name}:{options.removeprefix(PLAIN)}")
    except CipherbedError as error:
        if error.status != Status.UNAVAILABLE:
            raise
        pytest.skip(error.message)


@pytest.fixture(scope="module", params=KERNELS)
def aesni(request):
    with opened(request.param) as backend:
        yield backend


@pytest.fixture(scope="module", params=["isa=avx2:", "isa=avx512:", PLAIN])
def tier(request):
    return request.param


@pytest.fixture(scope="module")
def lanes(tier):
    with opened(tier + "rsa=lanes") as backend:
        yield backend


@pytest.fixture(scope="module")
def automatic(tier, lanes):  # which skips where there are none to choose
    with opened(tier + "rsa=auto") as backend:
        yield backend


def as_bytes(value, like=None):
    return value.to_bytes(((like or value).bit_length() + 7) // 8)


def check(backend, op, jobs, path="lanes"):
    """Returns how many exponentiations took the path."""
    # Blinding would hide the chosen operands from the kernels.
    flags = RSA_NO_BLINDING | RSA_NO_FAULT_CHECK if op.endswith("private") else 0
    with backend.batch(op, jobs, flags) as batch:
        assert batch.run() == Status.OK
        assert batch.results() == [expected(op, job) for job in jobs]
        return batch.counters[f"powers_on_{path}"]


def odd_number(rng, bits):
    return rng.getrandbits(bits) | 1 << (bits - 1) | 1


def private_job(rng, key):
    return Job(as_bytes(rng.randrange(key.n), like=key.n), key)


def check_modexp(backend, n, bases, exponents):
    jobs = [Job(as_bytes(base), Key(n=n, d=d)) for d in exponents for base in bases]
    check(backend, f"modexp-{n.bit_length()}", jobs)


@pytest.mark.parametrize("limbs", LIMB_COUNTS)
def test_every_length(aesni, limbs):
    rng = random.Random(limbs)
    for bits in (64 * limbs - 63, 64 * limbs - rng.randint(1, 62), 64 * limbs):
        n = odd_number(rng, bits)
        check_modexp(aesni, n, [rng.randrange(n), rng.getrandbits(8192)], [rng.getrandbits(24)])


@pytest.mark.parametrize("limbs", LIMB_COUNTS)
def test_carries_ripple_through_limbs_of_all_ones(aesni, limbs):
    rng = random.Random(limbs)
    r = 1 << 64 * limbs
    for n in (r - 1, r - 2**63 - 1, r // 2 + 1, edge_number(rng, 64 * limbs) | r // 2 | 1):
        operands = [n - 1, n - 2, r // 2 - 1, r - 1 - r // 2**64, edge_number(rng, 64 * limbs)]
        # The kernels see base * R, so divide by R. That is exact wherever no padding is added.
        r_inverse = pow(r, -1, n)
        check_modexp(aesni, n, [x * r_inverse % n for x in operands], [3, 0xFF])


@pytest.mark.parametrize("limbs", [1, 4, 6, 8, 16])
def test_a_multiple_of_the_modulus_becomes_zero(aesni, limbs):
    root = (1 << 32 * limbs) - 1
    check_modexp(aesni, root**2, [0, root, root**2, 5 * root**2], [0, 1, 2, 3])


def test_the_smallest_moduli(aesni):
    for n in (1, 3, 5, 255, 257):
        check_modexp(aesni, n, [0, 1, 2, n, 2**8192 - 1], [0, 1, 2, 2**64, 2**8192 - 1])


@pytest.mark.parametrize("bits", [64, 512, 2048])
def test_every_window_width_and_remainder(aesni, bits):
    rng = random.Random(bits)
    n = odd_number(rng, bits)
    sizes = [*range(1, 18), 32, 63, 64, 65, 127, 128, 129, 255, 256, 257, 1023, 1024]
    exponents = [rng.randbytes(size) for size in sizes] + [bytes(40), bytes(39) + b"\1"]
    base = rng.randrange(n)
    jobs = [Job(as_bytes(base), Key(n=n, d=d)) for d in exponents]
    check(aesni, f"modexp-{bits}", jobs)


@pytest.mark.parametrize("bits", [300, 512])
def test_each_lane_of_a_short_modulus_takes_its_own_windows(aesni, bits):
    rng = random.Random(bits)
    keys = [Key(n=odd_number(rng, bits), d=rng.randbytes(64)) for _ in range(8)]
    check(aesni, f"modexp-{bits}", [Job(rng.randbytes(64), key) for key in keys])


def test_the_largest_table(aesni):
    rng = random.Random(0)
    check_modexp(aesni, 2**8192 - 1 - 2 * rng.getrandbits(8000), [3], [rng.getrandbits(1024)])


def test_an_even_modulus_is_unsupported(aesni):
    with pytest.raises(CipherbedError) as refusal:
        aesni.prepare("modexp-512", Key(n=2**511 + 2, d=3))
    assert refusal.value.status == Status.UNSUPPORTED


PRIME_PAIRS = {
    f"{p_bits}x{q_bits}": (oracle.prime(p_bits), oracle.prime(q_bits, seed=1))
    for p_bits, q_bits in [(256, 256), (384, 384), (512, 512), (513, 512), (516, 515), (1000, 24)]
} | {
    "mersenne": (2**521 - 1, 2**607 - 1),
    "mersenne-unequal": (2**1279 - 1, 2**61 - 1),
    "three": (2**521 - 1, 3),
}


@pytest.mark.parametrize("order", [1, -1], ids=["pq", "qp"])
@pytest.mark.parametrize("pair", PRIME_PAIRS)
def test_recombination_of_extreme_residues(aesni, pair, order):
    p, q = PRIME_PAIRS[pair][::order]
    key = oracle.rsa_key_from_primes(p, q)
    rng = random.Random(pair)
    messages = [
        mod_q + q * ((mod_p - mod_q) * key.qinv % p)
        for mod_p in (0, 1, p - 1, rng.randrange(p))
        for mod_q in (0, 1, q - 1, rng.randrange(q))
    ]
    jobs = [Job(as_bytes(pow(message, key.e, key.n), like=key.n), key) for message in messages]
    check(aesni, f"rsa-{key.n.bit_length()}-private", jobs)


def test_public_exponents(aesni):
    n = oracle.rsa_key(1025).n
    values = [0, 1, n - 1, random.Random(0).randrange(n)]
    exponents = [3, 255, 257, 65537, 2**64 - 1, 2**64 + 1, 2**1000 + 2**500 + 1]
    jobs = [Job(as_bytes(x, like=n), Key(n=n, e=e)) for e in exponents for x in values]
    check(aesni, "rsa-1025-public", jobs)


@pytest.mark.parametrize("pair", PRIME_PAIRS)
def test_no_byte_past_a_buffer_is_touched(aesni, pair):
    key = oracle.rsa_key_from_primes(*PRIME_PAIRS[pair])
    data = as_bytes(key.n - 2)
    for op in ("rsa-{}-private", "rsa-{}-public", "modexp-{}"):
        material = key.only("n", "d") if op.startswith("modexp") else key
        at_the_end = {"offset": PAGE_END, "out_offset": PAGE_END}
        jobs = [Job(data, material, in_place=same, **at_the_end) for same in (False, True)]
        check(aesni, op.format(key.n.bit_length()), jobs)


def longest_modulus(limb_bits, limbs):
    return min(8192, (limb_bits * limbs - 4) // 8 * 8)


def test_the_fma_sizes_here_are_the_generators(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "aesni")
    generator = importlib.import_module("kernelgen.fma")
    sizes = map(generator.Size, generator.MODULUS_BITS)
    assert [(size.limb_bits, size.limbs) for size in sizes] == FMA_SIZES


def check_on_one_kind(options, width, op, jobs):
    """The limb-parallel kinds are told apart by the number of jobs in a batch."""
    with opened(options) as backend:
        for start in range(0, len(jobs), width):
            batch = jobs[start : start + width]
            assert check(backend, op, batch, options.split("=")[-1]) == len(batch)


@pytest.mark.parametrize(("options", "width", "limb_bits", "limbs"), LANE_SIZES)
def test_lanes_hold_the_extremes_of_their_limbs(options, width, limb_bits, limbs):
    """Half the radix, of either sign, fills a column of signed limbs, and all ones a column of
    unsigned ones. Carries ripple through all ones, and limbs that alternate stop them."""
    bits = longest_modulus(limb_bits, limbs)
    half = 1 << (limb_bits - 1)
    full = 2 * half - 1
    patterns = [
        sum(digits[i % len(digits)] << limb_bits * i for i in range(limbs)) % 2 ** (bits - 1)
        for digits in ([half - 1], [-half], [half - 1, -half], [full], [0], [full, 0, 0])
    ]
    jobs = []
    for n in (pattern | 1 << (bits - 1) | 1 for pattern in patterns):
        r_inverse = pow(2, -limb_bits * limbs, n)
        operands = [*patterns, *(n - pattern for pattern in patterns[:3]), 1, n - 1, n]
        jobs += [Job(as_bytes(x * r_inverse % n), Key(n=n, d=7)) for x in operands]
        jobs += [Job(as_bytes(x), Key(n=n, d=1)) for x in operands]
    check_on_one_kind(options, width, f"modexp-{bits}", jobs)


@pytest.mark.parametrize(("options", "width", "limb_bits", "limbs"), LANE_SIZES)
def test_lanes_on_both_sides_of_a_size(options, width, limb_bits, limbs):
    rng = random.Random(limbs)
    longest = longest_modulus(limb_bits, limbs)
    for bits in {longest, min(8192, longest + 1)}:
        keys = [Key(n=odd_number(rng, bits), d=rng.randbytes(1 + lane)) for lane in range(width)]
        jobs = [Job(rng.randbytes(rng.randint(0, 1024)), key) for key in keys]
        with opened(options) as backend:
            taken = check(backend, f"modexp-{bits}", jobs, options.split("=")[-1])
        assert taken == (0 if options.endswith("limbs") and bits > LONGEST_ON_LIMBS else width)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33])
def test_any_count_of_jobs_with_unlike_keys(lanes, automatic, count):
    rng = random.Random(count)
    keys = [
        oracle.rsa_key(768, p_bits, e)
        for p_bits in (384, 385, 290, 100)
        for e in (3, 65537, 2**70 + 1)
    ]
    jobs = [private_job(rng, rng.choice(keys)) for _ in range(count)]
    for op, powers in (("rsa-768-private", 2), ("rsa-768-public", 1)):
        assert check(lanes, op, jobs) == powers * count
        check(automatic, op, jobs)


@pytest.mark.parametrize("bits", [1024, 2048, 3072, 4096])
def test_the_usual_sizes_run_on_the_lanes(automatic, bits):
    rng = random.Random(bits)
    jobs = [private_job(rng, oracle.rsa_key(bits, p_above_q=above)) for above in (False, True)]
    assert check(automatic, f"rsa-{bits}-private", 2 * jobs) == 8
    assert check(automatic, f"rsa-{bits}-public", 4 * jobs) == 8


def test_jobs_that_would_leave_fma_lanes_idle_run_singly():
    rng = random.Random(0)
    n = odd_number(rng, 1024)
    short, long = (Job(b"\3", Key(n=n, d=rng.randbytes(size))) for size in (4, 128))
    opened("isa=avx2:rsa=lanes").close()
    with opened("isa=avx2") as automatic:
        assert check(automatic, "modexp-1024", [long]) == 0
        assert check(automatic, "modexp-1024", 5 * [long]) == 4
        assert check(automatic, "modexp-1024", [short, long, short, short, short]) == 4
        assert check(automatic, "modexp-1024", 4 * [short, long]) == 8


@pytest.mark.parametrize("build", ["isa=avx512", PLAIN + "isa=avx512"])
@pytest.mark.parametrize(("count", "on_limbs"), [(1, 2), (2, 4), (3, 0), (4, 0), (5, 2), (8, 0)])
def test_jobs_that_would_leave_ifma_lanes_idle_are_limb_parallel(build, count, on_limbs):
    rng = random.Random(count)
    jobs = [private_job(rng, oracle.rsa_key(2048)) for _ in range(count)]
    with opened(build) as automatic:
        assert check(automatic, "rsa-2048-private", jobs, "limbs") == on_limbs
        assert check(automatic, "rsa-2048-private", jobs, "lanes") == 2 * count - on_limbs


@pytest.mark.parametrize(
    ("options", "facts"),
    [
        ("isa=sse", ("single", "rows (MUL)", "words (MUL)")),
        ("isa=sse:mul=schoolbook", ("single", "schoolbook (MUL)", "words (MUL)")),
        ("mul=karatsuba:reduce=one-step", ("single", "karatsuba (MUL)", "one-step")),
        ("rsa=single", ("single",)),
        ("reduce=words", ("single",)),
        ("isa=avx2:rsa=lanes", ("lanes (FMA)",)),
        (PLAIN + "rsa=lanes", ("lanes (IFMA)",)),
        (PLAIN + "rsa=limbs", ("limbs (IFMA)",)),
    ],
)
def test_facts_name_the_kernels(options, facts):
    with opened(options) as backend:
        assert tuple(map(backend.facts.get, ("rsa", "mul", "reduce")))[: len(facts)] == facts
        on_lanes = check(backend, "modexp-8", 4 * [Job(b"\3", Key(n=251, d=5))])
        assert on_lanes == (4 if facts[0].startswith("lanes") else 0)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("rsa=lane", Status.BAD_ARGUMENT, "rsa must be auto, lanes, limbs or single, not 'lane'"),
        ("mul=rows|schoolbook", Status.BAD_ARGUMENT, "mul must be rows, schoolbook or karatsuba"),
        ("reduce=barrett", Status.BAD_ARGUMENT, "words or one-step, not 'barrett'"),
        ("rsa=lanes:mul=karatsuba", Status.BAD_ARGUMENT, "do not apply to rsa=lanes"),
        ("rsa=limbs:reduce=words", Status.BAD_ARGUMENT, "do not apply to rsa=limbs"),
        ("rsa=limbs:isa=sse", Status.UNAVAILABLE, "needs AVX-512 IFMA"),
        ("rsa=lanes:isa=sse", Status.UNAVAILABLE, "needs AVX2 and FMA"),
    ],
)
def test_bad_options_are_refused(options, status, words):
    opened("isa=sse").close()
    with pytest.raises(CipherbedError) as refusal:
        Backend(f"aesni:{options}")
    assert refusal.value.status == status
    assert words in refusal.value.message
