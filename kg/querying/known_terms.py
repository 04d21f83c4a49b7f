"""Telling a misspelt IRI from one that the graph could hold."""

import re
from collections.abc import Iterable

from kgseg.kg.geometry.geometries import GEOMETRY_TERMS
from kgseg.kg.graph import FINDING, RESULT_PROPERTIES, Graph, is_measured
from kgseg.kg.scene import Kind
from kgseg.kg.triples import row_of
from kgseg.kg.unmeasured import not_measured
from kgseg.ontology import vocabulary as v
from kgseg.ontology.model import Ontology

_STANDARD = (v.RDF, v.RDFS, v.OWL, v.XSD, v.SH, v.SKOS, v.PREFIXES["prov"], v.PREFIXES["dcterms"], v.PREFIXES["uom"])
_OURS = (FINDING, *RESULT_PROPERTIES, *GEOMETRY_TERMS, *v.MEASUREMENTS)


def misspellings(iris: Iterable[str], ontology: Ontology, graph: Graph | None = None) -> dict[str, str]:
    """For each IRI that neither the ontology nor the graph knows, a sentence with the nearest name."""
    known = [*(iri for terms in ontology.terms.values() for iri in terms), *_OURS]
    known += [*graph.values, *graph.scene.classes] if graph else []
    texts = list(graph.texts.values()) if graph else [ontology.triples]
    sentences = {}
    for iri in sorted(set(iris).difference(known)):
        if iri.startswith(v.RUN) and (graph is None or _is_individual(iri, graph)):
            continue
        if not (iri.startswith(_STANDARD) or any(f"<{iri}>" in text for text in texts)):
            nearest = ontology.nearest(iri, known) if row_of(iri) is None else None
            hint = f" Did you mean {ontology.prefixed(nearest)}?" if nearest else " Check its spelling and namespace."
            sentences[iri] = f"{ontology.prefixed(iri)} is not in the {'graph' if graph else 'ontology'}.{hint}"
    return sentences


def why_unmeasured(data_property: str, graph: Graph) -> str:
    """Why no individual has this measurement; empty if any has, or if it is no measurement."""
    if data_property not in v.MEASUREMENTS:
        return ""
    scene = graph.scene
    shared = v.OVERLAP_AREA if data_property == v.OVERLAP_FRACTION else data_property
    columns = [graph.values.get(data_property), *(links.values.get(shared) for links in scene.links.values())]
    if not len(scene) or any(
        column is not None and (is_measured(column).any() or not len(column)) for column in columns
    ):
        return ""
    return not_measured(data_property, graph.ontology)


def why_unrelated(object_property: str, graph: Graph) -> str:
    """Why a spatial relation can have no pair in this graph, with the fix; empty if it can."""
    name = graph.ontology.prefixed(object_property)
    if object_property in (v.DC, v.GEO + "sfDisjoint"):
        return f"{name} is never stored. Test for the absence of oc:intersects instead."
    has_layers = (graph.scene.kind == Kind.FEATURE).any()
    if object_property in v.OVERLAPS and not has_layers and not len(graph.relations.pairs(object_property)[0]):
        return f"{name} never holds between regions of one map. Use oc:enclosedBy for islands, or add a --layer."
    return ""


def _is_individual(iri: str, graph: Graph) -> bool:
    row = row_of(iri)
    if row is None:
        return bool(re.fullmatch(r"g\d+|f\d+-\w+|pixels\d*", iri.removeprefix(v.RUN)))
    return row < len(graph.scene) or row < len(graph.with_contacts)
