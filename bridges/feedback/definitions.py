"""Channels that the user defines, by a class expression or by a query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from affine import Affine
from pyoxigraph import Literal, NamedNode
from rasterio.features import rasterize

from kgseg.kg.geometry.ground import reprojected
from kgseg.kg.graph import Graph
from kgseg.kg.querying.named_queries import find_query
from kgseg.kg.scene import Array, Kind
from kgseg.kg.sparql import ask
from kgseg.kg.triples import row_of
from kgseg.ontology import vocabulary as v
from kgseg.ontology.class_expressions import parse_class_expression
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Axiom, Ontology
from kgseg.ontology.numbers import compared_as_numbers

# The other inputs of the network are about this small, and a larger one would swamp them, so it is clipped.
LARGEST_VALUE = 10


@dataclass(frozen=True)
class Definition:
    name: str
    # Manchester syntax, or the SPARQL itself, so that a model needs no file beside it.
    text: str
    is_query: bool

    @property
    def class_iri(self) -> str:
        return f"{v.RUN}channel-{self.name.encode().hex()}"


def read_definition(option: str) -> Definition:
    """From `NAME=EXPRESSION` or `NAME=FILE.rq`. The name may be left out."""
    named = re.fullmatch(r"\s*([\w-]+)\s*=(.*)", option, re.DOTALL)
    text = (named[2] if named else option).strip()
    if not text:
        raise InputError(f"--channel '{option}' defines nothing. Write NAME=CLASS EXPRESSION or NAME=QUERY.rq.")
    if text.lower().endswith((".rq", ".sparql")):
        return Definition(named[1] if named else Path(text).stem, find_query(Path(text))[0], is_query=True)
    if re.match(r"(?i)(select|prefix)\s", text):
        return Definition(named[1] if named else "query", text, is_query=True)
    return Definition(named[1] if named else re.sub(r"\W+", "-", text).strip("-"), text, is_query=False)


def with_definitions(ontology: Ontology, definitions: Sequence[Definition]) -> Ontology:
    """The ontology with a class for each expression. These classes are new, so they change no finding."""
    axioms = [
        Axiom(("SubClassOf", parse_class_expression(one.text, ontology), one.class_iri), "--channel", one.class_iri)
        for one in definitions
        if not one.is_query
    ]
    return replace(ontology, axioms=tuple(compared_as_numbers([*ontology.axioms, *axioms]))) if axioms else ontology


def draw_defined(definition: Definition, graph: Graph, warnings: list[str]) -> list[Array]:
    """A plane for each map: 1 on the members or answers, or the number that the query gives each; else 0."""
    scene, by_id = graph.scene, np.zeros(len(graph.scene) + 1, np.float16)
    if definition.is_query:
        for row, value in _answers(definition, graph, warnings):
            by_id[row + 1] = value
    else:
        dead = (one.never_fires for one in graph.verdict.accounts if one.rule == definition.class_iri)
        warnings += [f"The channel '{definition.name}' can mark nothing: {why}." for why in dead if why]
        by_id[graph.verdict.members.get(definition.class_iri, np.empty(0, int)) + 1] = 1
    outlined = [row for row in scene.geometries if by_id[row + 1]]
    planes = [by_id[graph.region_ids(index)[:, :]] for index in range(len(graph.maps))]
    for index, (plane, grid) in enumerate(zip(planes, graph.maps, strict=True)):
        if rows := [row for row in outlined if scene.map_index[row] in (index, -1)]:
            shapes, first = np.array([scene.geometries[row] for row in rows]), graph.maps[0]
            if first.crs and grid.crs:
                is_feature = scene.kind[rows] == Kind.FEATURE
                shapes[is_feature] = reprojected(shapes[is_feature], first.crs, grid.crs)
            drawn = rasterize(zip(shapes, np.add(rows, 1), strict=True), plane.shape, transform=Affine(*grid.transform))
            np.copyto(plane, by_id[drawn], where=drawn > 0)
    return planes


def _answers(definition: Definition, graph: Graph, warnings: list[str]) -> list[tuple[int, float]]:
    """Rows with their values, the largest last."""
    source = f"The query of the channel '{definition.name}'"
    answer = ask(graph, definition.text, source)
    usage = "Select a region, feature or shadow, and optionally a number"
    if answer.form != "select" or len(answer.variables) > 2:
        raise InputError(f"{source} does not select one or two columns. {usage}.")
    found = []
    for subject, *numbers in answer.rows:
        if subject is None or None in numbers:
            continue
        row = row_of(subject.value) if isinstance(subject, NamedNode) else None
        value = _number(numbers[0]) if numbers else 1.0
        if row is None or row >= len(graph.scene) or np.isnan(value):
            given = ", ".join(map(str, [subject, *numbers]))
            raise InputError(f"{source} gives {given}. {usage}.")
        found.append((row, min(max(value, -LARGEST_VALUE), LARGEST_VALUE)))
    warnings += [f"{source}: {warning}" for warning in answer.warnings]
    if any(abs(value) == LARGEST_VALUE for _, value in found):
        warnings.append(f"{source} reaches ±{LARGEST_VALUE}, where its numbers are clipped. Divide them by more.")
    return sorted(found, key=lambda pair: pair[1])


def _number(term: object) -> float:
    try:
        return float(term.value) if isinstance(term, Literal) else np.nan
    except ValueError:
        return np.nan
