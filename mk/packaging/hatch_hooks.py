"""Hatchling's hooks: make names the wheel's dependencies, and builds its contents."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


def make(root: str, *arguments: str, capture: bool = False) -> str:
    for tool in ("make", os.environ.get("CC", "cc").split()[0]):
        if not shutil.which(tool):
            sys.exit(f"cipherbed cannot be built: {tool} is not installed")
    # pip isolates its build through PYTHONPATH, which would hide the packages of make's own venv.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        ["make", "NO_APT=1", f"PYTHON={os.path.realpath(sys.executable)}", *arguments],
        cwd=root,
        env=environment,
        stdout=subprocess.PIPE if capture else None,
        text=True,
        close_fds=False,  # the job server of `make wheel`
        check=False,
    )
    if done.returncode != 0:
        sys.exit(done.returncode)  # make has said why, and a traceback would bury that
    return done.stdout or ""


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        lines = make(self.root, "--silent", "wheel-requirements", capture=True)
        metadata["dependencies"] = lines.split()


class Contents(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit("cipherbed has no editable install: run make, and put build/bin on PATH")
        self.scratch = tempfile.TemporaryDirectory(prefix="cipherbed-wheel-")
        tree = Path(self.scratch.name)
        make(self.root, "wheel-tree", f"WHEEL_TREE={tree}")

        # Nothing links to Python, so the wheel serves every version of it.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data.update(tag=f"py3-none-{platform}", pure_python=False)
        build_data["force_include"][str(tree)] = "cipherbed"
        for file in ("share/man/man1/cipherbed.1", "share/bash-completion/completions/cipherbed"):
            build_data["shared_data"][str(tree / file)] = file

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
