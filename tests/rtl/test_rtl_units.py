"""The S-boxes, the round unit and the multiplier, each on its own pins."""

import ctypes
import random

import pytest
from support.library import struct, u32

Block = ctypes.c_uint8 * 16
Pins = struct(
    "Pins",
    **dict.fromkeys(["reset", "inverse", "x", "in_valid", "in_decrypt", "in_last", "in_tag"], u32),
    **dict.fromkeys(["factors", "in_state", "in_key"], Block),
    **dict.fromkeys(["y", "in_ready", "out_valid", "out_tag"], u32),
    product=Block,
    out_state=Block * 3,
)


def cycle(bench, **inputs):
    pins = Pins(**inputs)
    bench.units_cycle(ctypes.byref(pins))
    return pins


@pytest.fixture
def host(bench):
    if not bench.host_has_instructions():
        pytest.skip("this CPU has no AES-NI and PCLMULQDQ to compare with")
    return bench


def times(a, b):
    product = 0
    for bit in f"{b:08b}":
        product = product << 1 ^ (0x11B if product & 0x80 else 0) ^ (a if bit == "1" else 0)
    return product


def fips_197_sbox(x):
    b = next((b for b in range(256) if times(x, b) == 1), 0)
    bits = (sum(b >> (i + j) % 8 & 1 for j in (0, 4, 5, 6, 7)) % 2 for i in range(8))
    return sum(bit << i for i, bit in enumerate(bits)) ^ 0x63


def test_all_512_inputs_of_each_sbox(bench):
    assert fips_197_sbox(0x53) == 0xED
    for x in range(256):
        y = fips_197_sbox(x)
        assert cycle(bench, inverse=0, x=x).y.to_bytes(4) == bytes([y] * 4)
        assert cycle(bench, inverse=1, x=y).y.to_bytes(4)[1:] == bytes([x] * 3)


@pytest.mark.parametrize(("unit", "latency", "interval"), [(0, 6, 2), (1, 3, 1), (2, 9, 4)])
def test_rounds_are_the_hosts_and_come_on_time(host, unit, latency, interval):
    rng = random.Random(unit)
    cycle(host, reset=1)
    due, last_issue, kinds = {}, -interval, set()
    for now in range(6000):
        state, key, tag = rng.randbytes(16), rng.randbytes(16), rng.randrange(256)
        valid, decrypt, last = rng.random() < 0.8, rng.randrange(2), rng.randrange(2)
        pins = cycle(
            host,
            in_valid=valid,
            in_decrypt=decrypt,
            in_last=last,
            in_tag=tag,
            in_state=Block(*state[::-1]),
            in_key=Block(*key[::-1]),
        )
        ready = now - last_issue >= interval
        assert pins.in_ready >> unit & 1 == ready
        assert pins.out_valid >> unit & 1 == (now in due)
        if now in due:
            assert (bytes(pins.out_state[unit])[::-1], pins.out_tag >> 8 * unit & 255) == due[now]
        if valid and ready:
            result = Block(*state)
            host.host_round(decrypt, last, result, key)
            due[now + latency], last_issue = (bytes(result), tag), now
            kinds.add((decrypt, last))
    assert len(kinds) == 4 and len(due) > 1000


def test_carry_less_products_are_the_hosts(host):
    rng = random.Random(1)
    edges = [0, 1, 1 << 63, 2**64 - 1]
    pairs = [(a << 64 | b).to_bytes(16) for a in edges for b in edges]
    for factors in pairs + [rng.randbytes(16) for _ in range(2000)]:
        product = Block(*factors)
        cycle(host, factors=product)
        host.host_clmul(product)
        assert bytes(cycle(host).product) == bytes(product)
