"""The run that is being served, which may be made again at any time."""

import threading
import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kgseg.bridges.views.backdrop import Backdrop
from kgseg.bridges.views.sheet import Sheet
from kgseg.bridges.views.themes import themes
from kgseg.kg.finding_index import FindingIndex
from kgseg.kg.run import Run, open_run
from kgseg.kg.storage.folders import stamp_of
from kgseg.ontology.errors import InputError

if TYPE_CHECKING:
    from kgseg.bridges.changes import Changes
    from kgseg.bridges.reason import Outcome
    from kgseg.kg.explain import Explainer, RegionExplanation


class Edition:
    """One generation of the run, with what is derived from it for the page."""

    def __init__(self, run: Run, bands: Sequence[int] | None, changes: "Changes | None" = None) -> None:
        self.run, self.changes, self.sheet = run, changes, Sheet(run)
        # Part of every tile's address, so that a browser may keep tiles for ever.
        self.name = str(time.time_ns())
        self.backdrop, self.themes = Backdrop(self.sheet, bands), themes(self.sheet)
        self.findings = FindingIndex(run)
        self._explanations: dict[int, RegionExplanation] = {}
        self._explaining = threading.Lock()

    def explain(self, row: int) -> "RegionExplanation":
        with self._explaining:
            if row not in self._explanations:
                self._explanations[row] = self._explainer.explain(row + 1)
            return self._explanations[row]

    @cached_property
    def _explainer(self) -> "Explainer":
        from kgseg.kg.explain import Explainer

        return Explainer(self.run)


class LiveRun:
    def __init__(self, folder: Path, bands: Sequence[int] | None = None) -> None:
        self.folder, self._bands = folder, bands
        self._edition, self._lock = Edition(open_run(folder), bands), threading.Lock()
        # Why the last save gave no run, if it gave none.
        self.error = ""
        self.is_watched = False

    @property
    def edition(self) -> Edition:
        """The latest, also if another process has written it."""
        with self._lock:
            if stamp_of(self.folder) != self._edition.run.stamp:
                self._edition = Edition(open_run(self.folder), self._bands)
            return self._edition

    def follow(self, outcomes: Iterable["Outcome | InputError"]) -> None:
        """Show each outcome as it comes."""
        self.is_watched = True
        try:
            self._show(outcomes)
        finally:
            self.is_watched, self.error = False, "Watching has stopped; the terminal says why. Start kgseg serve again."

    def _show(self, outcomes: Iterable["Outcome | InputError"]) -> None:
        """The first outcome only catches up with the files, and is news only if they had changed."""
        for number, outcome in enumerate(outcomes):
            if isinstance(outcome, InputError):
                self.error = str(outcome)
                continue
            changes = outcome.changes
            is_news = number or (changes and (changes.appeared or changes.gone))
            with self._lock:
                self._edition, self.error = Edition(outcome.run, self._bands, changes if is_news else None), ""
