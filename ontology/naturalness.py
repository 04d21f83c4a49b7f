"""The naturalness ontology: the terms that Python knows of it, and its files, built in or as a user edited them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import INSTALLED
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.model import Axiom, Ontology
from kgseg.ontology.vocabulary import OC, PREFIXES

NAT = PREFIXES["nat"]

PROTECTED_AREA = OC + "ProtectedArea"
ANTHROPOGENIC_AREA = NAT + "AnthropogenicArea"
CATEGORY = NAT + "iucnCategory"

TILE = NAT + "Tile"
PROTECTED_TILE = NAT + "ProtectedTile"
ANTHROPOGENIC_TILE = NAT + "AnthropogenicTile"
COVERAGE = NAT + "hasCoverage"
PROTECTED_SHARE = NAT + "hasProtectedShare"
PROTECTED_PROBABILITY = NAT + "hasProtectedProbability"
IN_BLOCK = NAT + "inBlock"
NATURALNESS = NAT + "hasNaturalness"
MEAN_DEVIATION = NAT + "hasMeanDeviation"

ASSESSMENT = NAT + "Assessment"
IN_ASSESSMENT = NAT + "inAssessment"
INVERSE_REGULARISATION = NAT + "inverseRegularisation"
CONFIDENCE_LEVEL = NAT + "confidenceLevel"

OBSERVATION = NAT + "Observation"
PATTERN = NAT + "Pattern"
HAS_PATTERN = NAT + "hasPattern"
HAS_COVER = NAT + "hasCover"
COVER_FALLS_UNDER = NAT + "coverFallsUnder"
COEFFICIENT = NAT + "hasCoefficient"
UNCERTAINTY = NAT + "hasUncertainty"
MEAN_PIXEL_COUNT = NAT + "hasMeanPixelCount"
TILE_COUNT = NAT + "hasTileCount"
DISTRIBUTION = NAT + "hasDistribution"
PROTECTED_DISTRIBUTION = NAT + "hasProtectedDistribution"
ANTHROPOGENIC_DISTRIBUTION = NAT + "hasAnthropogenicDistribution"
RAW_CNE = NAT + "hasRawCNE"
CNE = NAT + "hasCNE"
AREA_CNE = NAT + "hasAreaCNE"
RANK = NAT + "hasRank"
LEFT_OUT_BECAUSE = NAT + "leftOutBecause"

# For each property that has an interval, those of its two ends.
INTERVALS = {
    iri: (iri.replace("#has", "#hasLower"), iri.replace("#has", "#hasUpper"))
    for iri in (COEFFICIENT, UNCERTAINTY, CNE, AREA_CNE, RANK)
}

# The ontology, its rules and its shapes, within the installed folder or a user's copy.
FILES = ("naturalness.ttl", "shapes/naturalness-rules.ttl", "shapes/naturalness.ttl")


@dataclass(frozen=True)
class Naturalness:
    """A site's ontology together with the naturalness ontology and its shapes; and the rules that compute CNE."""

    ontology: Ontology
    rules: Path
    # The files that this adds to the site's, for provenance.
    files: tuple[Path, ...]

    def setting(self, annotation: str, below: float = math.inf) -> float:
        """A positive number that nat:Assessment is annotated with."""
        texts = set(self.ontology.annotations.get(ASSESSMENT, {}).get(annotation, ()))
        try:
            (number,) = map(float, texts)
        except ValueError:
            number = math.nan
        if not 0 < number < below:
            raise InputError(
                f"{self.files[0]}: the {self.ontology.prefixed(annotation)} of nat:Assessment is "
                f"{' and '.join(sorted(texts)) or 'missing'}. Give it one number between 0 and {below:g}."
            )
        return number


def load_naturalness(site: Ontology, copy: Path | None = None) -> Naturalness:
    """`copy` is an edited ontology file, or a folder laid out as `FILES`. What it lacks is the built-in one."""
    files = [INSTALLED / name for name in FILES]
    if copy and copy.is_dir():
        if not (copy / FILES[0]).is_file():
            raise InputError(f"{copy} holds no {FILES[0]}. Give the folder that `kgseg init-cne` wrote, or a file.")
        files = [copy / name if (copy / name).is_file() else INSTALLED / name for name in FILES]
    elif copy:
        files[0] = copy
    source, rules, shapes = files
    if PATTERN not in site.terms.get("Class", ()):
        site = _together(site, _load(source))
    elif copy:
        raise InputError(
            f"{site.source} imports the naturalness ontology already, which would clash with {copy}. "
            "Name an ontology without that import with --ontology, or leave out --naturalness."
        )
    return Naturalness(replace(site, shapes=(*site.shapes, str(shapes))), rules, tuple(files))


def _load(source: Path) -> Ontology:
    ontology = load_ontology(source)
    for iri in (PATTERN, TILE, PROTECTED_TILE, ANTHROPOGENIC_TILE, ANTHROPOGENIC_AREA):
        if iri not in ontology.terms.get("Class", ()):
            raise InputError(f"{source} has no {ontology.prefixed(iri)}. Start from what `kgseg init-cne` writes.")
    return ontology


def _as_core(axioms: list[Axiom]) -> list[Axiom]:
    """What kgseg ships is vocabulary, like OntoCity's core: a run need not use it all. A user's edits are checks."""
    shipped = {axiom.expression for axiom in load_ontology(INSTALLED / FILES[0]).axioms}
    return [replace(axiom, is_core=axiom.expression in shipped) for axiom in axioms]


def _together(site: Ontology, added: Ontology) -> Ontology:
    """As if the site imported the other. A module that both import counts as the site has it."""
    site_modules = {axiom.source for axiom in site.axioms if not axiom.is_core} - {Path(added.files[-1]).name}
    stated = {axiom.expression for axiom in site.axioms}
    axioms = [a for a in added.axioms if not (a.is_core or a.source in site_modules or a.expression in stated)]
    lines = dict.fromkeys((site.triples + added.triples).splitlines(keepends=True))
    return replace(
        site,
        axioms=(*site.axioms, *_as_core(axioms)),
        terms={
            kind: tuple(sorted({*site.terms.get(kind, ()), *added.terms.get(kind, ())}))
            for kind in site.terms | added.terms
        },
        annotations=added.annotations | site.annotations,
        prefixes=added.prefixes | site.prefixes,
        triples="".join(lines),
        files=tuple(dict.fromkeys((*added.files, *site.files))),
        undeclared=(*site.undeclared, *added.undeclared),
        warnings=(*site.warnings, *added.warnings),
    )
