"""`kgseg serve` and `kgseg report`."""

import threading
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kgseg.cli.console import err
from kgseg.cli.options import RunFolder
from kgseg.cli.project import query_folders

Bands = Annotated[
    tuple[int, int, int] | None, Option("--rgb", metavar="R G B", help="The image's bands to show. [default: 1 2 3]")
]


def serve(
    folder: RunFolder,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="P", help="[default: 8765, or any that is free]")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Reason again on every save, and update the page.")] = False,
    time_limit: Annotated[float, Option(min=0.1, max=86400, metavar="S", help="Seconds that a query may take.")] = 30,
    open_page: Annotated[bool, Option("--open", help="Open the page in the browser.")] = False,
    bands: Bands = None,
) -> None:
    """Show a run on a map in the browser, and answer SPARQL at /sparql."""
    from kgseg.cli.viewer.server import serve

    def announce(address: str) -> None:
        print(address, flush=True)
        err.print(f"SPARQL is at {address}sparql. {'Watching for a save. ' * watch}Ctrl-C stops.", soft_wrap=True)
        if open_page:
            import webbrowser

            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    queries = query_folders()
    serve(folder, port=port, watch=watch, time_limit=time_limit, bands=bands, query_folders=queries, tell=announce)


def report(
    folder: Annotated[Path, Argument(metavar="RUN", help="A run, or a model folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    chips: Annotated[int, Option(min=0, metavar="N", help="How many findings of each rule are pictured.")] = 6,
    bands: Bands = None,
) -> None:
    """Write one self-contained HTML file about a run or a model."""
    from kgseg.cli.report.page import write_report

    write_report(folder, output, chips, bands)
    err.print(f"Wrote {output}", soft_wrap=True)
