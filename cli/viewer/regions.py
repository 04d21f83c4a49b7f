"""What the page asks about one region: first what the columns say, and then why, which takes Pellet."""

from dataclasses import asdict

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from kgseg.cli.viewer.live import Edition
from kgseg.kg.explain import row_of
from kgseg.kg.explanation.evidence import UNITS, figure, summary_of

# A lake may touch thousands of regions, and have a part in as many findings.
_MOST_LISTED = 100


def facts(request: Request) -> Response:
    edition: Edition = request.app.state.live.edition
    run, row = edition.run, row_of(edition.run, request.path_params["region"])
    findings, foreign = edition.findings, edition.findings.with_party(row + 1)
    values = {iri: column[row : row + 1].tolist()[0] for iri, column in run.scene.values.items()}
    index = run.scene.map_index[row]
    return JSONResponse(
        {
            "region": row + 1,
            "summary": summary_of(run.scene, run.ontology, row),
            "file": run.maps[index].name if run.is_folder and index >= 0 else None,
            "findings": findings.described(findings.of_region(row + 1)),
            "partIn": findings.described(foreign[:_MOST_LISTED]),
            "partCount": len(foreign),
            "involved": findings.involved_with(row + 1),
            "measurements": [
                (run.ontology.name(iri), _worded(value) + UNITS.get(iri, ""))
                for iri, value in values.items()
                if value == value and value != ""
            ],
        }
    )


def reasons(request: Request) -> Response:
    """The rest of what `kgseg explain` says."""
    edition: Edition = request.app.state.live.edition
    explanation = edition.explain(row_of(edition.run, request.path_params["region"]))
    neighbours = sorted(explanation.neighbours, key=lambda other: -(other.shared_length or 0))
    return JSONResponse(
        {
            "place": explanation.place,
            "clashes": [
                {
                    "rule": clash.finding.rule,
                    "justifications": [list(map(asdict, axioms)) for axioms in clash.justifications],
                    "fitting": clash.fitting,
                }
                for clash in explanation.clashes
            ],
            "inferences": list(map(asdict, explanation.inferences)),
            "undecided": explanation.undecided,
            "candidates": explanation.candidate_explanations,
            "neighbours": list(map(asdict, neighbours[:_MOST_LISTED])),
            "neighbourCount": len(neighbours),
        }
    )


def _worded(value: float | bool | str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return figure(value) if isinstance(value, float) else str(value)
