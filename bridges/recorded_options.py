"""The options that made a run, kept in its provenance so that it can be made again from any working directory."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from kgseg.bridges.files.paths import split_layer
from kgseg.kg.run import Run


def record_options(output: Path, options: dict[str, Any]) -> dict[str, Any]:
    """The entries for the provenance."""

    def recorded(value: Any) -> Any:
        if isinstance(value, Path):
            return {"path": str(value.parent.resolve() / value.name)}
        return [recorded(item) for item in value] if isinstance(value, list | tuple) else value

    typed = {name: Path(value) if _names_a_file(name, value) else value for name, value in options.items()}
    return {"options": {name: recorded(value) for name, value in typed.items()}, "folder": str(output.resolve())}


def recall_options(run: Run) -> dict[str, Any]:
    """What `record_options` was given. Files that were moved or copied along with the run are found beside it."""

    def recalled(value: Any) -> Any:
        if isinstance(value, dict):
            return _present_path(Path(value["path"]), Path(run.provenance["folder"]), run.folder.resolve())
        return [recalled(item) for item in value] if isinstance(value, list) else value

    return {name: recalled(value) for name, value in run.provenance.get("options", {}).items()}


def _names_a_file(option: str, value: Any) -> bool:
    """An ontology or a legend comes as text, which may also be the name of a built-in one."""
    return option in ("ontology", "legend") and isinstance(value, str) and Path(value).is_file()


def _present_path(path: Path, old_folder: Path, folder: Path) -> Path:
    if folder != old_folder:
        with suppress(ValueError):  # On another drive.
            beside = Path(os.path.normpath(folder / os.path.relpath(path, old_folder)))
            if split_layer(beside)[0].exists():
                return beside
    return path
