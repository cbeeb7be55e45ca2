"""Runs `cipherbed check` and reads its result."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass

from support.library import BUILD, ROOT

SANITIZED = BUILD / "sanitize"
BUNDLE = BUILD / "share" / "cipherbed" / "vectors"
VECTORS = ROOT / "vectors"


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
    def failures(self):
        return [failure for c in self.checks for failure in c["failures"]]


def check(folder, *arguments, backend="ref", build=SANITIZED):
    """Runs in `folder`, by default under the sanitizers."""
    output = folder / "result.json"
    output.unlink(missing_ok=True)
    chosen = ["--backend", backend] if backend else []
    command = [build / "bin" / "cipherbed", "check", *chosen, "--json", output, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", timeout=300)
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    assert done.returncode in (0, 1, 2), done.stderr
    result = json.loads(output.read_text()) if output.exists() else {}
    return Checked(done.returncode, done.stdout, done.stderr, result)


def flawed(flaw):
    return f"{SANITIZED}/tests/check-flawed.so:flaw={flaw}"
