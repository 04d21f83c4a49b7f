"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder that `kgseg reason` or `kgseg cne` wrote.")]
OntologyOption = Annotated[
    str | None, Option("--ontology", help="An ontology file, or a built-in site: stockholm, urban, corine.")
]
LegendOption = Annotated[
    str | None, Option("--legend", help="A legend CSV, or a built-in one: dlrsd, stockholm, urban, corine.")
]
PixelSize = Annotated[float | None, Option("--pixel-size", metavar="M", help="Metres, for files with no georeference.")]
AsJson = Annotated[bool, Option("--json", help="Print the summary as JSON.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Share the work out on this Dask cluster.")]
