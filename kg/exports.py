"""A whole run as one file: RDF for a triple store, or layers for a GIS."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from pyoxigraph import RdfFormat, parse, serialize

from kgseg.kg.graph import Graph
from kgseg.kg.run import Run, open_run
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
    return export_graph(Graph.of(run if isinstance(run, Run) else open_run(run)), Path(path))


def export_graph(graph: Graph, path: Path) -> list[str]:
    extension = path.suffix.lower()
    if extension not in EXTENSIONS:
        raise InputError(f"{path} has no extension that names a format. End it in one of {', '.join(EXTENSIONS)}.")
    if any(path.resolve() == Path(used["path"]).resolve() for used in graph.provenance.get("inputs", ())):
        raise InputError(f"{path} is an input of this run, so it is left alone. Choose another name.")
    with written_whole(path) as partial:
        if extension in _RDF_FORMATS:
            _write_rdf(graph, partial, _RDF_FORMATS[extension])
            return []
        from kgseg.kg.export_layers import write_feature_collection, write_geopackage

        return write_geopackage(graph, partial) if extension == ".gpkg" else write_feature_collection(graph, partial)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".kgseg-", dir=path.parent) as folder:
        yield (partial := Path(folder, path.name))
        partial.replace(path)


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
