"""The referee with all that `reason` can be given beside a map: layers, a surface model and known exceptions."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kgseg.bridges.files.companions import read_dsms
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.referee import Judgement, Rasters, Referee, Review
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.raster import AnyRaster
from kgseg.kg.scene import Scene
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.pairing import with_matching_builtins

if TYPE_CHECKING:
    from kgseg.bridges.scenes.layers import Layer


@dataclass(frozen=True)
class Inspector:
    referee: Referee
    accept: Path | None = None
    dsm: Path | None = None
    layers: Sequence["Layer"] = ()
    min_overlap: float = 0.0
    layers_may_miss: bool = False

    def review(self, maps: Sequence[LabelMap]) -> Review:
        """Referee some maps of many, as `audit` and `repair` do."""
        grids = [label_map.grid for label_map in maps]
        dsms = read_dsms(self.dsm, grids)
        scene, region_ids = find_regions(maps, self.referee.legend.classes, dsms)
        return self.review_scene(scene, region_ids, grids, None, dsms)

    def review_scene(
        self,
        scene: Scene,
        region_ids: list[AnyRaster],
        grids: Sequence[Grid],
        images: Rasters,
        dsms: Rasters,
        *,
        is_whole_run: bool = False,
        keeps_shadows: bool = False,
    ) -> Judgement[AnyRaster]:
        """A whole run keeps its shadows for queries, and can tell that an exception is stale."""
        referee, exceptions = self.referee, None
        if self.layers:
            from kgseg.bridges.scenes.layers import add_layers

            scene = add_layers(
                scene, region_ids, grids, self.layers, referee.ontology, self.min_overlap, may_miss=self.layers_may_miss
            )
        if self.accept:
            from kgseg.bridges.exceptions import Exceptions

            exceptions = Exceptions(self.accept, scene, region_ids, grids)
        review = referee.review_scene(
            scene,
            region_ids,
            grids,
            images,
            dsms,
            with_shadow_individuals=is_whole_run or keeps_shadows or referee.names_shadows,
            accept=exceptions.accept if exceptions else list,
        )
        if exceptions and is_whole_run:
            review.verdict.warnings.extend(exceptions.stale)
        return review


def load_referee(ontology: str | Path | None, legend: str | Path | None, shapes: Sequence[Path] = ()) -> Referee:
    ontology, legend = with_matching_builtins(ontology, legend)
    knowledge = load_ontology(ontology)
    return Referee(knowledge, read_legend(legend, knowledge), shapes)
