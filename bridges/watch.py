"""Reason again whenever an input is saved."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from watchfiles import watch

from kgseg.bridges.reason import Outcome
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import CATALOG
from kgseg.ontology.pellet import pellet

# Protégé writes a file in several bursts; this is the quiet after which a save counts as done.
_SETTLE_MS = 25
_RECHECK_MS = 500


def outcomes(
    attempt: Callable[[], Outcome], inputs: Iterable[Path], stop: threading.Event | None = None
) -> Iterator[Outcome | InputError]:
    """The outcome now and after every save. A broken save gives its error, and leaves the last good run in place."""
    files = {path.resolve() for path in inputs}
    files |= {file.parent / CATALOG for file in files}
    while not (stop and stop.is_set()):
        stamps = {file: _stamp(file) for file in files}
        pellet().used.clear()
        try:
            outcome = attempt()
        except (InputError, OSError) as error:
            yield error if isinstance(error, InputError) else InputError(str(error))
        else:
            files |= {Path(entry["path"]).resolve() for entry in outcome.run.provenance["inputs"]}
            stamps = {file: _stamp(file) for file in files} | stamps
            yield outcome
        # Editors replace a file rather than write into it, so it is the folders that are watched. The time-out
        # catches a save that came while the last one was being judged.
        folders = {file.parent for file in files if file.parent.is_dir()}
        options = {"step": _SETTLE_MS, "rust_timeout": _RECHECK_MS, "yield_on_timeout": True, "recursive": False}
        for _ in watch(*folders, watch_filter=None, stop_event=stop, **options):  # type: ignore[arg-type]
            if any(_stamp(file) != stamp for file, stamp in stamps.items()):
                break


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return file.stat().st_mtime_ns, file.stat().st_size
    return None
