"""Runs `cipherbed check` and reads its result."""

import json
from collections import Counter
from dataclasses import dataclass

import jsonschema
from conftest import SCHEMA, CommandLine
from support.library import BUILD, ROOT

SANITIZED = BUILD / "sanitize"
BUNDLE = BUILD / "share" / "cipherbed" / "vectors"
VECTORS = ROOT / "vectors"
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


@dataclass
class Checked:
    status: int
    stdout: str
    stderr: str
    result: dict

    @property
    def checks(self):
        return self.result.get("checks", [])

    @property
    def counts(self):
        return tuple(sum(c[n] for c in self.checks) for n in ("passed", "failed", "skipped"))

    @property
    def passed_by_op(self):
        return +sum((Counter({c["op"]: c["passed"]}) for c in self.checks), Counter())

    @property
    def skip_reasons(self):
        return sum((Counter(c["skip_reasons"]) for c in self.checks), Counter())

    @property
    def notes(self):
        return [f"{note['source']}: {note['text']}" for note in self.result.get("notes", [])]

    @property
    def failures(self):
        return [failure for c in self.checks for failure in c["failures"]]


def check(folder, *arguments, backend="ref", build=SANITIZED):
    """Runs in `folder`, by default under the sanitizers."""
    output = folder / "result.json"
    output.unlink(missing_ok=True)
    chosen = ["--backend", backend] if backend else []
    done = CommandLine(build)("check", *chosen, "--json", output, *arguments, cwd=folder)
    assert done.returncode in (0, 1, 2, 3), done.stderr
    result = json.loads(output.read_text()) if output.exists() else {}
    if result:
        VALIDATOR.validate(result)
    return Checked(done.returncode, done.stdout, done.stderr, result)


def flawed(flaw):
    return f"{SANITIZED}/tests/check-flawed.so:flaw={flaw}"
