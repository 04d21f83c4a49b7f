"""OWL/XML, which is functional syntax in angle brackets. The OWL API's own parser skips what it does not know."""

from urllib.parse import urljoin
from xml.etree import ElementTree

from kgseg.ontology import functional
from kgseg.ontology.model import Expression
from kgseg.ontology.vocabulary import OWL, XSD

_XML = "{http://www.w3.org/XML/1998/namespace}"
_PREFIX, _IMPORT = f"{{{OWL}}}Prefix", f"{{{OWL}}}Import"


def prefixes_of(root: ElementTree.Element) -> dict[str, str]:
    return {item.get("name", ""): item.get("IRI", "") for item in root.findall(_PREFIX)}


def imports_of(root: ElementTree.Element) -> tuple[str, ...]:
    return tuple((item.text or "").strip() for item in root.findall(_IMPORT))


def as_functional(root: ElementTree.Element, location: str) -> str:
    """The ontology without its imports. An unknown prefix or a malformed element raises LookupError or ValueError."""
    base, prefixes = root.get(_XML + "base") or root.get("ontologyIRI") or location, prefixes_of(root)

    def absolute(iri: str) -> str:
        return base.partition("#")[0] + iri if iri.startswith("#") else iri if ":" in iri else urljoin(base, iri)

    def expanded(name: str) -> str:
        prefix, _, local = name.partition(":") if ":" in name else ("", "", name)
        return (functional.STANDARD_PREFIXES | prefixes)[prefix] + local

    def convert(element: ElementTree.Element, parent: str = "") -> list[Expression]:
        tag, text, get = element.tag.rpartition("}")[2], element.text or "", element.get
        children = [part for child in element for part in convert(child, tag)]
        iri = absolute(get("IRI", "")) if "IRI" in element.attrib else None
        iri = expanded(get("abbreviatedIRI", "")) if "abbreviatedIRI" in element.attrib else iri
        match tag:
            case "Literal":
                language = get(_XML + "lang")
                return [("Literal", text, f"@{language}" if language else get("datatypeIRI", XSD + "string"))]
            case "IRI" | "AbbreviatedIRI":
                return [absolute(text.strip()) if tag == "IRI" else expanded(text.strip())]
            case "AnonymousIndividual":
                return ["_:" + get("nodeID", "").removeprefix("_:")]
            case "FacetRestriction":
                return [element.attrib["facet"], *children]
            case "HasKey":
                notes = [part for part in children if part[0] == "Annotation"]
                owner, *keys = zip(list(element)[len(notes) :], children[len(notes) :], strict=True)
                lists = [[key for e, key in keys if ("Data" in e.tag) == is_data] for is_data in (False, True)]
                return [(tag, *notes, owner[1], ("", *lists[0]), ("", *lists[1]))]
        if iri is not None:
            return [(tag, iri, *children) if parent == "Declaration" or tag in ("Variable", "BuiltInAtom") else iri]
        return [(tag, *([int(get("cardinality", ""))] if "cardinality" in element.attrib else []), *children)]

    axioms = [convert(child)[0] for child in root if child.tag not in (_PREFIX, _IMPORT)]
    return f"Ontology(<{base}> " + " ".join(map(functional.write, axioms)) + ")"
