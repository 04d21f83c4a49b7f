"""kgseg against the reference on random (map, axioms) pairs: `python -m reference.agreement PAIRS [FIRST_SEED]`.

A program of its own, since HermiT's JVM cannot be stopped once it has started.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.scenes.regions import find_regions
from kgseg.kg.grid import Grid
from kgseg.kg.reasoner.dead_rules import why_dead
from kgseg.kg.reasoner.judge import Judge
from kgseg.kg.reasoner.verification import verify
from kgseg.ontology.errors import InputError, ReasonerError
from kgseg.ontology.loading import load_ontology
from kgseg.ontology.pellet import pellet
from reference.generator import LEGEND, random_map, random_site
from reference.hermit import TooHardError
from reference.meaning import Reference
from reference.survey import PIXEL, survey
from reference.terminology import read_legend

MAPS_PER_SITE = 4
VERIFIED_PER_SITE = 6


def compare(seed, folder, counts):
    """Judge the maps of one seed by its site. Yields each difference as (kind, details)."""
    site, path = random_site(seed), folder / f"site{seed}.ofn"
    path.write_text(site.text(), encoding="utf-8")
    maps = [random_map(f"{seed}.{index}") for index in range(MAPS_PER_SITE)]
    label_maps = [LabelMap(Grid("map", *labels.shape, pixel_size=PIXEL), labels) for labels, _ in maps]
    scene, region_ids = find_regions(label_maps, LEGEND, [heights for _, heights in maps])
    try:
        judge = Judge(load_ontology(path))
        hearing = judge.hear(scene)
    except ReasonerError as error:
        yield "no answer", str(error)
        return
    except InputError as error:
        counts["sites refused"] += 1
        if read_legend(site) is not None:
            yield "wrongly refused", str(error)
        return
    verdict = judge.verdict(hearing, scene)
    try:
        legend = read_legend(site)
    except TooHardError:
        legend = None
    if legend is None:
        counts["sites skipped"] += 1
        return
    counts["sites"] += 1
    found = {finding.region - 1 for finding in verdict.findings}
    reasons = [why for rule, why in hearing.refinement.undecided.items() if not rule.axiom.is_core]
    undecided = set(np.flatnonzero(np.any([hearing.refinement.unmet_demands, *reasons], axis=0)).tolist())
    for index, ((labels, heights), ids) in enumerate(zip(maps, region_ids, strict=True)):
        surveyed = survey(labels, heights)
        try:
            answers = Reference(site, surveyed, legend).answers()
        except TooHardError:
            counts["pairs too hard for HermiT"] += 1
            continue
        counts["pairs"] += 1
        for region, answer in zip(surveyed.regions, answers, strict=True):
            row = ids[region.pixel] - 1
            classes = {name for name in site.inferable if row in verdict.members.get(name, ())}
            counts.update(
                {
                    "regions": 1,
                    "inconsistent": answer.breaks_a_rule or answer.is_caught,
                    "caught between neighbours": answer.is_caught,
                    "found": row in found,
                    "undecided": row in undecided - found,
                    "memberships": len(answer.classes),
                }
            )
            is_told = any(ids[surveyed.regions[other].pixel] - 1 in found for other in answer.sharers)
            for kind in _differences(answer, row in found, is_told, row in undecided, classes):
                yield kind, f"map {index} r{row + 1} {answer} {sorted(classes)}"
    verification = verify(hearing, VERIFIED_PER_SITE, seed)
    counts.update({"verified": verification.checked, "too hard to verify": verification.too_hard})
    for difference in verification.differences:
        yield "verify decides more" if "left undecided" in difference else "verify differs", difference
    yield from (("dead rule fired", name) for name in _dead_rules_that_fired(hearing, verdict))


def _differences(answer, is_found, is_told_at_a_sharer, is_undecided, classes):
    is_inconsistent = answer.breaks_a_rule or answer.is_caught
    if is_found and not is_inconsistent:
        yield "found at another party" if answer.is_party_to_a_clash else "false finding"
    if is_inconsistent and not is_found:
        yield "left undecided" if is_undecided else "found at a neighbour" if is_told_at_a_sharer else "missed"
    if is_inconsistent or is_found:
        return
    if classes - answer.classes:
        yield "member by a doubted rule" if classes <= answer.strict_classes else "false member"
    if answer.classes - classes:
        yield "member left undecided" if is_undecided else "missed member"


def _dead_rules_that_fired(hearing, verdict):
    dead = why_dead(hearing.refinement.observer)
    return {breach.rule.name for breach in hearing.breaches if breach.rule in dead}


def main(pairs, first_seed=0):
    counts, differences, seed = Counter(), [], first_seed
    with tempfile.TemporaryDirectory() as folder:
        while counts["pairs"] < pairs:
            for kind, details in compare(seed, Path(folder), counts):
                counts[kind] += 1
                differences.append([kind, seed, details])
                print(*differences[-1], file=sys.stderr)
            pellet().answers.clear()
            seed += 1
            if seed % 10 == 0:
                print("so far", seed, dict(counts), file=sys.stderr)
    print(json.dumps({"seeds": [first_seed, seed - 1], "counts": counts, "differences": differences}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
