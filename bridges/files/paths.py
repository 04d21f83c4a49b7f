"""Finding the files that a path on the command line stands for."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from kgseg.kg.storage.folders import MANIFEST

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


def raster_stem(name: str) -> str:
    """A file's name in a table or on disk, with the same slashes and accents on any system.

    Only a raster's suffix is dropped, since a name such as anthropo_10.2-59.3_0 has dots of its own.
    """
    path = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
    return str(path.with_suffix("") if path.suffix.lower() in RASTER_SUFFIXES else path)


def _is_stray(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir")


def _is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / "graph").is_dir()
