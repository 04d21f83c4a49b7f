import numpy as np
import pytest
import rasterio
from affine import Affine

from kgseg.bridges.learning import spool
from kgseg.bridges.learning.datasets import Source, read_dataset
from kgseg.bridges.learning.layouts import folder_pairs
from kgseg.bridges.learning.splits import draw_splits
from kgseg.ontology.errors import InputError
from kgseg.ontology.legend import Legend

LEGEND = Legend("legend.csv", ("urn:a", "urn:b"), ("a", "b"), ("#000000", "#FFFFFF"), {1: 0, 2: 1, 9: -1})


def write(path, pixels, west=500_000, nodata=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = pixels.shape
    place = {"crs": "EPSG:32633", "transform": Affine(1, 0, west, 0, -1, 6_000_000), "nodata": nodata}
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=pixels.dtype, **place) as target:
        target.write(pixels)
    return path


def write_pairs(folder, count, start=0, images="images", masks="masks", bands=3):
    """The first band of each image is its number, which the mask repeats as odd or even."""
    for index, number in enumerate(range(start, start + count)):
        write(folder / images / f"part {index}.tif", np.full((bands, 8, 8), number, np.uint8))
        write(folder / masks / f"part {index}.TIF", np.full((1, 8, 8), 1 + number % 2, np.uint8))


def numbers(dataset):
    return {name: {int(s.tile.pixels[0, 0, 0]) for s in samples} for name, samples in dataset.splits.items()}


def test_a_given_split_is_kept_and_a_missing_validation_split_comes_from_training(tmp_path):
    write_pairs(tmp_path / "train", 8)
    write_pairs(tmp_path / "test", 2, start=50)
    found = numbers(read_dataset(Source(tmp_path), LEGEND))
    assert found["test"] == {50, 51}
    assert len(found["val"]) == 1
    assert found["train"] == set(range(8)) - found["val"]

    write_pairs(tmp_path, 1, start=60, images="images/val", masks="masks/val")
    assert numbers(read_dataset(Source(tmp_path), LEGEND)) == {"train": set(range(8)), "val": {60}, "test": {50, 51}}


def test_the_seed_decides_a_split_that_is_not_given(tmp_path):
    write_pairs(tmp_path, 20)
    first, again, other = (numbers(read_dataset(Source(tmp_path), LEGEND, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert [len(part) for part in first.values()] == [14, 3, 3]


def test_subfolders_with_repeated_names_are_paired_within_and_held_out_whole(tmp_path):
    for tile in range(4):
        write_pairs(tmp_path / f"Tile {tile}", 3, start=11 * tile)
    dataset = read_dataset(Source(tmp_path), LEGEND)
    assert [len({number // 11 for number in part}) for part in numbers(dataset).values()] == [2, 1, 1]
    for samples in dataset.splits.values():
        assert all(sample.tile.labels[0, 0] == sample.tile.pixels[0, 0, 0] % 2 for sample in samples)


def test_a_class_found_in_one_place_goes_to_training():
    counts = np.array([[100, 0]] * 6 + [[90, 10]])
    assert all(draw_splits(counts, seed)[-1] == 0 for seed in range(20))


def test_overlapping_scenes_never_put_the_same_ground_in_two_splits(tmp_path):
    ground = np.arange(150 * 260, dtype=np.uint16).reshape(1, 150, 260).repeat(2, axis=0)
    scenes = [write(tmp_path / "west.tif", ground[..., :170]), write(tmp_path / "east.tif", ground[..., 45:], 500_045)]
    labels = write(tmp_path / "labels.tif", (1 + ground[:1] % 2).astype(np.uint8))
    used = []
    for samples in read_dataset(Source(images=scenes, labels=labels), LEGEND).splits.values():
        used.append(set())
        for sample in samples:
            tile, (_, _, west, _, _, north) = sample.tile, sample.grid.transform
            assert tile.pixels[0, 0, 0] == ground[0, int(6_000_000 - north), int(west - 500_000)]
            visible = np.ones(tile.shape, bool) if tile.valid is None else tile.valid
            np.testing.assert_array_equal(tile.labels, np.where(visible, tile.pixels[0].astype(int) % 2, -1))
            used[-1] |= set(tile.pixels[0][visible].tolist())
    assert all(used)
    assert sum(map(len, used)) == len(set.union(*used)) == ground[0].size


def test_files_of_one_band_on_one_footprint_are_one_scene_and_nodata_is_unlabelled(tmp_path):
    planes = np.arange(1, 4, dtype=np.uint16).reshape(3, 1, 1, 1) * np.ones((64, 64), np.uint16)
    planes[1, 0, :10] = 65535
    files = [write(tmp_path / f"b{band}.tif", plane, nodata=65535) for band, plane in enumerate(planes)]
    labels = write(tmp_path / "labels.tif", np.ones((1, 64, 64), np.uint8))
    dataset = read_dataset(Source(images=files, labels=labels, bands=(3, 1)), LEGEND)
    tiles = [sample.tile for samples in dataset.splits.values() for sample in samples]
    assert sum((tile.labels == 0).sum() for tile in tiles) == 54 * 64
    assert all(tile.pixels[:, -1, -1].tolist() == [3, 1] for tile in tiles)


def test_anthroprotect_is_read_as_red_green_blue_with_its_own_split(tmp_path):
    rows = ["file,lon,lat,category,label,dataset", "absent.tif,0,0,anthropo,0,train"]
    for number, split in enumerate(("test", "train", "val")):
        write(tmp_path / "tiles/s2" / f"{number}.tif", np.full((8, 8, 10), np.arange(10) + 100 * number, np.uint16).T)
        write(tmp_path / "tiles/lcs" / f"{number}.tif", np.full((8, 8, 4), [2, 70, 80, 90], np.uint16).T)
        rows.append(f"{number}.tif,0,0,anthropo,0,{split}")
    (tmp_path / "infos.csv").write_text("\n".join(rows))
    dataset = read_dataset(Source(tmp_path), LEGEND)
    assert numbers(dataset) == {"test": {2}, "train": {102}, "val": {202}}
    assert dataset.splits["test"][0].tile.pixels[:, 0, 0].tolist() == [2, 1, 0]
    assert dataset.warnings == [f"{tmp_path} has 3 of the 4 tiles that its infos.csv lists."]


def test_an_image_without_a_mask_is_reported(tmp_path):
    write_pairs(tmp_path, 7)
    (tmp_path / "masks/part 3.TIF").unlink()
    (warning,) = read_dataset(Source(tmp_path), LEGEND).warnings
    assert "part 3.tif" in warning


def test_bad_data_sets_are_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="no image with a mask"):
        read_dataset(Source(tmp_path), LEGEND)
    with pytest.raises(InputError, match="either"):
        Source(tmp_path, labels=tmp_path / "labels.tif")
    write_pairs(tmp_path / "a", 1)
    with pytest.raises(InputError, match="bands 1 to 3"):
        read_dataset(Source(tmp_path, bands=[4]), LEGEND)
    write_pairs(tmp_path / "b", 1, bands=5)
    with pytest.raises(InputError, match="has 5 bands"):
        read_dataset(Source(tmp_path), LEGEND)


def test_arrays_beyond_the_memory_allowance_come_back_whole_from_disk(monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 100)
    monkeypatch.setattr(spool, "CHUNK", 1000)
    random = np.random.default_rng(0)
    arrays = [random.normal(0, 9, (n, 7)).astype(t).T for n in (1, 9, 200, 5) for t in (np.int8, np.float32, bool)]
    kept = list(map(spool.Spool().keep, arrays))
    assert not kept[-1].flags.writeable
    for array, copy in zip(arrays, kept, strict=True):
        np.testing.assert_array_equal(copy, array, strict=True)


def test_dubai_is_paired_within_each_tile(data):
    pairs, warnings = folder_pairs(data / "dubai")
    assert (len(pairs), warnings) == (63, [])
    assert all(pair.image[0].parents[1] == pair.labels.parents[1] for pair in pairs)
