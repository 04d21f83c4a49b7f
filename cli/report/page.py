"""Filling a report's template. Everything that the page needs is in it, and it has no script."""

import base64
import io
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from kgseg.cli.report.of_model import model_facts
from kgseg.cli.report.of_run import run_facts
from kgseg.kg.colors import SEVERITY_COLORS
from kgseg.kg.run import Run, using_run
from kgseg.kg.storage.outputs import written_whole
from kgseg.ontology.errors import InputError

_JPEG_QUALITY = 85


def write_report(
    folder: Run | Path | str, path: Path | str, chips: int = 6, bands: Sequence[int] | None = None
) -> None:
    """Report on a run, picturing so many findings of each rule; or on a model."""
    folder, path = folder.folder if isinstance(folder, Run) else Path(folder), Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} would hold HTML. End its name in .html.")
    if (folder / "model.json").is_file():
        template, facts = "model.html", model_facts(folder)
    else:
        template, facts = "run.html", using_run(folder, lambda run: run_facts(run, chips, bands))
    templates = Environment(loader=PackageLoader("kgseg.cli.report"), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"embedded": _embedded, "shown": _shown}
    common = {"name": folder.resolve().name, "version": version("kgseg"), "severity_colors": SEVERITY_COLORS}
    with written_whole(path) as partial:
        partial.write_text(templates.get_template(template).render(facts | common), encoding="utf-8")


def _embedded(picture: Image.Image, is_photograph: bool = False) -> str:
    form = "jpeg" if is_photograph else "png"
    picture.save(content := io.BytesIO(), form, quality=_JPEG_QUALITY, subsampling=0)
    return f"data:image/{form};base64,{base64.b64encode(content.getvalue()).decode()}"


def _shown(value: float | None, form: str = ",") -> str:
    return "–" if value is None else format(value, form)
