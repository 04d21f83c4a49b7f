"""The `demo` command."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from kgseg.cli.console import err, out
from kgseg.cli.scores import print_training

QUERY = "SELECT ?building ?area { ?building a oc:Building ; oc:hasArea ?area } ORDER BY DESC(?area) LIMIT 5"


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")] = Path("kgseg-demo"),
) -> None:
    """Run the whole loop on generated towns. Nothing is downloaded."""
    from kgseg.bridges.demo import demo
    from kgseg.cli.findings import print_run

    done = demo(output, tell=err.print)
    print_training(done.training)
    out.print()
    print_run(done.run)
    run, findings = str(output / "run"), done.run.verdict.findings
    out.print(f"\nThe picture is {done.picture}. Try next:\n", soft_wrap=True)
    for command in (
        ("explain", run, f"r{findings[0].region if findings else 1}"),
        ("query", run, QUERY),
        ("evaluate", str(output / "model"), str(output / "towns")),
        ("init", "my-site", "--site", "stockholm"),
    ):
        out.print(f"  kgseg {shlex.join(command)}", soft_wrap=True)
