"""Output folders that are replaced whole or not at all."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kgseg.ontology.errors import InputError

MANIFEST = "manifest.json"


@contextmanager
def replacing(folder: Path, kind: str, version: int) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    Files that the user put beside kgseg's own are carried over.
    """
    folder = folder.resolve()
    check_replaceable(folder, kind)
    folder.parent.mkdir(parents=True, exist_ok=True)
    fresh, old = _beside(folder, "new"), _beside(folder, "old")
    writer = FileLock(_beside(folder, "writer"))
    try:
        writer.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another kgseg is writing {folder}. Wait for it, or choose another folder.") from None
    try:
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        yield fresh
        files = sorted(path.relative_to(fresh).as_posix() for path in fresh.rglob("*") if path.is_file())
        (fresh / MANIFEST).write_text(json.dumps({"kind": kind, "format": version, "files": files}, indent=1))
        _carry_over(folder, fresh)
        shutil.rmtree(old, ignore_errors=True)
        if folder.exists():
            folder.rename(old)
        fresh.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)
        writer.release()


def check_replaceable(folder: Path, kind: str) -> None:
    """Refuse, before any work is done, a path that holds something other than an earlier output of this kind."""
    _recover(folder)
    if Path.cwd().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} holds the working directory, and would be replaced. Name a folder of its own.")
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and _manifest(folder).get("kind") != kind):
        raise InputError(f"{folder} exists and is not a kgseg {kind}, so it is left alone. Choose another folder.")


def check_format(folder: Path, kind: str, version: int) -> None:
    """Refuse to read a folder of another kind, or one from a later kgseg."""
    _recover(folder)
    manifest = _manifest(folder)
    if manifest.get("kind") != kind:
        raise InputError(f"{folder} is not a kgseg {kind}. Give the folder that was named with -o.")
    if manifest["format"] != version:
        raise InputError(f"{folder} has {kind} format {manifest['format']}, newer than this kgseg's. Upgrade kgseg.")


def _beside(folder: Path, role: str) -> Path:
    folder = folder.resolve()
    return folder.parent / f".{folder.name}.kgseg-{role}"


def _manifest(folder: Path) -> dict[str, object]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def _recover(folder: Path) -> None:
    """Put the earlier folder back if its writer was killed between the two renames."""
    if not folder.exists() and _beside(folder, "old").exists():
        with FileLock(_beside(folder, "writer")):
            if not folder.exists():
                _beside(folder, "old").rename(folder)


def _carry_over(folder: Path, fresh: Path) -> None:
    listed = _manifest(folder).get("files")
    ours = {MANIFEST, *(listed if isinstance(listed, list) else ())}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if (path.is_symlink() or path.is_file()) and name.as_posix() not in ours and not (fresh / name).exists():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, fresh / name, follow_symlinks=False)
