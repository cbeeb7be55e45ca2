"""What the project publishes agrees with its reference run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "results"


def test_the_readmes_headlines_are_those_of_the_reference_run(tmp_path):
    readme, chart = shutil.copy(ROOT / "README.md", tmp_path), tmp_path / "chart.svg"
    tool = ROOT / "mk/figures/headlines.py"
    subprocess.run([sys.executable, "-B", tool, RESULTS / "bench.json", readme, chart], check=True)
    assert Path(readme).read_text() == (ROOT / "README.md").read_text()
    assert chart.read_text() == (RESULTS / "headline.svg").read_text()


def test_every_backend_that_needs_no_gpu_was_checked_and_timed():
    runs = [json.loads(path.read_text()) for path in RESULTS.glob("*.json")]
    expected = {path.parent.name for path in ROOT.glob("backends/*/backend.mk")} - {"cuda"}
    checks = [row for run in runs for row in run["checks"]]
    figures = [row for run in runs for row in run["measurements"]]
    assert not [row for row in checks if row["failed"]]
    assert {row["backend"].split(":")[0] for row in checks if row["passed"]} >= expected
    assert {row["backend"].split(":")[0] for row in figures} >= expected
