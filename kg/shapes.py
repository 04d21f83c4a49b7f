"""SHACL shapes, loaded and named."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import shacl
from pyoxigraph import NamedNode

from kgseg.kg.querying.known_terms import misspellings
from kgseg.kg.querying.syntax import CASTS, check_calls
from kgseg.kg.querying.tokens import called, tokenize
from kgseg.kg.shacl.files import read_shapes
from kgseg.kg.shacl.graph import QUERIES, TARGETS, ShapeGraph, Statement, Term, queries, sh
from kgseg.kg.shacl.wording import Wording
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Ontology
from kgseg.ontology.vocabulary import OWL, PREFIXES, RDF, SH

_SEVERITIES = {SH + "Warning": "warning", SH + "Info": "info"}
# Parameters whose values are terms of the domain. A list's members are steps of a path, or values of sh:in.
_NAMING_TERMS = (
    *sh("targetClass targetSubjectsOf targetObjectsOf class path equals disjoint lessThan lessThanOrEquals hasValue"),
    *sh("inversePath zeroOrMorePath oneOrMorePath zeroOrOnePath"),
    RDF + "first",
)


@dataclass(frozen=True)
class Shape:
    """A shape that results are reported under, or that carries SHACL rules."""

    node: Term
    name: str
    severity: str
    file: str
    # The shapes whose targets it checks: itself, or those that have it as a property shape.
    roots: tuple[Term, ...]
    # Its own constraints and rules, its path and its roots' targets, with all that they lead to.
    statements: tuple[Statement, ...]


@dataclass(frozen=True)
class Shapes:
    graph: ShapeGraph
    ontology: Ontology
    # By node, in N-Triples syntax.
    shapes: dict[str, Shape]
    # What is legal SHACL but probably not what was meant.
    remarks: list[str]

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.graph, self.ontology)

    @cached_property
    def roots(self) -> list[Term]:
        """The active shapes that have targets."""
        return [node for node in self.graph.subjects(*TARGETS) if not self.graph.is_true(node, SH + "deactivated")]

    @cached_property
    def rule_statements(self) -> list[Statement]:
        """All that applying the SHACL rules involves."""
        roots = [root for root in self.roots if self.graph.objects(root, SH + "rule")]
        return [statement for root in roots for statement in self.graph.closure(root, (*TARGETS, SH + "rule"))]

    @cached_property
    def written(self) -> set[str]:
        """The IRIs that SHACL rules put into the triples that they infer."""
        named = {x.value for _, name, x in self.rule_statements if name in sh("subject predicate object")}
        for tokens in queries([statement for statement in self.rule_statements if statement[1] == SH + "construct"]):
            named |= {token.value for token in takewhile(lambda t: not t.is_a("}"), tokens) if token.kind == "iri"}
        return named

    def terms(self, shape: Shape) -> set[str]:
        """The terms of the domain that a shape relies on, other than those which rules or the shapes supply."""
        parameters = {x for node in self.graph.nodes for x in self.graph.objects(node, SH + "parameter")}
        values = (x for node, name, x in shape.statements if name in _NAMING_TERMS and node not in parameters)
        named = {value.value for value in values if isinstance(value, NamedNode) and value not in self.graph.nodes}
        for tokens in queries(list(shape.statements)):
            named |= {token.value for token in tokens if token.kind == "iri" and token.place == "pattern"}
        return named - self.written

    @property
    def warnings(self) -> list[str]:
        """The remarks, and each term that the ontology lacks. A run may supply such a term, as a layer's field."""
        lacking = [
            f"{shape.file}: {shape.name}: {sentence}"
            for shape in self.shapes.values()
            for sentence in misspellings(self.terms(shape), self.ontology).values()
        ]
        return self.remarks + lacking


def load_shapes(paths: Iterable[str | Path], ontology: Ontology) -> Shapes:
    """Read shapes files, which may refer to each other's shapes. Nothing is fetched."""
    graph, files = ShapeGraph(), dict[Term, str]()
    for number, path in enumerate({Path(path).resolve(): Path(path) for path in paths}.values()):
        part = read_shapes(path, PREFIXES | ontology.prefixes, f"shapes{number}")
        try:
            shacl.Shapes.from_text(part.triples(), "ntriples")
        except ValueError as error:
            raise InputError(f"{path} is not valid SHACL: {error}") from None
        for node, properties in part.nodes.items():
            files.setdefault(node, path.name)
            for predicate in properties:
                for value in properties[predicate]:
                    graph.add(node, predicate, value)
    _check_references(graph, files, ontology)
    _check_functions(graph, files, ontology)
    roots = _reported(graph)
    names = Wording(graph, ontology).names(list(roots))
    shapes = {}
    for node, its_roots in roots.items():
        statements = graph.closure(node, (*graph.constraints(node), *sh("path rule")))
        statements += [statement for root in its_roots for statement in graph.closure(root, TARGETS)]
        severity = _SEVERITIES.get(_severity(graph, node), "violation")
        shapes[str(node)] = Shape(node, names[node], severity, files[node], its_roots, tuple(statements))
    return Shapes(graph, ontology, shapes, _remarks(graph, shapes, files, ontology))


def _reported(graph: ShapeGraph) -> dict[Term, tuple[Term, ...]]:
    """The shapes to account for, with their roots. One that only serves inside another is that one's part."""
    targeted = graph.subjects(*TARGETS)
    used = {x for node, properties in graph.nodes.items() for x in graph.objects(node, *properties) if x != node}
    declared = [node for node in graph.nodes if graph.is_a(node, *sh("NodeShape PropertyShape"))]
    declared += graph.subjects(*sh("property path rule sparql or and not xone node class"))
    roots: dict[Term, tuple[Term, ...]] = {}
    for top in dict.fromkeys([*targeted, *(node for node in declared if node not in used)]):
        for node in graph.reachable(top, SH + "property"):
            if graph.constraints(node) or graph.objects(node, SH + "rule") or not graph.objects(node, SH + "property"):
                roots[node] = (*roots.get(node, ()), *([top] if top in targeted else []))
    return roots


def _severity(graph: ShapeGraph, shape: Term) -> str:
    holders = [shape, *graph.objects(shape, SH + "sparql")]
    return next(filter(None, (graph.text(holder, SH + "severity") for holder in holders)), "")


def _check_references(graph: ShapeGraph, files: dict[Term, str], ontology: Ontology) -> None:
    """To SHACL, an undefined shape is an empty one, which everything meets."""
    for node in graph.nodes:
        listed = [item for head in graph.objects(node, *sh("or and xone")) for item in graph.items(head)]
        for other in listed + graph.objects(node, *sh("node property not qualifiedValueShape condition sparql rule")):
            if other not in graph.nodes:
                raise InputError(
                    f"{files[node]} uses {ontology.prefixed(other.value)} as a shape, but no shapes file defines it. "
                    "Check its spelling; a class goes in [ sh:class ... ]."
                )


def _check_functions(graph: ShapeGraph, files: dict[Term, str], ontology: Ontology) -> None:
    declared = [node.value for node in graph.nodes if graph.is_a(node, SH + "SPARQLFunction")]
    for node in graph.subjects(*QUERIES):
        tokens = tokenize(graph.text(node, *QUERIES), {})
        if not CASTS.issuperset(called(tokens)):
            from kgseg.kg.querying.geosparql import GeoFunctions

            check_calls(tokens, [*declared, *GeoFunctions().functions], ontology, f"A query in {files[node]}")


def _remarks(graph: ShapeGraph, shapes: dict[str, Shape], files: dict[Term, str], ontology: Ontology) -> list[str]:
    remarks = [
        f"{files[node]} imports {other.value}, which is not followed. If it holds shapes, give it with --shapes."
        for node in graph.subjects(OWL + "imports")
        for other in graph.objects(node, OWL + "imports")
        if other not in graph.nodes and not SH.startswith(other.value) and str(other) not in ontology.triples
    ]
    for shape in shapes.values():
        softer = any(graph.text(root, SH + "severity") in _SEVERITIES for root in shape.roots)
        if softer and not _severity(graph, shape.node):
            remarks.append(
                f"{shape.file}: {shape.name} reports violations, because a property shape does not inherit "
                "sh:severity. Put sh:severity inside the sh:property."
            )
    return remarks
