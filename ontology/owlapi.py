"""What the worker can ask of the OWL API and Pellet. Axioms come and go as functional syntax."""

import re
from functools import cache, lru_cache
from typing import Any

from jpype import JClass, JException

from kgseg.ontology.conflicts import traced_conflict

_java: Any = cache(JClass)
_OWLAPI = "org.semanticweb.owlapi."
_PARSERS = {
    "rdfxml": "org.coode.owlapi.rdfxml.parser.RDFXMLParser",
    "functional": "org.coode.owlapi.functionalparser.OWLFunctionalSyntaxOWLParser",
    "manchester": "org.coode.owlapi.manchesterowlsyntax.ManchesterOWLSyntaxOntologyParser",
}
# A clash that goes along with every question: Pellet has been seen to lose axioms without a word.
_CANARY = "urn:kgseg:canary"
_CANARY_AXIOM = (
    f"SubClassOf(<{_CANARY}> ObjectIntersectionOf(ObjectSomeValuesFrom(<{_CANARY}-p> <{_CANARY}-a>) "
    f"ObjectAllValuesFrom(<{_CANARY}-p> ObjectComplementOf(<{_CANARY}-a>))))"
)
_MISSED_CANARY = "it missed a clash that was planted to test it"


def warm_up() -> None:
    """Have Java load the classes that every kind of question needs, which takes longer than most answers."""
    justify([], [f"ClassAssertion(<{_CANARY}> <{_CANARY}-x>)"], None)


def read(syntax: str, text: str) -> dict[str, Any]:
    """A document's axioms, its terms by kind, and the triples that are part of no axiom."""
    ontology, document_format = _parsed(syntax, text)
    writer = _java("java.io.StringWriter")()
    renderer = _java("org.coode.owlapi.functionalrenderer.OWLObjectRenderer")(ontology, writer)
    prefixes = _java(_OWLAPI + "util.DefaultPrefixManager")()
    prefixes.clear()
    renderer.setPrefixManager(prefixes)
    visit = _java(_OWLAPI + "model.OWLObject").accept
    for axiom in ontology.getAxioms().toArray():
        visit(axiom, _java(_OWLAPI + "model.OWLObjectVisitor") @ renderer)
    terms = {
        "Class": ontology.getClassesInSignature(),
        "ObjectProperty": ontology.getObjectPropertiesInSignature(),
        "DataProperty": ontology.getDataPropertiesInSignature(),
        "AnnotationProperty": ontology.getAnnotationPropertiesInSignature(),
        "NamedIndividual": ontology.getIndividualsInSignature(),
        "Datatype": ontology.getDatatypesInSignature(),
    }
    unread = document_format.getOntologyLoaderMetaData().getUnparsedTriples() if syntax == "rdfxml" else ()
    return {
        "axioms": writer.toString(),
        "terms": {kind: _iris(entities) for kind, entities in terms.items()},
        "unread": sorted(map(str, unread)),
    }


def as_rdfxml(syntax: str, text: str) -> str:
    ontology, _ = _parsed(syntax, text)
    writer = _java("java.io.StringWriter")()
    renderer = _java("org.coode.owlapi.rdf.rdfxml.RDFXMLRenderer")
    renderer(ontology.getOWLOntologyManager(), ontology, writer).render()
    return str(writer.toString())


def profile_violations(axioms: list[str]) -> list[str]:
    report = _java(_OWLAPI + "profiles.OWL2DLProfile")().checkOntology(_ontology(axioms))
    return sorted({str(violation) for violation in report.getViolations()})


def is_consistent(axioms: list[str]) -> bool:
    return _is_consistent(_reasoner(tuple(axioms)))


def is_consistent_within(axioms: list[str], seconds: float) -> bool | None:
    """None if Pellet runs out of time."""
    try:
        return _is_consistent(_pellet(_ontology((*axioms, _CANARY_AXIOM)), seconds))
    except _java(_OWLAPI + "reasoner.TimeOutException"):
        return None


def classify(axioms: list[str], classes: list[str], with_disjoint: bool) -> dict[str, dict[str, list[str]] | None]:
    """For each class, its superclasses and on request its disjoint classes; None if it is unsatisfiable."""
    reasoner = _reasoner(tuple(axioms))
    _is_consistent(reasoner)

    def relatives(owl_class: Any) -> dict[str, list[str]] | None:
        if not reasoner.isSatisfiable(owl_class):
            return None
        above = _iris(reasoner.getSuperClasses(owl_class, False).getFlattened())
        disjoint = _iris(reasoner.getDisjointClasses(owl_class).getFlattened()) if with_disjoint else []
        return {
            "above": sorted(above + _iris(reasoner.getEquivalentClasses(owl_class).getEntities())),
            "disjoint": disjoint,
        }

    return {iri: relatives(_class(iri)) for iri in classes}


def are_satisfiable(axioms: list[str], concepts: list[str]) -> list[bool]:
    reasoner = _reasoner(tuple(axioms))
    _is_consistent(reasoner)
    parsed = [axiom.getSubClass() for axiom in _axioms([f"SubClassOf({concept} <{_CANARY}>)" for concept in concepts])]
    # Pellet calls a concept unsatisfiable if it has not met every term in it.
    if any(
        not reasoner.getRootOntology().containsEntityInSignature(e) and not e.isBuiltIn()
        for c in parsed
        for e in c.getSignature()
    ):
        reasoner = _reasoner((*axioms, *(f"SubClassOf(<{_CANARY}-{i}> {c})" for i, c in enumerate(concepts))))
    return [bool(reasoner.isSatisfiable(concept)) for concept in parsed]


def justify(given: list[str], doubted: list[str], seconds: float | None) -> list[int] | None:
    """The positions of a minimal set of doubted axioms that is inconsistent together with the given ones.

    None if all of them together are consistent, or if Pellet takes more than `seconds` over some of them.
    """
    fixed, candidates = _axioms([*given, _CANARY_AXIOM]), _axioms(doubted)
    positions = {axiom: position for position, axiom in reversed(list(enumerate(candidates)))}

    def trace(chosen: list[int]) -> set[int] | None:
        axioms = _java("java.util.HashSet")(_java("java.util.Arrays").asList(fixed + [candidates[i] for i in chosen]))
        reasoner = _pellet(_manager().createOntology(axioms), seconds)
        reasoner.getKB().setDoExplanation(True)
        if _is_consistent(reasoner):
            return None
        return {positions[axiom] for axiom in _used_axioms(reasoner) if axiom in positions}.intersection(chosen)

    options = _java("org.mindswap.pellet.PelletOptions")
    options.USE_TRACING = True
    try:
        return traced_conflict(len(doubted), trace)
    except _java(_OWLAPI + "reasoner.TimeOutException"):
        return None
    finally:
        options.USE_TRACING = False


def are_types_satisfiable(concepts: list[str]) -> list[bool]:
    """Decide Boolean concepts over the names s0, s1, ..., written as Pellet's own terms."""
    knowledge, names = _empty_knowledge()
    term = _java("org.mindswap.pellet.utils.ATermUtils").term
    for name in {"s0", *re.findall(r"s\d+", " ".join(concepts))} - names:
        knowledge.addClass(term(name))
        names.add(name)
    *answers, canary = (bool(knowledge.isSatisfiable(term(c))) for c in (*concepts, "and([s0,not(s0)])"))
    if canary:
        raise RuntimeError(_MISSED_CANARY)
    return answers


@cache
def _empty_knowledge() -> tuple[Any, set[str]]:
    return _java("org.mindswap.pellet.KnowledgeBase")(), set()


def _manager() -> Any:
    # Unlike OWLManager's, this one has no factory that could fetch a document.
    implementation = "uk.ac.manchester.cs.owl.owlapi."
    manager = _java(implementation + "OWLOntologyManagerImpl")(_data_factory())
    manager.addIRIMapper(_java(_OWLAPI + "util.NonMappingOntologyIRIMapper")())
    manager.addOntologyFactory(_java(implementation + "EmptyInMemOWLOntologyFactory")())
    return manager


@cache
def _data_factory() -> Any:
    return _java("uk.ac.manchester.cs.owl.owlapi.OWLDataFactoryImpl")()


def _parsed(syntax: str, text: str) -> tuple[Any, Any]:
    manager = _manager()
    ontology = manager.createOntology()
    parser = _java(_PARSERS[syntax])()
    parser.setOWLOntologyManager(manager)
    return ontology, parser.parse(_java(_OWLAPI + "io.StringDocumentSource")(text), ontology)


def _ontology(axioms: list[str] | tuple[str, ...]) -> Any:
    return _parsed("functional", "Ontology(<urn:kgseg:question>\n" + "\n".join(axioms) + "\n)")[0]


def _axioms(texts: list[str]) -> list[Any]:
    """The axioms in their order, which an ontology would lose."""
    reader = _java("java.io.StringReader")("\n".join(texts))
    parser = _java("org.coode.owlapi.functionalparser.OWLFunctionalSyntaxParser")(reader)
    parser.setUp(_manager().createOntology(), _java(_OWLAPI + "model.OWLOntologyLoaderConfiguration")())
    return [parser.Axiom() for _ in texts]


def _used_axioms(reasoner: Any) -> list[Any]:
    """What Pellet says that a clash came from. It cannot turn every term of its own back into an axiom."""
    convert = _java("com.clarkparsia.pellet.owlapiv3.AxiomConverter")(reasoner).convert
    try:
        return [convert(term) for term in reasoner.getKB().getExplanationSet().toArray()]
    except JException:
        return []


@lru_cache(maxsize=2)
def _reasoner(axioms: tuple[str, ...]) -> Any:
    return _pellet(_ontology((*axioms, _CANARY_AXIOM)))


def _pellet(ontology: Any, seconds: float | None = None) -> Any:
    _java("org.mindswap.pellet.PelletOptions").IGNORE_UNSUPPORTED_AXIOMS = False
    mode = _java(_OWLAPI + "reasoner.BufferingMode").BUFFERING
    reasoner = _java("com.clarkparsia.pellet.owlapiv3.PelletReasoner")(ontology, mode)
    if seconds:
        reasoner.getKB().timers.createTimer("complete").setTimeout(round(seconds * 1000))
    return reasoner


def _is_consistent(reasoner: Any) -> bool:
    if not reasoner.isConsistent():
        return False
    if reasoner.isSatisfiable(_class(_CANARY)):
        raise RuntimeError(_MISSED_CANARY)
    return True


def _class(iri: str) -> Any:
    return _data_factory().getOWLClass(_java(_OWLAPI + "model.IRI").create(iri))


def _iris(entities: Any) -> list[str]:
    # One string for the whole set, since every call into Java costs. Built-in terms print with a prefix.
    return sorted(iri for iri in re.findall(r"<([^<>]*)>", entities.toString()) if not iri.startswith(_CANARY))
