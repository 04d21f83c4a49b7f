"""Which party to a finding is most likely to be mislabelled."""

import numpy as np

from kgseg.kg.scene import Array, Scene
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v

# Even a certain network is wrong now and then, so certainty alone never clears a region.
_RESIDUAL_DOUBT = 0.02


def blamed(findings: list[Finding], scene: Scene) -> list[Finding]:
    """The findings, each blaming the party that is least certain, smallest and in most clashes."""
    if not findings:
        return []
    parties = np.array([party for finding in findings for party in (finding.region, *finding.others)], np.int64)
    sizes = np.array([1 + len(finding.others) for finding in findings])
    clashes = np.bincount(parties, minlength=len(scene) + 1)[1 : len(scene) + 1]
    suspicion = _doubt(scene) * np.sqrt(clashes / np.fmax(scene.column(v.PIXEL_COUNT), 1))
    suspicion[scene.region_count :] = -1
    suspicion, starts = suspicion[parties - 1], np.cumsum(sizes) - sizes
    worst = np.flatnonzero(suspicion == np.repeat(np.maximum.reduceat(suspicion, starts), sizes))
    culprits = parties[worst[np.searchsorted(worst, starts)]].tolist()
    return [f if f.blame == blame else f._replace(blame=blame) for f, blame in zip(findings, culprits, strict=True)]


def _doubt(scene: Scene) -> Array:
    return np.asarray(1 - np.nan_to_num(scene.column(v.CERTAINTY), nan=1) + _RESIDUAL_DOUBT)
