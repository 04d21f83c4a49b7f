"""The validation report that the SHACL standard defines."""

import re
from itertools import count

import numpy as np

from kgseg.kg.shacl.engine import Result
from kgseg.kg.shacl.files import ANONYMOUS
from kgseg.kg.shapes import Shapes
from kgseg.kg.triples import TYPE, description, literal, row_nodes
from kgseg.ontology.vocabulary import RUN, SH, XSD

# Stand-ins that no term can contain: N-Triples escapes a carriage return.
_RESULT, _FOCUS = "\rresult", "\rfocus"


def report_triples(results: list[Result], shapes: Shapes) -> str:
    """The report `run:report` as N-Triples, and the shapes that its results point to."""
    report, conforms = f"<{RUN}report>", literal(str(not results).lower(), XSD + "boolean")
    pieces = [description(report, [(TYPE, f"<{SH}ValidationReport>"), (SH + "conforms", conforms)])]
    numbers = count(1)
    for result in results:
        properties = [*_properties(result, shapes), (SH + "focusNode", _FOCUS)]
        properties += [(SH + "value", _FOCUS if result.value == result.focus else result.value)] if result.value else []
        template = f"{report} <{SH}result> {_RESULT} .\n" + description(_RESULT, properties)
        for focus in (result.focus, *row_nodes(np.array(result.alike, int))):
            pieces.append(template.replace(_FOCUS, focus).replace(_RESULT, f"_:result{next(numbers)}"))
    return "".join([*pieces, _blank_again(shapes.graph.triples())])


def _properties(result: Result, shapes: Shapes) -> list[tuple[str, str]]:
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
