"""Room for more arrays than memory holds."""

import tempfile
from typing import IO

import numpy as np

from kgseg.kg.scene import Array

IN_MEMORY = 2**30
CHUNK = 2**30


class Spool:
    """Keeps the first gigabyte as it is, and maps the rest from nameless temporary files, which even a kill removes."""

    def __init__(self) -> None:
        self._room = IN_MEMORY
        self._file: IO[bytes] | None = None
        self._chunk: Array = np.empty(0, np.uint8)
        self._used = 0

    def keep(self, array: Array) -> Array:
        if array.nbytes <= self._room:
            self._room -= array.nbytes
            return array
        if self._file is None or self._used + array.nbytes > len(self._chunk):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._file.truncate(max(CHUNK, array.nbytes))
            self._chunk, self._used = np.memmap(self._file, np.uint8, "r"), 0
        # Written through the file, not the mapping, so that a full disk is an error and not a crash.
        self._file.seek(self._used)
        self._file.write(np.ascontiguousarray(array).data)
        self._file.flush()
        kept: Array = np.ndarray(array.shape, array.dtype, self._chunk, self._used)
        self._used += array.nbytes + -array.nbytes % 64
        return kept
