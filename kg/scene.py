"""What was observed, as columns: a row for each region, layer feature and shadow."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kgseg.ontology import vocabulary as v

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]


class Kind(IntEnum):
    REGION = 0
    FEATURE = 1
    SHADOW = 2
    CONTACT = 3


@dataclass(frozen=True)
class Links:
    """The pairs of rows in one relation. A pair stands once; the ontology supplies symmetries and inverses."""

    source: Array
    target: Array
    # A column for each of oc:hasSharedLength and oc:hasOverlapArea that was measured.
    values: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    """Individuals of one map or of many. Row `i` has the id `i + 1`, and regions come first."""

    # The IRIs of the legend's classes in the legend's order, then those of layers, shadows and contacts.
    classes: tuple[str, ...]
    legend_size: int
    label: Array
    kind: Array
    # A column for each data property. Numbers are float64 with NaN where not measured, text is a numpy
    # string array with "" where missing, flags are bool. oc:isCut and oc:hasPixelCount are always there.
    values: dict[str, Array]
    # geo:rcc8ec, oc:enclosedBy (island to host), the other RCC8 relations (from a region to a feature or
    # shadow, and between features) and oc:castBy (shadow to region).
    links: dict[str, Links]
    # Which map each row comes from (-1 for a feature), as an index into `Run.maps`.
    map_index: Array
    # Regions only: row and column of one pixel well inside; and top, left, bottom, right (exclusive).
    anchor: Array
    bounds: Array
    # Regions only: the mean probability of every legend class, if the map had probabilities.
    probabilities: Array | None = None
    # The shapely geometry of each feature and shadow, by row, in the coordinates of its map.
    geometries: dict[int, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.label)

    @property
    def region_count(self) -> int:
        return len(self.anchor)

    @property
    def is_cut(self) -> Mask:
        return self.values[v.IS_CUT]

    def regions_of(self, map_index: int) -> range:
        """The rows of one map's regions."""
        indices = self.map_index[: self.region_count]
        return range(bisect_left(indices, map_index), bisect_right(indices, map_index))

    def column(self, data_property: str) -> Array:
        """A measurement for every row; all NaN if it was not taken."""
        return self.values[data_property] if data_property in self.values else np.full(len(self), np.nan)

    def extended(
        self,
        class_iri: str,
        kind: Kind,
        values: dict[str, Array],
        links: dict[str, Links],
        map_index: Array,
        geometries: list[Any] | None = None,
    ) -> "Scene":
        """This scene and more individuals of one class. Their links count rows as the new scene does."""
        count, classes = len(map_index), tuple(dict.fromkeys((*self.classes, class_iri)))
        return Scene(
            classes=classes,
            legend_size=self.legend_size,
            label=np.append(self.label, np.full(count, classes.index(class_iri), self.label.dtype)),
            kind=np.append(self.kind, np.full(count, kind, self.kind.dtype)),
            values=stack_columns([self.values, values], [len(self), count]),
            links=stack_links([self.links, links]),
            map_index=np.append(self.map_index, map_index),
            anchor=self.anchor,
            bounds=self.bounds,
            probabilities=self.probabilities,
            geometries=self.geometries | dict(enumerate(geometries or (), len(self))),
        )

    def regions_only(self, measurements: Iterable[str]) -> "Scene":
        """The scene as it was before layers and shadows came, when it had just these columns."""
        count, links = self.region_count, {}
        for relation in (v.EC, v.ENCLOSED_BY):
            if old := self.links.get(relation):
                kept = (old.source < count) & (old.target < count)
                shared = {name: column[kept] for name, column in old.values.items() if name != v.OVERLAP_AREA}
                links[relation] = Links(old.source[kept], old.target[kept], shared)
        return replace(
            self,
            classes=self.classes[: self.legend_size],
            label=self.label[:count],
            kind=self.kind[:count],
            values={name: self.values[name][:count] for name in measurements},
            links=links,
            map_index=self.map_index[:count],
            geometries={},
        )

    def with_contacts(self) -> "Scene":
        """This scene and an oc:Contact for each side of each RCC8 link, which carries what the pair shares."""
        pairs = [self.links[relation] for relation in (v.EC, *v.OVERLAPS) if relation in self.links]
        if not pairs:
            return self
        both = _joined([*pairs, *(Links(p.target, p.source, p.values) for p in pairs)])
        values = both.values | {v.IS_CUT: self.is_cut[both.source] & self.is_cut[both.target]}
        if v.OVERLAP_AREA in values:
            fraction = values[v.OVERLAP_AREA] / self.column(v.AREA)[both.source]
            values[v.OVERLAP_FRACTION] = np.minimum(fraction, 1).round(4)
        rows = len(self) + np.arange(len(both.source))
        links = {v.HAS_CONTACT: Links(both.source, rows), v.CONTACT_WITH: Links(rows, both.target)}
        return self.extended(v.CONTACT, Kind.CONTACT, values, links, self.map_index[both.source])


def stack_columns(tables: list[dict[str, Array]], lengths: list[int]) -> dict[str, Array]:
    """Tables end to end, with a missing value wherever one lacks a column."""
    dtypes = {name: column.dtype for table in tables for name, column in table.items()}
    return {
        name: np.concatenate(
            [
                table[name] if name in table else np.full(n, np.nan) if dtype.kind == "f" else np.zeros(n, dtype)
                for table, n in zip(tables, lengths, strict=True)
            ]
        )
        for name, dtype in dtypes.items()
    }


def stack_links(groups: list[dict[str, Links]]) -> dict[str, Links]:
    relations = dict.fromkeys(relation for group in groups for relation in group)
    return {relation: _joined([group[relation] for group in groups if relation in group]) for relation in relations}


def _joined(links: list[Links]) -> Links:
    return Links(
        np.concatenate([part.source for part in links]),
        np.concatenate([part.target for part in links]),
        stack_columns([part.values for part in links], [len(part.source) for part in links]),
    )
