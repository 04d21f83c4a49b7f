"""The commands that hold rules against ground truth: audit and suggest."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kgseg.cli import map_options as given
from kgseg.cli.console import out, print_json, print_table, warn
from kgseg.cli.options import AsJson, LegendOption, OntologyOption, PixelSize
from kgseg.kg.plurals import counted

if TYPE_CHECKING:
    from kgseg.bridges.audit import Audit
    from kgseg.bridges.suggest import Suggestions

Masks = Annotated[Path, Argument(metavar="MASKS", help="A true map, a folder of them, or a data set.")]
_VERDICTS = {"labels": "labels are probably wrong", "rule": "rule is probably wrong", "usual": "holds as a rule"}


def audit(
    masks: Masks,
    output: Annotated[Path | None, Option("--output", "-o", metavar="CSV", help="For all counter-examples.")] = None,
    ontology: OntologyOption = None,
    legend: LegendOption = None,
    shapes: given.Shapes = None,
    dsm: given.Dsm = None,
    layer: given.Layers = None,
    min_overlap: given.MinOverlap = 0,
    accept: given.Accept = None,
    field: given.Field = None,
    background: given.Background = None,
    pixel_size: PixelSize = None,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="The share on which a rule whose breach is a violation should hold.")
    ] = 0.98,
    examples: Annotated[int, Option(metavar="N", min=0, help="Counter-examples to show for each rule.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Count how often each axiom and shape holds on ground truth."""
    from kgseg.bridges.audit import audit

    options = given.with_defaults(ontology, legend, pixel_size) | given.rules(ontology, shapes, accept, layer)
    options |= {"dsm": dsm, "min_overlap": min_overlap, "field": field, "background": background}
    result = audit(masks, output, min_confidence=min_confidence, **options)
    if as_json:
        print_json(asdict(result))
    else:
        _print_audit(result, examples)
        if output:
            out.print(f"\nAll counter-examples: {output}", soft_wrap=True)
    for warning in result.warnings:
        warn(warning)


def suggest(
    masks: Masks,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new .ttl or .owl file.")],
    ontology: OntologyOption = None,
    legend: LegendOption = None,
    field: given.Field = None,
    background: given.Background = None,
    pixel_size: PixelSize = None,
    min_support: Annotated[int, Option(metavar="N", help="The fewest regions that an axiom may rest on.")] = 20,
    min_confidence: Annotated[float, Option(help="The share of them on which it must hold.")] = 0.98,
    as_json: AsJson = False,
) -> None:
    """Mine axioms from ground truth, as an ontology to review in Protégé."""
    from kgseg.bridges.suggest import suggest

    options = given.with_defaults(ontology, legend, pixel_size)
    options |= {"field": field, "background": background}
    result = suggest(masks, output, min_support=min_support, min_confidence=min_confidence, **options)
    if as_json:
        print_json(asdict(result))
    else:
        _print_suggestions(result, output)
    for warning in result.warnings:
        warn(warning)


def _print_suggestions(result: "Suggestions", output: Path) -> None:
    counts = f"{counted(result.maps, 'map')}, {counted(result.regions, 'region')}"
    out.print(f"{counts}: {counted(len(result.new), 'suggestion')}", style="bold", soft_wrap=True)
    if rows := [(s.label, s.kind, s.support, _percent(s.confidence)) for s in result.new]:
        out.print()
        print_table(("Axiom", "Kind", "Support", "Confidence"), rows, ("Support", "Confidence"))
    if result.known:
        out.print(f"\nThe ontology already says: {'; '.join(s.label for s in result.known)}.", soft_wrap=True)
    next_step = f"Review {output} in Protégé, or try it: kgseg reason MAP --ontology {output}"
    out.print(f"\n{next_step}" if result.new else f"\n{output} was not written.", soft_wrap=True)


def _print_audit(result: "Audit", examples: int) -> None:
    doubted = sum(rule.fault == "rule" for rule in result.rules)
    counts = f"{counted(result.maps, 'map')}, {counted(result.regions, 'region')}, {counted(len(result.rules), 'rule')}"
    out.print(f"{counts}: {doubted or 'none'} probably wrong\n", style="bold", soft_wrap=True)
    rows = [
        (r.rule, r.severity, _percent(r.holds), r.decided, r.broken, r.undecided, _VERDICTS.get(r.fault, r.fault))
        for r in result.rules
    ]
    numbers = ("Holds", "Decided", "Broken", "Undecided")
    print_table(("Rule", "Severity", *numbers, "Verdict"), rows, numbers)
    for rule in (rule for rule in result.rules if rule.why):
        out.print(f"\n{rule.rule}", style="bold", soft_wrap=True)
        out.print(f"  {_VERDICTS.get(rule.fault, rule.fault).capitalize()}: {rule.why.rstrip('.')}.", soft_wrap=True)
        for example in rule.counter_examples[:examples]:
            place = f"{example.file} at {example.x:.10g}, {example.y:.10g}"
            region = f"r{example.region} ({example.class_name}, {counted(example.pixels, 'pixel')})"
            out.print(f"  {place}  {region}: {example.message}", soft_wrap=True)


def _percent(share: float | None) -> str:
    """Rounded down, so that only a rule without exceptions shows 100%."""
    return "" if share is None else f"{int(share * 1000 + 1e-9) / 10:.1f}%"
