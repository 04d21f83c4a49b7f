"""From a file or a site's name to an `Ontology`."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from kgseg.ontology import functional
from kgseg.ontology import vocabulary as v
from kgseg.ontology.documents import Document, blank_tag, parse_triples, syntax_error
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import CORE, CORE_IRI, INSTALLED, import_closure, locate
from kgseg.ontology.limits import MAX_AXIOMS
from kgseg.ontology.manchester_input import is_stand_in, parsable, with_missing_frames, without_stand_ins
from kgseg.ontology.model import Axiom, Expression, Ontology, local_name, signature
from kgseg.ontology.numbers import compared_as_numbers
from kgseg.ontology.pellet import RefusalError, pellet
from kgseg.ontology.slips import misplaced_severity, refuse_misspelt_severity, refuse_slips, unknown_properties

_RULE_IS_ENABLED = "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled"
_MALFORMED = "http://org.semanticweb.owlapi/error#"
# What the OWL API makes of an axiom about an undeclared property, and what was meant.
_MISREAD = {
    "SubAnnotationPropertyOf": "Sub{}PropertyOf",
    "AnnotationPropertyDomain": "{}PropertyDomain",
    "AnnotationPropertyRange": "{}PropertyRange",
}


def load_ontology(source: str | Path | None = None, *, with_core: bool = True) -> Ontology:
    """Load a file or built-in site with its imports; None is OntoCity's core alone.

    A file that does not import OntoCity is given it, unless `with_core` is false.
    """
    path = CORE if source is None else locate(source)
    documents = import_closure(path)
    if (count := sum(document.class_axioms for document in documents)) > MAX_AXIOMS:
        raise InputError(
            f"{path} and its imports have {count:,} class axioms, and the limit is {MAX_AXIOMS:,}. "
            "Import only the module that the map needs."
        )
    if with_core and all(document.iri != CORE_IRI for document in documents):
        present = {document.iri for document in documents}
        documents = [document for document in import_closure(CORE) if document.iri not in present] + documents
    core = {document.iri for document in import_closure(CORE)} if with_core else set()

    terms: dict[str, set[str]] = defaultdict(set)
    annotations: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    axioms: list[Axiom] = []
    declared: set[str] = set()
    triples: list[ox.Triple] = []
    warnings: list[str] = []
    for document in documents:
        expressions, own_triples, unread = _read(document, terms)
        triples += own_triples
        warnings += [f"{document.path}: this is part of no OWL axiom, so it has no effect: {text}" for text in unread]
        for expression in expressions:
            notes = {part[-2]: part[-1] for part in expression[1:] if _is_annotation(part)}
            match _as_meant(tuple(part for part in expression if not _is_annotation(part)), terms):
                case ("Declaration", (_, iri)):
                    declared.add(iri)
                case ("AnnotationAssertion", v.SEVERITY, subject, _) if subject in terms["Class"]:
                    raise misplaced_severity(document, f"the class {local_name(subject)}")
                case ("AnnotationAssertion", annotation_property, subject, value):
                    annotations[subject][annotation_property].append(value)
                case (kind, *_) as logical if kind not in _MISREAD and _text(notes.get(_RULE_IS_ENABLED)) != "false":
                    label, severity = _text(notes.get(v.LABEL)), _severity(document, notes)
                    is_core = document.iri in core
                    axioms.append(Axiom(logical, document.path.name, label, severity, is_core))

    shapes = INSTALLED / "shapes" / path.name
    return Ontology(
        source=path.stem if path.is_relative_to(INSTALLED) else str(path),
        axioms=tuple(sorted(compared_as_numbers(axioms), key=lambda axiom: functional.write(axiom.expression))),
        terms={kind: tuple(sorted(iris)) for kind, iris in terms.items()},
        annotations={
            subject: {
                key: [_text(value) for value in sorted(values, key=_english_first)] for key, values in table.items()
            }
            for subject, table in annotations.items()
        },
        prefixes={name: iri for document in documents for name, iri in _prefixes(document, documents[-1]).items()},
        triples=(ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES) or b"").decode(),
        files=tuple(str(document.path) for document in documents),
        shapes=(str(shapes),) if path.parent == INSTALLED / "sites" and shapes.exists() else (),
        undeclared=tuple(sorted({iri for iris in terms.values() for iri in iris} - declared)),
        warnings=tuple(warnings),
    )


def _read(document: Document, terms: dict[str, set[str]]) -> tuple[list[Expression], list[ox.Triple], list[str]]:
    """The document's axioms, triples and unread triples. Its terms are added to `terms`."""
    refuse_slips(document)
    text = document.text_for_java(terms)
    try:
        guessed: set[str] = set()
        if document.syntax == "manchester":
            text, guessed = with_missing_frames(parsable(text))
        answer = pellet().ask("read", document.syntax, text)
        expressions = without_stand_ins(functional.parse(answer["axioms"]))
        triples = list(document.triples)
        if not triples:
            rdf = pellet().ask("as_rdfxml", document.syntax, text)
            triples, _ = parse_triples(rdf, ox.RdfFormat.RDF_XML, "urn:kgseg:", blank_tag(document.path))
    except RefusalError as refusal:
        line = re.search(r"[Ll]ine (\d+)", refusal.reason) if document.syntax != "rdfxml" else None
        cause = textwrap.shorten(refusal.reason, 160, placeholder=" and others")
        syntax = {"rdfxml": "OWL", "manchester": "Manchester syntax"}.get(document.syntax, "OWL syntax")
        raise syntax_error(document.path, syntax, line and int(line[1]), cause) from None
    except SyntaxError as error:
        raise syntax_error(document.path, "OWL", None, error.msg) from None
    except ValueError as error:
        raise InputError(f"{document.path}: {error}. Name its inner parts as classes.") from None
    for expression in expressions:
        if any(iri.startswith(_MALFORMED) for iri in signature(expression)):
            named = ", ".join(local_name(iri) for iri in sorted(signature(expression)) if _MALFORMED not in iri)
            cause = f"a class expression in an axiom about {named} is incomplete, or uses a property of the wrong kind"
            raise syntax_error(document.path, "OWL", None, cause + unknown_properties(document, terms))
    for kind, iris in answer["terms"].items():
        terms[kind] |= {iri for iri in iris if not is_stand_in(iri)}
    # The OWL API also lists as unread some rdf:type triples and annotations that it did read.
    unread = [
        re.sub(r"_:\S+", "[]", t) for t in answer["unread"] if t.split()[1][1:].startswith((v.OWL, v.RDFS + "sub"))
    ]
    if document.syntax == "manchester":
        # A frame is a declaration, though the parser does not always make it one.
        framed = [
            (kind, iri) for kind, iris in answer["terms"].items() for iri in iris if local_name(iri) not in guessed
        ]
        expressions = [e for e in expressions if e[0] != "Declaration"] + [("Declaration", term) for term in framed]
    return expressions, triples, unread


def _as_meant(expression: Expression, terms: dict[str, set[str]]) -> Expression:
    if expression[0] in _MISREAD:
        properties = set(expression[1:] if expression[0].startswith("Sub") else expression[1:2])
        for kind in ("Object", "Data"):
            if properties & terms[kind + "Property"]:
                terms[kind + "Property"] |= properties
                terms["AnnotationProperty"] -= properties
                return (_MISREAD[expression[0]].format(kind), *expression[1:])
    return expression


def _severity(document: Document, notes: dict[str, Expression]) -> str:
    refuse_misspelt_severity(document, list(notes))
    severity = local_name(_text(notes.get(v.SEVERITY))).strip().lower()
    if severity and severity not in v.SEVERITIES:
        raise InputError(f"{document.path}: an axiom has the oc:severity '{severity}'. Use {', '.join(v.SEVERITIES)}.")
    return severity


def _prefixes(document: Document, root: Document) -> dict[str, str]:
    return {name: iri for name, iri in document.prefixes.items() if name or document is root}


def _is_annotation(part: Expression) -> bool:
    return isinstance(part, tuple) and part[0] == "Annotation"


def _text(value: Expression) -> str:
    return "" if value is None else value if isinstance(value, str) else str(value[1])


def _english_first(value: Expression) -> tuple[bool, str]:
    is_foreign = isinstance(value, tuple) and value[2].startswith("@") and not value[2].startswith("@en")
    return is_foreign, _text(value)
