"""A run's `findings.csv` and `summary.json`."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from kgseg.kg.ranking import chances, ranked
from kgseg.kg.run import Run
from kgseg.kg.scene import Kind
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v
from kgseg.ontology.tables import write_csv


def finding_table(run: Run, findings: list[Finding]) -> tuple[list[str], list[list[Any]]]:
    """The header and rows of `findings.csv`."""
    scene, names = run.scene, [run.ontology.name(iri) for iri in run.scene.classes]
    rows = np.array([finding.region - 1 for finding in findings], int)
    columns: dict[str, list[Any]] = {
        "region": [finding.region for finding in findings],
        "class": [names[label] for label in scene.label[rows].tolist()],
        "source": [finding.source for finding in findings],
        "severity": [finding.severity for finding in findings],
        "rule": [finding.rule for finding in findings],
        "others": [" ".join(map(str, finding.others)) for finding in findings],
        "blame": [finding.blame for finding in findings],
        "message": [finding.message for finding in findings],
    }
    if run.is_folder:
        columns["file"] = [run.maps[index].name if index >= 0 else "" for index in scene.map_index[rows].tolist()]
    if v.FEATURE_ID in scene.values and scene.values[v.FEATURE_ID][0]:
        columns["features"] = scene.values[v.FEATURE_ID][rows].tolist()
    if any(entry["role"] == "accept" for entry in run.provenance.get("inputs", ())):
        columns["accepted"] = [finding.accepted for finding in findings]
    if (chance := chances(run)) is not None:
        columns["chance"] = chance[[finding.blame - 1 for finding in findings]].round(3).tolist()
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def summary(run: Run) -> dict[str, Any]:
    scene, verdict, name = run.scene, run.verdict, run.ontology.name
    severities = Counter(finding.severity for finding in verdict.findings if not finding.accepted)
    counts = np.bincount(scene.label[: scene.region_count], minlength=scene.legend_size).tolist()
    return {
        "maps": len(run.maps),
        "regions": scene.region_count,
        "features": int((scene.kind == Kind.FEATURE).sum()),
        "shadows": int((scene.kind == Kind.SHADOW).sum()),
        "classes": dict(zip(map(name, scene.classes), counts, strict=False)),
        "findings": {severity: severities[severity] for severity in v.SEVERITIES},
        "accepted": len(verdict.findings) - severities.total(),
        "rules": [asdict(account) for account in verdict.accounts],
        "suspects": [
            {
                "relation": name(row.relation),
                "neighbour": name(row.neighbour_class),
                "regions": len(row.regions),
                "explanations": [run.ontology.prefixed(iri) for iri in row.candidates],
            }
            for row in verdict.explanations
        ],
        "warnings": warnings(run),
        "provenance": run.provenance,
    }


def warnings(run: Run) -> list[str]:
    dead = [f"'{a.rule}' ({a.file}) can never fire: {a.never_fires}" for a in run.verdict.accounts if a.never_fires]
    return run.verdict.warnings + [line if line.endswith((".", "?")) else line + "." for line in dead]


def failures(run: Run, fail_on: str | None, strict: bool) -> list[str]:
    """Why the run should fail a team's checks, if it should."""
    failing = v.SEVERITIES[: v.SEVERITIES.index(fail_on) + 1] if fail_on else ()
    found = sum(finding.severity in failing and not finding.accepted for finding in run.verdict.findings)
    # The ontology's warnings are about statements that are part of no axiom.
    dead = strict * (sum(bool(account.never_fires) for account in run.verdict.accounts) + len(run.ontology.warnings))
    reasons = {f"findings of severity {fail_on} or worse: {found:,}": found, f"rules that can never fire: {dead}": dead}
    return [reason for reason, count in reasons.items() if count]


def save_summary(run: Run) -> None:
    with (run.folder / "findings.csv").open("w", encoding="utf-8", newline="") as stream:
        write_csv(stream, *finding_table(run, ranked(run) if "ranking" in run.provenance else run.verdict.findings))
    (run.folder / "summary.json").write_text(json.dumps(summary(run), indent=1, ensure_ascii=False), encoding="utf-8")
