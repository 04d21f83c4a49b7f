import numpy as np
import pytest
import shapely
from gis_files import write_vectors

import kgseg
from kgseg.bridges.files.rasters import write_raster
from kgseg.bridges.towns import NORTH_WEST_CORNER, generate_town

TOWN, (WEST, NORTH) = generate_town(96, seed=3), NORTH_WEST_CORNER


def test_cne_feeds_a_model_the_surface_model_that_it_was_trained_with(tmp_path):
    image, labels, dsm = (tmp_path / f"{name}.tif" for name in ("image", "labels", "dsm"))
    for path, raster in {image: TOWN.image, labels: TOWN.labels, dsm: TOWN.heights}.items():
        write_raster(path, raster, TOWN.grid)
    source, settings = kgseg.Source(images=[image], labels=labels), kgseg.Settings("tiny", rounds=2, steps=4)
    kgseg.train(source, tmp_path / "model", ontology="stockholm", settings=settings, dsm=dsm)
    park = write_vectors(tmp_path / "park.gpkg", [shapely.box(WEST, NORTH - 48, WEST + 24, NORTH)], crs="EPSG:3006")
    question = kgseg.Question(park, tile=16, sampling=kgseg.Sampling(resamples=20))

    def uncertainty(**options):
        kgseg.cne(tmp_path / "model", image, tmp_path / "run", question, passes=2, **options)
        return kgseg.to_array(tmp_path / "run" / "uncertainty.tif")

    with pytest.raises(kgseg.InputError, match="--dsm"):
        uncertainty()
    first = uncertainty(dsm=dsm)
    write_raster(dsm, np.zeros_like(TOWN.heights), TOWN.grid)
    assert not np.array_equal(uncertainty(dsm=dsm), first)
