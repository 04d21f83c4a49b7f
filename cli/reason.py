"""`kgseg reason`."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from kgseg.cli import map_options as given
from kgseg.cli.console import complain, err, out, print_json, warn
from kgseg.cli.findings import print_changes, print_run
from kgseg.cli.options import AsJson, LegendOption, OntologyOption, PixelSize, Scheduler
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.bridges.reason import Outcome


class Severity(StrEnum):
    VIOLATION = "violation"
    WARNING = "warning"
    INFO = "info"


def reason(
    map_path: Annotated[Path, Argument(metavar="MAP", help="Labels, colours, probabilities, polygons, or a folder.")],
    output: Annotated[Path | None, Option("--output", "-o", metavar="RUN", help="The run folder to write.")] = None,
    ontology: OntologyOption = None,
    legend: LegendOption = None,
    shapes: given.Shapes = None,
    image: Annotated[Path | None, Option(help="The image behind the map (or a folder), to locate shadows.")] = None,
    dsm: given.Dsm = None,
    layer: given.Layers = None,
    min_overlap: given.MinOverlap = 0,
    field: Annotated[str | None, Option(help="The class field, if MAP is polygons.")] = None,
    background: given.Background = None,
    pixel_size: PixelSize = None,
    fail_on: Annotated[
        Severity | None, Option(case_sensitive=False, help="Exit with 1 on such a finding or worse.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 if a rule can never fire.")] = False,
    accept: given.Accept = None,
    diff: Annotated[bool, Option("--diff", help="Tell what changed since the last run in RUN.")] = False,
    baseline: Annotated[Path | None, Option(metavar="RUN", help="Tell what changed since another run.")] = None,
    watch: Annotated[bool, Option("--watch", help="Reason again on every save, until Ctrl-C.")] = False,
    verify: Annotated[int, Option(metavar="N", min=0, help="Recheck N regions, each on its own ABox.")] = 0,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Referee a map against the ontology and its shapes."""
    from kgseg.cli.project import defaults
    from kgseg.kg.reasoner.answers import reading_meanwhile

    project = defaults()
    if not (output := output or project.output):
        raise InputError("Name the run folder with -o, for example: -o run")
    with reading_meanwhile(ontology or project.ontology, output):
        from kgseg.bridges.reason import reason_and_compare

    options = given.with_defaults(ontology, legend, pixel_size) | given.rules(ontology, shapes, accept, layer)
    attempt = partial(
        reason_and_compare,
        map_path,
        output,
        image=image,
        dsm=dsm,
        min_overlap=min_overlap,
        field=field,
        background=background,
        diff=diff or watch,
        baseline=baseline,
        sample_size=verify,
        scheduler=scheduler,
        **options,
    )
    report = partial(_report, since=str(baseline or "the last run"), as_json=as_json, fail_on=fail_on, strict=strict)
    if not watch:
        outcome = attempt()
        if diff and not outcome.changes:
            err.print(f"{output} held no earlier run to compare with.", soft_wrap=True)
        raise Exit(report(outcome))

    from kgseg.bridges.watch import outcomes

    named = [map_path, options["ontology"], options["legend"], options["accept"], *(shapes or project.shapes)]
    for result in outcomes(attempt, [Path(str(name)) for name in named if name]):
        if isinstance(result, InputError):
            complain(str(result))
        else:
            report(result)
        err.print("\nWatching for a save. Ctrl-C stops.\n", style="dim")


def _report(outcome: "Outcome", since: str, as_json: bool, fail_on: Severity | None, strict: bool) -> int:
    """Print the outcome, and give the exit status."""
    from kgseg.cli.findings import print_warnings
    from kgseg.kg.summary import failures, summary

    run, changes, verification = outcome.run, outcome.changes, outcome.verification
    if as_json:
        facts = summary(run) | ({"verification": vars(verification)} if verification else {})
        if changes:
            lists = {"appeared": changes.appeared, "gone": changes.gone}
            facts["changes"] = vars(changes) | {key: [f._asdict() for f in found] for key, found in lists.items()}
        print_json(facts)
        print_warnings(run)
    else:
        print_run(run)
        if changes:
            print_changes(changes, since)
        if verification and not verification.differences:
            counts = f"{verification.checked:,} regions ({verification.inconsistent:,} with findings)"
            out.print(f"Verified {counts} on one ABox each: no difference.", soft_wrap=True)
    if verification and verification.too_hard:
        warn(f"--verify: Pellet ran out of time on {verification.too_hard:,} more regions, which were not rechecked.")
    reasons = failures(run, fail_on, strict)
    reasons += [f"--verify: {line}." for line in (verification.differences if verification else ())]
    for line in reasons:
        complain(line)
    return 1 if reasons else 0
