"""Quick runs of the studies."""

import json

import pytest


@pytest.fixture
def study(plain, tmp_path):
    """Runs a study quickly into tmp_path, and gives its JSON with the experiments by name."""

    def run(name, *arguments, status=0, **options):
        done = plain("study", name, "--quick", "-o", tmp_path, *arguments, **options)
        assert done.returncode == status, done.stderr
        data = json.loads((tmp_path / f"{name}.json").read_text())
        data["experiments"] = {each["name"]: each for each in data["experiments"]}
        return data

    return run
