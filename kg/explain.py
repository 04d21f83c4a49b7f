"""`kgseg explain`: all that the referee holds about one region, and why."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kgseg.kg.explanation.alternatives import fitting_labels
from kgseg.kg.explanation.evidence import Evidence, partners, summary_of
from kgseg.kg.explanation.justifications import Reason, why_broken, why_member
from kgseg.kg.geometry.ground import to_map
from kgseg.kg.reasoner.answers import recall_answers
from kgseg.kg.reasoner.findings import Breach
from kgseg.kg.reasoner.formulas import negation
from kgseg.kg.reasoner.judge import Hearing, Judge
from kgseg.kg.run import Run, using_run
from kgseg.kg.scene import Kind
from kgseg.kg.verdict import Finding
from kgseg.ontology import vocabulary as v
from kgseg.ontology.errors import InputError

# The classes that a region could have instead, with their mean probability if known.
Fitting: TypeAlias = list[tuple[str, float | None]]


@dataclass(frozen=True)
class Neighbour:
    region: int
    summary: str
    relation: str
    shared_length: float | None
    overlap_area: float | None


@dataclass(frozen=True)
class Clash:
    finding: Finding
    involved: list[Neighbour]
    # One minimal set of axioms for each way in which the rule is broken; for a shape, its file.
    justifications: list[list[Reason]]
    # For the blamed region; None for a shape.
    fitting: Fitting | None


@dataclass(frozen=True)
class Inference:
    name: str
    observed: list[str]
    justification: list[Reason]


@dataclass(frozen=True)
class RegionExplanation:
    region: int
    summary: str
    file: str | None
    place: tuple[float, float] | None
    measurements: dict[str, float | bool | str]
    neighbours: list[Neighbour]
    clashes: list[Clash]
    # Findings of other regions in which this one has a part.
    involved_in: list[Finding]
    inferences: list[Inference]
    undecided: dict[str, str]
    candidate_explanations: list[str]

    def __repr__(self) -> str:
        lines = [f"r{self.region}  {self.summary}"]
        lines += [f"  {c.finding.severity}: {c.finding.rule} ({c.finding.message})" for c in self.clashes]
        lines += [f"  inferred: {inference.name}" for inference in self.inferences]
        return "\n".join(lines + [f"  undecided: {rule} ({why})" for rule, why in self.undecided.items()])


def row_of(run: Run, region: int | str) -> int:
    """The row that `412`, `r412` or the region's IRI means."""
    match = re.fullmatch(rf"(?:<?{re.escape(v.RUN)}|run:)?[rR]?(\d{{1,12}})>?", str(region).strip())
    if not match or not 1 <= int(match[1]) <= len(run.scene):
        raise InputError(
            f"{run.folder} has no region {region}. Give an id from 1 to {len(run.scene)}, as in findings.csv."
        )
    return int(match[1]) - 1


class Explainer:
    """Hears the run again, which is quick with the answers that it holds, and then explains any region."""

    def __init__(self, run: Run) -> None:
        recall_answers(run.folder)
        self.run, self.judge = run, Judge(run.ontology)
        self.hearing: Hearing = self.judge.hear(run.scene)

    def explain(self, region: int | str) -> RegionExplanation:
        run, row = self.run, row_of(self.run, region)
        scene, name, findings = run.scene, run.ontology.name, run.verdict.findings
        is_region, neighbours = scene.kind[row] == Kind.REGION, self._neighbours(row)
        grid = run.maps[max(scene.map_index[row], 0)]
        place = to_map(grid, scene.anchor[row, 1] + 0.5, scene.anchor[row, 0] + 0.5) if is_region else None
        values = {name(key): column[row : row + 1].tolist()[0] for key, column in scene.values.items()}
        cases = self.hearing.refinement.cases_of(row)
        own = [finding for finding in findings if finding.region == row + 1]
        # These come first, since they seldom need Java, which may still be starting.
        fitting = {blame: self._fitting(blame - 1) for blame in {f.blame for f in own if f.source == "owl"}}
        return RegionExplanation(
            region=row + 1,
            summary=summary_of(scene, run.ontology, row),
            file=grid.name if run.is_folder and is_region else None,
            place=place and (float(place[0]), float(place[1])),
            measurements={key: value for key, value in values.items() if value == value and value != ""},
            neighbours=list(neighbours.values()),
            clashes=[self._clash(finding, neighbours, fitting.get(finding.blame)) for finding in own],
            involved_in=[finding for finding in findings if row + 1 in finding.others],
            inferences=self._inferences(row),
            undecided={
                r.name: why.reason for case in cases for r, why in case.undecided.items() if not r.axiom.is_core
            },
            candidate_explanations=[
                f"{name(candidate)}: it is suspect, and {name(e.relation)} some {name(e.neighbour_class)}"
                for e in run.verdict.explanations
                if row + 1 in e.regions
                for candidate in e.candidates
            ],
        )

    def _neighbours(self, row: int) -> dict[int, Neighbour]:
        scene, ontology, found = self.run.scene, self.run.ontology, dict[int, Neighbour]()
        roles = self.hearing.refinement.observer.relations.roles
        for relation in (v.EC, *v.OVERLAPS, v.ENCLOSED_BY):
            if not (links := scene.links.get(relation)):
                continue
            opposite = next(
                (r[0] for r in roles.above((relation, True)) if (relation, True) in roles.above(r) and not r[1]),
                relation,
            )
            for index in np.flatnonzero((links.source == row) | (links.target == row)).tolist():
                is_forward = links.source[index] == row
                other = int(links.target[index] if is_forward else links.source[index])
                earlier = found.get(other + 1)
                length, area = (
                    links.values[key][index] if key in links.values else np.nan
                    for key in (v.SHARED_LENGTH, v.OVERLAP_AREA)
                )
                found[other + 1] = Neighbour(
                    other + 1,
                    summary_of(scene, ontology, other),
                    ontology.name(relation if is_forward else opposite),
                    earlier.shared_length if earlier else _measured(length),
                    _measured(area),
                )
        return dict(sorted(found.items()))

    def _clash(self, finding: Finding, neighbours: dict[int, Neighbour], fitting: Fitting | None) -> Clash:
        run, scene = self.run, self.run.scene
        involved = [
            neighbours.get(other) or Neighbour(other, summary_of(scene, run.ontology, other - 1), "", None, None)
            for other in finding.others
        ]
        if finding.source != "owl":
            file = next((account.file for account in run.verdict.accounts if account.rule == finding.rule), "")
            return Clash(finding, involved, [[Reason(finding.rule, file)]], None)
        justifications = [why_broken(self.hearing, row, breach) for breach, row in self._carriers(finding)]
        return Clash(finding, involved, justifications, fitting)

    def _fitting(self, row: int) -> Fitting | None:
        scene, name = self.run.scene, self.run.ontology.name
        if row >= scene.region_count:
            return None
        chances = None if scene.probabilities is None else scene.probabilities[row].tolist()
        labels = fitting_labels(self.judge, scene, self.hearing, row)
        fitting = [(name(scene.classes[label]), chances and round(chances[label], 4)) for label in labels]
        return sorted(fitting, key=lambda item: -(item[1] or 0))

    def _carriers(self, finding: Finding) -> list[tuple[Breach, int]]:
        """The breaches of that name, each with the row that is in it: the region, its contact or a feature."""
        scene = self.hearing.refinement.scene
        rows = [
            *np.flatnonzero(partners(scene)[0] == finding.region - 1),
            *(o - 1 for o in finding.others if o > scene.region_count),
        ]
        found = {}
        for breach in self.hearing.breaches:
            if breach.rule.name == finding.rule and len(carriers := breach.rows[np.isin(breach.rows, rows)]):
                found[breach.rule] = breach, int(carriers[0])
        return list(found.values())

    def _inferences(self, row: int) -> list[Inference]:
        refinement = self.hearing.refinement
        evidence, inferences = Evidence(refinement.observer), []
        for case in refinement.cases_of(row):
            for symbol in case.classes:
                iri, grounds = refinement.theory.symbols.classes[symbol], case.justification(negation(symbol))
                observed = [evidence.phrases(observation, np.array([row]))[0] for observation in grounds.observations]
                reasons = why_member(self.hearing, row, iri, [clause.rule for clause in grounds.clauses if clause.rule])
                inferences.append(Inference(self.run.ontology.name(iri), observed, reasons))
        return inferences


def explain(run: Run | Path | str, region: int | str) -> RegionExplanation:
    """Explain one region. For several, keep an `Explainer`."""
    return using_run(run, lambda opened: Explainer(opened).explain(region))


def _measured(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
