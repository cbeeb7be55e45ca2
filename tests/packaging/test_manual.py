"""The man page and the completion, beside the --help that comes from the same tables."""

import importlib
import re
import subprocess

import pytest
from cli.test_common import commands_of
from support.library import ROOT


@pytest.fixture
def manual(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "mk/packaging")
    return importlib.import_module("installer.manual")


def rendered(page):
    command = ["groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=1000n"]
    done = subprocess.run(command, input=page, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def test_every_command_has_the_options_that_its_help_lists(manual, plain):
    program = manual.describe(plain.program)
    assert list(program.commands) == commands_of(plain)
    sections = re.split(r"\n   (\w+)\n", rendered(manual.man_page(program)))
    for name, section in zip(sections[1::2], sections[2::2], strict=True):
        listed = re.findall(r"^  (?:-\w[ \w]*, )?(--[\w-]+)", plain(name, "--help").stdout, re.M)
        offered = [flag for flag in manual.flags(program.commands[name]) if flag.startswith("--")]
        assert offered == sorted({"--help", *listed}), name
        assert all(flag in section for flag in listed if flag != "--help"), name
        assert f"cipherbed {name}" in section.partition("Examples:")[2], name
    assert sections[1::2] == commands_of(plain)


@pytest.mark.parametrize("text", [".SH x", "'br x", r"a\fBb \" c", "`a` --b='~/c^'"])
def test_text_never_becomes_markup(manual, text):
    syntax = manual.Syntax(text, text, f"  {text}\n", {text: text})
    overview = manual.Syntax("cipherbed", "cipherbed tests.")
    page = rendered(manual.man_page(manual.Program("1", overview, {"list": syntax})))
    assert page.count(text) == 5
