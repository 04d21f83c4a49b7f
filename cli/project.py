"""kgseg.toml: the defaults of a project folder."""

import difflib
import os
import sys
import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from kgseg.ontology.errors import InputError

FILE_NAME = "kgseg.toml"


@dataclass(frozen=True)
class Defaults:
    """What kgseg.toml says, with its paths made usable from the working directory."""

    # A file, or the name of a built-in one.
    ontology: str | None = None
    legend: str | None = None
    shapes: tuple[Path, ...] = ()
    pixel_size: float | None = None
    accept: Path | None = None
    output: Path | None = None


def defaults() -> Defaults:
    """Read the kgseg.toml of the working directory, or of the nearest folder above it. With none, nothing is set."""
    if (found := _nearest_file()) is None:
        return Defaults()
    file = Path(os.path.relpath(found))
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        example = 'Write lines such as ontology = "a/site.ttl", with straight quotes and / in paths.'
        raise InputError(f"{file} is not valid TOML: {error}. {example}") from None
    folded = {key.strip().casefold().replace("-", "_"): value for key, value in settings.items()}
    if len(folded) < len(settings):
        raise InputError(f"{file} gives one key twice, in two spellings. Remove one.")
    return Defaults(**{key: _setting(file, key, value) for key, value in folded.items()})


def query_folders() -> list[Path]:
    """Where the project's own named queries are."""
    return [(_nearest_file() or Path(FILE_NAME)).with_name("queries")]


def _nearest_file() -> Path | None:
    here = Path.cwd()
    return next((folder / FILE_NAME for folder in (here, *here.parents) if (folder / FILE_NAME).is_file()), None)


def _setting(file: Path, key: str, value: Any) -> Any:
    keys = [field.name for field in fields(Defaults)]
    value = value.strip() if isinstance(value, str) else value
    match key, value:
        case "ontology" | "legend", str() if value:
            is_built_in = value.isalnum() and not (file.parent / value).is_file()
            return value.casefold() if is_built_in else str(_path(file, value))
        case "accept" | "output", str() if value:
            return _path(file, value)
        case "shapes", str() if value:
            return (_path(file, value),)
        case "shapes", list() if all(isinstance(name, str) for name in value):
            return tuple(_path(file, name) for name in value)
        case "pixel_size", int() | float() if not isinstance(value, bool) and 0 < value < sys.float_info.max:
            return float(value)
    if key not in keys:
        nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0.5)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"The keys are {', '.join(keys)}."
        raise InputError(f"{file} has the unknown key '{key}'. {hint}")
    expected = {"pixel_size": "a number of metres above 0", "shapes": 'a list such as ["shapes.ttl"]'}
    raise InputError(f"{file}: {key} is {value!r}. Make it {expected.get(key, 'a name in quotes')}.")


def _path(file: Path, name: str) -> Path:
    if any(character < " " for character in name):
        raise InputError(f"{file}: {name!r} is no file name. Write / in paths, since \\ starts an escape.")
    # A project that was set up on Windows works elsewhere too.
    return file.parent / os.path.expanduser(name.strip().replace("\\", "/"))  # noqa: PTH111 - it keeps ~site.ttl
