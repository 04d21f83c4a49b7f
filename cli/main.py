"""The `kgseg` program. Command modules import their work lazily, so that `--help` is instant."""

import gc
import io
import sys

import typer

from kgseg.cli.check import check
from kgseg.cli.cne import cne, init_cne
from kgseg.cli.console import complain
from kgseg.cli.demo import demo
from kgseg.cli.explain import dl, explain
from kgseg.cli.export import export
from kgseg.cli.ground_truth import audit, suggest
from kgseg.cli.learning import evaluate, predict, train
from kgseg.cli.query import query
from kgseg.cli.reason import reason
from kgseg.cli.repair import repair
from kgseg.cli.serve import report, serve
from kgseg.cli.start import doctor, init
from kgseg.ontology.errors import InputError

app = typer.Typer(
    help="Referee land-cover maps with an ontology.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    demo,
    init,
    reason,
    explain,
    dl,
    check,
    export,
    query,
    serve,
    report,
    audit,
    suggest,
    repair,
    train,
    predict,
    evaluate,
    cne,
    init_cne,
    doctor,
):
    app.command()(command)


_WAITING_FOR_JAVA = ("reason", "explain", "dl", "check", "audit", "suggest", "repair")


def main() -> None:
    # Java takes longest to be ready, so it starts before the arguments are parsed.
    if len(sys.argv) > 1 and sys.argv[1] in _WAITING_FOR_JAVA and "--help" not in sys.argv:
        from kgseg.ontology.pellet import pellet

        pellet().start()
    # Piped output is a file like kgseg's others, whatever the locale; on Windows that would lack most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Imports and findings make many objects and few cycles, so the default of 700 only wastes time.
    gc.set_threshold(100_000)
    try:
        app()
    except (InputError, OSError) as error:
        complain(str(error))
        sys.exit(2)
    except MemoryError:
        complain("There is not enough memory for this input. Give fewer or smaller files at a time.")
        sys.exit(2)
