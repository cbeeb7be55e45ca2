"""Certificates are reloaded and ticket keys rotate, while connections and sessions go on."""

import hmac
import re
import shutil
import signal
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from support.tls import key_pem, rsa_key, run_client
from tls.proxying import VERSIONS, ManualClient, Proxy, certify, receive, strict_context, wait_until

LIFETIME = 4


@pytest.fixture
def folder(pki, tmp_path):
    shutil.copy(pki / "chain.pem", tmp_path / "a.crt")
    shutil.copy(pki / "leaf.key", tmp_path / "a.key")
    return tmp_path


def renew(pki, folder, name):
    root = serialization.load_pem_private_key((pki / "root.key").read_bytes(), None)
    (folder / f"{name}.crt").write_bytes(certify("localhost", rsa_key(), "root", root))
    (folder / f"{name}.key").write_bytes(key_pem(rsa_key()))


def serials(folder):
    files = folder.glob("*.crt")
    return {x509.load_pem_x509_certificate(file.read_bytes()).serial_number for file in files}


def served(proxy):
    def serial():
        with proxy.connect() as client:
            return x509.load_der_x509_certificate(client.getpeercert(True)).serial_number

    return {serial() for _ in range(6)}


def reload(proxy):
    """Whether it succeeded."""

    def outcomes():
        counters = proxy.counters()
        return counters["reloads"], counters["failed_reloads"]

    before = outcomes()
    proxy.process.send_signal(signal.SIGHUP)
    wait_until(lambda: outcomes() != before)
    return outcomes() == (before[0] + 1, before[1])


def test_sighup_reloads_and_keeps_connections_and_sessions(cipherbed, pki, upstream, folder):
    contexts = [strict_context(pki, version) for version in ("1.3", "1.2", "1.2")]
    contexts[-1].options |= ssl.OP_NO_TICKET
    with Proxy(cipherbed, pki, upstream.echo().address, "--cert", folder, "--workers", 2) as proxy:
        sessions = [proxy.visit(context)[0] for context in contexts]
        with proxy.connect() as old:
            renew(pki, folder, "a")
            renew(pki, folder, "b")
            assert reload(proxy) and "reloaded 2 certificates" in proxy.log()
            assert served(proxy) == serials(folder)
            old.sendall(b"still here")
            assert receive(old, 10) == b"still here"
        assert all(proxy.visit(*pair)[1] for pair in zip(contexts, sessions, strict=True))
        assert proxy.counters()["provider"]["openssl_rsa_private"] == 0


def test_a_bad_new_file_leaves_the_old_certificates(cipherbed, pki, upstream, folder):
    request = "req -x509 -noenc -subj /CN=localhost -newkey rsa:2048 -pkeyopt rsa_keygen_primes:3"
    files = "-keyout", folder / "b.key", "-out", folder / "b.crt"
    spoilers = {
        "does not match": lambda: shutil.copy(pki / "root.key", folder / "b.key"),
        "cut short": lambda: (folder / "b.crt").write_bytes((folder / "b.crt").read_bytes()[:-99]),
        "needs a passphrase": lambda: shutil.copy(pki / "locked.key", folder / "b.key"),
        "more than two primes": lambda: run_client("openssl", *request.split(), *files),
        "has no *.crt": lambda: [file.unlink() for file in folder.iterdir()],
    }
    with Proxy(cipherbed, pki, upstream.echo().address, "--cert", folder) as proxy:
        old = serials(folder)
        renew(pki, folder, "a")
        for cause, spoil in spoilers.items():
            renew(pki, folder, "b")
            spoil()
            assert not reload(proxy)
            *_, reason, outcome = proxy.log().splitlines()
            assert cause in reason and "old certificates stay" in outcome
            assert served(proxy) == old
        renew(pki, folder, "a")
        assert reload(proxy) and served(proxy) == serials(folder)


@pytest.mark.parametrize("sharing", ["thread", "process"])
def test_reloads_amid_paused_handshakes(cipherbed, pki, upstream, folder, sharing):
    options = "--cert", folder, "--workers", 2, "--sharing", sharing
    options += "--rsa-backend", "fiat:timeout=20ms"
    with Proxy(cipherbed, pki, upstream.echo().address, *options) as proxy:
        with ThreadPoolExecutor(8) as pool:
            visits = [pool.submit(proxy.echoes) for _ in range(80)]
            while not all(visit.done() for visit in visits):
                assert reload(proxy)
        assert all(visit.result() for visit in visits)


def new_ticket(proxy, pki):
    """One of TLS 1.2, which travels in the clear, and its stated lifetime."""
    context = strict_context(pki, "1.2")
    client = ManualClient(proxy, context)
    with client.socket:
        client.socket.sendall(client.next_flight())
        client.socket.sendall(client.next_flight())
        header = receive(client.socket, 5)
        message = receive(client.socket, int.from_bytes(header[3:]))
        assert message[0] == 4  # NewSessionTicket
        client.incoming.write(header + message)
        client.call(client.tls.do_handshake)
        client.send_close_notify()
    return message[10:], int.from_bytes(message[4:8])


def key_name(proxy, pki):
    return new_ticket(proxy, pki)[0][:16]


def test_a_ticket_outlasts_two_rotations_but_not_its_lifetime(plain, pki, upstream):
    options = "--session-lifetime", LIFETIME, "--workers", 2
    contexts = [strict_context(pki, version) for version in VERSIONS]
    with Proxy(plain, pki, upstream.echo().address, *options) as proxy:

        def last_tickets_of_a_key():
            name, last = key_name(proxy, pki), None
            while True:
                taken = time.time(), [proxy.visit(context)[0] for context in contexts]
                if key_name(proxy, pki) != name:
                    return last or taken
                last = taken
                time.sleep(0.1)

        def resumed_in_time():
            """Nothing, if this machine was so slow that the tickets may have expired."""
            taken, sessions = last_tickets_of_a_key()
            second = key_name(proxy, pki)
            wait_until(lambda: key_name(proxy, pki) != second)
            pairs = list(zip(contexts, sessions, strict=True))
            resumed = [proxy.visit(*pair)[1] for pair in pairs * 5]
            return time.time() < taken + LIFETIME - 1 and (resumed, pairs)

        assert new_ticket(proxy, pki)[1] == LIFETIME
        resumed, pairs = wait_until(resumed_in_time)
        assert all(resumed)
        wait_until(lambda: not any(proxy.visit(*pair)[1] for pair in pairs))


def test_a_resumed_client_of_tls_1_3_gets_a_new_ticket(cipherbed, pki, upstream):
    with Proxy(cipherbed, pki, upstream.echo().address) as proxy:
        first, _ = proxy.visit()
        second, resumed = proxy.visit(session=first)
        assert resumed and second.id != first.id and proxy.visit(session=second)[1]


def memory_of(process):
    pieces = []
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            if permissions.startswith("rw"):
                memory.seek(start)
                pieces.append(memory.read(end - start))
    return b"".join(pieces)


def test_an_idle_proxy_wipes_old_ticket_keys(plain, pki, upstream):
    with Proxy(plain, pki, upstream.echo().address, "--session-lifetime", 1) as proxy:

        def keys_of_a_ticket():
            ticket, _ = new_ticket(proxy, pki)
            with proxy.frozen():
                memory = memory_of(proxy.process)
            for name in re.finditer(re.escape(ticket[:16]), memory):
                cipher, mac = (memory[name.end() + at :][:32] for at in (0, 32))
                if hmac.digest(mac, ticket[:-32], "sha256") == ticket[-32:]:
                    return cipher, mac
            return None

        keys = wait_until(keys_of_a_ticket)
        wait_until(lambda: not any(map(memory_of(proxy.process).__contains__, keys)))
