"""Write reference.md from the Turtle files: `python docs/write_reference.py`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from kgseg.kg.shapes import load_shapes
from kgseg.ontology import vocabulary as v
from kgseg.ontology.documents import read_document
from kgseg.ontology.imports import INSTALLED, sites
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Axiom, Ontology

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Ontology reference

Every term, axiom and shape of the built-in ontologies. [Ontologies](ontologies.md) explains them.
`python docs/write_reference.py` writes this page from the files in `ontology/`; do not edit it.
"""
# Each after its imports.
MODULES = {
    "GeoSPARQL": INSTALLED / "geosparql.ttl",
    "Results": INSTALLED / "results.ttl",
    "OntoCity": INSTALLED / "ontocity.ttl",
    "CORINE": INSTALLED / "corine.ttl",
    "Naturalness": INSTALLED / "naturalness.ttl",
} | {f"The site {name}": path for name, path in sites().items()}
KINDS = {
    "Class": "Class",
    "ObjectProperty": "Object property",
    "DataProperty": "Data property",
    "AnnotationProperty": "Annotation property",
    "NamedIndividual": "Individual",
}
DEFINITION = v.PREFIXES["skos"] + "definition"


def reference() -> str:
    parts, imported = [HEAD], set[Axiom]()
    for title, path in MODULES.items():
        ontology = load_ontology(path, with_core=False)
        parts += [f"## {title}\n", *_module(path, ontology, [a for a in ontology.axioms if a not in imported])]
        imported.update(ontology.axioms)
    return "\n".join(filter(None, parts))


def _module(path: Path, ontology: Ontology, axioms: list[Axiom]) -> Iterator[str]:
    document, name = read_document(path), path.relative_to(INSTALLED).as_posix()
    yield f"[{name}](../ontology/{name}), `{document.iri}`\n"
    defined = [triple.subject.value for triple in document.triples if triple.predicate.value == DEFINITION]
    about = defaultdict(list)
    for axiom in axioms:
        subject = next((part for part in axiom.expression[1:3] if part in defined), None)
        is_told_of_it = subject == axiom.expression[1] or not axiom.expression[0].startswith("Sub")
        about[subject if is_told_of_it and not axiom.label else None].append(axiom)

    def text(axiom: Axiom) -> str:
        return f"`{render(axiom.expression, ontology)}`"

    for kind, heading in KINDS.items():
        yield _table(
            (heading, "Meaning", "Axioms"),
            (
                (
                    f"`{ontology.prefixed(iri)}`",
                    ontology.annotation(iri, DEFINITION),
                    "<br>".join(map(text, about[iri])),
                )
                for iri in defined
                if iri in ontology.terms.get(kind, ())
            ),
        )
    rules = sorted((a.label, a.severity or v.SEVERITIES[0], text(a)) for a in about[None] if a.label)
    yield _table(("Rule", "Severity", "Axiom"), rules)
    yield _table(("Other axioms",), ((text(axiom),) for axiom in about[None] if not axiom.label))
    files = [*ontology.shapes] or [INSTALLED / "shapes" / name] * (path.stem == "naturalness")
    shapes = load_shapes(list(map(Path, files)), ontology).shapes.values()
    yield _table(("Shape", "Severity"), sorted((shape.name, shape.severity) for shape in shapes))


def _table(header: tuple[str, ...], rows: Iterable[tuple[str | None, ...]]) -> str:
    lines = [f"| {' | '.join(str(cell) for cell in row)} |\n" for row in (header, ("---",) * len(header), *rows)]
    return "".join(lines) if len(lines) > 2 else ""


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
