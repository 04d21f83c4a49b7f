"""From observations to CNE facts: Pellet sorts tiles and patterns, and SHACL rules do the arithmetic."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyoxigraph as ox

from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.scene import Array, Kind, Links, Scene
from kgseg.kg.shacl.rules import apply_rules
from kgseg.kg.shapes import load_shapes
from kgseg.kg.triples import TYPE, description, literal, literals, row_nodes, row_of, statements
from kgseg.ontology import naturalness as nat
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.numbers import NUMERIC
from kgseg.ontology.pellet import pellet
from kgseg.ontology.profile import decidable_axioms

UNLABELLED = -1


@dataclass(frozen=True)
class Patterns:
    """A column for each data property, with a row for each class of the legend; and the same for the assessment."""

    values: dict[str, Array]
    assessment: dict[str, float]

    @property
    def naturalness(self) -> Array:
        """The CNE of each class, or 0 if it has none."""
        return np.nan_to_num(self.values[nat.CNE])


class Assessor:
    """The naturalness ontology and its rules. What is wrong with them shows here, before any image is read."""

    def __init__(self, knowledge: nat.Naturalness) -> None:
        self.ontology = knowledge.ontology
        self.judge = Judge(self.ontology)
        self.rules = load_shapes([knowledge.rules], self.ontology)
        self.inverse_penalty = knowledge.setting(nat.INVERSE_REGULARISATION)
        self.level = knowledge.setting(nat.CONFIDENCE_LEVEL, below=1)
        if nat.CNE not in self.rules.written:
            raise InputError(
                f"No rule in {knowledge.rules} infers nat:hasCNE. Start from what `kgseg init-cne` writes."
            )

    def label_tiles(self, values: dict[str, Array]) -> Array:
        """1 for a protected tile, 0 for an anthropogenic one, and UNLABELLED for the rest."""
        members = self._classify(nat.TILE, values)
        protected, others = (members.get(iri, np.zeros(0, int)) for iri in (nat.PROTECTED_TILE, nat.ANTHROPOGENIC_TILE))
        if both := len(np.intersect1d(protected, others)):
            raise InputError(
                f"{both:,} tiles are both a nat:ProtectedTile and a nat:AnthropogenicTile. "
                "Change those definitions so that they exclude each other."
            )
        labels = np.full(len(values[nat.COVERAGE]), UNLABELLED, np.int8)
        labels[protected], labels[others] = 1, 0
        return labels

    def assess(self, fixed: dict[str, Array], resampled: dict[str, Array]) -> Patterns:
        """`resampled` has assessments x classes, that of all tiles first; `fixed` has one value for each class."""
        values = fixed | {iri: table[0] for iri, table in resampled.items()} | self._intervals(resampled)
        shape = resampled[nat.COEFFICIENT].shape
        observations = _observations(fixed, resampled, self._classify(nat.PATTERN, values))
        computed, assessment = _read_inferred(apply_rules(observations, self.rules), shape)
        blank = np.full(shape, np.nan)
        computed = dict.fromkeys((nat.RAW_CNE, nat.CNE, nat.AREA_CNE), blank) | computed
        computed.setdefault(nat.LEFT_OUT_BECAUSE, np.full(shape, ""))
        computed[nat.RANK] = _ranks(computed[nat.CNE])
        values |= {iri: table[0] for iri, table in computed.items()} | self._intervals(computed)
        return Patterns(values, assessment)

    def add_patterns(self, scene: Scene, patterns: Patterns) -> tuple[Scene, str]:
        """The scene with a row for each pattern, to which its regions link; and the triples that no column holds."""
        covers, regions = scene.classes[: scene.legend_size], np.arange(scene.region_count)
        rows = len(scene) + np.arange(len(covers))
        links = {nat.HAS_PATTERN: Links(regions, rows[scene.label[regions]])}
        scene = scene.extended(
            nat.PATTERN, Kind.FEATURE, _whole(patterns.values, len(rows)), links, np.full(len(rows), -1)
        )
        return scene, self._about(row_nodes(rows), covers, patterns.assessment)

    def _about(self, nodes: list[str], covers: Sequence[str], assessment: dict[str, float]) -> str:
        whole = _assessment_node(0)
        numbers = literals(np.array(list(assessment.values())), v.XSD + "decimal")
        triples = description(whole, [(TYPE, f"<{nat.ASSESSMENT}>"), *zip(assessment, numbers, strict=True)])
        relatives = pellet().classify(decidable_axioms(self.ontology), self.ontology.terms["Class"])
        for node, cover in zip(nodes, covers, strict=True):
            above = (relatives[cover] or {"above": [cover]})["above"]
            facts = [(nat.IN_ASSESSMENT, whole), (nat.HAS_COVER, f"<{cover}>")]
            facts += [(v.LABEL, literal(self.ontology.name(cover)))]
            triples += description(node, facts + [(nat.COVER_FALLS_UNDER, f"<{iri}>") for iri in above])
        return triples

    def _classify(self, class_iri: str, values: dict[str, Array]) -> dict[str, Array]:
        """Pellet's classes for individuals that have these values and no neighbours."""
        count = len(next(iter(values.values())))
        scene = empty_scene().extended(class_iri, Kind.FEATURE, _whole(values, count), {}, np.full(count, -1))
        return self.judge.members(self.judge.hear(scene, with_case_splits=False))

    def _intervals(self, tables: dict[str, Array]) -> dict[str, Array]:
        """Percentile intervals. Their ends are values that occurred, so that a rank stays whole."""
        tail, ends = (1 - self.level) / 2, dict[str, Array]()
        for iri in filter(tables.__contains__, nat.INTERVALS):
            table = tables[iri]
            bounds, known = np.full((2, table.shape[1]), np.nan), np.isfinite(table[0]) & np.isfinite(table[1:]).any(0)
            if known.any():
                bounds[0, known] = np.nanquantile(table[1:, known], tail, axis=0, method="lower")
                bounds[1, known] = np.nanquantile(table[1:, known], 1 - tail, axis=0, method="higher")
            ends |= dict(zip(nat.INTERVALS[iri], bounds, strict=True))
        return ends


def empty_scene() -> Scene:
    nothing, values = np.zeros(0, np.int16), {v.IS_CUT: np.zeros(0, bool), v.PIXEL_COUNT: np.zeros(0)}
    return Scene((), 0, nothing, nothing, values, {}, nothing, np.zeros((0, 2), int), np.zeros((0, 4), int))


def _whole(values: dict[str, Array], count: int) -> dict[str, Array]:
    return {v.IS_CUT: np.zeros(count, bool)} | values


def _assessment_node(number: int) -> str:
    return f"<{v.RUN}assessment{number or ''}>"


def _observations(fixed: dict[str, Array], resampled: dict[str, Array], members: dict[str, Array]) -> str:
    """Every assessment as N-Triples. Values are doubles, whose quotients lose nothing however small u is."""
    assessments, classes = resampled[nat.COEFFICIENT].shape
    rows = np.arange(assessments * classes).reshape(assessments, classes)
    nodes = np.array([_assessment_node(number) for number in range(assessments)], object)
    pieces = [statements(nodes, TYPE, f"<{nat.ASSESSMENT}>")]
    pieces.append(statements(row_nodes(rows.ravel()), nat.IN_ASSESSMENT, nodes.repeat(classes)))
    for iri, chosen in members.items():
        # What holds of every pattern holds of no resample, so that rules about the patterns alone run once.
        pieces.append(
            statements(row_nodes(rows[: 1 if iri == nat.PATTERN else None, chosen].ravel()), TYPE, f"<{iri}>")
        )
    for iri, table in (fixed | resampled).items():
        column = np.broadcast_to(table, rows.shape).ravel()
        pieces.append(statements(row_nodes(rows.ravel()), iri, literals(column, v.XSD + "double")))
    return "".join(pieces)


def _read_inferred(triples: str, shape: tuple[int, ...]) -> tuple[dict[str, Array], dict[str, float]]:
    """The values that rules gave to observations, as assessments x classes; and those of the first assessment."""
    found: dict[str, dict[int, float | str]] = defaultdict(dict)
    assessment = {}
    for subject, predicate, value, _ in ox.parse(triples, ox.RdfFormat.N_TRIPLES):
        if not isinstance(value, ox.Literal):
            continue
        is_number = value.datatype.value in NUMERIC
        if (row := row_of(str(subject)[1:-1])) is not None:
            found[predicate.value][row] = float(value.value) if is_number else value.value
        elif is_number and str(subject) == _assessment_node(0):
            assessment[predicate.value] = float(value.value)
    tables = {}
    for iri, by_row in found.items():
        cells = np.array(list(by_row.values()))
        if cells.dtype.kind == "f" and not np.isfinite(cells).all():
            raise InputError(f"A rule gives an infinite or undefined {iri}. Keep it from dividing by zero.")
        tables[iri] = np.full(shape, np.nan if cells.dtype.kind == "f" else "", cells.dtype)
        tables[iri].flat[list(by_row)] = cells
    return tables, assessment


def _ranks(cne: Array) -> Array:
    return np.where(np.isnan(cne), np.nan, (cne[:, None, :] >= cne[:, :, None]).sum(axis=2))
