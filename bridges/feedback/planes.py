"""What the referee gives back to a network: every channel that can be drawn from a review, by name."""

from collections.abc import Sequence

import numpy as np

from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.feedback.definitions import Definition, draw_defined, with_definitions
from kgseg.bridges.feedback.levels import above_ground
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.referee import Rasters, Referee, Review
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend
from kgseg.ontology.model import Ontology

HEIGHT = "height"


class Feedback:
    def __init__(
        self, ontology: Ontology, legend: Legend, definitions: Sequence[Definition] = (), layers: Sequence[Layer] = ()
    ) -> None:
        self.definitions = definitions
        # What the user's channels were warned of in the last review.
        self.warnings: list[str] = []
        self.referee = Referee(with_definitions(ontology, definitions), legend)
        reasons = {axiom.label: why for axiom, why in self.referee.judge.book.undecidable}
        for definition in definitions:
            if why := reasons.get(definition.class_iri):
                raise InputError(f"The channel `{definition.text}` cannot be decided: {why}.")
        self._inspector = Inspector(self.referee, layers=layers, layers_may_miss=True)
        self._queries_shadows = any(one.is_query and "shadow" in one.text.casefold() for one in definitions)

    def review(
        self, maps: Sequence[LabelMap], images: Rasters = None, dsms: Sequence[Array] | None = None
    ) -> tuple[Review, list[dict[str, Array]]]:
        """The review of some predictions, and the planes of each."""
        referee, grids = self.referee, [label_map.grid for label_map in maps]
        scene, region_ids = find_regions(maps, referee.legend.classes, dsms)
        review = self._inspector.review_scene(
            scene, region_ids, grids, images, dsms, keeps_shadows=self._queries_shadows
        )
        drawn = {name: [channels[index] for channels in review.channels] for index, name in enumerate(CHANNEL_NAMES)}
        if dsms:
            drawn[HEIGHT] = list(map(_height_plane, dsms, grids))
        graph = Graph(grids, review.scene, referee.ontology, review.verdict, region_ids.__getitem__, review.documents)
        self.warnings = []
        drawn |= {definition.name: draw_defined(definition, graph, self.warnings) for definition in self.definitions}
        return review, [dict(zip(drawn, planes, strict=True)) for planes in zip(*drawn.values(), strict=True)]


def _height_plane(dsm: Array, grid: Grid) -> Array:
    """On a logarithmic scale, so that a car stands out from the road and a tower swamps nothing. A gap is 0."""
    return np.asarray(np.log1p(np.nan_to_num(above_ground(dsm, grid)[:, :]).clip(0)), np.float16)
