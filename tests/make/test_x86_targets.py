import runpy

from support.library import ROOT

tool = runpy.run_path(str(ROOT / "mk/figures/x86_targets.py"))


def measured_rows(table, entries):
    _, *rows = tool["target_rows"](entries, tool[table])
    return [row for row in rows if row[-1] != "NOT MEASURED"]


def entry(backend, op, size, batch, cycles, **more):
    figures = {"cycles_per_op": cycles, "cycles_per_byte": cycles / size, "disturbed": False}
    return {"backend": backend, "op": op, "size": size, "batch": batch, **figures, **more}


def test_each_row_is_against_the_best_peer_at_that_point():
    fast, lowest = measured_rows(
        "AVX2_TARGETS",
        [
            entry("aesni", "aes-128-ctr", 16384, 16, 3000, floor_cycles_per_op=2500),
            entry("ipp", "aes-128-ctr", 16384, 16, 9000),
            entry("openssl", "aes-128-ctr", 16384, 16, 6000),
            entry("openssl", "aes-128-ctr", 64, 16, 10),
            entry("aesni", "sha1", 1500, 1, 100),
            entry("ipp", "sha1", 1500, 1, 100),
            entry("aesni", "aes-128-cbc-enc", 1504, 1, 100),
            entry("ipp", "aes-128-cbc-enc", 1504, 1, 96, disturbed=True),
        ],
    )
    assert fast[4:] == ["0.366 openssl", "2.00x", "1.8x", "1.20x", "met"]
    assert lowest[0] == "aes-128-cbc-enc (lowest of 2)"
    assert lowest[5:] == ["0.96x", "0.97x", "", "MISSED, shared core"]


def test_a_lead_far_from_the_floor_is_a_miss_on_avx512():
    ours = entry("aesni", "aes-128-ctr", 16384, 16, 3000, floor_cycles_per_op=2500)
    (row,) = measured_rows(
        "AVX512_TARGETS", [ours, entry("aws-lc", "aes-128-ctr", 16384, 16, 3300)]
    )
    assert row[5:] == ["1.10x", "1x, 1.12x of floor", "1.20x", "MISSED"]


def test_a_target_with_no_figure_is_shown():
    _, *rows = tool["target_rows"]([], tool["AVX512_TARGETS"])
    assert [row[-1] for row in rows] == ["NOT MEASURED"] * len(tool["AVX512_TARGETS"])


def test_guarded_rsa_is_compared_only_with_our_own_bare_rsa():
    costs = {
        ("aesni", False): 200e3,
        ("aesni", True): 250e3,
        ("ipp", False): 300e3,
        ("ipp", True): 1e3,
    }
    entries = [
        entry(name, "rsa-2048-private", 256, 16, cycles, guarded=guarded)
        for (name, guarded), cycles in costs.items()
    ]
    (row,) = measured_rows("AVX512_TARGETS", entries)
    assert row[3:6] == ["200 k", "300 k ipp", "1.50x"]
    line = tool["guarded_line"](entries)
    assert "1.25x the time" in line and line.endswith("MISSED.")
