"""What the rtl backend needs to open a user's design. backends/rtl/builder.c reads the answer."""

import re
from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError, one_line
from . import cache, design, figures, tools
from .design import Design
from .simulation import Builder

BUILD_SECONDS = 1800
SIZING_SECONDS = 45  # opening counts against a command's --timeout


def designs(options: Mapping[str, str]) -> tuple[Design, Design | None]:
    """The core that the backend's options name, and the user's S-box if it has one."""
    top, interval = options.get("top"), options.get("interval", "2")
    if "core" in options:
        return design.read([options["core"]], top, ":top="), None
    if interval not in ("1", "2"):
        raise InputError(f"interval must be 1 or 2, not '{interval}'")
    if (name := options.get("sbox", design.SBOXES[0])) in design.SBOXES:
        return design.our_core(name, interval), None
    sbox = design.read([name], top, ":top=")
    return design.our_core(sbox, interval), sbox


def _size(part: Design) -> dict[str, str]:
    """Tries once, since a design that Yosys cannot size can still be checked and timed."""

    def attempt(folder: Path) -> None:
        try:
            figures.in_gates(tools.Runner(SIZING_SECONDS), part)
        except InputError as error:
            advice = "; `cipherbed synth` has longer" * isinstance(error, tools.OutOfTime)
            (folder / "why").write_text(f"{error}{advice}", errors="replace")

    place = cache.place("attempt", tools.version(tools.yosys()), *part.ingredients())
    why = cache.fill(place, attempt) / "why"
    if why.exists() and not figures.known(part)[0]:
        return {"unsized": why.read_text()}
    return {}


def _figures(core: Design, sbox: Design | None) -> dict[str, str]:
    try:
        facts = _size(sbox or core)
    except tools.MissingTool as error:
        return {"unsized": str(error)}
    if sbox:
        name = "sbox_" + re.sub("^sbox_", "", sbox.top)
        name += "_own" * name.startswith(tuple(f"sbox_{ours}" for ours in design.SBOXES))
        facts |= figures.named(name, figures.known(sbox)[0])
    return facts | figures.as_facts(*figures.known(core))


def _open(options: Mapping[str, str]) -> dict[str, str]:
    builder, trace = Builder(tools.Runner(BUILD_SECONDS)), "trace" in options
    core, sbox = designs(options)
    if sbox:
        builder.prove(sbox)
        library = builder.our_core(core, sbox, options.get("interval", "2"), trace)
        facts = {"proof": "equal to the table on all 512 inputs"}
    else:
        source = Path(options["core"])
        usual = source / "adapter.cpp" if source.is_dir() else source.with_suffix(".cpp")
        adapter = Path(options.get("adapter", usual))
        if not adapter.is_file():
            raise InputError(f"there is no adapter {adapter}; write one, or name it with :adapter=")
        library = builder.adapted_core(core, adapter, options.get("clock"), trace)
        facts = {"library": builder.version, "top": core.top}
    return {"!load": str(library)} | facts | _figures(core, sbox)


def answer(options: Mapping[str, str]) -> str:
    """Lines of NAME=VALUE. They are facts, but for those whose name starts with !."""
    try:
        lines = _open(options)
    except tools.MissingTool as error:
        lines = {"!unavailable": error.reason, "!fix": error.fix}
    except (InputError, OSError) as error:
        lines = {"!rejected": str(error)}
    return "".join(f"{name}={one_line(value)}\n" for name, value in lines.items())
