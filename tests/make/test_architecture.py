"""Each rule of mk/architecture.py passes a sound tree, and names what is wrong in another."""

import graphlib
import runpy
import subprocess
import sys

import pytest
from support.library import ROOT

SCRIPT = ROOT / "mk/architecture.py"
HEADER = "harness/include/cipherbed/cipherbed.h"
SOUND = {
    HEADER: (ROOT / HEADER).read_text(),
    "harness/core/a.h": "#include <cipherbed/cipherbed.h>\n#include <stdio.h>",
    "harness/core/a.c": '#include "harness/core/a.h"\n#include "generated.h"',
    "harness/core/b.h": "/* A shared, public key shall decode 0x1ecb, and vice versa. */",
    "harness/core/b.c": '#include "b.h"\n#include "a.h"',
    "harness/ops/rsa/key.c": "/* RSA */",
    "cell/sim/x.h": "/* AES */",
    "tests/x.c": '#include "cell/sim/x.h"\n#include "harness/core/a.h"',
}


@pytest.fixture
def problems(tmp_path):
    def problems(rule, changes):
        files = SOUND | changes
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [sys.executable, SCRIPT, rule, *files]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == bool(done.stderr)
        return done.stderr.splitlines()

    return problems


@pytest.mark.parametrize("rule", ["includes", "names"])
def test_a_sound_tree_passes(problems, rule):
    assert problems(rule, {}) == []


def test_the_table_itself_points_one_way():
    table = runpy.run_path(str(SCRIPT))["MAY_INCLUDE"]
    graph = {folder: allowed.split() for folder, allowed in table.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(table)


def test_a_circle_through_sources_is_found(problems):
    changes = {"harness/core/a.c": '#include "c.h"', "harness/core/c.h": '#include "b.h"'}
    [line] = problems("includes", changes)
    for first, second in "ac", "cb", "ba":
        assert f"harness/core/{first} -> harness/core/{second}" in line


@pytest.mark.parametrize(
    "name", ['"harness/core/a.h"', "<harness/core/a.h>", '"../../harness/core/a.h"']
)
def test_an_include_that_the_table_lacks_is_found(problems, name):
    assert problems("includes", {"cell/sim/x.c": f"\n#include {name}"}) == [
        "cell/sim/x.c:2: cell may not include harness/core/a.h"
    ]


@pytest.mark.parametrize("path", ["new/x.c", "harness/new/x.c"])
def test_a_new_folder_must_join_the_table(problems, path):
    [line] = problems("includes", {path: ""})
    assert line.startswith(f"{path}: its folder is not in MAY_INCLUDE")


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("case CB_GHASH:", "GHASH"),
        ("bool is_rsa;", "rsa"),
        ('"aes128"', "aes"),
        ("/* SHA-256 */", "SHA"),
        ("/* two HMACs */", "HMAC"),
        ("runGcmJob()", "Gcm"),
    ],
)
def test_an_algorithms_name_is_found(problems, text, word):
    [line] = problems("names", {"harness/check/x.c": text})
    assert line.startswith(f"harness/check/x.c:1: names {word},")


def test_a_new_algorithm_needs_no_edit(problems):
    source = {"harness/cli/x.c": "Twofish\nQ-999\nverify(q);"}
    assert problems("names", source) == []
    header = SOUND[HEADER] + "enum { CB_TWOFISH_ENC = 0x7001, CB_Q999_VERIFY = 0x7002 };"
    assert len(problems("names", source | {HEADER: header})) == 2
