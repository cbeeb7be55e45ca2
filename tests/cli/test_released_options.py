"""No command, flag or backend option of a release goes away."""

import json
import re
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("released_options.json").read_text())


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_commands_flags_are_still_offered(plain, command):
    done = plain(command, "--help")
    assert done.returncode == 0, done.stderr
    assert set(RELEASED["commands"][command]) <= set(re.findall(r"--?[a-z][\w-]*", done.stdout))


@pytest.mark.parametrize("backend", RELEASED["backends"])
def test_a_backends_options_are_still_offered(plain, spec_of, backend):
    [listed] = plain.results("list", "--backend", spec_of(backend))["backends"]
    assert set(RELEASED["backends"][backend]) <= {
        each["name"] for each in listed.get("options", [])
    }
