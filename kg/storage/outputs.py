"""Putting a finished file or folder in its place, so that nobody sees half of it."""

import ctypes
import errno
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgseg.ontology.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_AT_FDCWD, _EXCHANGE = -100, 2


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    with needing_room(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".kgseg-", dir=path.parent) as folder:
            yield (partial := Path(folder, path.name))
            partial.replace(path)


class NoRoomError(InputError):
    """The disk is full."""


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Report a full disk under the name that the user gave, not that of a temporary file."""
    try:
        yield
    except (OSError, NoRoomError) as error:
        if isinstance(error, OSError) and error.errno not in _NO_ROOM:
            raise
        raise NoRoomError(
            f"There is no room to write {path}, so it is left as it was. Free some space, or write to another disk."
        ) from None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def exchange(one: Path, other: Path) -> bool:
    """Swap two folders in a single step, if the system and the disk can."""
    if sys.platform == "win32":
        return False
    library, first, second = ctypes.CDLL(None), os.fsencode(one), os.fsencode(other)
    if hasattr(library, "renameat2"):
        return not library.renameat2(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE)
    return hasattr(library, "renamex_np") and not library.renamex_np(first, second, _EXCHANGE)
