"""The part of the graph that a query or shape can touch. When in doubt, it is all of it."""

from dataclasses import dataclass
from itertools import takewhile

from kgseg.kg.querying.tokens import Token, called
from kgseg.kg.triples import TYPE
from kgseg.ontology.vocabulary import GEO, PREFIXES, RDF


@dataclass(frozen=True)
class Footprint:
    # Predicates whose triples are needed, and classes whose members are.
    terms: frozenset[str] = frozenset()
    any_class: bool = False
    # Nodes whose own triples are all needed.
    described: frozenset[str] = frozenset()
    everything: bool = False
    # Whether a row's number may stand in for its WKT, which then need not be written.
    defers_wkt: bool = False
    # If there are any, only the members of these classes need a link to their geometry, and its WKT.
    geometry_owners: frozenset[str] = frozenset()

    def __or__(self, other: "Footprint") -> "Footprint":
        return Footprint(
            self.terms | other.terms,
            self.any_class or other.any_class,
            self.described | other.described,
            self.everything or other.everything,
        )

    @property
    def has_any_predicate(self) -> bool:
        """Whether it reaches triples whose predicate it does not name."""
        return self.everything or bool(self.described)

    def has(self, predicate: str) -> bool:
        return self.everything or predicate in self.terms

    def has_class(self, iri: str) -> bool:
        return self.everything or (TYPE in self.terms and (self.any_class or iri in self.terms))


EVERYTHING = Footprint(everything=True)


def query_footprint(tokens: list[Token]) -> Footprint:
    """What a SPARQL query can touch."""
    named = {token.value for token in tokens if token.kind == "iri" and token.place == "pattern"}
    has_list = any(token.is_a("(") and token.place == "pattern" for token in tokens)
    footprint = Footprint(frozenset(named | {RDF + "first", RDF + "rest"} if has_list else named))
    for at, token in enumerate(tokens):
        if token.kind == "name":
            return EVERYTHING
        if token.is_a("DESCRIBE"):
            footprint |= _described(list(takewhile(lambda t: t.is_term or t.is_a("*"), tokens[at + 1 :])))
        elif token.place == "pattern":
            footprint |= _beyond_its_name(tokens, at)
    return footprint


def sufficient_rows(tokens: list[Token]) -> int | None:
    """The LIMIT of a SELECT so plain that any solution over part of the graph is a solution over all of it."""
    words = [token.value for token in tokens if token.kind == "word" and not token.is_a("DISTINCT", "WHERE", "UNION")]
    return int(tokens[-3].value) if words == ["SELECT", "LIMIT"] and not called(tokens) else None


def uses_wkt_opaquely(tokens: list[Token]) -> bool:
    """Whether values of geo:asWKT are only handed to GeoSPARQL functions or shown, and never read or compared."""
    footprint = query_footprint(tokens)
    if footprint.has_any_predicate:
        return False
    sources = [at for at, token in enumerate(tokens) if token.kind == "iri" and token.value == GEO + "asWKT"]
    for at in sources:
        if tokens[at - 1].is_a("^") or tokens[at + 1].kind != "variable" or tokens[at + 2].is_a(","):
            return False
    compares_rows = any(token.is_a("DISTINCT", "GROUP") for token in tokens)
    if compares_rows and any(token.is_a("*") for token in tokens):
        return False
    names = [tokens[at + 1].value[1:] for at in sources]
    is_ordering = False
    for at, token in enumerate(tokens):
        is_ordering |= token.is_a("ORDER")
        if token.kind == "variable" and token.value[1:] in names and at - 1 not in sources:
            is_shown = token.place == "clause" and not (compares_rows or is_ordering)
            if not (is_shown or _is_geometry_argument(tokens, at)):
                return False
    return len(set(names)) == len(names) > 0


def _is_geometry_argument(tokens: list[Token], at: int) -> bool:
    if not (tokens[at - 1].is_a("(", ",") and tokens[at + 1].is_a(")", ",") and tokens[at].place == "expression"):
        return False
    depth = 0
    while depth >= 0:
        at -= 1
        depth += tokens[at].is_a(")") - tokens[at].is_a("(")
    return tokens[at - 1].value.startswith(PREFIXES["geof"])


def _beyond_its_name(tokens: list[Token], at: int) -> Footprint:
    """What a token among triples touches, other than the triples of the predicates that the query names."""
    before, token, after = tokens[at - 1 : at + 2]
    if token.is_a("!", "<", "~"):
        return EVERYTHING
    if token.kind == "iri" and token.value == TYPE:
        return Footprint(any_class=before.is_a("^") or not _constant_objects(tokens[at + 1 :]))
    # SHACL puts the shape's own path in the place of $PATH.
    is_variable = token.kind == "variable" and token.value != "$PATH"
    if is_variable and (after.is_term or after.is_a("[", "(", "+", "-")) and not _starts_triple(before):
        return _described([before]) if _starts_triple(tokens[at - 2]) else EVERYTHING
    # A path of length zero matches every node of the graph, unless a step or a constant ties it down.
    if token.is_a("*", "?") and not (before.kind == "iri" and tokens[at - 2].is_a("/")):
        if objects := _constant_objects(tokens[at + 1 :]):
            return _described(objects)
        return _described([tokens[at - 2]]) if _starts_triple(tokens[at - 3]) else EVERYTHING
    return Footprint()


def _described(nodes: list[Token]) -> Footprint:
    if all(node.kind == "iri" for node in nodes):
        return Footprint(described=frozenset(node.value for node in nodes))
    return EVERYTHING


def _starts_triple(before: Token) -> bool:
    return before.is_a("{", ".", "}") or (before.is_a(")") and before.place == "expression")


def _constant_objects(tokens: list[Token]) -> list[Token]:
    """The list of objects that these tokens start with, if all of them are IRIs."""
    count = 1
    while tokens[count].is_a(","):
        count += 2
    objects = tokens[:count:2]
    return objects if all(token.kind == "iri" for token in objects) else []
