"""Where ontologies are: the built-in sites, and the file behind each import."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

from kgseg.ontology.documents import Document, read_document
from kgseg.ontology.errors import InputError

INSTALLED = Path(__file__).parent
CORE = INSTALLED / "ontocity.ttl"
CORE_IRI = "https://w3id.org/kgseg/ontocity"
CATALOG = "catalog-v001.xml"


def sites() -> dict[str, Path]:
    return {path.stem: path for path in sorted((INSTALLED / "sites").glob("*.ttl"))}


def locate(source: str | Path) -> Path:
    """A built-in site by its name, or a file."""
    if isinstance(source, str) and source in sites():
        return sites()[source]
    if not Path(source).is_file():
        raise InputError(f"There is no ontology file {source}. Give a file, or a built-in site: {', '.join(sites())}.")
    return Path(source)


def import_closure(path: Path) -> list[Document]:
    """The file and all that it imports, each after its own imports."""
    documents: list[Document] = []
    seen: set[Path] = set()

    def visit(file: Path, catalog: dict[str, Path]) -> None:
        if file.resolve() not in seen:
            seen.add(file.resolve())
            document = read_document(file)
            catalog = _catalog(file.parent / CATALOG) | catalog
            for iri in document.imports:
                visit(_imported_file(iri, file, catalog), catalog)
            documents.append(document)

    visit(path, {})
    return documents


def _imported_file(iri: str, importer: Path, catalog: dict[str, Path]) -> Path:
    for entries in (catalog, _catalog(INSTALLED / CATALOG)):
        if (file := entries.get(iri.rstrip("/#"))) and file.is_file():
            return file
    if iri.startswith("file:") and (file := Path(url2pathname(urlsplit(iri).path))).is_file():
        return file
    raise InputError(
        f"{importer} imports <{iri}>, which no catalog maps to a file, and kgseg fetches nothing from the network. "
        f'Save that ontology beside it and add <uri name="{iri}" uri="FILE"/> to {importer.parent / CATALOG}.'
    )


def _catalog(path: Path) -> dict[str, Path]:
    if not path.is_file():
        return {}
    try:
        entries = ElementTree.parse(path).iterfind(".//{*}uri")
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid XML: {error}. Mend it, or let Protégé write it again.") from None
    return {
        entry.get("name", "").rstrip("/#"): path.parent / url2pathname(urlsplit(entry.get("uri", "")).path)
        for entry in entries
    }
