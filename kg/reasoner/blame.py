"""Which party to a finding is most likely to be mislabelled."""

import numpy as np

from kgseg.kg.scene import Array, Scene
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v

# Even a certain network is wrong now and then, so certainty alone never clears a region.
_RESIDUAL_DOUBT = 0.02


def blamed(findings: list[Finding], scene: Scene) -> list[Finding]:
    """The findings, each blaming the party that is least certain, smallest and in most clashes."""
    parties = np.fromiter((party for f in findings for party in (f.region, *f.others)), np.int64)
    clashes = np.bincount(parties, minlength=len(scene) + 1)[1 : len(scene) + 1]
    suspicion = _doubt(scene) * np.sqrt(clashes / np.fmax(scene.column(v.PIXEL_COUNT), 1))
    suspicion[scene.region_count :] = -1
    by_id = [0.0, *suspicion.tolist()]
    return [f._replace(blame=max((f.region, *f.others), key=by_id.__getitem__)) if f.others else f for f in findings]


def _doubt(scene: Scene) -> Array:
    return np.asarray(1 - np.nan_to_num(scene.column(v.CERTAINTY), nan=1) + _RESIDUAL_DOUBT)
