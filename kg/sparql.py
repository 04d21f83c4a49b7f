"""SPARQL over a run. Each query gets a store of its own, holding only what it can touch."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from pyoxigraph import Literal, NamedNode, QueryBoolean, QuerySolutions, RdfFormat, Store

from kgseg.kg.footprint import Footprint, query_footprint, sufficient_rows, uses_wkt_opaquely
from kgseg.kg.geometry.geometries import DEFERRED_WKT, WKT_LITERAL
from kgseg.kg.graph import Graph
from kgseg.kg.querying.arithmetic import with_safe_arithmetic
from kgseg.kg.querying.geometry_owners import geometry_owners
from kgseg.kg.querying.known_terms import misspellings, why_unmeasured, why_unrelated
from kgseg.kg.querying.named_queries import find_query
from kgseg.kg.querying.syntax import CASTS, check_calls, check_syntax
from kgseg.kg.querying.tokens import Token, called
from kgseg.kg.run import Run, using_run
from kgseg.ontology.vocabulary import CERTAINTY, PREFIXES, SUSPECT_REGION

if TYPE_CHECKING:
    from pandas import DataFrame

    from kgseg.kg.querying.geosparql import GeoFunctions

Row: TypeAlias = tuple[Any, ...]

# The rows on which a query with a LIMIT is tried before the whole graph is built for it.
_SAMPLE = 200
# Units and coordinate systems are arguments of functions.
_NOT_IN_THE_GRAPH = ("http://www.opengis.net/def/", "http://qudt.org/vocab/unit/")


@dataclass(frozen=True)
class Answer:
    """What a query gave, as a table of pyoxigraph terms with None where unbound.

    ASK gives one row in the column `boolean`; CONSTRUCT and DESCRIBE give `subject`, `predicate` and `object`.
    """

    form: str  # select, ask or graph
    variables: list[str]
    rows: list[Row]
    graph: Graph = field(repr=False)
    warnings: list[str]

    def __bool__(self) -> bool:
        """Whether ASK said yes, or anything else found a row."""
        return self.rows == [(Literal(True),)] if self.form == "ask" else bool(self.rows)

    def table(self) -> "DataFrame":
        """The rows as a pandas data frame of plain values: numbers as numbers, and IRIs with their prefixes."""
        from pandas import DataFrame

        from kgseg.kg.querying.results import python_value

        return DataFrame([[python_value(term, self) for term in row] for row in self.rows], columns=self.variables)


def query(run: Run | Path | str, text_or_file_or_name: str | Path, folders: Sequence[Path] = ()) -> Answer:
    """Ask a run. `folders` hold named queries besides the built-in ones."""
    text, source = find_query(text_or_file_or_name, folders)
    return using_run(run, lambda opened: ask(Graph.of(opened), text, source))


def ask(graph: Graph, text: str, source: str = "The query", footprint: Footprint | None = None) -> Answer:
    """Answer the text of a query, with the usual prefixes and the ontology's predefined. No file is read for it."""
    prefixes = graph.ontology.prefixes | PREFIXES
    tokens = check_syntax(text, prefixes, source)
    geo = _functions(tokens, graph, source)
    footprint = footprint or replace(
        query_footprint(tokens), defers_wkt=uses_wkt_opaquely(tokens), geometry_owners=geometry_owners(tokens)
    )
    in_reach = ""
    # A query that can see every triple would see the index too.
    if geo and not footprint.has_any_predicate:
        from kgseg.kg.querying.spatial_index import indexed

        text, in_reach = indexed(text, tokens, graph)
    rows: list[Row] = []
    limit = sufficient_rows(tokens) if footprint.everything and len(graph.scene) > _SAMPLE else None
    if limit is not None:
        form, variables, rows = _evaluate(graph.triples(footprint, np.arange(_SAMPLE)), text, prefixes, geo)
    if limit is None or len(rows) < limit:
        form, variables, rows = _evaluate(graph.triples(footprint) + in_reach, text, prefixes, geo)
    if form == "select":
        variables, rows = _in_written_order(tokens, variables, rows)
    warnings = _warnings(tokens, graph) + _empty_columns(tokens, variables, rows)
    warnings += geo.literals.warnings if geo else []
    return Answer(form, variables, _with_wkt(rows, graph) if footprint.defers_wkt else rows, graph, warnings)


def _evaluate(
    triples: str, text: str, prefixes: dict[str, str], geo: "GeoFunctions | None"
) -> tuple[str, list[str], list[Row]]:
    store = Store()
    store.load(triples, RdfFormat.N_TRIPLES, lenient=True)
    result = store.query(with_safe_arithmetic(text), prefixes=prefixes, **geo.for_oxigraph if geo else {})
    table: tuple[str, list[str], list[Row]]
    if isinstance(result, QueryBoolean):
        table = "ask", ["boolean"], [(Literal(bool(result)),)]
    elif isinstance(result, QuerySolutions):
        table = "select", [variable.value for variable in result.variables], list(map(tuple, result))
    else:
        table = "graph", ["subject", "predicate", "object"], list(dict.fromkeys(map(tuple, result)))
    if geo:
        geo.raise_failure()
    return table


def _in_written_order(tokens: list[Token], variables: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Oxigraph puts the columns of `SELECT *` in alphabetical order."""
    if not (tokens[3].is_a("*") or tokens[4].is_a("*")):
        return variables, rows
    written = dict.fromkeys(token.value[1:] for token in tokens if token.kind == "variable")
    order = [variables.index(name) for name in written if name in variables]
    return [variables[column] for column in order], [tuple(row[column] for column in order) for row in rows]


def _functions(tokens: list[Token], graph: Graph, source: str) -> "GeoFunctions | None":
    """The GeoSPARQL functions, if the query calls any. A call of anything unknown is an error."""
    if CASTS.issuperset(called(tokens)):
        return None
    from kgseg.kg.querying.geosparql import GeoFunctions

    geo = GeoFunctions(graph.geometries)
    check_calls(tokens, [*geo.functions, *geo.aggregates], graph.ontology, source)
    return geo


def _with_wkt(rows: list[Row], graph: Graph) -> list[Row]:
    """The rows with real WKT in the place of each stand-in."""
    deferred, datatype = NamedNode(DEFERRED_WKT), NamedNode(WKT_LITERAL)
    stand_ins = list({term for row in rows for term in row if isinstance(term, Literal) and term.datatype == deferred})
    if not stand_ins:
        return rows
    texts = graph.geometries.wkt(np.array([int(term.value) for term in stand_ins]))
    real = {term: Literal(text, datatype=datatype) for term, text in zip(stand_ins, texts, strict=True)}
    return [tuple(real.get(term, term) for term in row) for row in rows]


def _warnings(tokens: list[Token], graph: Graph) -> list[str]:
    """Why a query may find less than its author expects."""
    matched = sorted({token.value for token in tokens if token.kind == "iri" and token.place == "pattern"})
    if tokens[2].is_a("CONSTRUCT") and tokens[3].is_a("{"):  # A template is free to coin terms.
        tokens = tokens[next(at for at, token in enumerate(tokens) if token.is_a("}")) :]
    terms = {t.value for before, t in pairwise(tokens) if t.kind == "iri" and not before.is_a("^^")}
    terms = {iri for iri in terms.difference(called(tokens)) if not iri.startswith(_NOT_IN_THE_GRAPH)}
    warnings = list(misspellings(terms, graph.ontology, graph).values())
    measured = dict.fromkeys(CERTAINTY if iri == SUSPECT_REGION else iri for iri in matched)
    warnings += [f"{reason}." for iri in measured if (reason := why_unmeasured(iri, graph))]
    # One empty relation among several alternatives is no mistake.
    if not any(token.is_a("UNION", "|") and token.place == "pattern" for token in tokens):
        warnings += filter(None, (why_unrelated(iri, graph) for iri in matched))
    if any(token.is_a("GRAPH") for token in tokens):
        warnings.append("GRAPH matches nothing, because the whole run is the default graph.")
    return warnings


def _empty_columns(tokens: list[Token], variables: list[str], rows: list[Row]) -> list[str]:
    """A selected variable that the query never mentions again is misspelt."""
    names = [token.value[1:] for token in tokens if token.kind == "variable"]
    computed = {token.value[1:] for before, token in pairwise(tokens) if before.is_a("AS")}
    return [
        f"?{name} could not be computed for any row. A function of text needs STR(...) around an IRI or a number."
        if name in computed
        else f"?{name} is selected, but appears nowhere else in the query. Check its spelling."
        for column, name in enumerate(variables)
        if names.count(name) == 1 and rows and all(row[column] is None for row in rows)
    ]
