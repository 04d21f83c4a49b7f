"""Slips in hand-written RDF that the OWL API would read without a word, dropping part of an axiom."""

import difflib
import re
from collections import defaultdict

import pyoxigraph as ox

from kgseg.ontology import vocabulary as v
from kgseg.ontology.documents import Document, read_text, syntax_error
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import local_name

_RESERVED = {
    v.RDFS: "Class Container ContainerMembershipProperty Datatype Literal Resource comment domain isDefinedBy label "
    "member range seeAlso subClassOf subPropertyOf",
    v.OWL: "AllDifferent AllDisjointClasses AllDisjointProperties Annotation AnnotationProperty AsymmetricProperty "
    "Axiom Class DataProperty DataRange DatatypeProperty DeprecatedClass DeprecatedProperty FunctionalProperty "
    "InverseFunctionalProperty IrreflexiveProperty NamedIndividual NegativePropertyAssertion Nothing ObjectProperty "
    "Ontology OntologyProperty ReflexiveProperty Restriction SymmetricProperty Thing TransitiveProperty allValuesFrom "
    "annotatedProperty annotatedSource annotatedTarget assertionProperty backwardCompatibleWith bottomDataProperty "
    "bottomObjectProperty cardinality complementOf datatypeComplementOf deprecated differentFrom disjointUnionOf "
    "disjointWith distinctMembers equivalentClass equivalentProperty hasKey hasSelf hasValue imports incompatibleWith "
    "intersectionOf inverseOf maxCardinality maxQualifiedCardinality members minCardinality minQualifiedCardinality "
    "onClass onDataRange onDatatype onProperties onProperty oneOf priorVersion propertyChainAxiom propertyDisjointWith "
    "qualifiedCardinality rational real sameAs someValuesFrom sourceIndividual targetIndividual targetValue "
    "topDataProperty topObjectProperty unionOf versionIRI versionInfo withRestrictions",
}
_FACETS = (
    "minInclusive minExclusive maxInclusive maxExclusive length minLength maxLength pattern totalDigits fractionDigits"
)
_CONSTRUCTORS = (
    "someValuesFrom allValuesFrom hasValue hasSelf cardinality minCardinality maxCardinality qualifiedCardinality "
    "minQualifiedCardinality maxQualifiedCardinality intersectionOf unionOf complementOf oneOf withRestrictions"
)
# An anonymous node takes one statement from each of these sets.
_EXCLUSIVE = (
    {v.OWL + name for name in _CONSTRUCTORS.split()},
    {v.XSD + name for name in _FACETS.split()},
    {v.OWL + "onProperty"},
    {v.OWL + "onClass", v.OWL + "onDataRange"},
)


def refuse_slips(document: Document) -> None:
    _refuse_misspelt_keywords(document)
    stated: dict[object, list[str]] = defaultdict(list)
    for subject, predicate, _ in set(document.triples):
        if isinstance(subject, ox.BlankNode):
            stated[subject].append(predicate.value)
    for predicates in stated.values():
        for exclusive in _EXCLUSIVE:
            if len(found := sorted(local_name(name) for name in predicates if name in exclusive)) > 1:
                cause = f"one [ ] has both {found[0]} and {found[1]}, of which only one would count; give each its own"
                raise syntax_error(document.path, "OWL", None, cause)
        slips = [name for name in predicates if resembles_severity(name)]
        if slips and _EXCLUSIVE[0].intersection(predicates):
            raise misplaced_severity(document, "a class expression")
        if v.OWL + "annotatedSource" in predicates:
            refuse_misspelt_severity(document, slips)


def refuse_misspelt_severity(document: Document, annotation_properties: list[str]) -> None:
    for name in annotation_properties:
        if name != v.SEVERITY and resembles_severity(name):
            raise InputError(f"{document.path}: an axiom is annotated with <{name}>. Write <{v.SEVERITY}>.")


def resembles_severity(iri: str) -> bool:
    return bool(difflib.get_close_matches(local_name(iri).lower(), ["severity"], cutoff=0.85))


def misplaced_severity(document: Document, place: str) -> InputError:
    return InputError(
        f"{document.path}: oc:severity stands on {place}, where it has no effect. Annotate the axiom instead: "
        "with the @ beside it in Protégé, or with an owl:Axiom as in the site.ttl that `kgseg init` writes."
    )


def unknown_properties(document: Document, terms: dict[str, set[str]]) -> str:
    """The likely cause of an unreadable restriction, as the end of a sentence."""
    known = {local_name(iri): iri for iri in terms["ObjectProperty"] | terms["DataProperty"]}
    typed = {str(triple.subject) for triple in document.triples if triple.predicate.value == v.RDF + "type"}
    used = {str(triple.object) for triple in document.triples if triple.predicate.value == v.OWL + "onProperty"}
    for iri in sorted(term[1:-1] for term in used - typed if term.startswith("<")):
        if iri not in known.values():
            nearest = difflib.get_close_matches(local_name(iri), known, n=1)
            return f": <{iri}> is declared nowhere" + "".join(f", and the nearest is <{known[x]}>" for x in nearest)
    return ""


def _refuse_misspelt_keywords(document: Document) -> None:
    """`rdfs:subclassOf` would be read as a harmless annotation, and its axiom never checked."""
    used = {node.value for triple in document.triples for node in triple if isinstance(node, ox.NamedNode)}
    facets = {triple.predicate.value for triple in document.triples}
    for prefix, keywords, iris in (
        ("rdfs", _RESERVED[v.RDFS], used),
        ("owl", _RESERVED[v.OWL], used),
        ("xsd", _FACETS, facets),
    ):
        namespace = v.PREFIXES[prefix]
        for word in sorted({iri.removeprefix(namespace) for iri in iris if iri.startswith(namespace)}):
            if word and word not in keywords.split():
                (nearest,) = difflib.get_close_matches(word, keywords.split(), n=1, cutoff=0)
                lines = read_text(document.path).splitlines()
                line = next((n for n, text in enumerate(lines, 1) if re.search(rf"[:#;]{re.escape(word)}\b", text)), 0)
                cause = f"there is no {prefix}:{word}; the nearest is {prefix}:{nearest}"
                raise syntax_error(document.path, "OWL", line, cause)
