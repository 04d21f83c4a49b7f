"""Findings in the order of the chance that the blamed region is wrong."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from kgseg.kg.run import Run
from kgseg.kg.scene import Array, Scene
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v

# The weights of a logistic model by sign. A calibration has one for maps with certainty, and one for labels alone.
Weights: TypeAlias = Mapping[str, float]
Calibration: TypeAlias = Mapping[str, Weights]
# A sign's rows, and its value on them.
Signs: TypeAlias = dict[str, tuple[Array, Array | float]]

WITH_CERTAINTY, LABELS_ALONE = "probabilities", "labels"
CERTAINTY, SIZE, CONSTANT = "certainty", "size", "constant"
# These give an order, but no chance. A speck that joins a large patch at a corner is not small.
_UNCALIBRATED = {CERTAINTY: -1.0, SIZE: -0.1, "patch size": -0.5, "blamed: violation": 1.0, "blamed: warning": 0.5}
_MOST_CERTAIN = 0.999
# The side in pixels of the squares in which regions of a class are counted.
_SQUARE = 128


def ranked(run: Run) -> list[Finding]:
    """Worst first, and accepted findings last. With no calibration, severity comes before the other signs."""
    findings, weights = run.verdict.findings, _weights(run)
    if not findings:
        return []
    odds = np.r_[0, log_odds(run.scene, findings, weights or _UNCALIBRATED)]
    keys = -odds[[f.blame for f in findings]], [v.SEVERITIES.index(f.severity) for f in findings]
    first_to_last = [
        [bool(f.accepted) for f in findings],
        *(keys if weights else keys[::-1]),
        [f.region for f in findings],
    ]
    return [findings[index] for index in np.lexsort(first_to_last[::-1]).tolist()]


def chances(run: Run) -> Array | None:
    """For each row, the chance that most of its pixels have another class. Only a calibrated model's maps have any."""
    weights = _weights(run)
    return (1 + np.tanh(log_odds(run.scene, run.verdict.findings, weights) / 2)) / 2 if weights else None


def log_odds(scene: Scene, findings: Sequence[Finding], weights: Weights) -> Array:
    """What is no region cannot be mislabelled."""
    total = np.zeros(len(scene))
    for name, (rows, values) in signs(scene, findings).items():
        total[rows] += weights.get(name, 0) * values
    total[scene.region_count :] = -np.inf
    return total


def signs(scene: Scene, findings: Sequence[Finding]) -> Signs:
    """What may tell a wrong region from a right one. A rule that is new to a calibration counts by its severity.

    The class is no sign: how often it is wrong does not carry over from one kind of scene to another.
    """
    count = scene.region_count
    rows, pixels = np.arange(count), scene.values[v.PIXEL_COUNT][:count]
    certainty = np.nan_to_num(scene.column(v.CERTAINTY)[:count], nan=0.5).clip(1 - _MOST_CERTAIN, _MOST_CERTAIN)
    joined = np.nan_to_num(scene.column(v.PATCH_AREA)[:count] / scene.column(v.AREA)[:count], nan=1, posinf=1)
    sureness, size = np.log(certainty / (1 - certainty)), np.log(pixels)
    own: Signs = {
        CONSTANT: (rows, 1.0),
        CERTAINTY: (rows, sureness),
        SIZE: (rows, size),
        # A speck is a toss-up however certain, while the certainty of a large region is the mean of much evidence.
        f"{CERTAINTY} x {SIZE}": (rows, sureness * size),
        "kin nearby": (rows, np.log(_kin_nearby(scene))),
        "patch size": (rows, np.log(pixels * joined)),
        "cut": (np.flatnonzero(scene.is_cut[:count]), 1.0),
    }
    return own | _roles(findings, count)


def needs_certainty(sign: str) -> bool:
    return sign.startswith(CERTAINTY)


def parse_calibration(text: str) -> Calibration:
    """Raises ValueError for anything but finite weights."""
    try:
        parsed = {kind: {name: float(x) for name, x in weights.items()} for kind, weights in json.loads(text).items()}
    except (AttributeError, OverflowError, RecursionError, TypeError) as error:
        raise ValueError(f"the ranking is no table of weights: {error}") from None
    if not all(math.isfinite(x) for weights in parsed.values() for x in weights.values()):
        raise ValueError("the ranking has a weight that is no finite number")
    return parsed


def _roles(findings: Sequence[Finding], region_count: int) -> Signs:
    """The regions that are blamed for or involved in each rule, and any rule of each severity."""
    by_rule, ids = defaultdict(list), defaultdict[str, set[int]](set)
    for finding in (finding for finding in findings if not finding.accepted):
        by_rule[finding.rule, finding.severity].append(finding)
    for (rule, severity), some in by_rule.items():
        involved = {party for f in some if f.others for party in (f.region, *f.others) if party != f.blame}
        for role, parties in (("blamed", {f.blame for f in some}), ("involved", involved)):
            ids[f"{role}: {severity}"] |= parties
            ids[f"{role} in: {rule}"] |= parties
    rows = {name: np.fromiter(parties, np.intp) - 1 for name, parties in ids.items()}
    return {name: (regions, 1.0) for name, some in rows.items() if len(regions := some[some < region_count])}


def _kin_nearby(scene: Scene) -> Array:
    """For each region, how many of its class lie in the same square of its map."""
    count = scene.region_count
    places = np.array([scene.map_index[:count], scene.label[:count], *(scene.anchor // _SQUARE).T], np.intp)
    keys = np.ravel_multi_index(tuple(places), tuple(places.max(axis=1, initial=0) + 1))
    _, position, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[position]


def _weights(run: Run) -> Weights | None:
    has_certainty = v.CERTAINTY in run.scene.values
    calibration: Calibration = run.provenance.get("ranking", {})
    return calibration.get(WITH_CERTAINTY if has_certainty else LABELS_ALONE)
