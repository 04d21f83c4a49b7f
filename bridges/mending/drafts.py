"""A map on its way through repair, which remembers why each pixel changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.kg.geometry.ground import to_map
from kgseg.kg.mending.labelling import Conflict
from kgseg.kg.scene import Array, Mask, Scene
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v


@dataclass(frozen=True)
class Change:
    """Pixels of one region that were given another class. Ids are those that `reason` gives the input."""

    file: str
    region: int
    old_class: str
    new_class: str
    # Fewer pixels than the region has are a trim.
    pixels: int
    region_pixels: int
    # The mean probabilities of the two classes over the changed pixels, if the map has any.
    old_probability: float | None
    new_probability: float | None
    x: float
    y: float
    rule: str
    reason: str


class Draft:
    """`map` is the original with the changes so far, and `findings` is what the referee last said of it."""

    def __init__(self, original: LabelMap, findings: list[Finding]) -> None:
        self.original, self.findings = original, findings
        self.map = replace(original, labels=original.labels.copy())
        # Each conflict has a pixel of each of its causes, since a later search numbers the regions anew.
        self._reasons: list[tuple[Conflict, Array]] = []
        self._reason_at = np.zeros(original.labels.shape, np.int32)

    def paint(self, window: tuple[slice, slice], where: Mask, label: int, conflict: Conflict, scene: Scene) -> None:
        self.map.labels[window][where], self._reason_at[window][where] = label, len(self._reasons)
        self._reasons.append((conflict, scene.anchor[[row for row, _ in conflict.causes]]))

    def changes(self, region_ids: Array, scene: Scene, names: Sequence[str], earlier_regions: int) -> Iterator[Change]:
        """One for each region of the original and each class that it was given."""
        old = self.original
        rows, columns = np.nonzero(self.map.labels != old.labels)
        keys = region_ids[rows, columns].astype(np.int64) * len(names) + self.map.labels[rows, columns]
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        for key, pixels in zip(distinct.tolist(), np.split(order, starts[1:]), strict=False):
            (region, label), at = divmod(key, len(names)), (rows[pixels], columns[pixels])
            row, column = at[0][len(pixels) // 2], at[1][len(pixels) // 2]
            x, y = np.round(to_map(old.grid, column + 0.5, row + 0.5), 8).tolist()
            conflict, anchors = self._reasons[self._reason_at[row, column]]
            ids, old_labels = region_ids[tuple(anchors.T)] + earlier_regions, old.labels[tuple(anchors.T)]
            yield Change(
                file=old.grid.name,
                region=region + earlier_regions,
                old_class=names[old.labels[row, column]],
                new_class=names[label],
                pixels=len(pixels),
                region_pixels=int(scene.values[v.PIXEL_COUNT][region - 1]),
                old_probability=self._probability(old.labels[row, column], at),
                new_probability=self._probability(label, at),
                x=x,
                y=y,
                rule=conflict.rule,
                reason=_in_words(conflict, ids, old_labels, names),
            )

    def _probability(self, label: int, at: tuple[Array, Array]) -> float | None:
        planes = self.original.probabilities
        return None if planes is None else round(float(planes[label][at].mean()), 4)


def _in_words(conflict: Conflict, ids: Array, old_labels: Array, names: Sequence[str]) -> str:
    labels = [label for _, label in conflict.causes]
    first, *others = (
        f"r{region} ({names[label]})" if label == old else f"r{region} as {names[label]}"
        for region, label, old in zip(ids, labels, old_labels, strict=True)
    )
    company = f" with {', '.join(others)}" if others else ""
    return f"{first} {'broke' if labels == old_labels.tolist() else 'would break'} the rule{company}"
