"""A design: its source files, the settings that they need, and its top module."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import layout
from ..errors import InputError
from .cache import Ingredient

SBOXES = ("shallow", "tower", "gf22_4", "table")  # ours, with the default first

_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.S)
_MODULE = re.compile(r"\bmodule\s+(?:automatic\s+)?([A-Za-z_]\w*)")
_INCLUDE = re.compile(r'(?:[`#]\s*include\s*|\$readmem[bh]\s*\(\s*)"([^"\n]+)"')
_DEFINITION = re.compile(r"[A-Za-z_]\w*(=[\w'.-]*)?")
_CLOCK = re.compile(r"(\w+_|i)?(a?clk|clock)(_?(i|in))?", re.I)


def code(path: Path) -> str:
    """The file without its comments, but with all its lines."""
    try:
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return _COMMENT.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)


def with_includes(files: Iterable[Path], folders: Sequence[Path]) -> list[Path]:
    """The files, and any that they may read by name. It serves Verilog and C++ alike."""
    found = {file.resolve(): file for file in files}
    for file in (pending := list(found.values())):
        for name in _INCLUDE.findall(code(file)):
            for path in (folder / name for folder in (Path(), file.parent, *folders)):
                if path.is_file() and found.setdefault(path.resolve(), path) is path:
                    pending.append(path)
    return pending


@dataclass
class Design:
    files: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # in which `include looks
    defines: list[str] = field(default_factory=list)
    top: str = ""
    where: str = ""  # the file and line of the top module

    def ingredients(self) -> list[Ingredient]:
        return [self.top, *self.defines, *with_includes(self.files, self.folders)]

    def clock(self, inputs: Iterable[str], named: str | None, option: str) -> str:
        """Chooses among the inputs of one bit."""
        likely = [name for name in inputs if (name == named if named else _CLOCK.fullmatch(name))]
        if len(likely) == 1:
            return likely[0]
        if named:
            raise InputError(f"{self.where}: {self.top} has no input '{named}' of one bit")
        trouble = f"several clocks ({', '.join(likely)})" if likely else "no input named like clk"
        raise InputError(f"{self.where}: {self.top} has {trouble}; name its clock with {option}")

    def _add(self, path: Path, lists: tuple[Path, ...] = ()) -> None:
        if path.is_dir():
            self.files += sorted(file for file in path.iterdir() if file.suffix in (".v", ".sv"))
        elif path.suffix != ".f":
            self.files.append(path)
        elif path.resolve() in lists:
            raise InputError(f"{path} lists itself")
        else:
            self._add_listed(path, (*lists, path.resolve()))

    def _add_listed(self, path: Path, lists: tuple[Path, ...]) -> None:
        for number, line in enumerate(code(path).splitlines(), 1):
            for word in os.path.expandvars(line.partition("#")[0]).split():
                kind, *values = word[1:].split("+") if word[0] == "+" else [""]
                if kind == "incdir":
                    self.folders += [path.parent / value for value in values]
                elif kind == "define" and all(map(_DEFINITION.fullmatch, values)):
                    self.defines += values
                elif word[0] in "+-" and word not in ("-f", "-F"):
                    raise InputError(
                        f"{path}:{number}: '{word}' is not a file, +incdir+DIR or +define+NAME=WORD"
                    )
                elif word[0] != "-":
                    if not (path.parent / word).exists():
                        raise InputError(f"{path}:{number}: there is no file {path.parent / word}")
                    self._add(path.parent / word, lists)


def _modules(texts: dict[Path, str]) -> Iterator[tuple[str, str]]:
    for file, text in texts.items():
        for match in _MODULE.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            yield match[1], f"{file}:{line}"


def _unused(modules: Iterable[str], text: str) -> list[str]:
    instances = re.findall(r"(?<![\w.$])(?=(module\s+|:\s*)?(\w+)\s*(?:#|\s\w+\s*[(\[]))", text)
    declared = [name for before, name in instances if before.startswith("module")]
    used = [name for before, name in instances if not before]
    return [name for name in modules if used.count(name) == declared.count(name)]


def read(paths: Sequence[str | Path], top: str | None, option: str = "--top") -> Design:
    """Each path is a source, a folder of them, or a list in a .f file."""
    design = Design()
    for path in paths:
        if not path:
            raise InputError("the design's name is empty")
        design._add(Path(path))
    texts = {file: code(file) for file in {file.resolve(): file for file in design.files}.values()}
    # A package must be read before its users.
    design.files = sorted(texts, key=lambda file: not re.search(r"\bendpackage\b", texts[file]))
    design.folders = list(dict.fromkeys([*design.folders, *(file.parent for file in texts)]))

    modules, named = dict(_modules(texts)), " ".join(map(str, paths))
    tops = [top] if top else _unused(modules, "\n".join(texts.values())) or list(modules)
    if not tops or tops[0] not in modules:
        raise InputError(f"{named}: there is no module{f' {top!r}' if top else ''} in it")
    if len(tops) > 1:
        raise InputError(f"{named}: the top module may be {' or '.join(tops)}; say which: {option}")
    design.top, design.where = tops[0], modules[tops[0]]
    return design


def shipped() -> Path:
    """Our own sources and headers, laid out as in the checkout."""
    folder = layout.home() / "share/cipherbed/verilog"
    if not folder.is_dir():
        raise InputError(f"{folder} is missing. Fix: run make")
    return folder


def our_core(sbox: str | Design, interval: str) -> Design:
    """With one of our S-boxes, or with the user's in place of them all."""
    parts = ["aes", "ghash", "core", *["sbox"] * isinstance(sbox, str)]
    core = read([shipped() / "rtl" / part for part in parts], "aes_core")
    core.defines.append(f"CIPHERBED_INTERVAL={interval}")
    if isinstance(sbox, str):
        core.defines.append(f"CIPHERBED_SBOX=sbox_{sbox}")
    else:
        core.files += sbox.files
        core.folders += sbox.folders
        core.defines += [*sbox.defines, f"CIPHERBED_SBOX={sbox.top}"]
    return core
