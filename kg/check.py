"""`kgseg check`: what is wrong with an ontology and its shapes, before any map is involved."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.shapes import load_shapes
from kgseg.ontology import vocabulary as v
from kgseg.ontology.coherence import Problem, logical_problems, profile_problems
from kgseg.ontology.documents import read_document
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import locate
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.model import Ontology, local_name

# How alike two names must be for a declared term to look like a slip. Protégé declares whatever is typed.
_SLIP = 0.88


@dataclass(frozen=True)
class Report:
    source: str
    axioms: int
    classes: int
    shapes: int
    problems: list[Problem]

    @property
    def has_errors(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


def check(source: str | Path, shapes: Sequence[Path] = (), legend: str | Path | None = None) -> Report:
    """Check any ontology. A file that cannot be read raises `InputError`; all else is a problem in the report."""
    ontology = load_ontology(source, with_core=False)
    if f"<{v.OC}" in ontology.triples or shapes or legend:
        ontology = load_ontology(source)
    problems = logical_problems(ontology)
    if legend and not problems:
        classes = read_legend(legend, ontology).classes
        try:
            Judge(ontology).theory(classes, len(classes))
        except InputError as error:
            problems.append(Problem("unsatisfiable", "error", str(error)))
    problems += _spelling_problems(ontology) + profile_problems(ontology)
    problems += [Problem("profile", "warning", warning) for warning in ontology.warnings]

    shape_files, shape_count = [*map(Path, ontology.shapes), *shapes], 0
    for path in shape_files:
        read_document(path)
    try:
        loaded = load_shapes(shape_files, ontology)
        shape_count = len(loaded.roots)
        problems += [Problem("shapes", "warning", warning) for warning in loaded.warnings]
    except InputError as error:
        problems.append(Problem("shapes", "error", str(error)))
    return Report(ontology.source, len(ontology.axioms), len(ontology.terms.get("Class", ())), shape_count, problems)


def is_shapes_file(source: str | Path) -> bool:
    triples = read_document(locate(source)).triples
    return any(triple.predicate.value.startswith(v.SH) for triple in triples)


def _spelling_problems(ontology: Ontology) -> list[Problem]:
    messages = ontology.misspellings()
    described = {
        axiom.expression[1]
        for axiom in ontology.axioms
        if axiom.expression[0].startswith("Sub") and isinstance(axiom.expression[2], str)
    }
    described |= {
        iri for axiom in ontology.axioms if axiom.expression[0].startswith("Equivalent") for iri in axiom.expression[1:]
    }
    for kind in ("Class", "ObjectProperty", "DataProperty"):
        terms = ontology.terms.get(kind, ())
        known = {local_name(iri).casefold(): iri for iri in terms if iri in ontology.annotations}
        for iri in (iri for iri in terms if iri not in ontology.annotations and iri not in described):
            for name in difflib.get_close_matches(local_name(iri).casefold(), known, n=1, cutoff=_SLIP):
                term, nearest = ontology.prefixed(iri), ontology.prefixed(known[name])
                messages.setdefault(iri, f"{term} has no label or parent, and looks like a misspelling of {nearest}")
    return [Problem("spelling", "warning", message, iri) for iri, message in sorted(messages.items())]
