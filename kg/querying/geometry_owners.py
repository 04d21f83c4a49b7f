"""Whose geometries a query can reach, where it says so beside each use: `?r a oc:Building ; geo:hasGeometry ?g`."""

from kgseg.kg.geometry.geometries import AS_WKT, GEOMETRY_LINKS
from kgseg.kg.querying.tokens import Token
from kgseg.kg.triples import TYPE


def geometry_owners(tokens: list[Token]) -> frozenset[str]:
    """The classes whose members alone need a link to their geometry, and its WKT. Empty if anything may."""
    owners = set()
    for at, token in enumerate(tokens):
        if token.place == "pattern" and _is(token, AS_WKT, *GEOMETRY_LINKS):
            owners.add(_owner(tokens, _link_to(tokens, at) if token.value == AS_WKT else at))
    return frozenset() if "" in owners else frozenset(owners)


def _link_to(tokens: list[Token], at: int) -> int:
    """Where the link would stand in `link/geo:asWKT` or in `link ?g . ?g geo:asWKT`; or nowhere."""
    if tokens[at - 1].is_a("/"):
        return at - 2
    subject, stop, linked = tokens[at - 1], tokens[at - 2], tokens[at - 3]
    is_joined = stop.is_a(".") and subject.kind == "variable" and subject.value == linked.value
    return at - 4 if is_joined else 0


def _owner(tokens: list[Token], at: int) -> str:
    """The class that the subject of this link was given earlier in the same list of properties, if any."""
    last = at + 2 if tokens[at + 1].is_a("/") and _is(tokens[at + 2], AS_WKT) else at
    if not (_is(tokens[at], *GEOMETRY_LINKS) and tokens[last + 1].is_term):
        return ""
    while tokens[at - 1].is_a(";") and tokens[at - 2].is_term and tokens[at - 3].kind == "iri":
        at -= 3
        is_whole_path = tokens[at - 1].is_term or tokens[at - 1].is_a(";", "[")
        if is_whole_path and tokens[at].value == TYPE and tokens[at + 1].kind == "iri":
            return tokens[at + 1].value
    return ""


def _is(token: Token, *iris: str) -> bool:
    return token.kind == "iri" and token.value in iris
