"""Keys, certificates, and real TLS servers and clients on loopback."""

import contextlib
import datetime
import functools
import ipaddress
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

HOST = "127.0.0.1"
PATIENCE = 120  # seconds; only a hang should ever reach it


def program(name):
    """The path of an installed program. Without it the test skips, or in CI fails."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@functools.cache
def rsa_key(bits=2048):
    return rsa.generate_private_key(65537, bits)


def key_pem(key):
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


@dataclass
class Identity:
    certificate: Path
    key: Path
    both: Path  # in one file, as haproxy wants them


def identity(folder, key=None, name="server"):
    """Writes a key and its self-signed certificate for localhost."""
    key = key or rsa_key()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    hosts = [x509.DNSName("localhost")]
    hosts += [x509.IPAddress(ipaddress.ip_address(address)) for address in (HOST, "::1")]
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    files = Identity(*(Path(folder) / f"{name}.{suffix}" for suffix in ("crt", "key", "pem")))
    files.certificate.write_bytes(certificate)
    files.key.write_bytes(key_pem(key))
    files.both.write_bytes(certificate + key_pem(key))
    return files


class Provider:
    """An OpenSSL configuration that prefers one build's provider, and the counters it leaves."""

    def __init__(self, build, folder, **settings):
        self.stats_file = Path(folder) / "stats.json"
        config = Path(folder) / "openssl.cnf"
        config.write_text(
            "openssl_conf = init\nconfig_diagnostics = 1\n"
            "[init]\nproviders = providers\nalg_section = algorithms\n"
            "[providers]\ncipherbed = cipherbed\ndefault = builtin\n"
            "[builtin]\nactivate = 1\n"
            "[algorithms]\ndefault_properties = ?provider=cipherbed\n"
            f"[cipherbed]\nmodule = {Path(build).resolve()}/lib/ossl-modules/cipherbed.so\n"
            "activate = 1\n" + "".join(f"{name} = {value}\n" for name, value in settings.items())
        )
        self.env = {"OPENSSL_CONF": str(config), "CIPHERBED_STATS": str(self.stats_file)}

    def stats(self):
        return json.loads(self.stats_file.read_text())


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: Path


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextlib.contextmanager
def serving(command, port, log, env=None, stop=signal.SIGTERM):
    """Runs a server until the block ends. It must then exit with 0 when it is sent `stop`."""
    with open(log, "wb") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env={**os.environ, **(env or {})},
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + PATIENCE
        while not is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        yield Server(port, process, log)
        process.send_signal(stop)
        assert process.wait(PATIENCE) == 0, log.read_text()
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def nginx(folder, files=None, env=None, workers=1, directives=""):
    """Serves the files in `folder`: over TLS if given an Identity, and otherwise plain HTTP."""
    folder, port = Path(folder), free_port()
    if files:
        directives += f"""ssl_certificate {files.certificate}; ssl_certificate_key {files.key};
            ssl_protocols TLSv1.2 TLSv1.3; ssl_ciphers ALL; ssl_session_tickets off;"""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        {"user root;" if os.geteuid() == 0 else ""}
        daemon off; worker_processes {workers}; pid nginx.pid; error_log stderr;
        events {{ worker_connections 1000; }}
        http {{
            access_log off; {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
            server {{ listen {HOST}:{port} {"ssl" if files else ""}; root .; {directives} }}
        }}""")
    command = [program("nginx"), "-e", "stderr", "-p", folder, "-c", "nginx.conf"]
    return serving(command, port, folder / "nginx.log", env)


def haproxy(folder, files, upstream_port, env=None, settings="nbthread 1"):
    """Ends TLS in front of a plain server. `settings` are lines of its global section."""
    folder, port = Path(folder), free_port()
    (folder / "haproxy.cfg").write_text(
        f"global\nmaxconn 200\n{settings}\n"
        f"defaults\ntimeout connect {PATIENCE}s\ntimeout client {PATIENCE}s\n"
        f"timeout server {PATIENCE}s\n"
        f"listen tls\nbind {HOST}:{port} ssl crt {files.both} ciphers ALL\n"
        f"server upstream {HOST}:{upstream_port}\n"
    )
    command = [program("haproxy"), "-db", "-f", folder / "haproxy.cfg"]
    return serving(command, port, folder / "haproxy.log", env, stop=signal.SIGUSR1)


# ---- Clients. Each verifies the certificate, gets a path over TLS "1.2" or "1.3", and returns what
# it received, which contains the body.


def request(path):
    return f"GET {path} HTTP/1.0\r\n\r\n".encode()


def run_client(name, *arguments, input=b""):
    command = [program(name), *map(str, arguments)]
    done = subprocess.run(command, input=input, capture_output=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


def get_by_curl(port, trusted, path, version):
    versions = [f"--tlsv{version}", "--tls-max", version]
    url = f"https://{HOST}:{port}{path}"
    return run_client("curl", "-qsSf", "--noproxy", "*", "--cacert", trusted, *versions, url)


def get_by_s_client(port, trusted, path, version, *options):
    options += ("-CAfile", trusted, "-verify_return_error", "-tls" + version.replace(".", "_"))
    address = f"{HOST}:{port}"
    return run_client(
        "openssl", "s_client", "-quiet", "-connect", address, *options, input=request(path)
    )


def get_by_gnutls(port, trusted, path, version, priorities=""):
    options = ["--priority", f"NORMAL:-VERS-ALL:+VERS-TLS{version}{priorities}"]
    options += ["--x509cafile", trusted, "--logfile", os.devnull]
    return run_client("gnutls-cli", *options, "-p", port, HOST, input=request(path))


def client_context(trusted, version):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(trusted)
    exactly = ssl.TLSVersion["TLSv" + version.replace(".", "_")]
    context.minimum_version = context.maximum_version = exactly
    return context


def get_by_python(port, trusted, path, version):
    with (
        socket.create_connection((HOST, port), PATIENCE) as plain,
        client_context(trusted, version).wrap_socket(plain, server_hostname=HOST) as secure,
    ):
        secure.sendall(request(path))
        return b"".join(iter(lambda: secure.recv(1 << 16), b""))


CLIENTS = [get_by_curl, get_by_s_client, get_by_gnutls, get_by_python]
