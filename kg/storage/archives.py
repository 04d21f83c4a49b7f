"""NumPy archives, read without pickles."""

import zlib
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile

from numpy.lib.npyio import NpzFile

from kgseg.kg.scene import Array


def read_arrays(path: Path) -> dict[str, Array]:
    """Every array of an .npz file; none if it is missing or fails its checksums."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            return dict(arrays)
    except (BadZipFile, EOFError, OSError, RuntimeError, TokenError, ValueError, zlib.error):
        return {}
