"""A finished study as a page, as JSON and as CSV."""

import csv
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

import msgspec
from markupsafe import Markup

from .. import charts, documents, results, spreadsheet, wording
from .lab import Outcome, Study
from .model import Column, Source, Table, Value, is_noisy, spread

FORMAT = 1
TEMPLATES = "../studies/templates"  # from the report's own

SOURCES: dict[Source, str] = {
    "paper": "Transcribed from the paper, and taken on its authors' hardware.",
    "measured": "Timed on this machine. Cycles are core cycles.",
    "simulated": "From a model of hardware, and not from the hardware itself.",
    "counted": "Instructions, gates or events, with no time attached.",
    "derived": "An estimate that joins figures of two kinds; its experiment says how.",
}


@dataclass(frozen=True)
class Run:
    study: Study
    quick: bool
    interrupted: bool
    listing: results.Result | None  # for the machine and the date
    outcomes: Sequence[Outcome]


def _table(table: Table) -> dict[str, object]:
    columns = [
        {
            "source": column.source,
            "title": column.title,
            "values": list(column.values),
            "spreads": [spread(value) for value in column.values],
            "noisy": [is_noisy(value) for value in column.values],
        }
        for column in table.columns
    ]
    labels = list(table.labels)
    return {"title": table.title, "heading": table.heading, "rows": labels, "columns": columns}


def _experiment(outcome: Outcome) -> dict[str, object]:
    experiment, findings = outcome.experiment, outcome.findings
    return {
        "name": experiment.name,
        "title": experiment.title,
        "place": experiment.place,
        "status": outcome.status,
        "reason": outcome.reason,
        "notes": outcome.notes,
        "commands": outcome.commands,
        "tables": [_table(table) for table in findings.tables],
        "claims": [
            {**vars(claim), "verdict": claim.verdict, "noisy": is_noisy(claim.value)}
            for claim in findings.claims
        ],
        "listings": findings.listings,
    }


def as_json(run: Run) -> str:
    document = {
        "study_format": FORMAT,
        "study": run.study.name,
        "paper": {"authors": run.study.authors, "title": run.study.paper},
        "quick": run.quick,
        "interrupted": run.interrupted,
        "date": run.listing.date if run.listing else "",
        "machine": msgspec.to_builtins(run.listing.machine) if run.listing else {},
        "experiments": [_experiment(outcome) for outcome in run.outcomes],
        "exercises": [asdict(exercise) for exercise in run.study.exercises],
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def as_csv(run: Run) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(("experiment", "table", "row", "column", "source", "value", "spread", "flags"))
    for outcome in run.outcomes:
        for table in outcome.findings.tables:
            for column in table.columns:
                for label, value in zip(table.labels, column.values, strict=True):
                    if value is None:
                        continue
                    place = (outcome.experiment.name, table.title, label, column.title)
                    doubt = (spread(value), "noisy" if is_noisy(value) else "")
                    cells = (*place, column.source, float(value), *doubt)
                    writer.writerow(map(spreadsheet.cell, cells))
    return text.getvalue()


def _spell(column: Column, value: Value) -> str:
    """The paper's figures and whole counts keep every digit."""
    if value is not None and (column.source == "paper" or type(value) is int):
        return f"{value:,}"
    return wording.number(value)


def as_html(run: Run) -> str:
    plots = [plot for outcome in run.outcomes for plot in outcome.findings.plots]
    colours = charts.assign_colours(
        point.backend for plot in plots for point in plot.views[0].points
    )
    scripts = documents.chart_scripts() if colours else []
    styles = (documents.asset(name) for name in ("page.css", f"{TEMPLATES}/study.css"))
    return documents.render(
        f"{TEMPLATES}/study.html.jinja",
        documents.html_text,
        run=run,
        study=run.study,
        sources=SOURCES,
        colours=colours,
        spell=_spell,
        is_noisy=is_noisy,
        script_data=documents.script_data,
        style=Markup("".join(styles)),
        scripts=[Markup(script) for script in scripts],
        script_hashes=" ".join(map(documents.script_hash, scripts)) or "'none'",
    )


RENDERERS: dict[str, Callable[[Run], str]] = {"json": as_json, "csv": as_csv, "html": as_html}
