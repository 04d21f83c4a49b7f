"""One verdict from the axioms and the shapes."""

from dataclasses import replace

from kgseg.kg.graph import Graph
from kgseg.kg.reasoner.blame import blamed
from kgseg.kg.shapes import Shapes
from kgseg.kg.validation import validate
from kgseg.kg.verdict import Verdict


def with_shapes(graph: Graph, shapes: Shapes) -> tuple[Verdict, dict[str, str]]:
    """The verdict with the shapes' findings added and blame shared out anew; and the triples that SHACL made."""
    verdict, validation = graph.verdict, validate(graph, shapes)
    merged = replace(
        verdict,
        findings=blamed(sorted(verdict.findings + validation.findings), graph.scene),
        accounts=verdict.accounts + validation.accounts,
        warnings=verdict.warnings + validation.warnings,
    )
    return merged, validation.documents
