"""Starts the servers under test and the load on them, each on a core of its own."""

import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

START_SECONDS = 60
MAX_CONNECTIONS = 5200

# One thread, plain TCP relaying, no logs, no sessions, and large buffers.
HAPROXY_CONFIG = """\
global
    nbthread 1
    maxconn {connections}
    tune.bufsize 131072
    tune.ssl.cachesize 0
defaults
    mode tcp
    timeout connect 5s
    timeout client 600s
    timeout server 600s
listen tls
    bind fd@{fd} ssl crt server.pem curves X25519 no-tls-tickets
    server upstream 127.0.0.1:{upstream}
"""

# Even with no-tls-tickets, haproxy would spend time on two TLS 1.3 tickets for each handshake.
HAPROXY_OPENSSL_CONFIG = """\
openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = defaults
[defaults]
NumTickets = 0
"""


class BenchError(Exception):
    """A figure cannot be had, or would not mean what its row says."""


def read_line(process: subprocess.Popen[str], seconds: float = START_SECONDS) -> str:
    assert process.stdout
    if select.select([process.stdout], [], [], seconds)[0] and (line := process.stdout.readline()):
        return str(line)
    raise BenchError(f"{process.args!r} did not answer")


@dataclass
class Server:
    name: str
    process: subprocess.Popen[str]
    port: int

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, from the clock of clock_getcpuclockid(3)."""
        return time.clock_gettime(~self.process.pid << 3 | 2)

    def memory(self) -> int:
        """Resident bytes that no file backs."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024

    def counters(self) -> dict[str, Any]:
        """For the proxy only."""
        self.process.send_signal(signal.SIGUSR1)
        return dict(json.loads(read_line(self.process)))


@dataclass
class Turn:
    """One run of the load generator against one server."""

    completed: int
    aborted: int
    failed: int
    first_failure: str
    bytes: int
    tickets: int
    latencies_ns: list[int]
    cpu_seconds: float


def find_haproxy() -> str:
    found = shutil.which("haproxy", path=os.environ.get("PATH", "") + ":/usr/sbin")
    if not found:
        raise BenchError("haproxy is not installed; `make bench-tls` unpacks a copy")
    return found


class Testbed:
    """The build's programs, a scratch folder, and the cores to run on."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        cores = sorted(os.sched_getaffinity(0))
        self.server_core, self.load_core = cores[-1], cores[0]
        self.load_program = build / "tests/tls-load"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("OPENSSL_") and name != "CIPHERBED_STATS"
        }

    @contextmanager
    def running(
        self,
        core: int,
        command: Sequence[object],
        environment: Mapping[str, str] | None = None,
        pass_fds: Sequence[int] = (),
    ) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            env={**self.environment, **(environment or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            pass_fds=pass_fds,
            preexec_fn=lambda: os.sched_setaffinity(0, {core}),
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def output(self, *command: object, environment: Mapping[str, str] | None = None) -> str:
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**self.environment, **(environment or {})},
            capture_output=True,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, {self.server_core}),
        )
        if done.returncode != 0:
            raise BenchError(f"{command[0]} failed: {done.stderr.strip()}")
        return done.stdout

    def ordinary_key(self) -> str:
        """A file with an RSA-2048 key, whose exponent is 65537, and its certificate."""
        path = self.folder / "server.pem"
        if not path.exists():
            request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout - -out -"
            path.write_text(self.output("openssl", *request.split()))
        return path.name

    @contextmanager
    def upstream(self) -> Iterator[int]:
        with self.running(self.load_core, [self.load_program, "--serve"]) as process:
            yield int(read_line(process))

    @contextmanager
    def proxy(self, upstream: int, options: Sequence[str]) -> Iterator[Server]:
        fixed = (
            f"proxy --listen 127.0.0.1:0 --upstream 127.0.0.1:{upstream} --workers 1 --groups "
            f"X25519 --no-resumption --idle-timeout 600 --max-connections {MAX_CONNECTIONS}"
        )
        command = [self.build / "bin/cipherbed", *fixed.split(), *options]
        with self.running(self.server_core, command) as process:
            yield Server("cipherbed", process, int(read_line(process).rpartition(":")[2]))

    @contextmanager
    def haproxy(self, upstream: int) -> Iterator[Server]:
        self.ordinary_key()
        with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as listener:
            fd = listener.fileno()
            config = HAPROXY_CONFIG.format(connections=MAX_CONNECTIONS, fd=fd, upstream=upstream)
            (self.folder / "haproxy.cfg").write_text(config)
            (self.folder / "haproxy.cnf").write_text(HAPROXY_OPENSSL_CONFIG)
            command = [find_haproxy(), "-db", "-f", "haproxy.cfg"]
            environment = {"OPENSSL_CONF": "haproxy.cnf"}
            with self.running(self.server_core, command, environment, [fd]) as process:
                port = listener.getsockname()[1]
                listener.close()
                yield Server("haproxy", process, port)

    def load(
        self, server: Server, options: str, while_all_open: Callable[[], None] | None = None
    ) -> Turn:
        """Every byte must arrive unchanged, or there is no figure."""
        command = [self.load_program, "--port", server.port, *options.split()]
        before = server.cpu_seconds()
        with self.running(self.load_core, command + ["--hold"] * bool(while_all_open)) as process:
            if while_all_open:
                read_line(process, seconds=600)
                while_all_open()
            output = process.communicate("\n")[0]
        if not output:
            raise BenchError(f"the load generator gave up on {server.name}")
        turn = Turn(**json.loads(output), cpu_seconds=server.cpu_seconds() - before)
        if turn.failed:
            raise BenchError(f"{server.name}: {turn.failed} failures: {turn.first_failure}")
        if turn.tickets:
            raise BenchError(f"{server.name} issued session tickets, so the work is not equal")
        return turn
