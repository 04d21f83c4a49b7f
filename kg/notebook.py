"""A run in a notebook: its summary as HTML, and its tables as data frames."""

import json
from dataclasses import asdict, fields
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from kgseg.kg.overview import checks, headline
from kgseg.kg.run import Run
from kgseg.kg.summary import finding_table, summary, warnings
from kgseg.kg.verdict import Account
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

TABLES = ("regions", "findings", "rules", "suspects", "shadows", "features")
_RULES_SHOWN = 15


def table(run: Run, name: str) -> "DataFrame":
    """One of `TABLES`, or `cne` for a run of that command."""
    from pandas import DataFrame

    from kgseg.kg.cne_table import REPORT
    from kgseg.kg.export_layers import LAYERS, attributes
    from kgseg.kg.graph import Graph

    if name in LAYERS:
        return DataFrame(attributes(Graph.of(run), np.flatnonzero(run.scene.kind == LAYERS[name]))).set_index("id")
    if name == "findings":
        header, rows = finding_table(run, run.verdict.findings)
        return DataFrame(rows, columns=header)
    if name == "rules":
        return DataFrame(map(asdict, run.verdict.accounts), columns=[field.name for field in fields(Account)])
    if name == "suspects":
        return DataFrame(summary(run)["suspects"], columns=["relation", "neighbour", "regions", "explanations"])
    has_cne = (run.folder / REPORT).is_file()
    if name == "cne" and has_cne:
        patterns = json.loads((run.folder / REPORT).read_bytes())["patterns"]
        return DataFrame({"class": row["name"], **row["values"], "left_out": row["left_out"]} for row in patterns)
    raise InputError(f"{run.folder} has no table '{name}'. Choose one of {', '.join([*TABLES, *['cne'] * has_cne])}.")


def summary_html(run: Run) -> str:
    def row(tag: str, *cells: Any) -> str:
        texts = (f"{cell:,}" if isinstance(cell, int) else escape(cell) for cell in cells)
        return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"

    rows = [row("td", a.rule, a.severity, a.checked, a.broken, a.undecided) for a in checks(run)[:_RULES_SHOWN]]
    return (
        f"<p><b>{escape(str(run.folder))}</b>: {headline(run)}</p>"
        f"<table>{row('th', 'Rule', 'Severity', 'Checked', 'Broken', 'Undecided')}{''.join(rows)}</table>"
        + "".join(f"<p>Warning: {escape(warning)}</p>" for warning in warnings(run))
        + f"<p><code>.table(name)</code> gives a data frame of {', '.join(TABLES)}.</p>"
    )
