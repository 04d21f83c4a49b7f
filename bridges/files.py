"""Finding the files that a path on the command line stands for."""

import os
from collections.abc import Sequence
from pathlib import Path

from kgseg.kg.folders import MANIFEST

RASTER_SUFFIXES = (".tif", ".tiff", ".vrt", ".png", ".jpg", ".jpeg", ".jp2", ".img", ".asc", ".bmp", ".gif", ".webp")
VECTOR_SUFFIXES = (".gpkg", ".shp", ".geojson", ".fgb", ".gml", ".kml")


def find_files(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """The files in a folder and below it, sorted, without hidden files, system files and kgseg's own runs."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not _is_stray(name) and not _is_run(Path(parent, name))]
        found += [Path(parent, name) for name in files if not _is_stray(name)]
    return sorted(file for file in found if file.suffix.lower() in suffixes)


def split_layer(path: Path) -> tuple[Path, str | None]:
    """The file and the layer that `file.gpkg:layer` names."""
    name, colon, layer = path.name.rpartition(":")
    return (path.with_name(name), layer) if colon and name and not path.exists() else (path, None)


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir")


def _is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "graph").is_dir()
