"""A tree of files that is planned whole, then written, and can be removed again."""

import contextlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

MANIFEST = Path("share/cipherbed/installed-files")
# Written by python/launcher.sh, and by a user's `import cipherbed`.
BYTECODE = ("libexec/cipherbed/venv/pycache", "libexec/cipherbed/python/cipherbed/__pycache__")


class InstallError(Exception):
    pass


@dataclass(frozen=True)
class Text:
    text: str
    executable: bool = False


@dataclass(frozen=True)
class Link:
    target: str


# For each path under the root: a file to copy, text to write, or a symbolic link.
Entry = Path | Text | Link
Tree = dict[Path, Entry]


def write_entry(entry: Entry, path: Path) -> None:
    """By renaming, since the file that it replaces may be a running program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    try:
        if isinstance(entry, Link):
            partial.symlink_to(entry.target)
        elif isinstance(entry, Text):
            partial.write_text(entry.text, encoding="utf-8")
            partial.chmod(0o755 if entry.executable else 0o644)
        else:
            shutil.copyfile(entry, partial)
            partial.chmod(0o755 if entry.stat().st_mode & 0o100 else 0o644)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(tree: Tree, root: Path) -> None:
    os.umask(0o022)
    for path, entry in tree.items():
        write_entry(entry, root / path)


def read_manifest(root: Path) -> set[Path]:
    lines = (root / MANIFEST).read_text(encoding="utf-8").splitlines()
    paths = {Path(line) for line in lines if line}
    for path in paths:
        if path.is_absolute() or ".." in path.parts:
            raise InstallError(f"{root / MANIFEST} names {path}, which is outside {root}")
    return paths


def write_manifest(paths: set[Path], root: Path) -> None:
    write({MANIFEST: Text("".join(f"{path}\n" for path in sorted(paths)))}, root)


def remove(paths: set[Path], root: Path) -> None:
    """A folder goes only if that leaves it empty."""
    for folder in BYTECODE:
        shutil.rmtree(root / folder, ignore_errors=True)
    for path in sorted(paths, reverse=True):
        if (root / path).is_dir() and not (root / path).is_symlink():
            with contextlib.suppress(OSError):
                (root / path).rmdir()
        else:
            (root / path).unlink(missing_ok=True)


def install(tree: Tree, root: Path) -> None:
    """The manifest lists the files, and the folders that were made for them. It is written first,
    so that an interrupted installation can be removed too."""
    before = read_manifest(root) if (root / MANIFEST).exists() else set()
    files = {*tree, MANIFEST}
    folders = {folder for path in files for folder in path.parents[:-1]}
    ours = files | {
        folder for folder in folders if folder in before or not (root / folder).exists()
    }
    write_manifest(ours | before, root)
    write(tree, root)
    remove(before - ours, root)
    write_manifest(ours, root)


def uninstall(root: Path) -> None:
    if not (root / MANIFEST).exists():
        raise InstallError(
            f"cipherbed is not installed in {root}; give the same PREFIX and DESTDIR"
        )
    paths = read_manifest(root)
    last = paths & {MANIFEST, *MANIFEST.parents}
    remove(paths - last, root)
    remove(last, root)
