"""A class expression as it is typed into Protégé's DL Query tab."""

import re

from kgseg.ontology import functional
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.limits import check_depth
from kgseg.ontology.manchester_input import KEYWORDS, parsable
from kgseg.ontology.model import Expression, Ontology
from kgseg.ontology.pellet import RefusalError, pellet

_TOKEN = re.compile(
    r"""(?P<literal>"(?:[^"\\]|\\.)*"(?:@[\w-]+)?|[+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?f?(?![\w:]))"""
    r"""|'(?P<quoted>(?:[^'\\]|\\.)+)'|(?P<name><[a-z]+:[^<>\s]*>|[\w:](?:[\w:.-]*\w)?)|<=|>=|\^\^|\S"""
)
_DATATYPES = "decimal integer int long double float boolean string date dateTime"
_BUILT_IN = (
    {word.lower(): word for word in (*KEYWORDS, "length", "minLength", "maxLength", "pattern")}
    | {prefix + name.lower(): f"<{v.XSD}{name}>" for name in _DATATYPES.split() for prefix in ("", "xsd:")}
    | {prefix + name.lower(): f"owl:{name}" for name in ("Thing", "Nothing") for prefix in ("", "owl:")}
)
_KINDS = ("Class", "ObjectProperty", "DataProperty", "NamedIndividual", "Datatype")
_QUERY = "urn:kgseg:query"


def parse_class_expression(text: str, ontology: Ontology) -> Expression:
    """Names may be labels (quoted if they have spaces), local names, prefixed names or IRIs."""
    typed: dict[str, str] = {}

    def full(token: re.Match[str]) -> str:
        if token["name"] and token["name"].lower() in _BUILT_IN:
            return _BUILT_IN[token["name"].lower()]
        if name := token["name"] or (token["quoted"] or "").replace("\\'", "'"):
            typed[iri := ontology.resolve(name, *_KINDS)] = name
            return f"<{iri}>"
        return token[0]

    check_depth((token[0] for token in _TOKEN.finditer(text)), "The class expression")
    words = " ".join(full(token) for token in _TOKEN.finditer(text))
    frames = [
        f"{kind.removeprefix('Named')}: <{iri}>"
        for kind in _KINDS
        for iri in typed
        if iri in ontology.terms.get(kind, ())
    ]
    document = "\n".join(["Ontology: <urn:kgseg:question>", *frames, f"Class: <{_QUERY}> SubClassOf: ( {words} )"])
    try:
        axioms = functional.parse(pellet().ask("read", "manchester", parsable(document))["axioms"])
        return next(axiom[2] for axiom in axioms if axiom[:2] == ("SubClassOf", _QUERY))
    except (RefusalError, ValueError) as error:
        found = re.search(r"Encountered (\S+)", str(error))
        near = (
            f"'{typed.get(found[1].strip('<>'), found[1])}'" if found and found[1] not in (")", "|EOF|") else "its end"
        )
        raise InputError(
            f"`{text}` is not a class expression: it goes wrong at {near}. "
            "Write Manchester syntax, such as: Building and rcc8ec some WaterArea and hasArea some decimal[> 50]"
        ) from None
