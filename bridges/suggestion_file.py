"""Suggested axioms as an ontology that imports the user's, with the catalog through which Protégé finds the rest."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from pyoxigraph import RdfFormat, parse, serialize

from kgseg.kg.diagnosis import EXPECTED
from kgseg.kg.mining import Suggestion
from kgseg.kg.storage.outputs import written_whole
from kgseg.ontology import turtle
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import CATALOG, CORE, CORE_IRI, INSTALLED, import_closure, locate, read_catalog
from kgseg.ontology.manchester import render
from kgseg.ontology.model import Ontology
from kgseg.ontology.vocabulary import PREFIXES

_NAMESPACE = "https://w3id.org/kgseg/suggestions"
_SUFFIXES = (".ttl", ".owl", ".rdf")


def check_new(path: Path) -> None:
    """Even earlier suggestions stay, since they are there to be edited."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{path} has no extension that names a format. End it in one of {', '.join(_SUFFIXES)}.")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} exists, so it is left alone. Remove it, or choose another -o.")


def write_suggestions(path: Path, suggestions: Sequence[Suggestion], ontology: Ontology, comment: str) -> list[str]:
    """Write Turtle or RDF/XML by the extension, and a catalog beside it if there is none. Returns warnings."""
    root = Path(ontology.files[-1]).resolve()
    documents = {document.iri: document.path for file in (CORE, locate(root)) for document in import_closure(file)}
    is_installed = root.is_relative_to(INSTALLED.resolve())
    own = (
        import_closure(root)[-1].iri
        if is_installed
        else quote(Path(os.path.relpath(root, path.parent.resolve())).as_posix())
    )
    imports = " , ".join(f"<{iri}>" for iri in dict.fromkeys((CORE_IRI, own)))
    content = (
        f"{turtle.PREFIX_LINES}@prefix mined: <{_NAMESPACE}#> .\n\n"
        f"<{_NAMESPACE}/{quote(path.stem)}> a owl:Ontology ;\n    owl:imports {imports} ;\n"
        f"    rdfs:comment {turtle.text(comment)} .\n\n"
        'mined:support a owl:AnnotationProperty ; rdfs:comment "The true regions on which it could be decided." .\n'
        'mined:confidence a owl:AnnotationProperty ; rdfs:comment "The share of them on which it holds." .\n'
    ) + "".join(_axiom(number, suggestion, ontology) for number, suggestion in enumerate(suggestions, 1))
    with written_whole(path) as partial:
        if path.suffix.lower() == ".ttl":
            partial.write_text(content, encoding="utf-8")
        else:
            triples = parse(content, RdfFormat.TURTLE, base_iri=path.resolve().as_uri())
            serialize(triples, partial, RdfFormat.RDF_XML, prefixes={n: PREFIXES[n] for n in ("owl", "rdfs")})
    needed = {iri: file for iri, file in documents.items() if iri and (is_installed or file.resolve() != root)}
    return _provide_catalog(path.parent / CATALOG, needed)


def _axiom(number: int, suggestion: Suggestion, ontology: Ontology) -> str:
    subject, node = turtle.term(suggestion.subject), f"_:s{number}"
    manchester = " ".join(render(("SubClassOf", suggestion.subject, suggestion.demand), ontology).split())
    severity = ' ; oc:severity "warning"' * (suggestion.confidence < EXPECTED["violation"])
    return (
        f"\n# {manchester}\n{subject} rdfs:subClassOf {node} .\n{node} {turtle.description(suggestion.demand)} .\n"
        f"[] a owl:Axiom ; owl:annotatedSource {subject} ; owl:annotatedProperty rdfs:subClassOf ;\n"
        f"    owl:annotatedTarget {node} ;\n    rdfs:label {turtle.text(suggestion.label)} ;\n"
        f"    mined:support {suggestion.support} ; mined:confidence {suggestion.confidence:.4f}{severity} .\n"
    )


def _provide_catalog(path: Path, needed: dict[str, Path]) -> list[str]:
    if path.exists():
        listed = read_catalog(path)
        lines = [f'<uri name="{iri}" uri="{f.resolve().as_uri()}"/>' for iri, f in needed.items() if iri not in listed]
        return [f"{path} is left as it is. For Protégé to work offline, add to it: {' '.join(lines)}"] * bool(lines)
    catalog = ElementTree.Element("catalog", prefer="public", xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog")
    # With every installed module, the catalog also serves later suggestions for another site.
    for iri, file in (read_catalog(INSTALLED / CATALOG) | needed).items():
        ElementTree.SubElement(catalog, "uri", name=iri, uri=file.resolve().as_uri())
    ElementTree.indent(catalog, "    ")
    ElementTree.ElementTree(catalog).write(path, "utf-8", xml_declaration=True)
    return []
