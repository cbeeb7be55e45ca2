"""A peer that reads slowly gets every byte, though the kernel holds them for seconds."""

import contextlib
import random
import socket
import threading
import time

import pytest
from tls.proxying import PATIENCE, ManualClient, Proxy, receive, reset, strict_context, wait_until

LARGE = random.Random(1).randbytes(1 << 20) * 12  # more than the kernel's buffers take
SMALL = LARGE[: 400 << 10]  # fits in the proxy's send buffer, and not in a narrow peer's
LINGER_SECONDS = 5


def narrow(connection):
    """With a small receive buffer, each read soon shows on the wire."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16 << 10)
    connection.settimeout(PATIENCE)
    return connection


def narrow_client(proxy):
    plain = narrow(socket.socket())
    plain.connect((proxy.host, proxy.port))
    return proxy.connect(over=plain)


def send_in_background(connection, data):
    def send():
        with contextlib.suppress(OSError):
            connection.sendall(data)

    thread = threading.Thread(target=send, daemon=True)
    thread.start()
    return thread


@pytest.mark.parametrize("slow", ["client", "upstream"])
def test_a_steady_reader_is_not_idle(plain, pki, upstream, slow):
    narrow(upstream.listener)
    with Proxy(plain, pki, upstream.address, "--idle-timeout", 2) as proxy:
        with narrow_client(proxy) as client, upstream.accept() as server:
            reader, writer = (client, server) if slow == "client" else (server, client)
            writing, data = send_in_background(writer, LARGE), b""
            for _ in range(60):
                data += receive(reader, 5000)
                time.sleep(0.05)
            data += receive(reader, len(LARGE) - len(data))
            writing.join()
        assert len(data) == len(LARGE) and data == LARGE
        assert proxy.settled(1)["timeouts"] == 0


def test_a_reader_that_stops_is_idle(cipherbed, pki, upstream):
    with (
        Proxy(cipherbed, pki, upstream.address, "--idle-timeout", 0.5) as proxy,
        narrow_client(proxy),
        upstream.accept() as server,
    ):
        send_in_background(server, LARGE)
        assert proxy.settled(1)["timeouts"] == 1


def test_a_client_that_talks_to_a_failed_upstream_still_gets_the_answer(plain, pki, upstream):
    with Proxy(plain, pki, upstream.address) as proxy, narrow_client(proxy) as client:
        with upstream.accept() as server:
            server.sendall(SMALL)
            wait_until(lambda: proxy.counters()["bytes_to_clients"] == len(SMALL))
            reset(server)
        for _ in range(10 * (LINGER_SECONDS + 1)):
            client.sendall(b"more")
            time.sleep(0.1)
        assert receive(client, len(SMALL)) == SMALL


@pytest.mark.parametrize("upstream_reads", [True, False])
def test_an_upload_outlasts_its_client(cipherbed, pki, upstream, upstream_reads):
    narrow(upstream.listener)
    timeout = PATIENCE if upstream_reads else 1
    with Proxy(cipherbed, pki, upstream.address, "--idle-timeout", timeout) as proxy:
        client = ManualClient(proxy, strict_context(pki, "1.2"))
        with client.socket:
            client.call(client.tls.write, SMALL)
            client.send_close_notify()
        with upstream.accept() as server:
            wait_until(lambda: proxy.counters()["bytes_to_upstream"] == len(SMALL))
            for _ in range(5 if upstream_reads else 2):  # by which the proxy finds the client gone
                server.sendall(b"working")
                time.sleep(0.05)
            assert not upstream_reads or receive(server) == SMALL
            assert proxy.settled(1)["timeouts"] == (not upstream_reads)
