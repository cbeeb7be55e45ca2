"""A Python environment that holds copies of the build's packages, so that installing needs no
network. It has no scripts, so it does not depend on where it lies."""

import re
import sys
from importlib import metadata
from pathlib import Path

from .tree import InstallError, Link, Text, Tree


def site_packages(venv: Path) -> Path | None:
    return next(venv.resolve().glob("lib/python*/site-packages"), None)


def find(venv: Path, requirement: str) -> metadata.Distribution | None:
    name = re.split(r"[^\w.-]", requirement)[0]
    site = site_packages(venv)
    return next(iter(metadata.distributions(name=name, path=[str(site)])), None) if site else None


def with_dependencies(venv: Path, requirements: list[str]) -> list[metadata.Distribution]:
    """A dependency that pip left out is taken to be for another platform."""
    found: dict[str, metadata.Distribution] = {}
    waiting = list(requirements)
    while waiting:
        package = find(venv, waiting.pop())
        if package and package.name not in found:
            found[package.name] = package
            waiting += [need for need in package.requires or [] if not re.search("extra *==", need)]
    return list(found.values())


def environment(venv: Path, requirements: list[str]) -> Tree:
    site = site_packages(venv)
    missing = [requirement for requirement in requirements if not find(venv, requirement)]
    if not site or missing:
        print(
            f"install: report and the other Python commands lack {' '.join(missing)}."
            " Fix: run 'make setup', and install again",
            file=sys.stderr,
        )
    if not site:
        return {}
    python = (venv / "bin/python").resolve()
    if not python.exists():
        raise InstallError(f"the interpreter of {venv} is gone. Fix: run 'make setup'")
    tree: Tree = {
        Path("bin/python"): Link(str(python)),
        Path("pyvenv.cfg"): Text(f"home = {python.parent}\ninclude-system-site-packages = false\n"),
    }
    for package in with_dependencies(venv, requirements):
        for file in package.files or []:
            if file.parts[0] != ".." and file.suffix != ".pyc":
                tree[site.relative_to(venv.resolve()) / file] = site / file
    return tree
