"""What kgseg notes in the GeoTIFFs that it writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgseg.bridges.files.rasters import open_raster
from kgseg.kg.ranking import Calibration, parse_calibration
from kgseg.ontology.errors import InputError

# The model that predicted a map, its calibration of findings as JSON, and the file that a map is the repair of.
MODEL_TAG, RANKING_TAG, REPAIR_TAG = "KGSEG_MODEL", "KGSEG_RANKING", "KGSEG_REPAIR"


def read_tags(path: Path) -> dict[str, str]:
    """Empty for anything but a GeoTIFF."""
    if path.suffix.lower() not in (".tif", ".tiff") or not path.is_file():
        return {}
    with open_raster(path) as source:
        return dict(source.tags())


def prediction_tags(identity: str, calibration: Calibration) -> dict[str, str]:
    return {MODEL_TAG: identity} | ({RANKING_TAG: json.dumps(calibration)} if calibration else {})


def model_of(files: Sequence[Path]) -> dict[str, Any]:
    """For a run's provenance: the model that predicted all these maps, and its calibration."""
    tags = read_tags(files[0]) if files else {}
    if MODEL_TAG not in tags or any(read_tags(file).get(MODEL_TAG) != tags[MODEL_TAG] for file in files[1:]):
        return {}
    try:
        return {"model": tags[MODEL_TAG]} | (
            {"ranking": parse_calibration(tags[RANKING_TAG])} if RANKING_TAG in tags else {}
        )
    except ValueError as error:
        raise InputError(f"{files[0]} has a damaged {RANKING_TAG} tag ({error}). Predict it again.") from None
