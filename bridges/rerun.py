"""Making a run again, with the options that it records, whenever an input is saved."""

import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kgseg.bridges.reason import Outcome, reason_and_compare
from kgseg.bridges.recorded_options import recall_options
from kgseg.bridges.scenes.layers import Layer
from kgseg.bridges.watch import outcomes
from kgseg.kg.run import Run
from kgseg.ontology.errors import InputError


def after_saves(run: Run, stop: threading.Event | None = None) -> Iterator[Outcome | InputError]:
    """Make the run again with its own options, now and whenever one of its inputs is saved."""
    options = recall_options(run)
    if "map_path" not in options:
        raise InputError(f"{run.folder} does not record the options of `kgseg reason`, so it cannot be watched.")
    options["layers"] = [Layer(*layer) for layer in options["layers"]]
    inputs = [value for value in (*options.values(), *options["shapes"]) if isinstance(value, Path)]
    return outcomes(partial(reason_and_compare, output=run.folder, diff=True, **options), inputs, stop)
