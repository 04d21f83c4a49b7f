"""What the processes of one training tell each other: JSON, which unlike a pickle names no code to run."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np


def encode(value: Any) -> bytes:
    """One line, for any nesting of plain values, paths, arrays and kgseg's dataclasses."""
    return json.dumps(_tagged(value)).encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_untagged)


def _tagged(value: Any) -> Any:
    match value:
        case np.generic():
            return value.item()
        case None | str() | int() | float():
            return value
        case os.PathLike():
            return {"path": os.fspath(value)}
        case np.ndarray():
            return {"array": b64encode(value.tobytes()).decode(), "dtype": value.dtype.str, "shape": value.shape}
        case Mapping():
            return {"dict": _tagged([[key, item] for key, item in value.items()])}
        case tuple():
            return {"tuple": _tagged(list(value))}
        case _ if is_dataclass(value):
            given = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
            return {"module": type(value).__module__, "class": type(value).__name__, "fields": _tagged(given)}
        case Iterable():
            return [_tagged(item) for item in value]
    raise TypeError(f"A {type(value).__name__} cannot be sent to another process.")


def _untagged(tagged: dict[str, Any]) -> Any:
    match tagged:
        case {"path": path}:
            return Path(path)
        case {"array": content, "dtype": dtype, "shape": shape}:
            return np.frombuffer(b64decode(content), dtype).reshape(shape).copy()
        case {"dict": items}:
            return dict(items)
        case {"tuple": items}:
            return tuple(items)
        case {"module": str(module), "class": name, "fields": given} if module.startswith("kgseg."):
            if isinstance(kind := getattr(import_module(module), name), type) and is_dataclass(kind):
                return kind(**given)
    raise TypeError(f"{tagged.get('class')} is none of kgseg's dataclasses.")
