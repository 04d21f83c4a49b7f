"""The referee: label maps in, verdict and channels out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeAlias

from kgseg.bridges.feedback.channels import render_channels
from kgseg.bridges.feedback.shadows import add_shadows, locate_shadows
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.graph import Graph
from kgseg.kg.grid import Grid
from kgseg.kg.raster import AnyRaster, Raster
from kgseg.kg.reasoner.judge import Hearing, Judge
from kgseg.kg.review import with_shapes
from kgseg.kg.scene import Array, Scene
from kgseg.kg.shapes import load_shapes
from kgseg.kg.verdict import Finding, Verdict
from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import Legend
from kgseg.ontology.model import Ontology

Rasters = Sequence[Raster | None] | None


@dataclass(frozen=True)
class Judgement(Generic[AnyRaster]):
    scene: Scene
    verdict: Verdict
    # For each map: its raster of region ids, and its shadow, elevation and inconsistency channels.
    region_ids: list[AnyRaster]
    channels: list[AnyRaster]
    documents: dict[str, str]
    hearing: Hearing


# Of maps that are held in memory.
Review: TypeAlias = Judgement[Array]


class Referee:
    """An ontology, its shapes and a legend. Give it many maps at a time: most of its work is per type, not per map."""

    def __init__(self, ontology: Ontology, legend: Legend, shapes: Sequence[Path] = ()) -> None:
        self.ontology, self.legend = ontology, legend
        self.shapes = load_shapes([*ontology.shapes, *shapes], ontology)
        self.judge = Judge(ontology)
        self.names_shadows = v.SHADOW in self.judge.site_terms

    def review(
        self, maps: Sequence[LabelMap], images: Rasters = None, dsms: Sequence[Array | None] | None = None
    ) -> Review:
        """Referee maps for their channels. Shadows become individuals only if a rule of the site names them."""
        scene, region_ids = find_regions(maps, self.legend.classes, dsms)
        grids = [label_map.grid for label_map in maps]
        return self.review_scene(scene, region_ids, grids, images, dsms, with_shadow_individuals=self.names_shadows)

    def review_scene(
        self,
        scene: Scene,
        region_ids: list[AnyRaster],
        grids: Sequence[Grid],
        images: Rasters = None,
        dsms: Rasters = None,
        *,
        with_shadow_individuals: bool = True,
        accept: Callable[[list[Finding]], list[Finding]] = list,
    ) -> Judgement[AnyRaster]:
        """Judge every region against the axioms and shapes. `accept` marks the known exceptions."""
        verdict = self.judge.verdict(hearing := self.judge.hear(scene), scene)
        shadows = locate_shadows(scene, verdict, self.ontology, region_ids, grids, images, dsms)
        if with_shadow_individuals:
            shaded = add_shadows(scene, verdict, self.ontology, shadows, region_ids, grids, dsms)
            if len(shaded) > len(scene):
                scene, verdict = shaded, self.judge.verdict(hearing := self.judge.hear(shaded), shaded)
        graph = Graph(grids, scene, self.ontology, verdict, region_ids.__getitem__)
        verdict, documents = with_shapes(graph, self.shapes)
        verdict = replace(verdict, findings=accept(verdict.findings))
        channels = render_channels(scene, verdict, self.ontology, region_ids, shadows)
        return Judgement(scene, verdict, region_ids, channels, documents, hearing)
