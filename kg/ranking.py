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


def ranked(run: Run) -> list[Finding]:
    """Worst first, and accepted findings last. With no calibration, severity comes before the other signs."""
    findings, weights = run.verdict.findings, _weights(run)
    odds = [0.0, *log_odds(run.scene, findings, weights or _UNCALIBRATED).tolist()]

    def order(finding: Finding) -> tuple[float, ...]:
        keys = -odds[finding.blame], v.SEVERITIES.index(finding.severity)
        return bool(finding.accepted), *(keys if weights else keys[::-1]), finding.region

    return sorted(findings, key=order)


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
    found: Signs = {
        CONSTANT: (rows, 1.0),
        CERTAINTY: (rows, np.log(certainty / (1 - certainty))),
        SIZE: (rows, np.log(pixels)),
        "patch size": (rows, np.log(pixels * joined)),
        "cut": (np.flatnonzero(scene.is_cut[:count]), 1.0),
    }
    ids = defaultdict(set)
    for finding in (finding for finding in findings if not finding.accepted):
        for party in (party for party in (finding.region, *finding.others) if party <= count):
            role = "blamed" if party == finding.blame else "involved"
            ids[f"{role}: {finding.severity}"].add(party)
            ids[f"{role} in: {finding.rule}"].add(party)
    return found | {name: (np.array(list(some)) - 1, 1.0) for name, some in ids.items()}


def parse_calibration(text: str) -> Calibration:
    """Raises ValueError for anything but finite weights."""
    try:
        parsed = {kind: {name: float(x) for name, x in weights.items()} for kind, weights in json.loads(text).items()}
    except (AttributeError, OverflowError, RecursionError, TypeError) as error:
        raise ValueError(f"the ranking is no table of weights: {error}") from None
    if not all(math.isfinite(x) for weights in parsed.values() for x in weights.values()):
        raise ValueError("the ranking has a weight that is no finite number")
    return parsed


def _weights(run: Run) -> Weights | None:
    has_certainty = v.CERTAINTY in run.scene.values
    calibration: Calibration = run.provenance.get("ranking", {})
    return calibration.get(WITH_CERTAINTY if has_certainty else LABELS_ALONE)
