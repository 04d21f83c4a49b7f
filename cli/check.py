"""`kgseg check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from rich.text import Text
from typer import Argument, Exit, Option

from kgseg.cli.console import out, print_json
from kgseg.cli.options import AsJson, LegendOption
from kgseg.kg.plurals import counted
from kgseg.ontology.errors import InputError


def check(
    ontology: Annotated[str | None, Argument(help="Any ontology, a built-in site, or a shapes file.")] = None,
    shapes: Annotated[list[Path] | None, Option(help="A SHACL file to check too; may be repeated.")] = None,
    legend: LegendOption = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 on warnings too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Find syntax errors, inconsistency, unsatisfiable classes, profile violations and misspelt terms."""
    from kgseg.cli.project import defaults
    from kgseg.kg.check import check as check_ontology
    from kgseg.kg.check import is_shapes_file
    from kgseg.ontology.imports import CORE

    project = defaults()
    if ontology and is_shapes_file(ontology):
        ontology, shapes = project.ontology or str(CORE), [Path(ontology), *(shapes or ())]
    if not (ontology := ontology or project.ontology):
        raise InputError("Name the ontology to check, or work in a folder that `kgseg init` made.")
    if project.ontology and Path(ontology).resolve() == Path(project.ontology).resolve():
        shapes, legend = shapes or list(project.shapes), legend or project.legend

    report = check_ontology(ontology, shapes or (), legend)
    if as_json:
        print_json(asdict(report))
    else:
        for problem in report.problems:
            style = "bold red" if problem.severity == "error" else "yellow"
            out.print(Text.assemble((f"{problem.severity}: ", style), problem.message), soft_wrap=True)
            for axiom, file in problem.axioms:
                out.print(Text.assemble(f"  {axiom:<60}  ", (file, "dim")), soft_wrap=True)
        kinds = [problem.kind for problem in report.problems]
        unsatisfiable = kinds.count("unsatisfiable")
        state = f"consistent, {unsatisfiable or 'no'} unsatisfiable class{'es' * (unsatisfiable > 1)}"
        sizes = [counted(report.axioms, "axiom"), *[counted(report.shapes, "shape")] * bool(report.shapes)]
        out.print(
            f"{report.source}: {'inconsistent' if 'inconsistent' in kinds else state} ({', '.join(sizes)})",
            soft_wrap=True,
        )
    if report.has_errors or (strict and report.problems):
        raise Exit(1)
