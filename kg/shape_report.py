"""The validation report that the SHACL standard defines."""

import re

from kgseg.kg.shape_engine import Result
from kgseg.kg.shape_files import ANONYMOUS
from kgseg.kg.shapes import Shapes
from kgseg.kg.triples import TYPE, description, literal
from kgseg.ontology.vocabulary import RUN, SH, XSD


def report_triples(results: list[Result], shapes: Shapes) -> str:
    """The report `run:report` as N-Triples, and the shapes that its results point to."""
    report, conforms = f"<{RUN}report>", literal(str(not results).lower(), XSD + "boolean")
    pieces = [description(report, [(TYPE, f"<{SH}ValidationReport>"), (SH + "conforms", conforms)])]
    shared: dict[tuple[str, str | None, str, str], str] = {}
    for number, result in enumerate(results, 1):
        key = (result.shape.name, result.path, result.component, result.message)
        if key not in shared:
            shared[key] = description("\0", _common(result, shapes))
        node = f"_:result{number}"
        pieces.append(f"{report} <{SH}result> {node} .\n{node} <{SH}focusNode> {result.focus} .\n")
        pieces.append(f"{node} <{SH}value> {result.value} .\n" if result.value else "")
        pieces.append(shared[key].replace("\0 <", node + " <"))
    return "".join([*pieces, _blank_again(shapes.graph.triples())])


def _common(result: Result, shapes: Shapes) -> list[tuple[str, str]]:
    """What a result has in common with those of the same case."""
    graph, shape = shapes.graph, result.shape
    paths = [result.path] if result.path else list(map(str, graph.objects(shape.node, SH + "path")))
    constraints = graph.objects(shape.node, SH + "sparql") if result.component.startswith(SH + "SPARQL") else []
    severity = graph.text(shape.node, SH + "severity") or SH + shape.severity.capitalize()
    return [
        (TYPE, f"<{SH}ValidationResult>"),
        (SH + "sourceShape", _blank_again(str(shape.node))),
        (SH + "sourceConstraintComponent", f"<{result.component}>"),
        (SH + "resultSeverity", f"<{severity}>"),
        (SH + "resultMessage", literal(result.message)),
        *((SH + "resultPath", path) for path in paths),
        *((SH + "sourceConstraint", str(constraint)) for constraint in constraints if len(constraints) == 1),
    ]


def _blank_again(text: str) -> str:
    return re.sub(rf"<{ANONYMOUS}(\w+)>", r"_:\1", text)
