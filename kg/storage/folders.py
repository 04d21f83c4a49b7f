"""Output folders that are replaced whole or not at all, and read as one generation or the next."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from kgseg.kg.storage.locks import BusyError, locked
from kgseg.kg.storage.outputs import exchange, needing_room
from kgseg.ontology.errors import InputError

MANIFEST = "manifest.json"
# A GIS keeps statistics and overviews beside a raster. Those of the old raster would misdraw the new.
_CACHES = (".aux.xml", ".ovr")
_READINGS = 20

Stamp: TypeAlias = tuple[int, ...]
Result = TypeVar("Result")


class ReplacedError(InputError):
    """A folder was replaced between two readings, whose results therefore do not belong together."""


@contextmanager
def claimed(folder: Path, kind: str, inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Keep other writers out for the block. Refuses, before any work is done, a folder that must not be replaced."""
    _check_replaceable(folder, kind, inputs)
    with ExitStack() as stack:
        try:
            with needing_room(folder):
                folder.resolve().parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(beside(folder, "writer")))
        except BusyError:
            raise InputError(f"Another kgseg is writing {folder}. Wait for it, or choose another folder.") from None
        except OSError as error:
            raise InputError(f"{folder} cannot be written: {error.strerror}. Choose another folder.") from None
        yield


@contextmanager
def replacing(folder: Path, kind: str, version: int) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    Files that the user put beside kgseg's own are carried over.
    """
    fresh = beside(folder, "new")
    with claimed(folder, kind), needing_room(folder):
        for leftover in (fresh, beside(folder, "old")):
            shutil.rmtree(leftover, ignore_errors=True)
        fresh.mkdir()
        try:
            yield fresh
            files = sorted(path.relative_to(fresh).as_posix() for path in fresh.rglob("*") if path.is_file())
            (fresh / MANIFEST).write_text(json.dumps({"kind": kind, "format": version, "files": files}, indent=1))
            if folder.exists():
                _carry_over(folder, fresh)
                _swap(folder.resolve(), fresh)
            else:
                fresh.rename(folder.resolve())
        finally:
            shutil.rmtree(fresh, ignore_errors=True)


def check_format(folder: Path, kind: str, version: int) -> None:
    """Refuse to read a folder of another kind, or one from a later kgseg."""
    _recover(folder)
    if not folder.exists():
        raise InputError(f"{folder} does not exist, so it is not a kgseg {kind}. Give the folder that -o named.")
    manifest = _manifest(folder)
    if manifest.get("kind") != kind:
        raise InputError(f"{folder} is not a kgseg {kind}. Give the folder that was named with -o.")
    if manifest["format"] not in range(1, version + 1):
        raise InputError(f"{folder} has {kind} format {manifest['format']}, newer than this kgseg's. Upgrade kgseg.")


def stamp_of(folder: Path) -> Stamp:
    """Something that changes whenever the folder is replaced."""
    with suppress(OSError):
        status = (folder / MANIFEST).stat()
        return status.st_ino, status.st_mtime_ns
    return ()


@contextmanager
def unreplaced(folder: Path, stamp: Stamp) -> Iterator[None]:
    """Vouch that the block read the generation with that stamp. If not, its own errors mean nothing either."""
    try:
        yield
    except Exception:
        if stamp_of(folder) == stamp:
            raise
    else:
        if stamp_of(folder) == stamp:
            return
    raise ReplacedError(f"{folder} was replaced while it was being read. Open it again.")


def retried(read: Callable[[], Result]) -> Result:
    """Start a reading again if a writer overtook it."""
    for _ in range(_READINGS - 1):
        with suppress(ReplacedError):
            return read()
    return read()


def beside(folder: Path, role: str) -> Path:
    """A hidden name next to the folder, and so on the same disk."""
    folder = folder.resolve()
    return folder.parent / f".{folder.name}.kgseg-{role}"


def _check_replaceable(folder: Path, kind: str, inputs: Iterable[Path]) -> None:
    _recover(folder)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} holds the working directory, and would be replaced. Name a folder of its own.")
    if folder.is_file() or (folder.exists() and _manifest(folder).get("kind") != kind and any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not a kgseg {kind}, so it is left alone. Choose another folder.")
    if os.path.ismount(folder.resolve()):
        raise InputError(f"{folder} is a mount point, which cannot be replaced. Name a folder in it: {folder / kind}")
    if folder.exists() and not os.access(folder, os.W_OK):
        raise InputError(f"{folder} is read-only, so it is left alone. Choose another folder.")
    for path in (path for path in inputs if path.resolve().is_relative_to(folder.resolve())):
        if any(Path(name).is_relative_to(path.resolve().relative_to(folder.resolve())) for name in _own_files(folder)):
            raise InputError(f"{path} is an input, and would be replaced along with {folder}. Choose another folder.")


def _manifest(folder: Path) -> dict[str, Any]:
    """Empty unless it is one of kgseg's: other tools have a manifest.json too."""
    with suppress(OSError, ValueError):
        match manifest := json.loads((folder / MANIFEST).read_bytes()):
            case {"kind": str(), "format": int(), "files": list()}:
                return dict(manifest)
    return {}


def _own_files(folder: Path) -> set[str]:
    return {MANIFEST, *map(str, _manifest(folder).get("files", ()))}


def _carry_over(folder: Path, fresh: Path) -> None:
    own = _own_files(folder)
    own |= {name + suffix for name in own for suffix in _CACHES}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if name.as_posix() in own or (path.is_dir() and not path.is_symlink() and any(path.iterdir())):
            continue
        if (fresh / name).is_file():
            raise InputError(f"{path} is not kgseg's, and would be overwritten. Move it, or choose another folder.")
        (fresh / name).parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir() and not path.is_symlink():
            (fresh / name).mkdir(exist_ok=True)
            continue
        try:
            # A link takes no room, and a program that has the file open goes on writing to it.
            os.link(path, fresh / name, follow_symlinks=False)
        except (OSError, NotImplementedError):
            shutil.copy2(path, fresh / name, follow_symlinks=False)
    shutil.copymode(folder, fresh)


def _swap(folder: Path, fresh: Path) -> None:
    if not exchange(folder, fresh):
        old = folder.rename(beside(folder, "old"))
        fresh.rename(folder)
        old.rename(fresh)


def _recover(folder: Path) -> None:
    """Without an exchange, a writer may be between two renames. Wait for it, or undo the first if it was killed."""
    old = beside(folder, "old")
    while not folder.exists() and old.exists():
        try:
            with locked(beside(folder, "writer")), suppress(FileNotFoundError):
                old.rename(folder.resolve())
        except BusyError:
            time.sleep(0.01)
