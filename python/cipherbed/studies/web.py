"""Real HTTP transactions on loopback: nginx and our proxy as servers, and the load on them."""

import os
import resource
import statistics
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .. import harness, load, servers
from ..errors import last_line
from .lab import Failed, Lab, Missing
from .model import Timed

CBC_SHA = "AES128-SHA"  # the papers' suite: TLS 1.2 with RSA key exchange
GCM_1_2 = "AES128-GCM-SHA256"
GCM_1_3 = load.GCM_1_3
TOLERATED_SHARE = 0.15  # of the CPU, for other programs
DIRECTIVES = f"root site; ssl_ciphers {CBC_SHA}:{GCM_1_2}:@SECLEVEL=0; ssl_ecdh_curve X25519;"


@dataclass
class Traffic(load.Load):
    """A load whose wall-clock figures are marked noisy if other programs used the CPU."""

    disturbed: bool

    def _wall(self, figure: float) -> float:
        return Timed(figure, None, self.disturbed)

    @property
    def per_second(self) -> float:
        return self._wall(len(self.samples) / self.seconds)

    @property
    def cpu_microseconds(self) -> float:
        return 1e6 / self.per_cpu_second

    @property
    def first_byte_ms(self) -> float:
        return self._wall(1e3 * statistics.median(sample.first_byte for sample in self.samples))

    def last_byte_ms(self, percentile: int = 50) -> float:
        ordered = sorted(sample.last_byte for sample in self.samples)
        return self._wall(1e3 * ordered[len(ordered) * percentile // 100])


def _others_seconds() -> float:
    """The machine's busy time, less that of our child processes that have ended."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split(maxsplit=4)[1:4])
    ours = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - ours.ru_utime - ours.ru_stime


@dataclass(frozen=True)
class Site:
    """The ports that serve a study's files, and the processes whose CPU time counts."""

    lab: Lab
    plain_port: int
    tls_port: int
    processes: Sequence[servers.Server]

    def load(
        self,
        suite: str | None,
        size: int,
        *,
        clients: int = 1,
        seconds: float = 1,
        count: int | None = None,
        resume: bool = False,
    ) -> Traffic:
        """Fetches a file of `size` bytes `count` times, or else for about `seconds`."""
        page = self.lab.scratch / "site" / str(size)
        if not page.exists():
            page.write_bytes(bytes(size))
        options = {
            "bytes": size,
            "suite": suite,
            "clients": clients,
            "count": count,
            "seconds": None if count else self.lab.pick(seconds, 0.05),
            "watch": self.processes[0].process.pid,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        flags += ["--resume"] if resume else []
        port = self.tls_port if suite else self.plain_port
        before = _others_seconds()
        seen = load.run(_client(), port, self.processes, flags)
        others = _others_seconds() - before - seen.cpu_seconds
        if resume and seen.resumed < len(seen.samples) - clients:
            raise Failed(f"{suite}: the server did not resume the session")
        return Traffic(**vars(seen), disturbed=others > TOLERATED_SHARE * cores() * seen.seconds)


def cores() -> int:
    return len(os.sched_getaffinity(0))


def _client() -> Path:
    path = Path(harness.program()).with_name(load.PROGRAM)
    if not path.exists():
        raise Missing(f"{path.name} was not built. Fix: install libssl-dev, then run make")
    return path


def identity(lab: Lab, bits: int) -> tuple[str, str]:
    """The files of a self-signed certificate and its key."""
    certificate, key = f"rsa{bits}.crt", f"rsa{bits}.key"
    if not (lab.scratch / certificate).exists():
        request = ("req", "-x509", "-newkey", f"rsa:{bits}", "-nodes", "-subj", "/CN=localhost")
        openssl = lab.tool("openssl", "sudo apt-get install openssl")
        done = lab.execute(openssl, *request, "-out", certificate, "-keyout", key)
        if done.returncode != 0:
            raise Missing(f"openssl cannot make a certificate: {last_line(done.stderr)}")
    return certificate, key


@contextmanager
def nginx(
    lab: Lab,
    *,
    bits: int = 2048,
    workers: int = 1,
    under: Sequence[str] = (),
    hidden_features: str = "",
) -> Iterator[Site]:
    """`hidden_features` is an OPENSSL_ia32cap mask, and `under` a command to put in front.

    Each worker is an nginx of its own, so that the CPU time of each can be read.
    """
    _client()
    files = identity(lab, bits)
    (lab.scratch / "site").mkdir(exist_ok=True)
    env = {**os.environ, "OPENSSL_ia32cap": hidden_features} if hidden_features else None
    with ExitStack() as running:
        started: list[servers.Nginx] = []
        for _ in range(workers):
            beside = started[0] if started else None
            worker = servers.Nginx(
                lab.scratch, DIRECTIVES, files, beside=beside, under=under, env=env
            )
            started.append(running.enter_context(worker))
        site = Site(lab, started[0].plain_port, started[0].port, started)
        if not under:  # A warm-up, since the first handshake includes one-time set-up.
            site.load(CBC_SHA, 1, clients=workers, count=4 * workers)
        yield site


@contextmanager
def proxy(lab: Lab, upstream: Site, options: Sequence[str]) -> Iterator[Site]:
    """One worker of `cipherbed proxy`. The CPU time of `upstream` counts as part of its own."""
    options = [*options, "--allow-variable-time"]  # the studies' keys are thrown away
    with servers.Proxy(harness.program(), upstream.plain_port, *options, cwd=lab.scratch) as server:
        site = Site(lab, upstream.plain_port, server.port, [server, *upstream.processes])
        site.load(GCM_1_3, 1, clients=16, count=32)  # every key is set up on its first use
        yield site
