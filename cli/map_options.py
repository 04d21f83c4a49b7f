"""The options of the commands that read maps, and what kgseg.toml supplies where they are left out."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kgseg.cli.project import defaults

if TYPE_CHECKING:
    from kgseg.bridges.scenes.layers import Layer

Shapes = Annotated[list[Path] | None, Option(help="A SHACL file; may be repeated.")]
Dsm = Annotated[Path | None, Option(help="A surface model in metres (or a folder).")]
Layers = Annotated[list[str] | None, Option(metavar="F=CLASS", help="A vector layer; may be repeated.")]
MinOverlap = Annotated[float, Option(min=0, metavar="M2", help="A smaller overlap with a layer is a sliver.")]
Accept = Annotated[Path | None, Option(help="Known exceptions: rule, place and reason.")]
Field = Annotated[str | None, Option(help="The class field, if the map is polygons.")]
Background = Annotated[str | None, Option(help="The class of what no polygon covers.")]


def with_defaults(ontology: str | None, legend: str | None, pixel_size: float | None) -> dict[str, Any]:
    project = defaults()
    return {
        "ontology": ontology or project.ontology,
        "legend": legend or project.legend,
        "pixel_size": project.pixel_size if pixel_size is None else pixel_size,
    }


def shapes_for(ontology: str | None, shapes: list[Path] | None) -> Sequence[Path]:
    """The project's shapes belong with the project's ontology."""
    project = defaults()
    return shapes or (project.shapes if ontology in (None, project.ontology) else ())


def rules(
    ontology: str | None, shapes: list[Path] | None, accept: Path | None, layers: list[str] | None
) -> dict[str, Any]:
    return {
        "shapes": shapes_for(ontology, shapes),
        "accept": accept or defaults().accept,
        "layers": parsed_layers(layers),
    }


def parsed_layers(texts: list[str] | None) -> list["Layer"]:
    if not texts:
        return []
    from kgseg.bridges.scenes.layers import Layer

    return list(map(Layer.parsed, texts))
