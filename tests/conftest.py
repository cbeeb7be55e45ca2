"""Fixtures that run the command line, and the settings that keep property tests repeatable."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import hypothesis
import hypothesis.configuration
import jsonschema
import pytest
from fiat.families import KeyServer
from support.capabilities import RUNNABLE
from support.library import BUILD, ROOT, Backend, CipherbedError, Status

pytest.register_assert_rewrite("tls.proxying")

hypothesis.configuration.set_hypothesis_home_dir(BUILD / "cache/hypothesis")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

# Set-up unpacks the servers that the machine lacks beside the Python environment.
os.environ["PATH"] += f":{Path(sys.prefix).parent / 'unpacked/bin'}"

SCHEMA = json.loads((ROOT / "docs/result.schema.json").read_text())


class CommandLine:
    """Runs one build's `cipherbed`. Output is text unless bytes are given as `input`."""

    def __init__(self, build):
        self.build = Path(build)
        self.program = self.build / "bin/cipherbed"

    def __call__(self, *arguments, input=None, env=None, timeout=300, **options):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=b"" if input is None else input,
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=timeout,
            **options,
        )
        done.stderr = done.stderr.decode(errors="replace")
        if input is None:
            done.stdout = done.stdout.decode(errors="replace")
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    def results(self, *arguments, status=0, **options):
        """The command's result file, which must follow the schema."""
        done = self(*arguments, "--json", "-", **options)
        assert done.returncode == status, done.stderr
        results = json.loads(done.stdout)
        jsonschema.validate(results, SCHEMA)
        return results

    def refusal(self, *arguments, **options):
        """The one line with which the command must refuse, having written nothing else."""
        done = self(*arguments, **options)
        assert (done.returncode, len(done.stdout)) == (2, 0), done.stderr
        [line] = done.stderr.splitlines()
        return line

    def plugin(self, name):
        return self.build / "tests" / f"{name}.so"


@pytest.fixture(scope="session")
def plain():
    """The build that users get."""
    return CommandLine(BUILD)


@pytest.fixture(scope="session", params=["plain", "sanitize"])
def cipherbed(request):
    """Runs the test twice: on the build that users get, and under ASan and UBSan."""
    return CommandLine(BUILD if request.param == "plain" else BUILD / "sanitize")


@pytest.fixture(scope="module")
def spec_of(plain, tmp_path_factory):
    """Gives the spec that opens a backend here; for `keyserver`, it starts a server.

    It skips the test if the backend is unavailable. In CI, only for want of hardware.
    """

    @cache
    def spec_of(name):
        spec = name
        if name == "keyserver":
            socket = tmp_path_factory.mktemp("keyserver") / "socket"
            spec = servers.enter_context(KeyServer(plain, socket, "fiat")).spec
        try:
            Backend(spec).close()
        except CipherbedError as error:
            if error.status != Status.UNAVAILABLE or (name in RUNNABLE and os.environ.get("CI")):
                raise
            pytest.skip(f"{name} is unavailable: {error.message}")
        return spec

    with ExitStack() as servers:
        yield spec_of


@pytest.fixture(scope="session")
def shared():
    """The folder of public test data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("this needs the public test data in ../shared, which is absent")
    return folder
