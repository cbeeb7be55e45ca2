"""The example crate, which `make test` builds where there is a cargo for it."""

import tomllib

import pytest
from support.library import ROOT


def test_it_conforms(plain):
    plugin = plain.plugin("example-rust")
    if not plugin.exists():
        pytest.skip("the Rust example was not built: it needs a recent cargo")
    chosen = ["--backend", plugin, "--op", "aes-*-ctr"]
    for command in (["check"], ["cross", "--rounds", 1, "--seed", 1]):
        rows = plain.results(*command, *chosen)["checks"]
        assert {row["op"] for row in rows if row["passed"]} == {
            f"aes-{bits}-ctr" for bits in (128, 192, 256)
        }


def test_its_dependencies_are_pinned_to_crates_io():
    lock = tomllib.loads((ROOT / "backends/example/rust/Cargo.lock").read_text())
    sources = {each["source"] for each in lock["package"] if "checksum" in each}
    assert sources == {"registry+https://github.com/rust-lang/crates.io-index"}
