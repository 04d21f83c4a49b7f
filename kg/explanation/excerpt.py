"""A region's neighbourhood as one OWL file, in which Protégé's own reasoner shows the same clash."""

from pathlib import Path

import numpy as np
import pyoxigraph as ox

from kgseg.kg.explain import Explainer, row_of
from kgseg.kg.explanation.evidence import partners, summary_of
from kgseg.kg.exports import check_not_input
from kgseg.kg.mending.edits import within
from kgseg.kg.reasoner.judge import Hearing
from kgseg.kg.reasoner.neighbourhoods import MAPPED, binding
from kgseg.kg.run import Run, using_run
from kgseg.kg.storage.outputs import written_whole
from kgseg.kg.triples import iri_of
from kgseg.ontology import functional
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError
from kgseg.ontology.model import Expression, signature
from kgseg.ontology.pellet import pellet

_FORMATS = {".owl": ox.RdfFormat.RDF_XML, ".rdf": ox.RdfFormat.RDF_XML, ".ttl": ox.RdfFormat.TURTLE, ".ofn": None}


def export_neighbourhood(run: Run | Path | str, region: int | str, path: Path | str, hops: int = 1) -> None:
    """Write the axioms, and the region's ABox with its relations closed, in the syntax that the extension names."""
    document = using_run(run, lambda opened: _document(opened, region, Path(path), hops))
    with written_whole(Path(path)) as partial:
        partial.write_bytes(document)


def _document(run: Run, region: int | str, path: Path, hops: int) -> bytes:
    check_not_input(path, run.provenance)
    if (suffix := path.suffix.lower()) not in _FORMATS:
        raise InputError(f"{path}: a neighbourhood is an OWL file. End its name in {', '.join(_FORMATS)}.")
    row = row_of(run, region)
    axioms = _axioms(run, Explainer(run).hearing, row, hops)
    header = f"Ontology(<https://w3id.org/kgseg/neighbourhood/r{row + 1}>\n"
    text = header + "\n".join(map(functional.write, _declarations(axioms) + axioms)) + "\n)\n"
    if (rdf_format := _FORMATS[suffix]) is None:
        return text.encode()
    document = pellet().ask("as_rdfxml", "functional", text).encode()
    if rdf_format == ox.RdfFormat.RDF_XML:
        return bytes(document)
    return ox.serialize(ox.parse(document, ox.RdfFormat.RDF_XML), format=rdf_format, prefixes=v.PREFIXES) or b""


def _axioms(run: Run, hearing: Hearing, row: int, hops: int) -> list[Expression]:
    aboxes, scene = hearing.neighbourhoods, hearing.refinement.scene
    # The rule behind a finding may be carried by one of the region's contacts, or by a layer's feature.
    features = {other - 1 for f in run.verdict.findings if f.region == row + 1 for other in f.others}
    carriers = [*np.flatnonzero(partners(scene)[0] == row).tolist(), *(f for f in features if f >= scene.region_count)]
    axioms = aboxes.terminology(aboxes.broken)
    for focus in (carrier for carrier in carriers if carrier == row or aboxes.exempt.get(carrier)):
        axioms += aboxes.assertions(focus, aboxes.broken, (), with_repeats=True)

    is_near = within(run.scene, np.array([row]), hops)
    for other in np.flatnonzero(is_near).tolist():
        axioms.append(("ClassAssertion", scene.classes[scene.label[other]], iri_of(other)))
        axioms.append(_label(iri_of(other), f"r{other + 1} ({summary_of(scene, run.ontology, other)})"))
    for relation, links in run.scene.links.items() if hops > 1 else ():
        chosen = is_near[links.source] & is_near[links.target]
        ends = zip(links.source[chosen].tolist(), links.target[chosen].tolist(), strict=True)
        axioms += [("ObjectPropertyAssertion", relation, iri_of(one), iri_of(other)) for one, other in ends]
    labels = {binding(rule): f"bound by: {rule.name}" for rule in aboxes.broken} | {MAPPED: "on the map"}
    labels |= {iri: text for iri in signature(("", *axioms)) if (text := run.ontology.annotation(iri, v.LABEL))}
    return list(dict.fromkeys(axioms)) + [_label(iri, text) for iri, text in sorted(labels.items())]


def _declarations(axioms: list[Expression]) -> list[Expression]:
    """Ask the OWL API what each term is: RDF cannot be read back without declarations."""
    text = "Ontology(<urn:kgseg:question>\n" + "\n".join(map(functional.write, axioms)) + "\n)"
    terms = pellet().ask("read", "functional", text)["terms"]
    return [("Declaration", (kind, iri)) for kind, iris in terms.items() for iri in iris]


def _label(iri: str, text: str) -> Expression:
    return ("AnnotationAssertion", v.LABEL, iri, ("Literal", text, v.XSD + "string"))
