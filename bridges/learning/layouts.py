"""Which files make up a data set, and which split the data set itself gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from kgseg.bridges.files.anthroprotect import IMAGES, INDEX, LAND_COVER
from kgseg.bridges.files.rasters import find_rasters, grid_of, open_raster
from kgseg.ontology.errors import InputError
from kgseg.ontology.tables import read_table

SPLIT_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
# Sentinel-2's red, green and blue among AnthroProtect's ten bands.
ANTHROPROTECT_RGB = (3, 2, 1)


@dataclass(frozen=True)
class Pair:
    """An image, as one file or a file per band, and its labels."""

    name: str
    image: tuple[Path, ...]
    labels: Path
    split: str | None = None
    # Set where the layout says which band of several holds the labels.
    label_band: int | None = None


def anthroprotect_pairs(folder: Path) -> tuple[list[Pair], list[str]]:
    """The tiles that are at hand, with the split of `infos.csv`, and a warning if some are not."""
    pairs = [
        Pair(
            row["file"],
            (folder / IMAGES / row["file"],),
            folder / LAND_COVER / row["file"],
            SPLIT_NAMES.get(row["dataset"].casefold()),
            label_band=1,
        )
        for row in read_table(folder / INDEX, ("file", "dataset"))
    ]
    found = [pair for pair in pairs if pair.image[0].is_file()]
    if not found:
        raise InputError(f"{folder}/tiles/s2 holds none of the files in infos.csv. Unpack the tiles there.")
    shortfall = f"{folder} has {len(found):,} of the {len(pairs):,} tiles that its infos.csv lists."
    return found, [shortfall] if len(found) < len(pairs) else []


def folder_pairs(folder: Path) -> tuple[list[Pair], list[str]]:
    """Files below `images` and `masks` folders whose paths otherwise agree, and warnings of those left over."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a data set's folder, or one scene as --image F --labels F.")
    files = find_rasters(folder)
    images, masks = (_by_name(files, folder, role) for role in ("images", "masks"))
    pairs = [Pair(name, (image,), masks[name], _split_of(name)) for name, image in images.items() if name in masks]
    if not pairs:
        raise InputError(
            f"{folder} has no image with a mask ({len(images):,} images, {len(masks):,} masks). Name them alike, as "
            "images/a.tif and masks/a.png, directly or under train/, val/ and test/."
        )
    warnings = [
        f"Left out {len(alone):,} of the files in {folder}, such as {alone[0]}: they have no {partner} of that name."
        for ours, theirs, partner in ((images, masks, "mask"), (masks, images, "image"))
        if (alone := [file for name, file in ours.items() if name not in theirs])
    ]
    return pairs, warnings


def scene_pairs(images: Sequence[Path], labels: Path) -> list[Pair]:
    """The files are the bands of one scene if each has one band and all share a footprint, else a scene each."""
    scenes = [tuple(images)] if are_bands(images) else [(image,) for image in images]
    return [Pair(files[0].stem, files, labels) for files in scenes]


def are_bands(files: Sequence[Path]) -> bool:
    footprints = set()
    for file in files:
        with open_raster(file) as source:
            if source.count > 1:
                return False
            footprints.add((grid_of(source).crs, source.bounds))
    return len(footprints) == 1


def _by_name(files: Sequence[Path], folder: Path, role: str) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in files:
        *folders, stem = file.relative_to(folder).with_suffix("").parts
        roles = [
            (depth, name.casefold()) for depth, name in enumerate(folders) if name.casefold() in ("images", "masks")
        ]
        if roles and roles[-1][1] == role:
            del folders[roles[-1][0]]
            name = "/".join([*folders, stem])
            if found.setdefault(name, file) != file:
                raise InputError(f"{found[name]} and {file} have one name, so neither can be paired. Remove one.")
    return found


def _split_of(name: str) -> str | None:
    folders = (part.casefold() for part in PurePosixPath(name).parent.parts)
    return next((SPLIT_NAMES[part] for part in folders if part in SPLIT_NAMES), None)
