"""The commands. Their modules import their work lazily, so that `--help` is instant."""

import typer

from kgseg.cli.check import check
from kgseg.cli.cne import cne, init_cne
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
