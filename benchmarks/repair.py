"""Measure repair, the ranking and the rules on a model and a data set with val/ and test/.

python benchmarks/repair.py MODEL DATASET --work /tmp/predictions

Whatever is fitted or chosen here sees only the validation images. Intervals come from resampling whole images.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import expit
from skimage.measure import label
from sklearn.metrics import average_precision_score

from kgseg.bridges.audit import audit
from kgseg.bridges.files.maps import read_maps
from kgseg.bridges.inspection import Inspector
from kgseg.bridges.learning.calibration import Calibrator, against_truth
from kgseg.bridges.learning.scores import matched_objects
from kgseg.bridges.mending.repairer import Repairer
from kgseg.bridges.model import read_model
from kgseg.bridges.predict import predict
from kgseg.bridges.referee import Referee
from kgseg.kg.ranking import CERTAINTY, SIZE, log_odds, needs_certainty
from kgseg.learners.metrics import Confusion
from kgseg.ontology import vocabulary as v
from kgseg.ontology.legend import IGNORE
from kgseg.ontology.loading import load_ontology

KEPT, FOLDS, DRAWS = 0.98, 5, 400
# Each ranking is compared with the first of its group.
RANKINGS = (
    {
        "certainty and size": lambda name: name in (CERTAINTY, SIZE),
        "the ranking": lambda name: True,
        "the ranking without the rules": lambda name: not name.startswith(("blamed", "involved")),
    },
    {
        "labels alone: size": lambda name: name == SIZE,
        "labels alone: the ranking": lambda name: not needs_certainty(name),
    },
)


def predictions(model, dataset, split, work):
    """The maps with their probabilities, and their true labels. Predictions in `work` are used again."""
    if not (work / split / "probabilities").is_dir():
        predict(model, dataset / split / "images", work / split, probabilities=True)
    maps = read_maps(work / split / "probabilities", model.legend, pixel_size=model.inputs.pixel_size)
    masks = {Path(mask.grid.name).stem: mask.labels for mask in read_maps(dataset / split / "masks", model.legend)}
    return maps, [masks[Path(found.grid.name).stem] for found in maps]


def resampled(images):
    """For each draw, how often each image is in it."""
    return np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), DRAWS)


def interval(values, form):
    return " to ".join(format(bound, form) for bound in np.quantile(values, [0.025, 0.975]))


def object_counts(truth, before, after, classes):
    """For each class: the phantoms before and after, the true objects found before, and those of them still found."""
    phantoms = [np.diff(matched_objects(labels, truth, classes), axis=0)[0] for labels in (before, after)]
    ids = label(truth, background=IGNORE, connectivity=1)
    found, still = (np.bincount(ids[labels == truth], minlength=ids.max() + 1) > 0 for labels in (before, after))
    class_of = np.zeros(len(found), int)
    class_of[ids] = truth
    return [*phantoms, *(np.bincount(class_of[1:][some[1:]], minlength=classes) for some in (found, found & still))]


def print_objects(maps, truths, changed, names, objects):
    triples = zip(truths, maps, changed, strict=True)
    counts = np.array([object_counts(truth, old.labels, new, len(names)) for truth, old, new in triples])
    for chosen in (*([names[index]] for index in objects), [names[index] for index in objects]):
        by_image = counts[..., [names.index(name) for name in chosen]].sum(axis=2)
        print("  {}: phantoms {} -> {}, true ones found {} -> {}".format(" + ".join(chosen), *by_image.sum(axis=0)))
    (before, after, found, kept), draws = by_image.sum(axis=0), (resampled(len(maps)) @ by_image).T
    print(f"  phantoms fall by {1 - after / before:.1%} ({interval(1 - draws[1] / draws[0], '.1%')}); ", end="")
    print(f"{kept / found:.2%} of the true ones stay ({interval(draws[3] / draws[2], '.1%')})")


def measure_repair(referee, maps, truths, objects, warnings):
    repairer, names = Repairer(Inspector(referee), warnings), referee.legend.names
    repaired = [found.labels for found in repairer.repaired(maps)]
    result, confusions = repairer.result, (Confusion(len(names)), Confusion(len(names)))
    for truth, old, new in zip(truths, maps, repaired, strict=True):
        confusions[0].add(truth, old.labels)
        confusions[1].add(truth, new)
    print(f"\nRepair with --warnings {warnings}: {len(result.changes):,} changes to {result.regions:,} regions")
    print("  violations: {:,} -> {:,}".format(*result.violations))
    print("  accuracy: {:.3%} -> {:.3%}".format(*(confusion.accuracy for confusion in confusions)))
    print("  mIoU: {:.2%} -> {:.2%}".format(*(confusion.mean_iou for confusion in confusions)))
    print_objects(maps, truths, repaired, names, objects)


def on_pixels(review, measurement):
    return [review.scene.values[measurement][ids - 1] for ids in review.region_ids]


def highest_threshold(maps, truths, planes, objects):
    """The highest value below which objects can be dropped while enough of the true ones are still found."""
    best = []
    for found, truth, plane in zip(maps, truths, planes, strict=True):
        ids, is_hit = label(truth, background=IGNORE, connectivity=1), np.isin(truth, objects) & (found.labels == truth)
        best += [plane[is_hit & (ids == number)].max() for number in np.unique(ids[is_hit])]
    return np.quantile(best, 1 - KEPT, method="lower")


def measure_controls(referee, validation, maps, truths, objects):
    """What a plain threshold does with no rules."""
    reviews = referee.review(validation[0]), referee.review(maps)
    for title, measurement in (("certainty", v.CERTAINTY), ("pixel count", v.PIXEL_COUNT)):
        threshold = highest_threshold(*validation, on_pixels(reviews[0], measurement), objects)
        pairs = zip(maps, on_pixels(reviews[1], measurement), strict=True)
        sieved = [np.where(plane < threshold, IGNORE, found.labels) for found, plane in pairs]
        print(f"\nControl: objects with a {title} below {threshold:.3g} are dropped")
        print_objects(maps, truths, sieved, referee.legend.names, objects)


def ranked_regions(trials):
    """For each labelled region: its image, whether it is wrong, whether it is blamed, and each ranking's log odds."""
    tables, images = [], 0
    for fitting, (review, truths) in trials:
        calibrator = Calibrator()
        for batch in fitting:
            calibrator.add(*batch)
        scene, findings = review.scene, review.verdict.findings
        is_labelled, is_wrong = against_truth(review, truths)
        is_blamed = np.isin(np.arange(len(scene)) + 1, [f.blame for f in findings if f.severity != "info"])
        odds = [log_odds(scene, findings, calibrator.weights(used)) for group in RANKINGS for used in group.values()]
        tables.append(np.array([scene.map_index + images, is_wrong, is_blamed, *odds])[:, is_labelled])
        images += len(truths)
    return np.hstack(tables)


def measure_ranking(referee, validation, tested):
    """The validation images themselves are scored by cross-validation."""
    folds = [(referee.review(validation[0][k::FOLDS]), validation[1][k::FOLDS]) for k in range(FOLDS)]
    if tested is validation:
        trials = [(folds[:k] + folds[k + 1 :], folds[k]) for k in range(FOLDS)]
    else:
        trials = [(folds, (referee.review(tested[0]), tested[1]))]
    table, draws = ranked_regions(trials), resampled(len(tested[0]))
    for title, rows in (("all", table), ("blamed", table[:, table[2] > 0])):
        image, is_wrong, _, *odds = rows
        print(f"\nAverage precision on the {len(image):,} regions ({title}), of which {is_wrong.mean():.1%} are wrong")
        for group in RANKINGS:
            baseline = None
            for name in group:
                scores = odds.pop(0)
                drawn = [average_precision_score(is_wrong, scores, sample_weight=n[image.astype(int)]) for n in draws]
                gain = "" if baseline is None else f", gain {interval(drawn - baseline, '+.3f')}"
                baseline = np.array(drawn) if baseline is None else baseline
                precision, chance = average_precision_score(is_wrong, scores), expit(scores).mean()
                print(f"  {name}: {precision:.3f}{gain}, mean chance {chance:.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the predictions")
    parser.add_argument("--ontology", default="urban")
    parser.add_argument("--split", default="test", help="tune with val, and leave test for the end")
    parser.add_argument("--objects", nargs="+", default=["Car", "Ship", "Airplane"])
    options = parser.parse_args()
    model = read_model(options.model)
    referee = Referee(load_ontology(options.ontology), model.legend)
    objects = [model.legend.names.index(name) for name in options.objects]
    validation = predictions(model, options.dataset, "val", options.work)
    tested = validation if options.split == "val" else predictions(model, options.dataset, options.split, options.work)
    for warnings in ("ignore", "weigh"):
        measure_repair(referee, *tested, objects, warnings)
    measure_controls(referee, validation, *tested, objects)
    measure_ranking(referee, validation, tested)

    print("\nRules on the true masks")
    legend, pixel_size = options.model / "legend.csv", model.inputs.pixel_size
    result = audit(options.dataset / options.split, ontology=options.ontology, legend=legend, pixel_size=pixel_size)
    for rule in (rule for rule in result.rules if rule.decided):
        print(f"  {rule.rule} ({rule.severity}): {rule.holds:.1%} of {rule.decided:,}")


if __name__ == "__main__":
    main()
