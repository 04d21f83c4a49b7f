"""Shapes and their results in words."""

import re

from pyoxigraph import Literal, NamedNode

from kgseg.kg.shacl.files import ANONYMOUS
from kgseg.kg.shacl.graph import TARGETS, ShapeGraph, Term
from kgseg.ontology.model import Ontology, local_name
from kgseg.ontology.vocabulary import LABEL, RDF, SH

_PATHS = {"inversePath": "^{}", "zeroOrMorePath": "{}*", "oneOrMorePath": "{}+", "zeroOrOnePath": "{}?"}
# By constraint parameter: `it` is the offending value or the region, `limit` the parameter's value.
_PHRASES = {
    "minInclusive": "{it} is below the minimum of {limit}",
    "minExclusive": "{it} is not above {limit}",
    "maxInclusive": "{it} is above the maximum of {limit}",
    "maxExclusive": "{it} is not below {limit}",
    "minCount": "It has fewer than {limit} {path}",
    "maxCount": "It has more than {limit} {path}",
    "qualifiedMinCount": "It has fewer than {limit} {path} with {qualifier}",
    "qualifiedMaxCount": "It has more than {limit} {path} with {qualifier}",
    "class": "{it} is not of class {limit}",
    "datatype": "{it} is not of datatype {limit}",
    "hasValue": "{path} is not {limit}",
    "in": "{it} is none of {limit}",
    "not": "{it} has {limit}, which is forbidden",
    "or": "{it} meets none of {limit}",
    "and": "{it} does not meet all of {limit}",
    "xone": "{it} does not meet exactly one of {limit}",
    "node": "{it} does not meet {limit}",
    "closed": "{it} is not allowed by the closed shape",
    "sPARQL": "{it} is selected by the shape's query",
}


class Wording:
    def __init__(self, graph: ShapeGraph, ontology: Ontology) -> None:
        self._graph, self._ontology = graph, ontology
        self._details: dict[tuple[Term, str], tuple[str, dict[str, str]]] = {}

    def names(self, shapes: list[Term]) -> dict[Term, str]:
        """A name for each shape that does not depend on blank node ids, and is as short as tells them apart."""
        options = {shape: self._names(shape) for shape in shapes}
        names: dict[Term, str] = {}
        for shape, own in options.items():
            others = [theirs for other, theirs in options.items() if other != shape]
            name = next((name for name in own if not any(name in theirs for theirs in others)), own[0])
            twins = sum(taken == name or taken.startswith(f"{name} #") for taken in names.values())
            names[shape] = f"{name} #{twins + 1}" if twins else name
        return names

    def message(self, shape: Term, component: str, path: str | None, value: str | None, stated: str) -> str:
        """A result as a sentence. `path` and `value` are N-Triples terms; `stated` is the shape's own message."""
        shown = self.plain(value) if value else ""
        path_name = self.plain(path) if path else self._path_of(shape)
        if stated:
            is_shown = re.search(r"\{[?$]value\}", self._graph.text(shape, SH + "message"))
            stated = re.sub(r"\{[?$]value\}", lambda _: shown, stated)
            is_news = shown and path_name and not is_shown and shown not in re.findall(r"[\w.]*\w", stated)
            return f"{stated} ({path_name} {shown})" if is_news else stated
        if (shape, component) not in self._details:
            self._details[shape, component] = self._phrase(shape, component)
        phrase, details = self._details[shape, component]
        phrase = phrase.format(it=f"{path_name} {shown}".strip() or "It", path=path_name or "It", **details)
        return phrase.strip().replace("fewer than 1 ", "no ").replace("more than 0 ", "some ") + "."

    def _phrase(self, shape: Term, component: str) -> tuple[str, dict[str, str]]:
        name = local_name(component).removesuffix("ConstraintComponent")
        parameter = name[:1].lower() + name[1:]
        limit, qualifier = (
            " and ".join(map(self.describe, self._graph.objects(shape, SH + key)))
            for key in (parameter, "qualifiedValueShape")
        )
        details = {"parameter": parameter, "limit": limit, "qualifier": qualifier}
        return _PHRASES.get(parameter, "{it} breaks {parameter} {limit}"), details

    def plain(self, term: str) -> str:
        """An N-Triples term for reading."""
        if term.startswith("<"):
            return self._ontology.name(term[1:-1])
        if not term.startswith('"'):
            return "a blank node"
        text = term[1 : term.rindex('"')].replace('\\"', '"')
        return text.removesuffix(".0") if len(text) <= 60 else text[:57] + "..."

    def describe(self, node: Term, depth: int = 4) -> str:
        """A value, a list, or an anonymous shape by what it demands."""
        graph = self._graph
        if isinstance(node, Literal) or _is_named(node):
            return "()" if node.value == RDF + "nil" else graph.text(node, LABEL) or self.plain(str(node))
        if not depth:
            return "..."
        if items := graph.items(node):
            return "(" + "; ".join(self.describe(item, depth - 1) for item in items) + ")"
        nested = [self.describe(shape, depth - 1) for shape in graph.objects(node, SH + "property")]
        return " ".join(filter(None, [self._path_of(node), self._demands(node, depth), ", ".join(nested)]))

    def _names(self, shape: Term) -> list[str]:
        """From the shortest to the most particular."""
        graph = self._graph
        own = [name for name in (graph.text(shape, LABEL, SH + "name"),) if name]
        if _is_named(shape):
            return [*own, local_name(shape.value), self._ontology.prefixed(shape.value)]
        parents = [node for node in graph.subjects(SH + "property") if shape in graph.objects(node, SH + "property")]
        targets = " ".join(self.describe(target) for target in graph.objects(shape, *TARGETS))
        parent = self._names(parents[0])[0] if parents else f"Shape on {targets}".strip()
        path, parameters = self._path_of(shape), " ".join(sorted(map(local_name, graph.constraints(shape))))
        details = own or [path, f"{path} {parameters}"]
        details = [detail.strip() for detail in (*details, f"{path} {self._demands(shape, 4)}")]
        return [*own, *(f"{parent} ({detail})" if detail else parent for detail in details)]

    def _demands(self, shape: Term, depth: int) -> str:
        pairs = ((name, x) for name in sorted(self._graph.constraints(shape)) for x in self._graph.objects(shape, name))
        return ", ".join(f"{local_name(name)} {self.describe(value, depth - 1)}".strip() for name, value in pairs)

    def _path_of(self, shape: Term) -> str:
        return "".join(map(self._path, self._graph.objects(shape, SH + "path")))

    def _path(self, node: Term) -> str:
        if isinstance(node, NamedNode | Literal):
            return self.plain(str(node))
        for name, form in _PATHS.items():
            for step in self._graph.objects(node, SH + name):
                return form.format(self._path(step))
        for head in self._graph.objects(node, SH + "alternativePath"):
            return "(" + "|".join(map(self._path, self._graph.items(head))) + ")"
        return "/".join(map(self._path, self._graph.items(node)))


def _is_named(node: Term) -> bool:
    return isinstance(node, NamedNode) and not node.value.startswith(ANONYMOUS)
