"""One writer at a time, by a lock that dies with its process and leaves no file behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

_held: ContextVar[tuple[Path, ...]] = ContextVar("held", default=())


class BusyError(Exception):
    """Another process or thread holds the lock."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock file for the block, or fail at once. Blocks may nest."""
    if path in _held.get():
        yield
        return
    from filelock import FileLock, Timeout

    lock = FileLock(path)
    with path.open("ab") as opened:
        with suppress(Timeout):
            lock.acquire(blocking=False)
        # A holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
        if not (lock.is_locked and _is_still_there(opened.fileno(), path)):
            lock.release()
            raise BusyError
    token = _held.set((*_held.get(), path))
    try:
        yield
    finally:
        _held.reset(token)
        with suppress(OSError):
            path.unlink()
        lock.release()


def _is_still_there(descriptor: int, path: Path) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), path.stat())
    return False
