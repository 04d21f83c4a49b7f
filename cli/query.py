"""kgseg query."""

import signal
import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from kgseg.cli.console import err, print_table, warn
from kgseg.cli.options import RunFolder
from kgseg.cli.project import query_folders

# Beyond this, laying a table out to fit the terminal takes longer than the query.
_MOST_ROWS_TO_FIT = 300


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    GEOJSON = "geojson"
    TURTLE = "turtle"


def query(
    run: RunFolder,
    text: Annotated[
        str | None, Argument(metavar="QUERY", help="SPARQL, a file, or a named query. Leave it out to list those.")
    ] = None,
    form: Annotated[Format, Option("--format", help="How to print the answer.")] = Format.TABLE,
) -> None:
    """Ask a run a SPARQL query, with GeoSPARQL's functions."""
    from kgseg.kg import sparql
    from kgseg.kg.querying.named_queries import named_queries, summary_of
    from kgseg.kg.querying.results import numeric_variables, readable_rows, write_answer
    from kgseg.kg.storage.folders import retried

    folders = query_folders()
    if text is None:
        print_table(("query", "gives"), [(name, summary_of(path)) for name, path in named_queries(folders).items()])
        return
    # Python sees no Ctrl-C while Oxigraph runs, and a query has nothing to clean up.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def answered() -> tuple[sparql.Answer, list[str]]:
        # GeoJSON reads the run's rasters too, before it writes anything.
        answer = sparql.query(run, text, folders)
        return answer, answer.warnings + (write_answer(answer, form, sys.stdout) if form != Format.TABLE else [])

    answer, warnings = retried(answered)
    if form == Format.TABLE and answer.form == "ask":
        print("true" if answer else "false")
    elif form == Format.TABLE:
        show = print_table if len(answer.rows) <= _MOST_ROWS_TO_FIT else _print_long_table
        show(answer.variables, readable_rows(answer), numeric_variables(answer))
        err.print(f"{len(answer.rows):,} row{'' if len(answer.rows) == 1 else 's'}", style="dim")
    for warning in warnings:
        warn(warning)


def _print_long_table(header: list[str], rows: list[list[str]], right: list[str]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    line = "   ".join(
        f"{{:{'>' if name in right else '<'}{width}}}" for name, width in zip(header, widths, strict=True)
    )
    print(line.format(*header).rstrip(), "─" * len(line.format(*header)), sep="\n")
    print("\n".join(line.format(*row).rstrip() for row in rows))
