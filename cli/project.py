"""kgseg.toml: the defaults of a project folder."""

import difflib
import os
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
    here = Path.cwd()
    found = next((folder / FILE_NAME for folder in (here, *here.parents) if (folder / FILE_NAME).is_file()), None)
    if found is None:
        return Defaults()
    file = Path(os.path.relpath(found))
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{file} is not valid TOML: {error}. Write lines such as: ontology = "a/site.ttl"') from None
    return Defaults(**{key: _setting(file, key, value) for key, value in settings.items()})


def _setting(file: Path, key: str, value: Any) -> Any:
    keys = [field.name for field in fields(Defaults)]
    match key, value:
        case "ontology" | "legend", str() if value:
            is_built_in = value.isalnum() and not (file.parent / value).is_file()
            return value if is_built_in else str(_path(file, value))
        case "accept" | "output", str() if value:
            return _path(file, value)
        case "shapes", str() if value:
            return (_path(file, value),)
        case "shapes", list() if all(isinstance(name, str) for name in value):
            return tuple(_path(file, name) for name in value)
        case "pixel_size", int() | float() if not isinstance(value, bool) and value > 0:
            return float(value)
    if key not in keys:
        nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0.5)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"The keys are {', '.join(keys)}."
        raise InputError(f"{file} has the unknown key '{key}'. {hint}")
    expected = {"pixel_size": "a number of metres above 0", "shapes": 'a list such as ["shapes.ttl"]'}
    raise InputError(f"{file}: {key} is {value!r}. Make it {expected.get(key, 'a name in quotes')}.")


def _path(file: Path, name: str) -> Path:
    return file.parent / Path(name).expanduser()
