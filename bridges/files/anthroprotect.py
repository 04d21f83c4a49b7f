"""The layout of AnthroProtect, the CNE paper's data set. Any other path stands for itself."""

from pathlib import Path

IMAGES, LAND_COVER, INDEX = Path("tiles/s2"), Path("tiles/lcs"), Path("infos.csv")


def is_anthroprotect(folder: Path) -> bool:
    return (folder / INDEX).is_file() and (folder / IMAGES).is_dir()


def images_in(path: Path) -> Path:
    return path / IMAGES if is_anthroprotect(path) else path


def maps_in(path: Path) -> Path:
    return path / LAND_COVER if is_anthroprotect(path) else path


def land_cover_of(image: Path) -> Path | None:
    """The file beside one of its images."""
    labels = image.parent.parent / LAND_COVER.name / image.name
    return labels if image.parent.name == IMAGES.name and labels.is_file() else None
