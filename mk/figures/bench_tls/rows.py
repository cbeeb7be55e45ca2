"""The rows of the table. Each starts its own servers, and lets them take turns."""

import json
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from cipherbed.load import Load
from cipherbed.servers import Proxy, Server

from .testbed import BenchError, Testbed

# A leak of one 16-byte block in each handshake would be six times this.
SETTLED_BYTES = 256 * 1024

ANY_BACKEND = "--allow-variable-time"  # safe, because the keys are made for the run


@dataclass
class Plan:
    testbed: Testbed
    backend: str
    rounds: int
    open_connections: int
    soak_handshakes: int

    @contextmanager
    def both_servers(self, *options: str) -> Iterator[tuple[Proxy, Server]]:
        """The proxy and haproxy, both warmed up."""
        testbed = self.testbed
        options = options or ("--cert", testbed.ordinary_key())
        with (
            testbed.upstream() as upstream,
            testbed.proxy(
                upstream.port, ["--backend", self.backend, ANY_BACKEND, *options]
            ) as ours,
            testbed.haproxy(upstream.port) as peer,
        ):
            for server in (ours, peer):
                testbed.load(server, "--clients 8 --count 64")
            yield ours, peer

    def take_turns(self, ours: Server, peer: Server, load: str) -> tuple[list[Load], list[Load]]:
        turns: dict[str, list[Load]] = {ours.name: [], peer.name: []}
        for number in range(self.rounds):
            for server in (ours, peer) if number % 2 else (peer, ours):
                turns[server.name].append(self.testbed.load(server, load))
        return turns[ours.name], turns[peer.name]


@dataclass
class Row:
    title: str
    ours: str
    peer: str
    result: str
    target: str
    met: bool
    latencies: tuple[str, str] = ("", "")
    notes: list[str] = field(default_factory=list)


def percentile_ms(turns: Sequence[Load], percent: int) -> float:
    ordered = sorted(sample.closed for turn in turns for sample in turn.samples)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1] * 1e3


def latencies(ours: Sequence[Load], peer: Sequence[Load]) -> tuple[str, str]:
    def describe(turns: Sequence[Load]) -> str:
        return " / ".join(f"{percentile_ms(turns, percent):.2f}" for percent in (50, 90, 99))

    return describe(ours), describe(peer)


def ratio_row(
    title: str, ours: Sequence[float], peer: Sequence[float], target: float, unit: str = "{:,.0f}"
) -> Row:
    """The median of the rounds' ratios, which a slow spell of the machine does not move."""
    ratios = [mine / theirs for mine, theirs in zip(ours, peer, strict=True)]
    result = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    figures = unit.format(median(ours)), unit.format(median(peer))
    return Row(title, *figures, result, f"{target}x", median(ratios) >= target)


def provider_counters(proxy: Proxy) -> dict[str, Any]:
    """Raises BenchError unless the counters show that the provider did the work."""
    counters = proxy.counters()
    provider = counters["provider"]
    if (
        min(provider["rsa_sign"], provider["aes_gcm"]) < counters["handshakes"]
        or provider["openssl_rsa_private"]
    ):
        raise BenchError(f"the provider was bypassed: {counters}")
    return dict(provider)


def handshake_rate(plan: Plan, title: str, target: float, *options: str) -> Row:
    with plan.both_servers(*options) as (proxy, haproxy):
        ours, peer = plan.take_turns(proxy, haproxy, "--clients 64 --count 512")
        provider = provider_counters(proxy)
    rates = ([turn.per_cpu_second for turn in turns] for turns in (ours, peer))
    row = ratio_row(title, next(rates), next(rates), target)
    row.latencies = latencies(ours, peer)
    row.notes.append(f"{provider['rsa_sign'] / provider['rsa_batches']:.1f} signatures a batch")
    if "grouped_jobs" in (backend := provider["rsa_backend_counters"]):
        row.notes.append(f"{backend['grouped_jobs'] / provider['rsa_sign']:.0%} of them in groups")
    return row


def handshakes(plan: Plan) -> Row:
    return handshake_rate(plan, "TLS 1.3 handshakes per CPU-second, 64 clients", 1.25)


def batch_rsa(plan: Plan) -> Row:
    testbed = plan.testbed
    testbed.output(
        testbed.build / "bin/cipherbed", "certs", "--count", 8, "--out", "shared-modulus"
    )
    title = "Handshakes per CPU-second with batch RSA, 8-of-8, 64 clients"
    return handshake_rate(plan, title, 1.7, "--cert", "shared-modulus", "--rsa-backend", "fiat:b=8")


def latency(plan: Plan) -> Row:
    with plan.both_servers() as (proxy, haproxy):
        ours, peer = plan.take_turns(proxy, haproxy, "--clients 1 --count 100")
        provider_counters(proxy)
    mine, theirs = percentile_ms(ours, 50), percentile_ms(peer, 50)
    figures = f"{mine:.2f} ms", f"{theirs:.2f} ms", f"{mine - theirs:+.2f} ms"
    title = "Median latency with one client"
    return Row(title, *figures, "+0.5 ms at most", mine - theirs <= 0.5, latencies(ours, peer))


def bulk(plan: Plan) -> Row:
    size = 32 << 20
    with plan.both_servers() as (proxy, haproxy):
        ours, peer = plan.take_turns(proxy, haproxy, f"--clients 4 --count 8 --bytes {size}")
        provider_counters(proxy)
    rates = ([turn.per_cpu_second * size / 1e9 for turn in turns] for turns in (ours, peer))
    row = ratio_row("Bulk AES-128-GCM per CPU-second", next(rates), next(rates), 1.0, "{:.2f} GB")
    row.latencies = latencies(ours, peer)
    return row


def speed(plan: Plan) -> Row:
    testbed = plan.testbed
    statistics = testbed.folder / "speed.json"
    environment = {"CIPHERBED_BACKEND": plan.backend, "CIPHERBED_STATS": str(statistics)}
    environment["CIPHERBED_ALLOW_VARIABLE_TIME"] = "yes"
    provider = ["-provider-path", testbed.build / "lib/ossl-modules", "-provider", "cipherbed"]
    provider += ["-provider", "default", "-propquery", "?provider=cipherbed"]

    def gigabytes_a_second(*options: object) -> float:
        work = "-mr -seconds 1 -bytes 16384 -evp aes-128-gcm"
        output = testbed.output(
            "openssl", "speed", *options, *work.split(), environment=environment
        )
        return float(output.rpartition(":")[2]) / 1e9

    ours, peer = [], []
    for _ in range(min(plan.rounds, 5)):
        ours.append(gigabytes_a_second(*provider))
        if not json.loads(statistics.read_text())["aes_gcm"]:
            raise BenchError("openssl speed bypassed the provider")
        peer.append(gigabytes_a_second())
    title = "`openssl speed -evp aes-128-gcm` at 16 KiB, beside the default provider"
    return ratio_row(title, ours, peer, 1.5, "{:.2f} GB/s")


def open_connections(plan: Plan) -> Row:
    count = plan.open_connections

    def kilobytes_each(server: Server) -> float:
        readings = [server.memory()]
        load = f"--clients 64 --count {count} --seconds 300 --upload 4K --bytes 64K"
        turn = plan.testbed.load(server, load, lambda: readings.append(server.memory()))
        if len(turn.samples) != count:
            raise BenchError(f"{server.name} held only {len(turn.samples)} connections")
        return (readings[1] - readings[0]) / count / 1e3

    with plan.both_servers() as (proxy, haproxy):
        mine, theirs = kilobytes_each(proxy), kilobytes_each(haproxy)
        provider_counters(proxy)
    figures = f"{mine:.1f} KB", f"{theirs:.1f} KB", "no byte lost or changed"
    return Row(
        f"Memory for each of {count:,} open connections", *figures, "under 100 KB", mine < 100
    )


def memory_at_rest(servers: Sequence[Server]) -> list[int]:
    """The proxy returns a burst's memory after a second without connections."""
    time.sleep(2)
    return [server.memory() for server in servers]


def soak(plan: Plan) -> Row:
    """Growth counts from the end of an extra first round, which makes the caches."""
    rounds = 10
    count = plan.soak_handshakes // rounds
    load = "--clients 64 --seconds 120 --abort-every 10 --upload 1K --bytes 4K"
    turns: tuple[list[Load], list[Load]] = [], []
    with plan.both_servers() as servers:
        for server in servers:
            plan.testbed.load(server, f"{load} --count {count}")
        before = memory_at_rest(servers)
        for _ in range(rounds):
            for server, taken in zip(servers, turns, strict=True):
                taken.append(plan.testbed.load(server, f"{load} --count {count}"))
        growth = [end - start for end, start in zip(memory_at_rest(servers), before, strict=True)]
        provider_counters(servers[0])
    if any(len(turn.samples) + turn.aborted != count for turn in turns[0] + turns[1]):
        raise BenchError("a round ran out of time")
    return Row(
        f"Growth in memory over {count * rounds:,} handshakes, a tenth aborted",
        f"{growth[0] / 1e3:+,.0f} KB",
        f"{growth[1] / 1e3:+,.0f} KB",
        "no byte lost or changed",
        "none (256 KiB of slack)",
        growth[0] <= SETTLED_BYTES,
        latencies(*turns),
    )


ROWS: dict[str, Callable[[Plan], Row]] = {
    "handshakes": handshakes,
    "latency": latency,
    "bulk": bulk,
    "speed": speed,
    "open": open_connections,
    "soak": soak,
    "batch-rsa": batch_rsa,
}
