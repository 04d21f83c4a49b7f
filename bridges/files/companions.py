"""The image and the surface model that go with each map."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from kgseg.bridges.files.rasters import find_rasters, read_heights
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array
from kgseg.ontology.errors import InputError


class Companions:
    """The image or DSM of each map: the one file given, or the file of the map's name in a folder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for file in files_of(path):
            self._by_stem[normalize("NFC", file.stem)].append(file)

    def of(self, grid: Grid) -> Path:
        if not self._path.is_dir():
            return self._path
        stem = Path(grid.name).with_suffix("")
        files = self._by_stem[normalize("NFC", stem.name)]
        files = [file for file in files if file.relative_to(self._path).with_suffix("") == stem] or files
        if len(files) != 1:
            raise InputError(
                f"{self._path} has {len(files)} files named {stem.name}. Give it one for each map, named alike."
            )
        return files[0]


def files_of(path: Path) -> list[Path]:
    return find_rasters(path) if path.is_dir() else [path]


def companions_of(path: Path, grids: Sequence[Grid]) -> list[Path]:
    return list(map(Companions(path).of, grids))


def read_dsms(dsm: Path | None, grids: Sequence[Grid]) -> list[Array] | None:
    return list(map(read_heights, companions_of(dsm, grids), grids)) if dsm else None
