"""A whole run as one file: RDF for a triple store, or layers for a GIS."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyoxigraph import RdfFormat, parse, serialize

from kgseg.kg.graph import Graph
from kgseg.kg.run import Run, using_run
from kgseg.kg.storage.outputs import sha256, written_whole
from kgseg.ontology.errors import InputError
from kgseg.ontology.vocabulary import OWL, PREFIXES, RUN

_RDF_FORMATS = {
    ".ttl": RdfFormat.TURTLE,
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
    ".jsonld": RdfFormat.JSON_LD,
}
EXTENSIONS = (*_RDF_FORMATS, ".gpkg", ".geojson")


def export_run(run: Run | Path | str, path: Path | str) -> list[str]:
    """Write a run in the format that the extension names. Returns warnings about what was written."""
    return using_run(run, lambda opened: export_graph(Graph.of(opened), Path(path)))


def export_graph(graph: Graph, path: Path) -> list[str]:
    extension = path.suffix.lower()
    if extension not in EXTENSIONS:
        raise InputError(f"{path} has no extension that names a format. End it in one of {', '.join(EXTENSIONS)}.")
    check_not_input(path, graph.provenance)
    with written_whole(path) as partial:
        if extension in _RDF_FORMATS:
            _write_rdf(graph, partial, _RDF_FORMATS[extension])
            return []
        from kgseg.kg.export_layers import write_feature_collection, write_geopackage

        return write_geopackage(graph, partial) if extension == ".gpkg" else write_feature_collection(graph, partial)


def check_not_input(path: Path, provenance: dict[str, Any]) -> None:
    """Refuse to write over a file that the run was made from. Its recorded path may be relative to another folder."""
    for used in provenance.get("inputs", ()):
        source = Path(used["path"])
        if path.resolve() == source.resolve() or (
            path.name == source.name and path.is_file() and sha256(path) == used.get("sha256")
        ):
            raise InputError(f"{path} is an input of this run, so it is left alone. Choose another name.")


def _write_rdf(graph: Graph, path: Path, rdf_format: RdfFormat) -> None:
    """Formats with named graphs get one for each topic."""
    lines: dict[str, list[str]] = {}
    for topic, triples in graph.by_topic():
        name = f"<{RUN}{quote(topic)}> " if rdf_format in (RdfFormat.N_QUADS, RdfFormat.TRIG) else ""
        # The imports are all here, and an editor would go to the network for them.
        kept = (line for line in triples.split("\n") if line and f"> <{OWL}imports> <" not in line)
        lines.setdefault(name, []).extend(kept)
    # Sorted, a subject's triples stand together.
    quads = "".join(f"{line.rstrip()[:-1]}{name}.\n" for name, some in lines.items() for line in sorted(set(some)))
    if rdf_format in (RdfFormat.N_TRIPLES, RdfFormat.N_QUADS):
        path.write_bytes(quads.encode())
    else:
        prefixes = graph.ontology.prefixes | PREFIXES
        serialize(parse(quads, RdfFormat.N_QUADS, lenient=True), path, rdf_format, prefixes=prefixes)
