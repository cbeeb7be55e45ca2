"""The core on its pins, driven as docs/rtl.md describes and in ways that the backend never does:
mixed modes and key sizes, gaps, back-pressure and reset."""

import random
import re
from collections import deque
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_uint, c_uint8, c_void_p

import pytest
from support import oracle
from support.library import ROOT, Job, Key, struct

COMMANDS = (ROOT / "rtl/core/command.sv").read_text()
OPS = {name: int(number) for name, number in re.findall(r"(\w+) = 5'd(\d+);", COMMANDS)}


def pins(names):
    return dict.fromkeys(names.split(), c_uint8)


Inputs = struct(
    "Inputs",
    **pins("reset out_ready key_valid key_context key_size key_decrypt"),
    key_data=c_uint8 * 32,
    **pins("in_valid in_op in_context in_unused_bytes"),
    in_data=c_uint8 * 16,
)
Outputs = struct(
    "Outputs",
    **pins("key_ready in_ready out_valid"),
    out_data=c_uint8 * 16,
    **pins("issuing occupancy hashing stall_key stall_chain stall_queue stall_ring"),
)
Model = struct(
    "Model",
    sbox=c_char_p,
    latency=c_uint,
    interval=c_uint,
    simulator=c_char_p,
    create=CFUNCTYPE(c_void_p, c_void_p),
    destroy=CFUNCTYPE(None, c_void_p),
    cycle=CFUNCTYPE(None, c_void_p, POINTER(Inputs), POINTER(Outputs), c_int),
)


@pytest.fixture(params=range(3), ids=["shallow_6_2", "gf22_4_6_1", "table_12_4"])
def cycle(bench, request):
    """Clocks a core that has just been reset, and returns what it showed before the edge."""
    model = (POINTER(Model) * 3).in_dll(bench, "bench_models")[request.param].contents
    core = model.create(None)

    def clock(**inputs):
        outputs = Outputs()
        model.cycle(core, byref(Inputs(**inputs)), byref(outputs), 0)
        return outputs

    clock(reset=1)
    yield clock
    model.destroy(core)


def filled(rng, data, size):
    """The core must ignore whatever follows the data."""
    return (c_uint8 * size)(*data, *rng.randbytes(size - len(data)))


def random_job(rng, context, may_hash):
    """A job's transfers, each with the answer that it earns, if any."""
    mode = rng.choice(["ecb", "cbc", "ctr"] + ["gcm", "gcm", "ghash"] * may_hash)
    direction = "" if mode in ("ctr", "ghash") else rng.choice(["enc", "dec"])
    secret = rng.randbytes(16 if mode == "ghash" else rng.choice([16, 24, 32]))
    data = rng.randbytes(16 * rng.randrange(14) if mode in ("ecb", "cbc") else rng.randrange(220))
    iv = rng.randbytes(rng.choice([12, 12, 1, 16, 40]) if mode == "gcm" else 16)

    def send(op, sent=bytes(16), answer=None):
        for at in range(0, len(sent), 16):
            piece = sent[at : at + 16]
            transfer = {"in_valid": 1, "in_op": OPS[op], "in_context": context}
            transfer |= {"in_unused_bytes": 16 - len(piece), "in_data": filled(rng, piece, 16)}
            yield transfer, answer and answer[at : at + 16].ljust(16, b"\0")

    if mode == "ghash":
        yield from send("HASH_KEY", secret)
        yield from send("HASH_SET", iv)
        yield from send("HASH", data)
        yield from send("HASH_READ", answer=oracle.ghash(secret, data, iv))
        return

    key = {"key_valid": 1, "key_context": context, "key_size": len(secret) // 8 - 2}
    key["key_decrypt"] = direction == "dec" and mode != "gcm"
    yield key | {"key_data": filled(rng, secret, 32)}, None
    op = mode.upper() + {"": "", "enc": "_ENCRYPT", "dec": "_DECRYPT"}[direction]
    if mode != "gcm":
        name = f"aes-{8 * len(secret)}-{mode}-{direction}".rstrip("-")
        yield from send("SET_IV", iv)
        yield from send(op, data, oracle.expected(name, Job(data, Key(secret), iv)).output)
        return

    aad = rng.randbytes(rng.randrange(40))
    sealed, tag = oracle.gcm_encrypt(secret, iv, aad, data)
    yield from send("GCM_START")
    if len(iv) == 12:
        yield from send("GCM_NONCE", iv)
    else:
        yield from [*send("GCM_IV", iv), *send("HASH_LENGTHS"), *send("GCM_IV_END")]
    yield from [*send("GCM_MASK"), *send("HASH", aad)]
    yield from send(op, sealed, data) if direction == "dec" else send(op, data, sealed)
    yield from [*send("HASH_LENGTHS"), *send("HASH_READ", answer=tag)]


def random_program(rng):
    """Runs of jobs on up to eight contexts, shuffled together. One context at a time may hash."""
    contexts = rng.sample(range(8), rng.choice([1, 1, 2, 4, 8]))
    streams = [
        deque(item for _ in range(3) for item in random_job(rng, context, context == contexts[0]))
        for context in contexts
    ]
    program = deque()
    while streams := [stream for stream in streams if stream]:
        stream = rng.choice(streams)
        program.extend(stream.popleft() for _ in range(min(len(stream), rng.choice([1, 1, 9]))))
    return program


def play(cycle, rng, program, cycles=200_000):
    """Returns whether the program ended within `cycles`. Checks each answer and the handshake."""
    eagerness, readiness = rng.choice([1, 1, 0.3]), rng.choice([1, 0.5, 0.02])
    offer, owed, held = {}, deque(), False
    for _ in range(cycles):
        if not offer and program and rng.random() < eagerness:
            offer, answer = program.popleft()
            owed.extend([answer] if answer else [])
        ready = rng.random() < readiness
        seen = cycle(out_ready=ready, **offer)
        assert seen.out_valid or not held, "an answer was withdrawn"
        assert bytes(seen.out_data) == (owed[0] if seen.out_valid else bytes(16))
        held = seen.out_valid and not ready
        if seen.out_valid and ready:
            owed.popleft()
        if seen.key_ready if "key_valid" in offer else seen.in_ready:
            offer = {}
        if not (offer or program or owed):
            return True
    return False


def test_mixed_jobs_with_gaps_and_back_pressure(cycle):
    rng = random.Random(1)
    for _ in range(30):
        assert play(cycle, rng, random_program(rng))


def test_reset_in_mid_stream_leaves_nothing_behind(cycle):
    rng = random.Random(2)
    interrupted = 0
    for _ in range(60):
        interrupted += not play(cycle, rng, random_program(rng), rng.randrange(1, 600))
        # Whatever is on offer during a reset is not taken.
        cycle(reset=1, in_valid=1, in_op=OPS["HASH_READ"], key_valid=1)
        for _ in range(rng.choice([0, 30])):
            seen = cycle()
            assert seen.in_ready and seen.key_ready
            assert not (seen.out_valid or seen.occupancy or seen.issuing or seen.hashing)
        assert play(cycle, rng, deque(random_job(rng, rng.randrange(8), may_hash=True)))
    assert interrupted > 40
