"""`kgseg repair`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from kgseg.cli import map_options as given
from kgseg.cli.console import out, print_json, print_table, warn
from kgseg.cli.options import AsJson, LegendOption, OntologyOption, PixelSize
from kgseg.kg.plurals import counted
from kgseg.ontology.vocabulary import SEVERITIES

if TYPE_CHECKING:
    from kgseg.bridges.mending.repairer import Repair

_CHANGES_SHOWN = 5
_COLUMNS = ("Rule", "Severity", "Before", "After")


class Warnings(StrEnum):
    IGNORE = "ignore"
    WEIGH = "weigh"
    ENFORCE = "enforce"


def repair(
    map_path: Annotated[Path, Argument(metavar="MAP", help="Labels, colours, probabilities, polygons, or a folder.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .tif; for a folder of maps, a folder.")],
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
    warnings: Annotated[
        Warnings, Option(case_sensitive=False, help="By default a warning is mended where the network was unsure.")
    ] = Warnings.WEIGH,
    whole_regions: Annotated[bool, Option("--whole-regions", help="Never trim a region along a contact.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the most probable labelling that obeys the axioms and shapes."""
    from kgseg.bridges.repair import changes_path, repair

    options = given.with_defaults(ontology, legend, pixel_size) | given.rules(ontology, shapes, accept, layer)
    options |= {"dsm": dsm, "min_overlap": min_overlap, "field": field, "background": background}
    result = repair(map_path, output, warnings=warnings.value, whole_regions=whole_regions, **options)
    if as_json:
        print_json(_facts(result))
    else:
        _print_repair(result)
        out.print(f"\nWrote {output}. All changes: {changes_path(map_path, output)}", soft_wrap=True)
    for warning in result.warnings:
        warn(warning)


def _rules(result: "Repair") -> list[tuple[str, str, int, int]]:
    """Each rule that was or is broken, with its severity and both counts: the worst first, then the commonest."""
    rows = [(*key, result.before[key], result.after[key]) for key, _ in (result.before + result.after).most_common()]
    return sorted(rows, key=lambda row: SEVERITIES.index(row[1]))


def _facts(result: "Repair") -> dict[str, Any]:
    return {
        "maps": result.maps,
        "regions": result.regions,
        "violations": dict(zip(("before", "after"), result.violations, strict=True)),
        "rules": [dict(zip(map(str.lower, _COLUMNS), row, strict=True)) for row in _rules(result)],
        "changes": list(map(asdict, result.changes)),
        "warnings": result.warnings,
    }


def _print_repair(result: "Repair") -> None:
    (before, after), pixels = result.violations, sum(change.pixels for change in result.changes)
    out.print(
        f"{counted(result.regions, 'region')}: {counted(len(result.changes), 'change')} to {counted(pixels, 'pixel')}; "
        f"{counted(before, 'violation')} before, {after:,} after",
        style="bold",
        soft_wrap=True,
    )
    if rules := _rules(result):
        out.print()
        print_table(_COLUMNS, rules, ("Before", "After"))
    for change in sorted(result.changes, key=lambda change: -change.pixels)[:_CHANGES_SHOWN]:
        part = f" of {change.region_pixels:,}" * (change.pixels < change.region_pixels)
        place = f"  in {change.file}" * (result.maps > 1)
        size = f"{counted(change.pixels, 'pixel')}{part}"
        out.print(f"\nr{change.region}  {change.old_class} to {change.new_class}, {size}{place}", soft_wrap=True)
        out.print(f"  {change.reason}: {change.rule}", soft_wrap=True)
