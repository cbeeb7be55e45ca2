"""The paper's two tiers: nginx workers, each with one certificate, and the key server."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from fiat.families import KeyServer
from support import tls

EXPONENTS = (3, 5, 7, 11)
PAGE = b"served after a batched handshake"


def test_real_clients_share_batches_through_nginx(plain, tmp_path):
    certs, trusted = tmp_path / "certs", tmp_path / "trusted.pem"
    assert plain("certs", "--out", certs, "--count", len(EXPONENTS)).returncode == 0
    trusted.write_text("".join(path.read_text() for path in certs.glob("*.crt")))

    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "rsa.sock"
        # With this timeout, a handshake ends only as one of a group.
        server = stack.enter_context(KeyServer(plain, path, "fiat:b=4:timeout=3600s"))
        ports = []
        for e in EXPONENTS:
            folder = tmp_path / str(e)
            folder.mkdir()
            (folder / "page").write_bytes(PAGE)
            provider = tls.Provider(plain.build, folder, rsa_backend=f"{server.spec}:patience=60")
            files = tls.Identity(certs / f"e{e}.crt", certs / f"e{e}.key", None)
            ports.append(stack.enter_context(tls.nginx(folder, files, provider.env, 2)).port)

        def get_together(clients, version, *options):
            with ThreadPoolExecutor(len(ports)) as pool:
                pages = [
                    pool.submit(get, port, trusted, "/page", version, *options)
                    for get, port in zip(clients, ports, strict=True)
                ]
            assert all(PAGE in page.result() for page in pages)

        def batched(groups):
            counts = {"grouped_jobs": 4 * groups, "single_jobs": 0, "groups": groups}
            return counts.items() <= server.counters()["counters"].items()

        get_together(tls.CLIENTS, "1.3")
        get_together(tls.CLIENTS[::-1], "1.2")
        get_together([tls.get_by_s_client] * 4, "1.2", "-cipher", "AES128-SHA")  # RSA decrypts
        assert batched(3)

        server.kill()
        server.start()
        get_together(tls.CLIENTS, "1.3")
        assert batched(1)
