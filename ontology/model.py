"""A loaded ontology as plain data, so that most of kgseg works without Java."""

import difflib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from kgseg.ontology.closure import reachable
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import LABEL, PREFIXES

# OWL's functional syntax as nested tuples: an IRI is a string, a cardinality an int, a literal is
# ("Literal", text, datatype or "@language"), and the rest is like ("SubClassOf", sub, sup).
Expression: TypeAlias = Any


@dataclass(frozen=True)
class Axiom:
    """One logical axiom, with its label and `oc:severity` if it has them, and the name of its file."""

    expression: Expression
    source: str = ""
    label: str = ""
    severity: str = ""
    # Part of OntoCity's core rather than of a site.
    is_core: bool = False


@dataclass(frozen=True)
class Ontology:
    """An ontology together with everything that it imports."""

    source: str
    axioms: tuple[Axiom, ...]
    # IRIs by kind: Class, ObjectProperty, DataProperty, AnnotationProperty, NamedIndividual, Datatype.
    terms: dict[str, tuple[str, ...]]
    # subject IRI -> annotation property -> values as text, English or untagged first.
    annotations: dict[str, dict[str, list[str]]]
    prefixes: dict[str, str]
    # The whole import closure as N-Triples, for the graph.
    triples: str = field(repr=False)
    files: tuple[str, ...] = ()
    # The SHACL files that a built-in site brings along.
    shapes: tuple[str, ...] = ()
    # Terms that are used and declared nowhere, which is how a typing mistake shows.
    undeclared: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the axioms: the same in every syntax."""
        axioms = sorted(json.dumps([a.expression, a.label, a.severity]) for a in self.axioms)
        return hashlib.sha256("\n".join(axioms).encode()).hexdigest()

    @cached_property
    def shared_names(self) -> set[str]:
        """The names that more than one class has."""
        return {name for name, count in Counter(map(self.name, self.terms.get("Class", ()))).items() if count > 1}

    def annotation(self, iri: str, annotation_property: str) -> str | None:
        return next(iter(self.annotations.get(iri, {}).get(annotation_property, ())), None)

    def name(self, iri: str) -> str:
        """What Protégé shows: the label, else the end of the IRI."""
        return self.annotation(iri, LABEL) or local_name(iri)

    def prefixed(self, iri: str) -> str:
        """`oc:Road` where a prefix fits, else the IRI."""
        for prefix, namespace in (self.prefixes | PREFIXES).items():
            if iri.startswith(namespace) and re.fullmatch(r"\w[\w-]*", iri[len(namespace) :]):
                return f"{prefix}:{iri[len(namespace) :]}"
        return iri

    def resolve(self, text: str, *kinds: str) -> str:
        """The term of one of these kinds (by default a class) that an IRI, prefixed name, label or local name means."""
        terms = [iri for kind in kinds or ("Class",) for iri in self.terms.get(kind, ())]
        text = text.strip().removeprefix("<").removesuffix(">")
        prefix, colon, local = text.partition(":")
        for prefixes in (self.prefixes, PREFIXES):
            if (iri := prefixes[prefix] + local if colon and prefix in prefixes else text) in terms:
                return iri
        names = {iri: (*self.annotations.get(iri, {}).get(LABEL, ()), local_name(iri)) for iri in terms}
        matches = [iri for iri in terms if text in names[iri]] or [
            iri for iri in terms if _folded(text) in map(_folded, (*names[iri], self.prefixed(iri)))
        ]
        matches = [iri for iri in matches if not any(iri in self._told_ancestors(other) for other in matches)]
        matches = [iri for iri in matches if not iri.startswith(tuple(PREFIXES.values()))] or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"'{text}' could mean {' or '.join(map(self.prefixed, matches))}. Write the one you mean.")
        nearest = self.nearest(text, terms)
        hint = f"Did you mean {self.prefixed(nearest)}?" if nearest else "Add it there, or name another ontology."
        raise InputError(f"'{text}' is not in the ontology {self.source}. {hint}")

    def nearest(self, text: str, candidates: list[str]) -> str | None:
        """The candidate whose name or label is spelt most like the text, if any is close."""
        names = {_folded(name): iri for iri in candidates for name in (self.name(iri), local_name(iri))}
        close = difflib.get_close_matches(_folded(local_name(text)), names, n=1, cutoff=0.75)
        close = close or sorted((name for name in names if name.startswith(_folded(local_name(text)))), key=len)
        return names[close[0]] if close and text else None

    def misspellings(self) -> dict[str, str]:
        """For each undeclared term that is spelt much like a declared one, a sentence that says so."""
        kinds = [[iri for iri in iris if iri not in self.undeclared] for iris in self.terms.values()]
        return {
            iri: f"{self.prefixed(iri)} is declared nowhere; the nearest term is {self.prefixed(nearest)}"
            for iris, declared in zip(self.terms.values(), kinds, strict=True)
            for iri in iris
            if iri in self.undeclared and (nearest := self.nearest(iri, declared))
        }

    def _told_ancestors(self, iri: str) -> set[str]:
        links = [a.expression[1:] for a in self.axioms if a.expression[0] == "SubClassOf"]
        return reachable([iri], lambda below: (sup for sub, sup in links if sub == below)) - {iri}


def local_name(iri: str) -> str:
    return re.split(r"[#/:]", iri.rstrip("/#"))[-1]


def parts(expression: Expression) -> Iterator[Expression]:
    """The expression and everything nested in it, literals as a whole."""
    yield expression
    if isinstance(expression, tuple) and expression[0] != "Literal":
        for argument in expression[1:]:
            yield from parts(argument)


def signature(expression: Expression) -> set[str]:
    """Every IRI in the expression."""
    return {part for part in parts(expression) if isinstance(part, str)}


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
