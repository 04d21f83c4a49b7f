"""`kgseg explain` and `kgseg dl`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from rich.text import Text
from typer import Argument

from kgseg.cli.console import out, print_json
from kgseg.cli.findings import STYLES
from kgseg.cli.options import AsJson, RunFolder
from kgseg.kg.plurals import counted

if TYPE_CHECKING:
    from kgseg.kg.explain import Clash, Neighbour, RegionExplanation
    from kgseg.kg.explanation.justifications import Reason

_SHOWN = 8
_INSTANCES_ON_A_SCREEN = 20


def explain(
    folder: RunFolder,
    region: Annotated[str, Argument(metavar="REGION", help="An id from findings.csv, such as 412 or r412.")],
    as_json: AsJson = False,
) -> None:
    """Tell why a region breaks its rules, who is to blame, and what was inferred of it."""
    from kgseg.kg.explain import explain as explain_region

    explanation = explain_region(folder, region)
    if as_json:
        print_json(_plain(explanation))
    else:
        _print_explanation(explanation)


def dl(
    folder: RunFolder,
    expression: Annotated[str, Argument(help="Manchester syntax: 'Building and rcc8ec some WaterArea'.")],
    as_json: AsJson = False,
) -> None:
    """List the instances, subclasses and superclasses of a class expression."""
    from kgseg.kg.dl import dl_query
    from kgseg.kg.explanation.evidence import summary_of
    from kgseg.kg.run import open_run

    answer = dl_query(run := open_run(folder), expression)
    if as_json:
        print_json(asdict(answer))
        return
    _say(answer.expression, "bold")
    if not answer.is_satisfiable:
        _say("The axioms allow no such thing, so each instance breaks a rule.")
    relatives = {"Equivalent": answer.equivalents, "Superclasses": answer.superclasses, "Subclasses": answer.subclasses}
    for title, names in relatives.items():
        _say(f"{title}: {', '.join(names) or 'none'}")
    _say(f"Instances: {len(answer.instances):,}")
    shown = answer.instances[:_INSTANCES_ON_A_SCREEN] if out.is_terminal else answer.instances
    print("".join(f"  r{region}  {summary_of(run.scene, run.ontology, region - 1)}\n" for region in shown), end="")
    if len(shown) < len(answer.instances):
        _say(f"  and {len(answer.instances) - len(shown):,} more; pipe the output, or add --json, for all")
    for why, count in answer.undecided.items():
        _say(f"Undecided: {count:,} ({why})")


def _print_explanation(explanation: "RegionExplanation") -> None:
    from kgseg.kg.explanation.evidence import figure

    _say(f"r{explanation.region}  {explanation.summary}", "bold")
    if explanation.place:
        x, y = (f"{coordinate:.10g}" for coordinate in explanation.place)
        _say(f"  at x {x}, y {y}" + (f" in {explanation.file}" if explanation.file else ""))
    for clash in explanation.clashes:
        _print_clash(clash)
    if not explanation.clashes:
        _say("\nIt breaks no rule.")
    for inference in explanation.inferences:
        _say(f"\nInferred to be {inference.name}" + f": {' and '.join(inference.observed)}" * bool(inference.observed))
        _print_reasons(inference.justification)
    values = [
        f"{name} {figure(value) if isinstance(value, float) else value}"
        for name, value in explanation.measurements.items()
        if value is not False
    ]
    sections = {
        "Undecided": [f"{rule}: {why}" for rule, why in explanation.undecided.items()],
        "Could be explained by": explanation.candidate_explanations,
        "Has a part in": [
            f"r{f.region}: {f.rule}" + " (and is blamed)" * (f.blame == explanation.region)
            for f in explanation.involved_in
        ],
        counted(len(explanation.neighbours), "neighbour"): [_neighbour(other) for other in explanation.neighbours],
        "Measured": [", ".join(values).replace(" True", "")],
    }
    for title, lines in sections.items():
        if lines:
            _say(f"\n{title}:")
            _print_some(lines)


def _print_clash(clash: "Clash") -> None:
    finding = clash.finding
    out.print(Text.assemble("\n", (finding.severity, STYLES[finding.severity]), f"  {finding.rule}"), soft_wrap=True)
    _say(f"  {finding.message}")
    _print_some([_neighbour(other) for other in clash.involved], indent="    ")
    for reasons in clash.justifications:
        _print_reasons(reasons)
    verdict = f"  Most likely wrong: r{finding.blame}."
    if clash.fitting is not None:
        labels = [name if chance is None else f"{name} ({chance:.2f})" for name, chance in clash.fitting]
        more = f" and {len(labels) - _SHOWN} more" * (len(labels) > _SHOWN)
        verdict += f" Labels that would fit: {', '.join(labels[:_SHOWN]) or 'none'}{more}"
    _say(verdict)
    if finding.accepted:
        _say(f"  Accepted: {finding.accepted}")


def _print_reasons(reasons: list["Reason"]) -> None:
    for reason in reasons:
        out.print(Text.assemble(f"  {reason.axiom:<60}  ", (reason.file, "dim")), soft_wrap=True)


def _neighbour(other: "Neighbour") -> str:
    from kgseg.kg.explanation.evidence import figure

    shared = ""
    if other.overlap_area:
        shared = f" over {figure(round(other.overlap_area, 2))} m²"
    elif other.shared_length is not None:
        shared = f" along {figure(round(other.shared_length, 1))} m" if other.shared_length else " at a corner"
    return f"{other.relation} r{other.region} ({other.summary}){shared}".strip()


def _print_some(lines: list[str], indent: str = "  ") -> None:
    for line in lines[:_SHOWN] + [f"and {len(lines) - _SHOWN:,} more"] * (len(lines) > _SHOWN):
        _say(indent + line)


def _say(text: str, style: str = "") -> None:
    out.print(text, style=style, soft_wrap=True)


def _plain(item: Any) -> Any:
    """Dataclasses and named tuples as JSON objects."""
    if hasattr(item, "_asdict") or hasattr(item, "__dataclass_fields__"):
        fields = item._asdict() if hasattr(item, "_asdict") else vars(item)
        return {name: _plain(value) for name, value in fields.items()}
    return [_plain(value) for value in item] if isinstance(item, list) else item
