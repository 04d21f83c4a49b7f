"""A new project folder: an ontology that opens in Protégé offline, with all that `kgseg reason` needs around it."""

import tomllib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from rasterio.crs import CRS

from kgseg.bridges.files.rasters import write_raster
from kgseg.kg.grid import Grid
from kgseg.ontology import naturalness
from kgseg.ontology.documents import Document
from kgseg.ontology.errors import InputError
from kgseg.ontology.imports import CATALOG, CORE, INSTALLED, import_closure, sites

TEMPLATE = INSTALLED / "template"
EXAMPLE_MAP = "map.tif"
# The site whose legend and map a project gets if it names none, and that the template for a named one imports.
EXAMPLE_SITE = "stockholm"


def init_project(folder: Path | str, site: str | None = None) -> list[Path]:
    """Write a project that builds on a built-in site, or on OntoCity alone, and return its files.

    Nothing is overwritten: a map that is already there is kept, and any other file in the way is an error.
    """
    folder = Path(folder)
    if site is not None and site not in sites():
        raise InputError(f"There is no built-in site '{site}'. Choose one of: {', '.join(sites())}.")
    written = _write_new(folder, _own_files(site) | _imports(import_closure(sites()[site] if site else CORE)))
    if (folder / EXAMPLE_MAP).exists():
        return written
    _draw_map(TEMPLATE / "maps" / f"{site or EXAMPLE_SITE}.toml", folder / EXAMPLE_MAP)
    return [*written, folder / EXAMPLE_MAP]


def init_naturalness(folder: Path | str) -> list[Path]:
    """Write copies of the naturalness ontology, its rules and its shapes, for `cne` to take in place of its own."""
    texts = {name: (INSTALLED / name).read_text(encoding="utf-8") for name in naturalness.FILES}
    return _write_new(Path(folder), texts | _imports(import_closure(INSTALLED / naturalness.FILES[0])[:-1]))


def _write_new(folder: Path, texts: dict[str, str]) -> list[Path]:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the project.")
    paths = [folder / name for name in texts]
    if taken := [path for path in paths if path.exists() or path.is_symlink()]:
        raise InputError(f"{taken[0]} exists already, so nothing was written. Choose another folder.")
    for path, text in zip(paths, texts.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return paths


def _own_files(site: str | None) -> dict[str, str]:
    sources = {
        "kgseg.toml": TEMPLATE / "kgseg.toml",
        "site.ttl": TEMPLATE / ("extension.ttl" if site else "site.ttl"),
        "shapes.ttl": INSTALLED / "shapes" / f"{site}.ttl" if site else TEMPLATE / "shapes.ttl",
        "legend.csv": INSTALLED / "legends" / f"{site or EXAMPLE_SITE}.csv",
    } | {f"queries/{query.name}": query for query in sorted((TEMPLATE / "queries").glob("*.rq"))}
    texts = {name: source.read_text(encoding="utf-8") for name, source in sources.items()}
    return texts | {"site.ttl": texts["site.ttl"].replace(f"/sites/{EXAMPLE_SITE}>", f"/sites/{site}>")}


def _imports(documents: list[Document]) -> dict[str, str]:
    """Copies of the imported modules, and the catalog through which Protégé finds them."""
    catalog = ElementTree.Element("catalog", prefer="public", xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog")
    texts = {}
    for document in documents:
        name = f"imports/{document.path.relative_to(INSTALLED).as_posix()}"
        texts[name] = document.path.read_text(encoding="utf-8")
        ElementTree.SubElement(catalog, "uri", name=str(document.iri), uri=name)
    ElementTree.indent(catalog, "    ")
    return {CATALOG: ElementTree.tostring(catalog, "utf-8", xml_declaration=True).decode() + "\n"} | texts


def _draw_map(drawing: Path, target: Path) -> None:
    """Turn a picture with a character for each pixel into a GeoTIFF."""
    example = tomllib.loads(drawing.read_text(encoding="utf-8"))
    values = np.array([[example["values"][sign] for sign in row] for row in example["picture"].split()], np.uint8)
    height, width = values.shape
    grid = Grid(target.name, height, width, tuple(example["transform"]), CRS.from_string(example["crs"]).to_wkt())
    write_raster(target, values, grid)
