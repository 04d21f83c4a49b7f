"""`kgseg init` and `kgseg doctor`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from kgseg.cli.console import complain, print_json, print_table
from kgseg.cli.options import AsJson


def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The new project's folder.")],
    site: Annotated[
        str | None, Option(metavar="NAME", help="Build on the rules of a built-in site: stockholm, urban, corine.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Start a project: an ontology to edit in Protégé, shapes, a legend, queries and an example map."""
    from kgseg.bridges.starter import init_project

    files = init_project(folder, site)
    if as_json:
        print_json({"files": [str(file) for file in files]})
        return
    print(*files, sep="\n")
    print(f"\nOpen site.ttl in Protégé, and try: cd {shlex.quote(str(folder))} && kgseg reason map.tif")


def doctor(as_json: AsJson = False) -> None:
    """Check that Java, Pellet, GDAL and PyTorch work here. Exits with 1 if any does not."""
    from kgseg.bridges.checkup import check_installation

    checks = check_installation()
    if as_json:
        print_json({"checks": [asdict(check) for check in checks]})
    else:
        print_table(("Part", "Status", "Detail"), ((c.part, "ok" if c.works else "FAILED", c.detail) for c in checks))
    failures = [check for check in checks if not check.works]
    for check in failures:
        complain(f"{check.part} does not work. {check.fix}")
    if failures:
        raise Exit(1)
