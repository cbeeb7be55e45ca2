"""HTML and Markdown. Both escape every value that a template prints."""

import base64
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from importlib import resources

import jinja2
import msgspec
from markupsafe import Markup

from . import charts, leaks, ranking, tables, wording
from .conformance import Conformance
from .errors import one_line
from .merge import Run

TEMPLATES = resources.files(__package__) / "templates"

# Markdown's and GitHub's own punctuation, and what would turn text into a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=//|\w+:)|(?<=www)\.", re.IGNORECASE)

METHOD = {
    "Measured": "Wall time on the machine described. Cycles are core cycles, from its cycle "
    "source.",
    "Simulated": "Cycles of a timing model, not of real hardware. Models are ranked by cycles. "
    "Ops/s is derived at the stated frequency, which may be nominal.",
    "Counted": "Counters only. The speed of an emulator is never a result, so nothing is ranked.",
    "Figures": "An op is one job. Backends take turns in short slices, and a figure is the median "
    "slice. Key set-up is outside the timed region; the IV, the tag and device transfers are "
    "inside.",
    "RSA": "A guarded private operation has blinding and a fault check, as a server needs. A bare "
    "one has neither. The two kinds are never compared.",
    "Spread": "The slices' interquartile range over their median. A figure is noisy above "
    f"{ranking.NOISY_SPREAD:.0%}, or if another hardware thread shared its core throughout.",
    "Lead": "The median ratio of two backends' neighbouring slices, with its 95% confidence "
    "interval. It is too close to call if that reaches 1. A run that was too short for an "
    "interval gives the ratio of the figures, which is within the spread if they meet when each "
    "is widened by half its spread to either side.",
    "Floor": "The cycles that an operation's essential instructions alone would take on this CPU, "
    "as timed in the same run, on its widest registers. Per byte, except for public-key "
    "operations. The table of all figures says why any lies below it.",
    "Constant time": "Declared is the backend's own word. Tested means that cipherbed leak looked "
    "and found nothing, which is evidence and not proof.",
    "Rankings": "Only figures of one machine, build, clock and workload are compared. An "
    "operation's headline is its largest size and batch with at least two backends. A backend "
    "that was wrong, crashed or hung on an operation is neither ranked nor charted for it.",
}


def render(name: str, finalize: Callable[[object], object], **context: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["count"] = "{:,}".format
    environment.globals.update(
        method=METHOD, rankings=ranking.rankings, leaks=leaks, tables=tables, wording=wording
    )
    return environment.get_template(name).render(context)


def asset(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _conformance(runs: Sequence[Run]) -> list[Conformance]:
    return [Conformance(run.checks) for run in runs]


def _markdown_text(value: object) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", one_line(str(value)))


def markdown(runs: Sequence[Run]) -> str:
    return render("report.md.jinja", _markdown_text, runs=runs, conformance=_conformance(runs))


def html_text(value: object) -> object:
    return one_line(value) if type(value) is str else value


def script_data(value: object) -> Markup:
    """JSON that cannot end its script element."""
    text = json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
    return Markup(text.replace("<", "\\u003c"))


def script_hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def chart_scripts() -> list[str]:
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    return [plotly.read_text(encoding="utf-8"), asset("charts.js")]


def html(runs: Sequence[Run]) -> str:
    rows = [row for run in runs for row in run.rows]
    listed = [name for run in runs for name in [*run.backends, *run.libraries]]
    active = {row.backend for row in rows}
    colours = charts.assign_colours(
        [*(name for name in listed if name in active), *(row.backend for row in rows), *listed]
    )
    ops = list(dict.fromkeys(row.op for row in rows))
    galleries = [charts.galleries(run) for run in runs]

    scripts = [asset("page.js")]
    if any(galleries):
        scripts[:0] = chart_scripts()
    return render(
        "report.html.jinja",
        html_text,
        runs=runs,
        conformance=_conformance(runs),
        galleries=galleries,
        colours=colours,
        active=active,
        backend_ids={name: index for index, name in enumerate(colours)},
        op_ids={name: index for index, name in enumerate(ops)},
        script_data=script_data,
        style=Markup(asset("page.css")),
        scripts=[Markup(script) for script in scripts],
        script_hashes=" ".join(map(script_hash, scripts)),
    )
