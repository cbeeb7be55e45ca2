import runpy

from support.library import ROOT

target_rows = runpy.run_path(str(ROOT / "tools/x86_targets.py"))["target_rows"]


def entry(backend, op, size, batch, cycles, **more):
    figures = {"cycles_per_op": cycles, "cycles_per_byte": cycles / size, "disturbed": False}
    return {"backend": backend, "op": op, "size": size, "batch": batch, **figures, **more}


def test_each_row_is_against_the_best_peer_at_that_point():
    _, fast, lowest = target_rows(
        [
            entry("aesni", "aes-128-ctr", 16384, 16, 3000, floor_cycles_per_op=2500),
            entry("ipp", "aes-128-ctr", 16384, 16, 9000),
            entry("openssl", "aes-128-ctr", 16384, 16, 6000),
            entry("openssl", "aes-128-ctr", 64, 16, 10),
            entry("aesni", "sha1", 1500, 1, 100),
            entry("ipp", "sha1", 1500, 1, 100),
            entry("aesni", "aes-128-cbc-enc", 1504, 1, 100),
            entry("ipp", "aes-128-cbc-enc", 1504, 1, 96, disturbed=True),
        ]
    )
    assert fast[4:] == ["0.366 openssl", "2.00x", "1.8x", "1.20x", "met"]
    assert lowest[0] == "aes-128-cbc-enc (lowest of 2)"
    assert lowest[5:] == ["0.96x", "0.97x", "", "MISSED, shared core"]
