"""Specs, options, the search for backends, and tables of other versions."""

import ctypes
import shutil

import pytest
from core.scripted import CTable, Scripted, fail
from support import oracle
from support.library import BUILD, Backend, CipherbedError, Job, Status, backend_names, library

REF = BUILD / "lib" / "cipherbed" / "ref.so"


def refusal(opener, *arguments, **keywords):
    with pytest.raises(CipherbedError) as caught:
        opener(*arguments, **keywords)
    return caught.value


def assert_works(backend):
    assert backend.run("sha1", [Job(b"abc")]) == [oracle.expected("sha1", Job(b"abc"))]


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("", []),
        (":size=", [("size", "")]),
        (":colour=a=b c", [("colour", "a=b c")]),
        (":size=1:colour=red:size=2", [("size", "1"), ("colour", "red"), ("size", "2")]),
        (":size=" * 300, [("size", "")] * 300),
    ],
)
def test_options_reach_the_backend(suffix, options):
    with Scripted().start(suffix) as backend:
        assert backend.script.options == options


@pytest.mark.parametrize("suffix", [":", ":size", ":=1", ":size=1:", "::size=1", ":" * 99])
def test_malformed_option(suffix):
    error = refusal(Scripted().start, suffix)
    assert error.status == Status.BAD_ARGUMENT
    assert "key=value" in error.message


def test_unknown_option_is_refused_before_open():
    script = Scripted()
    error = refusal(script.start, ":size=1:color=red")
    assert error.status == Status.BAD_ARGUMENT
    assert "'color'" in error.message and "colour, size" in error.message
    assert script.live_instances == 0


@pytest.mark.parametrize("spec", ["", "nonesuch", "./nonesuch.so", "x" * 5000, "%s%n"])
def test_no_such_backend(spec):
    error = refusal(Backend, spec)
    assert error.status == Status.NOT_FOUND
    assert spec[:50] in error.message


def test_file_that_is_no_backend(tmp_path):
    (tmp_path / "text.so").write_text("not a library")
    error = refusal(Backend, str(tmp_path / "text.so"))
    assert error.status == Status.UNAVAILABLE
    assert error.message and str(tmp_path) not in error.message

    error = refusal(Backend, str(BUILD / "lib" / "libcipherbed.so"))
    assert error.status == Status.UNAVAILABLE
    assert "cb_backend_entry" in error.message


def test_search_path_comes_first_and_lists_each_name_once(tmp_path, monkeypatch):
    built_in = backend_names()
    shutil.copy(REF, tmp_path / "aaa.so")
    (tmp_path / "table.unavailable").write_text("no tables left\nbuy one\n")
    (tmp_path / "notes.txt").touch()
    monkeypatch.setenv("CIPHERBED_BACKEND_PATH", f"{tmp_path}/absent::{tmp_path}")

    assert backend_names() == sorted({"aaa", "ref", "table", *built_in})
    with Backend("aaa") as backend:
        assert_works(backend)
    error = refusal(Backend, "table")
    assert (error.status, error.message, error.fix) == (
        Status.UNAVAILABLE,
        "no tables left",
        "buy one",
    )


def test_backends_own_refusal_is_passed_on():
    def refuse(_options, _count, _info, _instance, error):
        return fail(error, Status.UNAVAILABLE, "no card", "plug it in")

    script = Scripted()
    error = refusal(script.start, open=refuse)
    assert (error.status, error.message, error.fix) == (Status.UNAVAILABLE, "no card", "plug it in")
    assert script.live_instances == 0, "close was called without an open"


@pytest.mark.parametrize("version", [0, 2])
def test_unknown_abi_version(version):
    error = refusal(Scripted().start, abi_version=version)
    assert error.status == Status.UNAVAILABLE
    assert f"version {version}" in error.message


@pytest.mark.parametrize("size", [CTable.submit.offset, ctypes.sizeof(CTable) + 64])
def test_shorter_or_longer_table(size):
    with Scripted().start(size=size) as backend:
        assert backend.info.max_in_flight == 0
        assert_works(backend)


@pytest.mark.parametrize(
    "changes",
    [
        {"size": 0},
        {"size": CTable.run.offset},
        {"size": CTable.run.offset + 4},
        {"name": None},
        {"open": None},
        {"run": None},
        {"submit": lambda *_: Status.OK},
        {"poll": lambda *_: Status.OK},
    ],
)
def test_incomplete_table(changes):
    error = refusal(Scripted().start, **changes)
    assert error.status == Status.UNAVAILABLE
    assert "incomplete" in error.message


def test_hash_backend_needs_no_key_functions():
    with Scripted().start(prepare_key=None, free_key=None, summary=None) as backend:
        assert_works(backend)


def test_info_and_capabilities(spy):
    assert (spy.info.name, spy.info.summary) == (b"scripted", b"a test")
    assert [option.name for option in spy.info.options[: spy.info.option_count]] == [
        b"colour",
        b"size",
    ]
    assert spy.capability("aes-192-ctr").algorithm == 0x0105
    assert spy.capability("rsa-777-public").algorithm == 0x0502
    assert not any(spy.capability(0x0105_0000 + bits) for bits in (64, 160, 320))


def test_null_pointers():
    handle = ctypes.c_void_p()
    assert library().cb_open(None, handle, None) == Status.BAD_ARGUMENT
    assert library().cb_open(b"ref", None, None) == Status.BAD_ARGUMENT
    assert library().cb_open(b"nonesuch", handle, None) == Status.NOT_FOUND
    assert library().cb_run(None, None, None) == Status.BAD_ARGUMENT
    assert library().cb_submit(None, None, None) == Status.BAD_ARGUMENT
    assert library().cb_poll(None, None, 1, None) == Status.BAD_ARGUMENT
    library().cb_close(None)
    library().cb_key_free(None)
