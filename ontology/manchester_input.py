"""Manchester syntax as people and Protégé write it, made readable by the older parser that comes with Pellet."""

import math
import re

from kgseg.ontology.manchester_brackets import bracketed
from kgseg.ontology.model import Expression, local_name
from kgseg.ontology.pellet import RefusalError, pellet
from kgseg.ontology.vocabulary import XSD

KEYWORDS = frozenset(
    ("and", "or", "not", "that", "some", "only", "value", "min", "max", "exactly", "inverse", "Self", "true", "false")
)
_KINDS = ("Class", "ObjectProperty", "DataProperty", "Individual", "AnnotationProperty")
_VERBATIM = r'"(?:[^"\\]|\\.)*"'
_NAME = r"(?:<[^<>\s]*>|[\w:.-]+)"
# The syntax allows four datatypes without a prefix; the parser does not.
_BARE_DATATYPE = re.compile(rf"{_VERBATIM}|<[^<>\s]*>|(?<![\w:?-])(integer|decimal|float|string)(?![\w:-])")
# After a cardinality with no filler, the parser takes the next word for one.
_BARE_CARDINALITY = re.compile(
    rf"{_VERBATIM}|({_NAME})\)?\s+(?:min|max|exactly)\s+\d+(?=\s+(?:and|or|[A-Z]\w+:)\s|\s*(?:[),]|\Z))"
)
# The syntax needs no brackets after `inverse`; the parser does.
_BARE_INVERSE = re.compile(rf"{_VERBATIM}|(?<![\w:#/-])inverse[ \t]+({_NAME})")
# The parser wants a variable as an IRI.
_VARIABLE = re.compile(rf"{_VERBATIM}|<[^<>\s]*>|\?([\w:.-]+)")
# And it would take a prefixed built-in for a property.
_SWRLB = "http://www.w3.org/2003/11/swrlb#"
_BUILT_IN = re.compile(rf"{_VERBATIM}|\bswrlb:(\w+)")
# A general axiom is saved as a frame for a class expression; the parser knows only frames for names.
_GENERAL_FRAME = re.compile(rf"{_VERBATIM}|^Class:((?:(?!\b[A-Z]\w+:\s)[^\"]|{_VERBATIM})+)", re.MULTILINE)
# Nor does it read a rule's annotations. A class holds them, and an atom of the rule points to it.
_NOTE = rf"{_NAME}\s+{_VERBATIM}(?:@[\w-]+|\^\^{_NAME})?"
_ANNOTATED_RULE = re.compile(rf"{_VERBATIM}|\bRule:(\s+Annotations:\s+{_NOTE}(?:\s*,\s*{_NOTE})*)")
_STAND_IN = "urn:kgseg:general:"


def parsable(text: str) -> str:
    """The same text, line for line, without the forms that the parser trips on."""
    data_properties = {local_name(name.strip("<>")) for name in re.findall(rf"\bDataProperty:\s*({_NAME})", text)}

    def filled(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        return match[0] + (" rdfs:Literal" if local_name(match[1].strip("<>")) in data_properties else " owl:Thing")

    def named(match: re.Match[str]) -> str:
        if not match[1] or len(re.sub(r"(?m)(^|\s)#.*", "", match[1]).split()) < 2:
            return match[0]
        name = f"<{_STAND_IN}{match.start()}>"
        return f"Class: {name} EquivalentTo: {match[1]} Class: {name} "

    def annotated(match: re.Match[str]) -> str:
        name = f"<{_STAND_IN}rule{match.start()}>"
        return f"Class: {name} {match[1]} Rule: {name}(?annotations)," if match[1] else match[0]

    text = _ANNOTATED_RULE.sub(annotated, _GENERAL_FRAME.sub(named, text))
    text = _BARE_INVERSE.sub(lambda match: f"inverse ({match[1]})" if match[1] else match[0], text)
    text = _VARIABLE.sub(lambda match: f"?<urn:swrl:var#{local_name(match[1])}>" if match[1] else match[0], text)
    text = _BUILT_IN.sub(lambda match: f"<{_SWRLB}{match[1]}>" if match[1] else match[0], text)
    text = _BARE_DATATYPE.sub(lambda match: f"<{XSD}{match[1]}>" if match[1] else match[0], text)
    return bracketed(_BARE_CARDINALITY.sub(filled, text)) + "\nClass: owl:Thing\nClass: owl:Nothing"


def without_stand_ins(axioms: list[Expression]) -> list[Expression]:
    """The axioms with the class expression of each general axiom, and the annotations of each rule, put back."""
    meanings: dict[Expression, Expression] = {}
    kept = []
    for axiom in axioms:
        names = [part for part in axiom[1:] if isinstance(part, str) and part.startswith(_STAND_IN)]
        if names and axiom[0] == "EquivalentClasses" and names[0] not in meanings:
            meanings[names[0]] = next(part for part in axiom[1:] if part != names[0])
        elif axiom[0] != "Declaration" or not is_stand_in(axiom[-1][1]):
            kept.append(_with_annotations(axiom, axioms) if axiom[0] == "DLSafeRule" else axiom)
    return [tuple(meanings.get(part, part) for part in axiom) for axiom in kept]


def _with_annotations(rule: Expression, axioms: list[Expression]) -> Expression:
    *start, body, head = rule
    pointers = [atom for atom in body[1:] if atom[0] == "ClassAtom" and is_stand_in(str(atom[1]))]
    holders = {atom[1] for atom in pointers}
    notes = [("Annotation", a[-3], a[-1]) for a in axioms if a[0] == "AnnotationAssertion" and a[-2] in holders]
    return (*start, *notes, tuple(atom for atom in body if atom not in pointers), head)


def is_stand_in(iri: str) -> bool:
    return iri.startswith(_STAND_IN)


def with_missing_frames(text: str) -> tuple[str, set[str]]:
    """Declare each name that has no frame, as the kind that lets the parser get furthest. Also gives those names."""
    guessed: set[str] = set()
    while re.fullmatch(r"<.*>|[\w:-]*\w", name := (here := _stop(text))[2]) and name not in KEYWORDS:
        frames = [f"\n{kind}: {name}" for kind in _KINDS]
        best = max(frames, key=lambda frame: _stop(text + frame)[:2])
        if _stop(text + best)[:2] <= here[:2]:
            break
        text += best
        guessed.add(local_name(name.strip("<>")))
    return text, guessed


def _stop(text: str) -> tuple[float, float, str]:
    """The line, column and word at which the parser gives up."""
    try:
        pellet().ask("read", "manchester", text)
    except RefusalError as refusal:
        place = re.search(r"Encountered (\S+) at line (\d+) column (\d+)", refusal.reason)
        return (int(place[2]), int(place[3]), place[1]) if place else (0, 0, "")
    return math.inf, 0, ""
