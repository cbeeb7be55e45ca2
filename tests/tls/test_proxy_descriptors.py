"""With no descriptors left, the proxy sheds clients, counts them, says so and recovers."""

import os
import resource
from contextlib import ExitStack

from tls.proxying import (
    PATIENCE,
    Proxy,
    file_limit,
    first_free_descriptor,
    is_at_rest,
    receive,
    wait_until,
)


def test_inherited_descriptors_leave_room_for_fewer_clients(cipherbed, pki, upstream):
    def inherit():
        for number in range(20, 180):
            os.dup2(2, number)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    options = "--workers", 2, "--handshake-timeout", PATIENCE
    popen = {"preexec_fn": inherit, "close_fds": False}
    with Proxy(cipherbed, pki, upstream.echo().address, *options, **popen) as proxy:

        def counted_all():
            counters = proxy.counters()
            return counters["accepted"] + counters["refused"] == 300 and counters

        with ExitStack() as stack:
            clients = [stack.enter_context(proxy.dial()) for _ in range(300)]
            accepted = wait_until(counted_all)["accepted"]
            assert 0 < accepted <= (256 - 160) / 2
            assert f"refusing clients: {accepted} connections are open" in proxy.log()
            assert "`ulimit -n`" in proxy.log() and len(proxy.log().splitlines()) < len(clients) / 4
        proxy.settled(accepted)
        assert proxy.echoes()
        proxy.process.terminate()
        assert proxy.process.wait(PATIENCE) == 0


def test_descriptors_that_run_out_later(cipherbed, pki, upstream):
    with Proxy(cipherbed, pki, upstream.echo().address) as proxy, proxy.connect() as bystander:
        bystander.sendall(b"ping")
        assert receive(bystander, 4) == b"ping"
        with file_limit(proxy.process, first_free_descriptor(proxy.process)):
            for _ in range(20):
                with proxy.dial() as shed:
                    assert shed.recv(1) == b""
            wait_until(lambda: proxy.counters()["refused"] == 20)
            assert "refusing clients: Too many open files" in proxy.log()
            bystander.sendall(b"pong")
            assert receive(bystander, 4) == b"pong"
        assert proxy.echoes()


def test_with_no_descriptor_even_to_shed_clients_wait(plain, pki, upstream):
    with Proxy(plain, pki, upstream.echo().address, "--workers", 2) as proxy:
        with file_limit(proxy.process, 3):
            waiting = proxy.dial()
            wait_until(lambda: "who must wait: Too many open files" in proxy.log())
            wait_until(lambda: is_at_rest(proxy.process))
        assert proxy.echoes(over=waiting)
        proxy.settled(1)
        resource.prlimit(proxy.process.pid, resource.RLIMIT_NOFILE, (3, 3))
        with proxy.dial():
            proxy.process.terminate()
            assert proxy.process.wait(PATIENCE) == 0
