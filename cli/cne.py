"""`kgseg cne` and `kgseg init-cne`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.text import Text
from typer import Argument, Option

from kgseg.cli.console import err, out, print_json, print_table, warn
from kgseg.cli.findings import STYLES
from kgseg.cli.learning import Bands, band_numbers
from kgseg.cli.map_options import Dsm, Layers, parsed_layers, with_defaults
from kgseg.cli.options import AsJson, LegendOption, OntologyOption, PixelSize
from kgseg.kg.plurals import counted
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.bridges.cne import Outcome
    from kgseg.kg.cne_table import PatternRow, Report


def cne(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A folder that `kgseg train` wrote; or, with no IMAGES, a land-cover map.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="RUN", help="The run folder to write.")],
    images: Annotated[
        list[Path] | None, Argument(metavar="[IMAGES...]", help="Images, folders, or a file for each band.")
    ] = None,
    protected: Annotated[
        Path | None, Option(metavar="FILE", help="Polygons, or a CSV of `file` and `label` (1 protected, 0 not).")
    ] = None,
    tile: Annotated[int | None, Option(metavar="N", help="Cut tiles of N pixels. By default an image is one.")] = None,
    labels: Annotated[Path | None, Option(metavar="F", help="True land cover, to measure calibration.")] = None,
    naturalness: Annotated[
        Path | None, Option(metavar="PATH", help="Your thresholds and rules: what `kgseg init-cne` wrote.")
    ] = None,
    ontology: OntologyOption = None,
    legend: LegendOption = None,
    shapes: Annotated[list[Path] | None, Option(metavar="F", help="A SHACL file; may be repeated.")] = None,
    bands: Bands = None,
    pixel_size: PixelSize = None,
    dsm: Dsm = None,
    layer: Layers = None,
    passes: Annotated[int, Option(metavar="J", help="MC-dropout passes.")] = 25,
    block: Annotated[int, Option(metavar="N", help="The width of a spatial block, in tiles.")] = 4,
    resamples: Annotated[int, Option(metavar="N", help="Bootstrap resamples of the blocks.")] = 200,
    seed: Annotated[int, Option(metavar="S", help="Decides the dropout masks and the resamples.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Find which land covers mark protected nature, and how surely (Confident Naturalness Explanation)."""
    from kgseg.bridges.cne import Question, cne, cne_of_map
    from kgseg.bridges.naturalness.study import Sampling

    question = Question(protected, tile, naturalness, shapes or (), Sampling(block, resamples, seed))
    if images:
        if legend:
            raise InputError("A model has its own legend. Leave out --legend, or give a map in place of MODEL IMAGES.")
        outcome = cne(
            model, images, output, question,
            ontology=ontology, labels=labels, bands=band_numbers(bands), pixel_size=pixel_size, passes=passes,
            dsm=dsm, layers=parsed_layers(layer),
        )  # fmt: skip
    elif (model / "model.json").exists() or labels or bands or dsm or layer:
        raise InputError("Give the IMAGES after the MODEL. Only a land-cover map stands alone.")
    else:
        outcome = cne_of_map(model, output, question, **with_defaults(ontology, legend, pixel_size))
    if outcome.is_reused:
        err.print(f"The measurements in {output} still hold, so only the facts were computed again.", soft_wrap=True)
    if as_json:
        print_json(asdict(outcome.report))
    else:
        _print_outcome(outcome)
    for warning in outcome.warnings:
        warn(warning)


def init_cne(folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write.")]) -> None:
    """Copy the naturalness ontology, its rules and its shapes, to edit them and pass them to `cne`."""
    from kgseg.bridges.starter import init_naturalness

    print(*init_naturalness(folder), sep="\n")
    print(f"\nOpen naturalness.ttl in Protégé, and give `kgseg cne` the option --naturalness {folder}")


def _print_outcome(outcome: "Outcome") -> None:
    report, run = outcome.report, outcome.run
    present = [row for row in report.patterns if row.values["tiles"]]
    if ranked := [row for row in present if row.values["cne"] is not None]:
        columns = {"CNE": "cne", "Distribution %": "distribution", "Rank": "rank", "Area CNE": "area_cne"}
        rows = ([row.name, *(_ranged(row, name) for name in columns.values())] for row in ranked)
        print_table(("Pattern", *columns), rows, right=list(columns))
    else:
        out.print("No land cover marks the protected tiles.", style="bold")
    out.print()
    header = ("Coefficient", "Uncertainty")
    print_table(("Land cover", *header, "Outcome"), map(_evidence, present), right=header)
    if absent := len(report.patterns) - len(present):
        out.print(f"Classes of the legend that occur in no labelled tile: {absent}.")
    out.print()
    for row in report.patterns:
        for severity, message in row.notes:
            out.print(Text.assemble((severity, STYLES[severity]), f": {row.name}: {message}"), soft_wrap=True)
    for line in _figures(report):
        out.print(line, soft_wrap=True)
    if rest := len(run.verdict.findings) - sum(len(row.notes) for row in report.patterns):
        out.print(f"The map has {counted(rest, 'finding')} of its own, in findings.csv.")
    out.print(f"\nSee cne.csv, cne.png and naturalness.png in {run.folder}", soft_wrap=True)
    out.print(f"Try: kgseg query {run.folder} unprotected-nature", soft_wrap=True)


def _evidence(row: "PatternRow") -> tuple[str, str, str, str]:
    uncertainty = "-" if row.values["uncertainty"] is None else f"{row.values['uncertainty']:.4g}"
    outcome = f"left out: {row.left_out}" if row.left_out else ", ".join(row.classes)
    return row.name, _ranged(row, "coefficient"), uncertainty, outcome


def _ranged(row: "PatternRow", name: str) -> str:
    value, low, high = (row.values.get(name + end) for end in ("", "_low", "_high"))
    form = "d" if name == "rank" else ".2f"
    return "-" if value is None else f"{value:{form}}" + ("" if low == high else f" [{low:{form}}, {high:{form}}]")


def _figures(report: "Report") -> list[str]:
    tiles, calibration = report.tiles, report.calibration
    accuracy = "unknown" if report.accuracy is None else f"{report.accuracy:.1%}"
    lines = [
        f"Tiles: {tiles['protected']:,} protected, {tiles['anthropogenic']:,} not, "
        f"{tiles['left_out']:,} left out as mixed or incomplete.",
        f"Logistic accuracy on held-out blocks: {accuracy} (guessing: {report.majority:.1%}).",
        f"Brackets span {report.level:.0%} of {report.resamples:,} resamples of {counted(report.blocks, 'block')}.",
    ]
    if not report.passes:
        lines.append("A map has no uncertainty, so its CNE is the normalised coefficient.")
    if calibration:
        flattered = ", partly on pixels that the model was trained on" * bool(calibration["seen_images"])
        lines.append(f"Expected calibration error: {calibration['ece']:.4f}{flattered}.")
    return lines
