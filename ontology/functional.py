"""OWL's functional syntax to and from expressions. It is the language that kgseg and the OWL API speak together."""

import re

from kgseg.ontology.limits import MAX_DEPTH
from kgseg.ontology.model import Expression
from kgseg.ontology.vocabulary import OWL, RDF, RDFS, XSD

STANDARD_PREFIXES = {"owl": OWL, "rdf": RDF, "rdfs": RDFS, "xsd": XSD}
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|<[^<>\s]*>|#[^\n]*|\^\^|[()]|[^\s()"<>^#]+', re.DOTALL)
_PREFIX = re.compile(r"\bPrefix\s*\(\s*([^\s:]*):\s*=\s*<([^<>]*)>\s*\)")


def prefixes_of(text: str) -> dict[str, str]:
    return dict(_PREFIX.findall(text))


def spelt_out(text: str) -> str:
    """The document with full IRIs and no comments, line for line; the OWL API's parser trips on both."""
    prefixes = STANDARD_PREFIXES | prefixes_of(text)

    def full(match: re.Match[str]) -> str:
        prefix, colon, local = (token := match[0]).partition(":")
        if token.startswith("#"):
            return ""
        return f"<{prefixes[prefix]}{local}>" if colon and prefix in prefixes else token

    return TOKEN.sub(full, _PREFIX.sub("", text))


def parse(text: str) -> list[Expression]:
    """The expressions in well-formed text.

    >>> parse('SubClassOf(<A> DataHasValue(<p> "1"^^<int>))')
    [('SubClassOf', 'A', ('DataHasValue', 'p', ('Literal', '1', 'int')))]
    """
    stack: list[list[Expression]] = [[]]
    keyword = ""
    tokens = iter(TOKEN.findall(spelt_out(text)))
    for token in tokens:
        items = stack[-1]
        if token == "(":
            stack.append([keyword])
            keyword = ""
            if len(stack) > MAX_DEPTH:
                raise ValueError(f"an axiom nests deeper than {MAX_DEPTH} levels")
        elif token == ")":
            stack.pop()
            stack[-1].append(tuple(items))
        elif token[0] == '"':
            items.append(("Literal", re.sub(r'\\(["\\])', r"\1", token[1:-1]), XSD + "string"))
        elif token == "^^" or token[0] == "@":
            datatype = next(tokens)[1:-1] if token == "^^" else token
            if datatype != RDF + "PlainLiteral":
                items[-1] = ("Literal", items[-1][1], datatype)
        elif token[0] == "<":
            items.append(token[1:-1])
        elif token.isdigit():
            items.append(int(token))
        elif token.startswith("_:"):
            items.append(token)
        else:
            keyword = token
    return stack[0]


def write(expression: Expression) -> str:
    match expression:
        case int():
            return str(expression)
        case str():
            return expression if expression.startswith("_:") else f"<{expression}>"
        case ("Literal", text, datatype):
            quoted = '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
            return quoted + (datatype if datatype.startswith("@") else f"^^<{datatype}>")
    return f"{expression[0]}({' '.join(map(write, expression[1:]))})"
