"""A shapes graph, and what can be read off its structure."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

from pyoxigraph import BlankNode, Literal, NamedNode

from kgseg.kg.footprint import EVERYTHING, Footprint, query_footprint
from kgseg.kg.querying.tokens import Token, called, tokenize
from kgseg.kg.triples import TYPE
from kgseg.ontology.vocabulary import PREFIXES, RDF, RDFS, SH

Term: TypeAlias = NamedNode | BlankNode | Literal
Statement: TypeAlias = tuple[Term, str, Term]


def sh(names: str) -> tuple[str, ...]:
    return tuple(SH + name for name in names.split())


TARGETS = sh("targetClass targetNode targetSubjectsOf targetObjectsOf target")
QUERIES = sh("select ask construct")
# What a shape may carry without constraining anything.
PASSIVE = (*TARGETS, *sh("path property rule message severity name description order group deactivated defaultValue"))


@dataclass
class ShapeGraph:
    nodes: dict[Term, dict[str, list[Term]]] = field(default_factory=dict)

    def add(self, subject: Term, predicate: str, value: Term) -> None:
        values = self.nodes.setdefault(subject, {}).setdefault(predicate, [])
        if value not in values:
            values.append(value)

    def objects(self, node: Term, *predicates: str) -> list[Term]:
        return [value for predicate in predicates for value in self.nodes.get(node, {}).get(predicate, ())]

    def subjects(self, *predicates: str) -> list[Term]:
        return [node for node, properties in self.nodes.items() if any(name in properties for name in predicates)]

    def text(self, node: Term, *predicates: str) -> str:
        """The value of the first of these predicates that has one, English or untagged if there is a choice."""
        values = next(filter(None, (self.objects(node, predicate) for predicate in predicates)), [])
        values.sort(key=lambda value: not (getattr(value, "language", None) or "en").startswith("en"))
        return values[0].value if values else ""

    def is_true(self, node: Term, predicate: str) -> bool:
        return self.text(node, predicate) in ("true", "1")

    def is_a(self, node: Term, *classes: str) -> bool:
        return any(value.value in classes for value in self.objects(node, TYPE))

    def items(self, head: Term) -> list[Term]:
        """The members of an RDF list."""
        return [item for cell in self.reachable(head, RDF + "rest") for item in self.objects(cell, RDF + "first")]

    def reachable(self, start: Term, *predicates: str) -> list[Term]:
        return _walk([start], lambda node: self.objects(node, *predicates))

    def constraints(self, shape: Term) -> list[str]:
        """The parameters by which a shape itself constrains, custom ones too."""
        components = self.subjects(SH + "parameter")
        custom = {path for component in components for path in self._parameters(component)}
        names = self.nodes.get(shape, {})
        return [name for name in names if name in custom or (name.startswith(SH) and name not in PASSIVE)]

    def closure(self, shape: Term, predicates: Iterable[str]) -> list[Statement]:
        """The shape's values for these predicates, and all that they lead to: shapes, paths, queries, functions."""
        own = [(shape, predicate, value) for predicate in predicates for value in self.objects(shape, predicate)]
        nodes = _walk(self._leads(own), lambda node: self._leads(self._followed(node)))
        return own + [statement for node in nodes for statement in self._followed(node)]

    def whole(self, shape: Term) -> list[Statement]:
        """Everything that validating the shape's targets involves."""
        return self.closure(shape, [name for name in self.nodes[shape] if name not in (TYPE, SH + "rule")])

    def needs_pyshacl(self, statements: list[Statement]) -> bool:
        """The fast engine has no functions beyond SPARQL's, and takes a parameterised target for an empty one."""
        calls = (iri for tokens in queries(statements) for iri in called(tokens))
        declared = (self.is_a(node, *sh("SPARQLFunction SPARQLTargetType")) for node, _, _ in statements)
        return any(iri.startswith(PREFIXES["geof"]) for iri in calls) or any(declared)

    def without(self, nodes: Collection[Term], *predicates: str) -> "ShapeGraph":
        """A copy in which these nodes lack these predicates."""
        return ShapeGraph(
            {
                node: {
                    name: values for name, values in properties.items() if name not in predicates or node not in nodes
                }
                for node, properties in self.nodes.items()
            }
        )

    def triples(self) -> str:
        stated = ((node, name, values) for node in self.nodes for name, values in self.nodes[node].items())
        return "".join(f"{node} <{name}> {value} .\n" for node, name, values in stated for value in values)

    def _followed(self, node: Term) -> list[Statement]:
        """A shape that another refers to lends its constraints, not its targets or rules."""
        names = [name for name in self.nodes.get(node, {}) if name not in (*TARGETS, SH + "rule")]
        return [(node, name, value) for name in names for value in self.objects(node, name)]

    def _leads(self, statements: list[Statement]) -> list[Term]:
        used = {predicate for _, predicate, _ in statements}
        components = [node for node in self.subjects(SH + "parameter") if used.intersection(self._parameters(node))]
        functions = [NamedNode(iri) for iri in used.union(*map(called, queries(statements)))]
        return [node for node in (*(value for *_, value in statements), *components, *functions) if node in self.nodes]

    def _parameters(self, component: Term) -> list[str]:
        return [self.text(parameter, SH + "path") for parameter in self.objects(component, SH + "parameter")]


def queries(statements: list[Statement]) -> list[list[Token]]:
    return [tokenize(value.value, {}) for _, predicate, value in statements if predicate in QUERIES]


def shape_footprint(statements: list[Statement]) -> Footprint:
    """What the shapes with these statements can touch."""
    if any(predicate == SH + "closed" for _, predicate, _ in statements):
        return EVERYTHING
    named = {value.value for *_, value in statements if isinstance(value, NamedNode)}
    # sh:class and sh:targetClass follow rdfs:subClassOf in the data graph.
    footprint = Footprint(frozenset({*named, TYPE, RDFS + "subClassOf"}), any_class=TYPE in named)
    for tokens in queries(statements):
        footprint |= query_footprint(tokens)
    return footprint


def _walk(starts: list[Term], step: Callable[[Term], list[Term]]) -> list[Term]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        fresh = [other for other in dict.fromkeys(step(node)) if other not in seen]
        seen.update(fresh)
        found.extend(fresh)
    return found
