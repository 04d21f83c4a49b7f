"""`kgseg export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from kgseg.cli.console import err, warn
from kgseg.cli.options import RunFolder


def export(
    folder: RunFolder,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The format goes by the extension.")],
    region: Annotated[str | None, Option(metavar="ID", help="Write this region's neighbourhood for Protégé.")] = None,
    hops: Annotated[int, Option(metavar="N", min=1, help="How far the neighbourhood reaches.")] = 1,
) -> None:
    """Write the run as .ttl, .nq, .gpkg or .geojson, or one region's neighbourhood as .owl."""
    if region is None:
        from kgseg.kg.exports import export_run

        for warning in export_run(folder, output):
            warn(warning)
    else:
        from kgseg.kg.explanation.excerpt import export_neighbourhood

        export_neighbourhood(folder, region, output, hops)
    err.print(f"Wrote {output}", soft_wrap=True)
