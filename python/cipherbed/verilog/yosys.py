"""Hands a design to Yosys."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from . import tools
from .design import Design


def _unmarked(file: Path, folder: Path) -> Path:
    """Yosys finds no module in a file that starts with a byte-order mark, so it gets a copy."""
    text = file.read_bytes()
    if not text.startswith(codecs.BOM_UTF8):
        return file.absolute()
    folder.mkdir(exist_ok=True)
    (folder / file.name).write_bytes(text.removeprefix(codecs.BOM_UTF8))
    return Path(folder.name, file.name)


def reading(design: Design, scratch: Path) -> list[str]:
    """The commands that read the design. An option cannot be quoted, so folders go by links."""
    options = [f"-D{define}" for define in design.defines]
    for i, folder in enumerate([Path(), *design.folders]):
        (scratch / f"include{i}").symlink_to(folder.absolute())
        options.append(f"-Iinclude{i}")
    for file in design.files:
        if re.search(r'["\n*?\[\\]', str(file.absolute())):
            raise InputError(f"Yosys cannot read {file.absolute()}, because of a sign in its name")
    paths = [_unmarked(file, scratch / f"copy{i}") for i, file in enumerate(design.files)]
    files = " ".join(f'"{path}"' for path in paths)
    return [f"read_verilog -defer -sv {' '.join(options)} {files}"]


def run(runner: tools.Runner, doing: str, script: Sequence[str], scratch: Path) -> None:
    (scratch / "run.ys").write_text("\n".join(script), errors="surrogateescape")
    try:
        runner.run(doing, [tools.yosys(), "-q", "-s", "run.ys"], scratch)
    except tools.Failed as failure:
        error = re.search(r"^(.*)ERROR: (.*)", failure.log, re.M)
        if not error:
            raise
        cause = error[2]
        if "check -assert" in cause:  # which only counts the warnings before it
            cause = " ".join(re.findall(r"^Warning: (.*?):?$", failure.log, re.M)[-1:]) or cause
        raise InputError(f"{error[1]}{cause} (Yosys)".replace(f"{Path.cwd()}/", "")) from None
