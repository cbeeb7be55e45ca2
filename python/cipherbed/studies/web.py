"""Real HTTP transactions on loopback: nginx and our proxy as servers, and the load on them."""

import os
import resource
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from .. import harness
from .lab import Failed, Lab, Missing, last_line
from .model import Timed

LOOPBACK = "127.0.0.1"
CBC_SHA = "AES128-SHA"  # the papers' suite: TLS 1.2 with RSA key exchange
GCM_1_2 = "AES128-GCM-SHA256"
GCM_1_3 = "TLS_AES_128_GCM_SHA256"
STARTING_SECONDS = 60
TOLERATED_SHARE = 0.15  # of the CPU, for other programs

NGINX_CONFIGURATION = """\
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{ worker_connections 900; }}
http {{
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    server {{
        listen {host}:{plain_port} reuseport;
        listen {host}:{tls_port} ssl reuseport;
        root site;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_ciphers {suites}:@SECLEVEL=0;
        ssl_ecdh_curve X25519;
        ssl_certificate {certificate};
        ssl_certificate_key {key};
    }}
}}
"""


class Sample(msgspec.Struct, array_like=True):
    first_byte: float
    last_byte: float
    resumed: bool


class Traffic(msgspec.Struct):
    """What the client saw, and what it cost the server."""

    seconds: float
    counters: dict[str, float]
    samples: list[Sample]
    cpu_seconds: float = 0
    user_share: float | None = None
    disturbed: bool = False  # by other programs

    def _wall(self, figure: float) -> float:
        return Timed(figure, None, self.disturbed)

    @property
    def per_second(self) -> float:
        return self._wall(len(self.samples) / self.seconds)

    @property
    def per_cpu_second(self) -> float:
        return len(self.samples) / self.cpu_seconds

    @property
    def cpu_microseconds(self) -> float:
        return 1e6 / self.per_cpu_second

    @property
    def first_byte_ms(self) -> float:
        return self._wall(1e3 * statistics.median(sample.first_byte for sample in self.samples))

    def last_byte_ms(self, percentile: int = 50) -> float:
        ordered = sorted(sample.last_byte for sample in self.samples)
        return self._wall(1e3 * ordered[len(ordered) * percentile // 100])


def _cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # Linux's clock_getcpuclockid


def _ticks(pid: int) -> tuple[int, int]:
    """In user space and in the kernel."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]), int(fields[12])


def _others_seconds() -> float:
    """The machine's busy time, less that of our children who have ended."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split(maxsplit=4)[1:4])
    ours = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (user + nice + system) / os.sysconf("SC_CLK_TCK") - ours.ru_utime - ours.ru_stime


@dataclass(frozen=True)
class Server:
    lab: Lab
    plain_port: int
    tls_port: int
    processes: Sequence[subprocess.Popen[bytes]]

    def _usage(self) -> tuple[float, int, int]:
        pids = [process.pid for process in self.processes]
        user, kernel = map(sum, zip(*map(_ticks, pids), strict=True))
        return sum(map(_cpu_seconds, pids)), user, kernel

    def _require_life(self) -> None:
        if any(process.poll() is not None for process in self.processes):
            raise Failed(f"the server stopped: {_complaint(self.lab)}")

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
            "port": self.tls_port if suite else self.plain_port,
            "bytes": size,
            "suite": suite,
            "clients": clients,
            "count": count,
            "milliseconds": None if count else round(1e3 * self.lab.pick(seconds, 0.05)),
            "watch": self.processes[0].pid,
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        self._require_life()
        before, others = self._usage(), _others_seconds()
        done = self.lab.execute(_client(), *flags, *(["--resume"] if resume else []))
        self._require_life()
        if done.returncode != 0:
            raise Failed(f"{suite or 'plain HTTP'}, {size} bytes: {last_line(done.stderr)}")
        traffic = msgspec.json.decode(done.stdout, type=Traffic)
        cpu, user, kernel = (new - old for new, old in zip(self._usage(), before, strict=True))
        traffic.cpu_seconds = cpu
        others = _others_seconds() - others - cpu
        traffic.disturbed = others > TOLERATED_SHARE * cores() * traffic.seconds
        traffic.user_share = user / (user + kernel) if user else None
        if resume and not all(sample.resumed for sample in traffic.samples[clients:]):
            raise Failed(f"{suite}: the server did not resume the session")
        return traffic


def cores() -> int:
    return len(os.sched_getaffinity(0))


def _client() -> Path:
    path = Path(harness.program()).with_name("cipherbed-http-load")
    if not path.exists():
        raise Missing(f"{path.name} was not built. Fix: install libssl-dev, then run make")
    return path


def _complaint(lab: Lab) -> str:
    return last_line((lab.scratch / "server.log").read_text(errors="replace"))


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
def _reserved_port() -> Iterator[int]:
    """A free port that stays ours, and on which our own servers may listen."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


@contextmanager
def _running(
    lab: Lab, command: Sequence[str], variables: Mapping[str, str], is_ready: Callable[[], bool]
) -> Iterator[subprocess.Popen[bytes]]:
    with (lab.scratch / "server.log").open("ab") as log:
        process = subprocess.Popen(
            command,
            cwd=lab.scratch,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        deadline = time.monotonic() + STARTING_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise Missing(f"the server did not start: {_complaint(lab)}")
            time.sleep(0.01)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def nginx(
    lab: Lab,
    *,
    bits: int = 2048,
    workers: int = 1,
    under: Sequence[str] = (),
    hidden_features: str = "",
) -> Iterator[Server]:
    """`hidden_features` is an OPENSSL_ia32cap mask, and `under` a command to put in front.

    Each worker is an nginx of its own, so that all are our children, to time and to stop.
    """
    program = lab.tool("nginx", "put it on the PATH, or run `make studies`, which unpacks a copy")
    _client()
    certificate, key = identity(lab, bits)
    (lab.scratch / "site").mkdir(exist_ok=True)
    variables = {"OPENSSL_ia32cap": hidden_features} if hidden_features else {}
    with ExitStack() as running:
        plain_port, tls_port = (running.enter_context(_reserved_port()) for _ in range(2))
        configuration = NGINX_CONFIGURATION.format(
            host=LOOPBACK,
            plain_port=plain_port,
            tls_port=tls_port,
            suites=f"{CBC_SHA}:{GCM_1_2}",
            certificate=certificate,
            key=key,
        )
        (lab.scratch / "nginx.conf").write_text(configuration)
        command = [*under, program, "-e", "stderr", "-p", str(lab.scratch), "-c", "nginx.conf"]
        listening = lab.scratch / "nginx.pid"  # written once the ports are open
        processes = []
        for _ in range(workers):
            listening.unlink(missing_ok=True)
            processes.append(
                running.enter_context(_running(lab, command, variables, listening.exists))
            )
        server = Server(lab, plain_port, tls_port, processes)
        if not under:  # A first handshake's set-up is no part of any figure.
            server.load(CBC_SHA, 1, clients=workers, count=4 * workers)
        yield server


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def proxy(lab: Lab, upstream: Server, options: Sequence[str]) -> Iterator[Server]:
    """One worker of `cipherbed proxy`. The CPU time of `upstream` counts as part of its own."""
    with _reserved_port() as port:
        command = [harness.program(), "proxy", "--listen", f"{LOOPBACK}:{port}", "--workers", "1"]
        command += ["--upstream", f"{LOOPBACK}:{upstream.plain_port}", *options]
        command += ["--allow-variable-time"]  # the studies' keys are thrown away
        with _running(lab, command, {}, lambda: _accepts(port)) as process:
            server = Server(lab, upstream.plain_port, port, [process, *upstream.processes])
            server.load(GCM_1_3, 1, clients=16, count=32)  # every key is set up on its first use
            yield server
