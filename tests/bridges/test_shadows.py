"""Shadows, heights and channels, from a real referee."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from kgseg.bridges.feedback.channels import render_channels
from kgseg.bridges.feedback.levels import above_ground
from kgseg.bridges.feedback.shadows import add_shadows, locate_shadows
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.referee import Referee
from kgseg.bridges.towns import generate_town
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Kind
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import read_legend
from kgseg.ontology.loading import load_ontology

VEGETATION, ROAD, BUILDING, WATER = range(4)
SHADOW, ELEVATION, INCONSISTENCY = range(3)
GRID = Grid("yard", 60, 80, pixel_size=0.5)
HOUSE, SHADE, POND = np.s_[20:36, 20:36], np.s_[20:36, 36:46], np.s_[44:56, 60:76]
SITE = """
@prefix : <https://example.org/site#> .
@prefix oc: <https://w3id.org/kgseg/ontocity#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<https://example.org/site> a owl:Ontology ; owl:imports <https://w3id.org/kgseg/ontocity> .
"""


@pytest.fixture(scope="module")
def ontology():
    return load_ontology("stockholm")


@pytest.fixture(scope="module")
def referee(ontology):
    return Referee(ontology, read_legend("stockholm", ontology))


def referee_of(folder, axioms, classes):
    (folder / "site.ttl").write_text(SITE + axioms)
    (folder / "legend.csv").write_text("value,class\n" + "".join(f"{n},{c}\n" for n, c in enumerate(classes.split())))
    ontology = load_ontology(folder / "site.ttl")
    return Referee(ontology, read_legend(folder / "legend.csv", ontology))


def painted(background, *patches):
    raster = np.full((GRID.height, GRID.width), background)
    for place, value in patches:
        raster[place] = value
    return raster


def yard(doubt=True):
    """A house on a lawn, its shadow taken for water, and a pond further off. Both waters are in doubt."""
    labels = painted(np.int16(VEGETATION), (HOUSE, BUILDING), (SHADE, WATER), (POND, WATER))
    certainty = np.where(labels == WATER, 0.5, 0.9)
    probabilities = np.where(np.arange(5)[:, None, None] == labels, certainty, (1 - certainty) / 4)
    return LabelMap(GRID, labels, probabilities.astype(np.float32) if doubt else None)


def photograph(*dark_places):
    return np.stack([painted(np.uint8(140), *((place, 50) for place in dark_places))] * 3)


def where(place):
    return painted(False, (place, True))


def test_with_no_image_a_suspect_region_beside_a_building_is_its_shadow(referee):
    channels = referee.review([yard()]).channels[0]
    assert np.array_equal(channels[SHADOW], painted(0, (HOUSE, -1), (SHADE, 1)))
    assert np.array_equal(channels[ELEVATION], painted(1, (HOUSE, 2), (SHADE, -1), (POND, -1)))
    assert np.array_equal(channels[INCONSISTENCY], where(SHADE))


def test_a_label_map_alone_has_no_shadows(referee):
    assert referee.review([yard(doubt=False)]).channels[0][SHADOW].max() == 0


def test_a_surface_model_keeps_the_low_part_and_gives_suspect_regions_a_height(referee):
    hedge = np.s_[20:36, 44:46]
    channels = referee.review([yard()], dsms=[painted(np.float32(100), (HOUSE, 108), (hedge, 102))]).channels[0]
    assert np.array_equal(channels[SHADOW] == 1, where(SHADE) & ~where(hedge))
    assert np.array_equal(channels[ELEVATION], painted(0, (HOUSE, 2)))


@pytest.mark.parametrize("doubt", [True, False])
@pytest.mark.parametrize("as_stored", [np.uint8, lambda image: image * np.uint16(40), lambda image: image[:1] / 255])
def test_a_dark_roof_and_a_dark_pond_are_no_shadows(referee, doubt, as_stored):
    channel = referee.review([yard(doubt)], [as_stored(photograph(HOUSE, SHADE, POND))]).channels[0][SHADOW]
    assert np.array_equal(channel, painted(-1, (HOUSE, 0), (POND, 0), (SHADE, 1)))


def test_a_dark_patch_on_the_sunny_side_is_no_shadow(referee):
    labels = painted(np.int16(VEGETATION), (HOUSE, BUILDING))
    channel = referee.review([LabelMap(GRID, labels)], [photograph(SHADE, np.s_[26:30, 14:20])]).channels[0][SHADOW]
    assert np.array_equal(channel == 1, where(SHADE))


def test_an_overcast_image_has_no_shadows(referee):
    assert referee.review([yard()], [photograph()]).channels[0][SHADOW].max() == -1


def test_maps_of_a_batch_get_what_they_get_alone(referee):
    empty = LabelMap(GRID, painted(np.int16(-1)))
    maps, images = [yard(), empty, yard(), yard()], [None, photograph(SHADE), photograph(SHADE), None]
    for label_map, image, channels in zip(maps, images, referee.review(maps, images).channels, strict=True):
        assert np.array_equal(channels, referee.review([label_map], [image]).channels[0])


@pytest.mark.parametrize(("with_dsm", "least"), [(False, 0.7), (True, 0.95)])
def test_shadows_match_the_true_ones_of_towns_wherever_the_sun_is(referee, with_dsm, least):
    towns = [generate_town(256, 100 + step, 15 * step) for step in range(24)]
    maps = [LabelMap(town.grid, town.labels.astype(np.int16) - 1) for town in towns]
    review = referee.review(maps, [t.image for t in towns], [t.heights if with_dsm else None for t in towns])
    found, true = np.array([c[SHADOW] == 1 for c in review.channels]), np.array([town.shadows for town in towns])
    assert (found & true).sum() / (found | true).sum() >= least


@pytest.mark.parametrize(("parent", "expected"), [("NonFlatRegion", 160), ("FlatRegion", 0)])
def test_the_ontology_says_what_casts_a_shadow(tmp_path, parent, expected):
    referee = referee_of(tmp_path, f":Stack a owl:Class ; rdfs:subClassOf oc:{parent} .", "oc:Ground :Stack")
    review = referee.review([LabelMap(GRID, painted(np.int16(0), (HOUSE, 1)))], [photograph(SHADE)])
    assert (review.channels[0][SHADOW] == 1).sum() == expected


def test_the_nearest_height_class_wins_and_none_is_uncertain(tmp_path):
    axioms = """
        :Lawn a owl:Class ; rdfs:subClassOf oc:VegetationArea , oc:LowRegion .
        :Wood a owl:Class ; rdfs:subClassOf oc:VegetationArea , oc:HighRegion .
        :Crop a owl:Class ; rdfs:subClassOf oc:VegetationArea .
        :Other a owl:Class ; rdfs:subClassOf oc:Region ."""
    label_map = LabelMap(Grid("strip", 1, 5), np.array([[0, 1, 2, 3, -1]], np.int16))
    review = referee_of(tmp_path, axioms, ":Lawn :Wood :Crop :Other").review([label_map])
    assert review.channels[0][ELEVATION].tolist() == [[0, 2, 1, -1, -1]]


def test_a_height_that_is_no_number_is_named(tmp_path):
    with pytest.raises(InputError, match="Tower the minimumHeight '30 m'"):
        referee_of(tmp_path, ':Tower a owl:Class ; oc:minimumHeight "30 m" .', "oc:Road").review(
            [LabelMap(GRID, painted(np.int16(0)))]
        )


@pytest.mark.parametrize(
    ("change", "lit"), [({"severity": "warning"}, 160), ({"severity": "info"}, 0), ({"accepted": "a boathouse"}, 0)]
)
def test_notes_and_known_exceptions_stay_out_of_the_inconsistency_channel(ontology, referee, change, lit):
    review = referee.review([yard()])
    verdict = replace(review.verdict, findings=[finding._replace(**change) for finding in review.verdict.findings])
    (channels,) = render_channels(review.scene, verdict, ontology, review.region_ids, [painted(np.int8(0))])
    assert channels[INCONSISTENCY].sum() == lit


def test_each_shadow_is_an_individual_cast_by_the_building_on_its_sunny_side(ontology, referee):
    neighbour, its_shade = np.s_[20:36, 46:60], np.s_[20:36, 60:70]
    label_map = LabelMap(GRID, painted(np.int16(VEGETATION), (HOUSE, BUILDING), (neighbour, BUILDING)))
    review = referee.review([label_map] * 2)
    facts, maps = (review.scene, review.verdict, ontology), (review.region_ids, [GRID] * 2)
    scene = add_shadows(*facts, locate_shadows(*facts, *maps, [None, photograph(SHADE, its_shade)]), *maps)

    first, second = np.flatnonzero(scene.kind == Kind.SHADOW)
    rows, cast_by = review.region_ids[1] - 1, scene.links[v.CAST_BY]
    assert list(zip(cast_by.source, cast_by.target, strict=True)) == [(first, rows[25, 25]), (second, rows[25, 50])]
    assert scene.geometries[first].equals(shapely.box(36, 20, 46, 36))
    assert (scene.values[v.AREA][first], scene.map_index[first], scene.is_cut[first]) == (40, 1, False)
    assert set(scene.links[v.GEO + "rcc8tppi"].source) == {rows[0, 0]}


def test_a_slope_is_terrain_and_a_house_on_it_is_not():
    slope = np.indices((GRID.height, GRID.width), np.float32)[1] * 0.04 + 300
    dsm = slope + painted(0, (HOUSE, 6))
    dsm[:4, :4] = np.nan
    heights = above_ground(dsm, GRID)
    assert np.array_equal(heights >= 1, where(HOUSE))
