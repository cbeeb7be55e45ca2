"""What an installation and a wheel hold. The build's folders are taken whole, so a new program or
backend needs no change here."""

import filecmp
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from . import environment, manual, stubs
from .tree import Entry, InstallError, Link, Text, Tree

CHECKOUT = Path(__file__).resolve().parents[3]
LAUNCHER = CHECKOUT / "python/launcher.sh"
FOLDERS = ("bin", "lib", "libexec", "share")
DOCS = Path("share/doc/cipherbed")
VENV = Path("libexec/cipherbed/venv")
PACKAGE = Path("libexec/cipherbed/python/cipherbed")
VECTORS_PACKAGE = "cryptography-vectors"
EXAMPLES = ("example.c", "example.py", "rust", "verilog")

LEFT_OUT = {VENV, Path("lib/carried"), Path("share/cipherbed/vectors.list"), DOCS / "rust/target"}

# Links to folders of which only a part is needed at run time.
PARTS_NEEDED = {
    PACKAGE.parent: [PACKAGE.name],
    Path("lib/ppu/programs"): ["bin", "lib"],
    Path("lib/ppu/root"): [
        "lib64/ld64.so.1",
        *(f"lib*/lib{name}.so.[0-9]" for name in ("c", "m", "dl", "pthread")),
    ],
}

PKG_CONFIG = """\
prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
backenddir=${{libdir}}/cipherbed

Name: cipherbed
Description: One batch ABI for SSL's cryptography on unlike hardware
Version: {version}
Cflags: -I${{includedir}}
Libs: -L${{libdir}} -lcipherbed
"""


def walk(source: Path, path: Path) -> Iterator[tuple[Path, Path]]:
    """Each file at or below `source`, following links, with its place at or below `path`."""
    if path in LEFT_OUT or source.name == "__pycache__":
        return
    if not source.exists():
        raise InstallError(f"{source} is missing, or a broken link. Fix: run make")
    if source.is_dir():
        for pattern in PARTS_NEEDED.get(path, ["*"]):
            for child in sorted(source.glob(pattern)):
                yield from walk(child, path / child.relative_to(source))
    else:
        yield path, source


def with_installed_remedies(text: str) -> str:
    """Errors name their fix, and away from the checkout make is none."""
    text = text.replace("run 'make setup'", "install cipherbed again, with its dependencies")
    return re.sub(r"\brun make\b", "build and install cipherbed again", text)


def built_entry(source: Path, path: Path, build: Path) -> Entry:
    """A link stays one only if what it points to is installed too."""
    real = source.resolve()
    if source.is_symlink() and any(real.is_relative_to(build / folder) for folder in FOLDERS):
        return Link(os.path.relpath(real, build / path.parent))
    is_launcher = path.parts[0] == "libexec" and filecmp.cmp(real, LAUNCHER, shallow=False)
    if is_launcher or source.suffix in (".unavailable", ".py"):
        return Text(with_installed_remedies(real.read_text(encoding="utf-8")), is_launcher)
    return real


def licences(build: Path, venv: Path) -> Tree:
    tree: Tree = {
        DOCS / "LICENSE": CHECKOUT / "LICENSE",
        DOCS / "NOTICE": CHECKOUT / "mk/packaging/NOTICE",
    }
    ipp = environment.find(venv, "ipp-crypto-static")
    if ipp and (build / "lib/cipherbed/ipp.so").exists():
        tree[DOCS / "LICENSE.ipp"] = Text(ipp.read_text("LICENSE.txt") or "")
    glibc = Path("/usr/share/doc/libc6-ppc64-cross/copyright")
    if glibc.exists() and (build / "lib/cipherbed/ppu.so").exists():
        tree[DOCS / "LICENSE.glibc"] = glibc
    return tree


def common(build: Path, venv: Path) -> Tree:
    build = build.resolve()
    program = build / "bin/cipherbed"
    if not program.exists():
        raise InstallError(f"{program} has not been built. Fix: run make")
    tree: Tree = {
        path: built_entry(source, path, build)
        for folder in FOLDERS
        for path, source in walk(build / folder, Path(folder))
    }
    tree.update(walk(CHECKOUT / "harness/include", Path("include")))
    tree.update(walk(CHECKOUT / "docs", DOCS))
    for name in EXAMPLES:
        tree.update(walk(CHECKOUT / "backends/example" / name, DOCS / name))
    tree[PACKAGE / "calls.pyi"] = Text(stubs.calls())
    tree.update(licences(build, venv))

    described = manual.describe(program)
    backends = sorted(file.stem for file in (build / "lib/cipherbed").glob("*.so"))
    tree[Path("lib/pkgconfig/cipherbed.pc")] = Text(PKG_CONFIG.format(version=described.version))
    tree[Path("share/man/man1/cipherbed.1")] = Text(manual.man_page(described))
    tree[Path("share/bash-completion/completions/cipherbed")] = Text(
        manual.bash_completion(described, backends)
    )
    return tree


def for_prefix(build: Path, venv: Path, packages: list[str]) -> Tree:
    # The few files that are used of the vectors' package are in share/ already.
    needed = [package for package in packages if not package.startswith(f"{VECTORS_PACKAGE}==")]
    python = environment.environment(venv, needed)
    return common(build, venv) | {VENV / path: entry for path, entry in python.items()}


def without_link(link: Link, path: Path, tree: Tree) -> Entry:
    """A copy; but a program finds its files by where it lies, so a script starts it there."""
    target = Path(os.path.normpath(path.parent / link.target))
    if target.parts[0] not in ("bin", "libexec"):
        return tree[target]
    script = f'#!/bin/sh\nexec "$(dirname -- "$0")"/{shlex.quote(link.target)} "$@"\n'
    return Text(script, executable=True)


def for_wheel(build: Path, venv: Path) -> Tree:
    """The package `cipherbed`: its modules, and bin/, lib/ and the rest beside them. The published
    vectors are only listed, because the package cryptography-vectors holds them; but one that the
    bundle renames is copied, since its name tells its algorithm."""
    site = environment.site_packages(venv)
    whole = common(build, venv)
    tree: Tree = {}
    published = []
    for path, entry in whole.items():
        if (
            site
            and isinstance(entry, Path)
            and entry.is_relative_to(site / "cryptography_vectors")
            and entry.name == path.name
        ):
            published.append(f"{entry.relative_to(site)}\n")
        elif path.is_relative_to(PACKAGE):
            tree[path.relative_to(PACKAGE)] = entry
        else:
            tree[path] = without_link(entry, path, whole) if isinstance(entry, Link) else entry
    if not published:
        raise InstallError(f"{VECTORS_PACKAGE} is missing. Fix: run make with access to PyPI")
    tree[Path("published-vectors.txt")] = Text("".join(published))
    return tree
