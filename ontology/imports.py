"""Where ontologies are: the built-in sites, and the file behind each import."""

from contextlib import suppress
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
# Without a catalog's word, an import opens only what is named like an ontology.
_SUFFIXES = (".owl", ".ttl", ".rdf", ".xml", ".owx", ".ofn", ".omn", ".jsonld", ".nt", ".n3")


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
            catalog = read_catalog(file.parent / CATALOG) | catalog
            for iri in document.imports:
                visit(_imported_file(iri, file, catalog), catalog)
            documents.append(document)

    visit(path, {})
    return documents


def _imported_file(iri: str, importer: Path, catalog: dict[str, Path]) -> Path:
    for entries in (catalog, read_catalog(INSTALLED / CATALOG)):
        if (file := entries.get(iri.rstrip("/#"))) and file.is_file():
            return file
    file = _local(iri, importer.parent) if iri.startswith("file:") else None
    if file and file.suffix.lower() in _SUFFIXES and file.is_file():
        return file
    raise InputError(
        f"{importer} imports <{iri}>, which no catalog maps to a file, and kgseg fetches nothing from the network. "
        f'Save that ontology beside it and add <uri name="{iri}" uri="FILE"/> to {importer.parent / CATALOG}.'
    )


def read_catalog(path: Path) -> dict[str, Path]:
    if not path.is_file():
        return {}
    try:
        entries = ElementTree.parse(path).iterfind(".//{*}uri")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}. Mend it, or let Protégé write it again.") from None
    files = {entry.get("name", "").rstrip("/#"): _local(entry.get("uri", ""), path.parent) for entry in entries}
    return {name: file for name, file in files.items() if file}


def _local(reference: str, folder: Path) -> Path | None:
    """The file that a URL or a relative reference names; None if that is on another host."""
    with suppress(ValueError):
        if (parts := urlsplit(reference)).netloc in ("", "localhost") and not parts.scheme.startswith("http"):
            return folder / url2pathname(parts.path)
    return None
