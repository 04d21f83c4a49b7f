"""The referee with all that `reason` can be given beside a map, for commands that review maps more than once."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kgseg.bridges.exceptions import Exceptions
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.reason import with_matching_builtins
from kgseg.bridges.referee import Referee, Review
from kgseg.bridges.scenes.layers import Layer, add_layers
from kgseg.bridges.scenes.observation import read_dsms
from kgseg.bridges.scenes.regions import find_regions
from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology


@dataclass(frozen=True)
class Inspector:
    referee: Referee
    accept: Path | None = None
    dsm: Path | None = None
    layers: Sequence[Layer] = ()
    min_overlap: float = 0.0

    def review(self, maps: Sequence[LabelMap]) -> Review:
        referee, grids = self.referee, [label_map.grid for label_map in maps]
        dsms = read_dsms(self.dsm, grids)
        scene, region_ids = find_regions(maps, referee.legend.classes, dsms)
        scene = add_layers(scene, region_ids, grids, self.layers, referee.ontology, self.min_overlap)
        return referee.review_scene(
            scene,
            region_ids,
            grids,
            dsms=dsms,
            with_shadow_individuals=v.SHADOW in referee.judge.site_terms,
            accept=Exceptions(self.accept, scene, region_ids, grids).accept if self.accept else list,
        )


def load_referee(ontology: str | Path | None, legend: str | Path | None, shapes: Sequence[Path] = ()) -> Referee:
    ontology, legend = with_matching_builtins(ontology, legend)
    knowledge = load_ontology(ontology)
    return Referee(knowledge, read_legend(legend, knowledge), shapes)
