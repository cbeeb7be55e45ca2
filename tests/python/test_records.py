"""check, cross, bench and assert_conforms, from Python."""

import json
import shutil

import pytest
from cipherbed import BadInput, CipherbedError, assert_conforms, bench, check, cross
from support.library import ROOT

VECTORS = ROOT / "vectors/hashes.vec"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / shutil.copy(ROOT / "backends/example/example.py", "mine.py")


@pytest.fixture
def faulty(mine):
    mine.write_text(mine.read_text().replace("len(key) > 64", "len(key) >= 64"))
    return mine


def assert_flat(records):
    assert records and all(record.keys() == records[0].keys() for record in records)
    assert {type(v) for each in records for v in each.values()} <= {
        str,
        int,
        float,
        bool,
        type(None),
    }


def test_the_example_conforms(mine):
    assert_conforms(mine, ["sha256", "hmac-sha256"], files=VECTORS)


def test_a_fault_is_an_assertion_that_names_the_case(faulty):
    with pytest.raises(AssertionError, match=r"hmac-sha256: \d+ failed(.|\n)*differs at byte 0"):
        assert_conforms(faulty, files=VECTORS)


def test_a_skip_is_no_pass(mine):
    with pytest.raises(AssertionError, match="sha1: every case was skipped"):
        assert_conforms(mine, "sha1,sha256", files=VECTORS)
    with pytest.raises(AssertionError, match="table: every case was skipped"):
        assert_conforms([mine, "table"], files=VECTORS)


def test_check_gives_failures_as_records_and_can_keep_the_file(faulty):
    records = check([faulty, "ref"], "*sha256", files=[VECTORS], full=True, json="kept.json")
    assert_flat(records)
    assert [(each["backend"], each["op"]) for each in records if each["failed"]] == [
        (str(faulty), "hmac-sha256")
    ]
    assert len(json.loads(faulty.with_name("kept.json").read_text())["checks"]) == len(records) == 4


def test_cross_repeats_from_its_seed(faulty):
    records = cross(faulty, "hmac-sha256", kind="hmac-keys", rounds=1)
    assert_flat(records)
    assert records[0]["failed"]
    assert records == cross(
        faulty, "hmac-sha256", kind="hmac-keys", rounds=1, seed=records[0]["seed"]
    )


def test_bench_has_a_record_for_a_wrong_backend_too(mine):
    mine.with_name("wrong.py").write_text("def sha256(data): return bytes(32)")
    records = bench([mine, "wrong.py", "ref"], "sha256", size=[64], batch=4, seconds=0.3)
    assert_flat(records)
    own, ref, wrong = records
    assert own["device_ops_per_second"] > own["ops_per_second"] > 0
    assert ref["lead_over"] == str(mine) and not ref["failed"]
    assert (wrong["failed"], wrong["ops_per_second"]) == (True, None) and wrong["reason"]


def test_bad_input_is_an_exception(mine):
    with pytest.raises(BadInput, match="no option '--secnds'"):
        check("ref", secnds=1)
    mine.write_text("def sha256(")
    with pytest.raises(BadInput, match=r"mine.py:1: SyntaxError"):
        check([mine, "ref"], "sha256", files=VECTORS)
    mine.write_text("while True: pass")
    with pytest.raises(CipherbedError, match=r"mine.py: the worker hung"):
        check([mine, "ref"], "sha256", files=VECTORS, timeout=1)
