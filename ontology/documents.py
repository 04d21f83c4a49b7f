"""One ontology file, in any of the six syntaxes that Protégé saves, made safe for the OWL API to read.

Imports are taken out here and resolved by `loading`, so that Java never opens a file or a connection.
"""

import codecs
import io
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pyoxigraph as ox

from kgseg.ontology import functional, owl_xml
from kgseg.ontology.errors import InputError
from kgseg.ontology.limits import MAX_BYTES, check_depth
from kgseg.ontology.vocabulary import OWL, RDF, RDFS

_ENCODING = r"""\A(\s*<\?xml[^>]{,80}?)\sencoding\s*=\s*["']([\w.-]+)["']"""
# Brackets, and the strings, IRIs and comments in which they do not count.
_BRACKET = re.compile(r'""".*?"""|"(?:[^"\\]|\\.)*+"|<[^<>\s]*>|#[^\n]*|([][(){}])', re.DOTALL)
_ENTITY_VALUE = re.compile(r"""<!ENTITY[^"'<]*("[^"]*"|'[^']*')""")
_ENTITY_REFERENCE = re.compile(r"&(?!amp;|#)")
_CLASS_AXIOM = re.compile(r"\b(?:SubClassOf|Equivalent(?:Classes|To)|Disjoint(?:Classes|With))\s*[(:]")
_CLASS_PREDICATES = (RDFS + "subClassOf", OWL + "equivalentClass", OWL + "disjointWith")
_LEADING_COMMENTS = r"(?:\s|#[^\n]*\n)*+"
_RDF_TYPES = {"DataProperty": OWL + "DatatypeProperty", "Datatype": RDFS + "Datatype"}


@dataclass(frozen=True)
class Document:
    path: Path
    syntax: str  # rdfxml, functional or manchester: what `text_for_java` gives
    imports: tuple[str, ...]
    prefixes: dict[str, str]
    iri: str | None = None
    text: str = ""
    triples: tuple[ox.Triple, ...] = ()

    @property
    def class_axioms(self) -> int:
        """About how many there are, told without Java."""
        return len(_CLASS_AXIOM.findall(self.text)) + sum(t.predicate.value in _CLASS_PREDICATES for t in self.triples)

    def text_for_java(self, known: dict[str, set[str]]) -> str:
        """The document, with the imported terms that it uses declared: RDF and Manchester cannot be read without."""
        if self.syntax == "functional":
            return self.text
        if self.syntax == "manchester":
            # The parser knows a term only by the spelling that its frame has.
            words = {word: self._expanded(word) for word in re.findall(r"<[^<>\s]*>|[\w:.-]+", self.text)}
            used = [(kind, word) for kind, iris in known.items() for word, iri in words.items() if iri in iris]
            return self.text + "".join(f"\n{kind.removeprefix('Named')}: {word}" for kind, word in used)
        nodes = {node.value for triple in self.triples for node in triple if isinstance(node, ox.NamedNode)}
        declarations = [
            ox.Triple(ox.NamedNode(iri), ox.NamedNode(RDF + "type"), ox.NamedNode(_RDF_TYPES.get(kind, OWL + kind)))
            for kind, iris in known.items()
            for iri in sorted(iris & nodes)
        ]
        own = [triple for triple in self.triples if triple.predicate.value != OWL + "imports"]
        return (ox.serialize(declarations + own, format=ox.RdfFormat.RDF_XML) or b"").decode()

    def _expanded(self, word: str) -> str:
        prefix, _, local = word.rpartition(":")
        return self.prefixes[prefix] + local if prefix in self.prefixes else word.strip("<>")


def read_document(path: Path) -> Document:
    """The syntax is told from the content, since Protégé calls them all `.owl`."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty. Save the ontology again.")
    if re.match(r"\s*(<\?xml|<!|<[\w:]+\s)", text):
        root, prefixes = _xml(path, text)
        if root.tag == f"{{{OWL}}}Ontology":
            return _owl_xml(path, root)
        return _rdf(path, text, ox.RdfFormat.RDF_XML, prefixes)
    check_depth(_BRACKET.findall(text), path)
    if re.match(_LEADING_COMMENTS + r"(Prefix|Ontology)\s*\(", text):
        return _functional(path, text)
    if re.match(_LEADING_COMMENTS + r"(Prefix|Ontology|Class|ObjectProperty|DataProperty|Individual):\s", text):
        return _manchester(path, text)
    return _rdf(path, text, ox.RdfFormat.JSON_LD if re.match(r"\s*(\[\s*)?\{", text) else ox.RdfFormat.TURTLE, {})


def read_text(path: Path) -> str:
    """UTF-8, unless the file names another encoding in one of XML's two ways. The text no longer names any."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Extract the module that the map needs.")
    data = path.read_bytes()
    declared = re.match(_ENCODING.encode(), data)
    # A declaration that can be read as ASCII is not UTF-16, whatever it says.
    encoding = declared[2].decode() if declared and not declared[2].lower().startswith(b"utf") else "UTF-8"
    encoding = "UTF-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except (LookupError, UnicodeError):
        raise InputError(f"{path} is not {encoding} text. Save it from Protégé, or as UTF-8.") from None
    return re.sub(_ENCODING, r"\1", text.removeprefix("\ufeff"), count=1)


def parse_triples(text: str, rdf_format: ox.RdfFormat, base: str, tag: str) -> tuple[list[ox.Triple], dict[str, str]]:
    """Triples and prefixes. Blank nodes are numbered under a tag, so that the same text gives the same triples."""
    parser = ox.parse(text.lstrip() if rdf_format == ox.RdfFormat.RDF_XML else text, rdf_format, base_iri=base)
    blanks: dict[str, ox.BlankNode] = {}

    def stable(node: Any) -> Any:
        if not isinstance(node, ox.BlankNode):
            return node
        return blanks.setdefault(node.value, ox.BlankNode(f"genid{tag}x{len(blanks)}"))

    return [ox.Triple(stable(q.subject), q.predicate, stable(q.object)) for q in parser], parser.prefixes


def blank_tag(path: Path) -> str:
    return f"{zlib.crc32((path.parent.name + path.name).encode()):x}"


def _rdf(path: Path, text: str, rdf_format: ox.RdfFormat, prefixes: dict[str, str]) -> Document:
    try:
        triples, declared = parse_triples(text, rdf_format, path.resolve().as_uri(), blank_tag(path))
    except SyntaxError as error:
        cause = re.sub(r"^Parser error.*?: ", "", error.msg)
        if "LoadDocumentCallback" in cause:
            cause = "its @context is on the web, and kgseg fetches nothing. Put the context into the file"
        raise syntax_error(path, rdf_format.name, error.lineno, cause) from None
    imports = tuple(str(t.object).strip("<>") for t in triples if t.predicate.value == OWL + "imports")
    header = ox.NamedNode(OWL + "Ontology")
    iri = next((str(t.subject).strip("<>") for t in triples if t.object == header), None)
    return Document(path, "rdfxml", imports, prefixes | declared, iri, triples=tuple(triples))


def _functional(path: Path, text: str) -> Document:
    full, statement = functional.spelt_out(text), re.compile(r"\bImport\s*\(\s*<([^<>]*)>\s*\)")
    iri = re.search(r"Ontology\s*\(\s*<([^<>]*)>", full)
    imports = tuple(statement.findall(full))
    return Document(path, "functional", imports, functional.prefixes_of(text), iri and iri[1], statement.sub("", full))


def _manchester(path: Path, text: str) -> Document:
    prefixes = dict(re.findall(r"^\s*Prefix:\s+(\S*):\s+<([^<>]*)>", text, re.MULTILINE))
    statement = re.compile(r"^[ \t]*Import:[ \t]*<([^<>]*)>", re.MULTILINE)
    iri = re.search(r"Ontology:\s*<([^<>]*)>", text)
    return Document(
        path, "manchester", tuple(statement.findall(text)), prefixes, iri and iri[1], statement.sub("", text)
    )


def _xml(path: Path, text: str) -> tuple[ElementTree.Element, dict[str, str]]:
    # Expat limits how far entities multiply, but only those that are used. Oxigraph expands them all.
    if any(len(_ENTITY_REFERENCE.findall(value)) > 1 for value in _ENTITY_VALUE.findall(text)):
        raise syntax_error(path, "XML", None, "an entity is made of several others, and so could grow without bound")
    parser: Any = ElementTree.XMLPullParser(["start-ns", "start", "end"])
    try:
        parser.feed(text.lstrip())
        events = list(parser.read_events())
        parser.close()
    except ElementTree.ParseError as error:
        raise syntax_error(path, "XML", error.position[0], str(error).partition(": line")[0]) from None
    check_depth(({"start": "(", "end": ")"}.get(event, "") for event, _ in events), path)
    return events[-1][1], dict(item for event, item in events if event == "start-ns")


def _owl_xml(path: Path, root: ElementTree.Element) -> Document:
    try:
        text = owl_xml.as_functional(root, path.resolve().as_uri())
    except (LookupError, ValueError) as error:
        raise syntax_error(path, "OWL/XML", None, f"an unknown prefix or a malformed element ({error})") from None
    return Document(
        path, "functional", owl_xml.imports_of(root), owl_xml.prefixes_of(root), root.get("ontologyIRI"), text
    )


def syntax_error(path: Path, syntax: str, line: int | None, cause: str) -> InputError:
    place = f"{path}, line {line}" if line else str(path)
    return InputError(
        f"{place}: not valid {syntax}: {cause.rstrip('.')}. Mend it, or save the file again from Protégé."
    )
