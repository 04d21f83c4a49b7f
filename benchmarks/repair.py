"""Measure repair, the ranking and the rules on a model and a data set with val/ and test/.

python benchmarks/repair.py MODEL DATASET --ontology urban --work /tmp/predictions
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from kgseg.bridges.audit import audit
from kgseg.bridges.files.batches import in_batches
from kgseg.bridges.files.maps import read_maps
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.learning.calibration import Calibrator
from kgseg.bridges.learning.scores import Scorer
from kgseg.bridges.mending.repairer import Repairer
from kgseg.bridges.model import load_model
from kgseg.bridges.predict import predict
from kgseg.bridges.referee import Referee
from kgseg.kg.ranking import CERTAINTY, SIZE
from kgseg.ontology.loading import load_ontology

SIGNS = {
    "certainty": lambda name: name == CERTAINTY,
    "certainty and size": lambda name: name in (CERTAINTY, SIZE),
    "all but the rules": lambda name: not name.startswith(("blamed", "involved")),
    "all (the ranking)": lambda name: True,
    "labels alone: size": lambda name: name == SIZE,
    "labels alone: all but the rules": lambda name: name != CERTAINTY and not name.startswith(("blamed", "involved")),
    "labels alone: all (the ranking)": lambda name: name != CERTAINTY,
}


def predictions(model, dataset, split, work):
    """The maps with their probabilities, and their true labels. Predictions in `work` are used again."""
    if not (work / split / "probabilities").is_dir():
        predict(model, dataset / split / "images", work / split, probabilities=True)
    maps = read_maps(work / split / "probabilities", model.legend, pixel_size=model.inputs.pixel_size)
    masks = {Path(mask.grid.name).stem: mask.labels for mask in read_maps(dataset / split / "masks", model.legend)}
    return maps, [masks[Path(found.grid.name).stem] for found in maps]


def scored(maps, truths, names):
    scorer = Scorer(names)
    for found, truth in zip(maps, truths, strict=True):
        scorer.add_map(truth, found.labels)
    return scorer


def measure_repair(referee, maps, truths, objects, warnings):
    repairer, names = Repairer(Inspector(referee), warnings), referee.legend.names
    scorers = scored(maps, truths, names), scored(list(repairer.repaired(maps)), truths, names)
    result = repairer.result
    print(f"\nRepair with --warnings {warnings}: {len(result.changes):,} changes to {result.regions:,} regions")
    for severity in ("violation", "warning"):
        counts = (sum(n for key, n in found.items() if key[1] == severity) for found in (result.before, result.after))
        print("  {}s: {:,} -> {:,}".format(severity, *counts))
    print("  accuracy: {:.3%} -> {:.3%}".format(*(scorer.confusion.accuracy for scorer in scorers)))
    print("  mIoU: {:.2%} -> {:.2%}".format(*(scorer.confusion.mean_iou for scorer in scorers)))
    for chosen in (*([name] for name in objects), objects):
        classes = [names.index(name) for name in chosen]
        phantoms = (np.diff(scorer.predicted_objects[:, classes].sum(axis=1))[0] for scorer in scorers)
        found = (scorer.true_objects[0, classes].sum() for scorer in scorers)
        print("  {}: phantoms {} -> {}, true ones found {} -> {}".format(" + ".join(chosen), *phantoms, *found))


def examples(referee, maps, truths):
    calibrator, waiting = Calibrator(), iter(truths)
    for batch in in_batches(maps):
        calibrator.add(referee.review(batch), [next(waiting) for _ in batch])
    return calibrator


def measure_ranking(validation, test):
    """Every model is fitted on the validation regions. Intervals resample the test regions."""
    is_wrong, is_blamed = test.is_wrong, test.table(["blamed: violation", "blamed: warning"]).any(axis=1)
    print(f"\nRanking: {is_wrong.sum():,} of {len(is_wrong):,} regions are wrong, ", end="")
    print(f"and {is_wrong[is_blamed].sum():,} of the {is_blamed.sum():,} blamed ones")
    odds = {}
    for title, is_used in SIGNS.items():
        weights = validation.weights(is_used)
        odds[title] = test.table(list(weights)) @ np.array(list(weights.values()))
        overall, blamed = (average_precision_score(is_wrong[rows], odds[title][rows]) for rows in (..., is_blamed))
        chance = np.mean(1 / (1 + np.exp(-odds[title][is_blamed])))
        print(f"  {title}: average precision {overall:.3f}, of the blamed {blamed:.3f} (mean chance {chance:.3f})")
    for title, rows in (("all", np.arange(len(is_wrong))), ("the blamed", np.flatnonzero(is_blamed))):
        draws = np.random.default_rng(0).choice(rows, (300, len(rows)))
        ours, theirs = (
            np.array([average_precision_score(is_wrong[draw], odds[name][draw]) for draw in draws])
            for name in ("all (the ranking)", "certainty and size")
        )
        low, high = np.quantile(ours - theirs, [0.025, 0.975])
        print(f"  gain over certainty and size on {title}, 95% interval: {low:+.3f} to {high:+.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the predictions")
    parser.add_argument("--ontology", default="urban")
    parser.add_argument("--split", default="test", help="tune with val, and leave test for the end")
    parser.add_argument("--objects", nargs="+", default=["Car", "Ship", "Airplane"])
    options = parser.parse_args()
    model = load_model(options.model)
    referee = Referee(load_ontology(options.ontology), model.legend)
    validation = examples(referee, *predictions(model, options.dataset, "val", options.work))
    maps, truths = predictions(model, options.dataset, options.split, options.work)
    for warnings in ("ignore", "weigh"):
        measure_repair(referee, maps, truths, options.objects, warnings)
    measure_ranking(validation, examples(referee, maps, truths))

    print("\nRules on the true masks")
    legend, pixel_size = options.model / "legend.csv", model.inputs.pixel_size
    result = audit(options.dataset / options.split, ontology=options.ontology, legend=legend, pixel_size=pixel_size)
    for rule in result.rules:
        print(f"  {rule.rule} ({rule.severity}): {rule.holds or 0:.1%} of {rule.decided:,}")


if __name__ == "__main__":
    main()
