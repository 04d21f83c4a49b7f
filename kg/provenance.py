"""Where a run came from, in PROV's terms."""

from typing import Any
from urllib.parse import quote

from kgseg.kg.triples import TYPE, description, literal
from kgseg.ontology.vocabulary import LABEL, OC, OWL, PREFIXES, RUN, XSD

PROV, DCTERMS = PREFIXES["prov"], PREFIXES["dcterms"]
ACTIVITY = f"<{RUN}activity>"


def provenance_triples(provenance: dict[str, Any]) -> str:
    """The run as a prov:Activity that used its inputs and ontology, and the software that took part."""
    if not provenance:
        return ""
    inputs = list(provenance.get("inputs", ()))
    if "ontology" in provenance:
        inputs.append({"role": "axioms", "sha256": provenance["ontology"]})
    if provenance.get("model"):
        inputs.append({"role": "model", "path": provenance["model"]})
    activity = [(TYPE, f"<{PROV}Activity>")]
    if "time" in provenance:
        activity.append((PROV + "endedAtTime", literal(provenance["time"], XSD + "dateTime")))
    triples = description(f"<{RUN}graph>", [(TYPE, f"<{PROV}Entity>"), (PROV + "wasGeneratedBy", ACTIVITY)])
    for number, used in enumerate(inputs, 1):
        activity.append((PROV + "used", node := f"<{RUN}input{number}>"))
        facts = {DCTERMS + "type": "role", LABEL: "path", OC + "sha256": "sha256"}
        known = [(predicate, literal(str(used[key]))) for predicate, key in facts.items() if used.get(key)]
        triples += description(node, [(TYPE, f"<{PROV}Entity>"), *known])
    for name, version in provenance.get("versions", {}).items():
        activity.append((PROV + "wasAssociatedWith", node := f"<{RUN}software-{quote(name, safe='')}>"))
        agent = [(TYPE, f"<{PROV}SoftwareAgent>"), (LABEL, literal(name)), (OWL + "versionInfo", literal(version))]
        triples += description(node, agent)
    return triples + description(ACTIVITY, activity)
