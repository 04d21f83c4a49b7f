"""Tables of how well a model does."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kgseg.cli.console import out, print_table

if TYPE_CHECKING:
    from kgseg.bridges.evaluate import Evaluation
    from kgseg.bridges.learning.scores import Score
    from kgseg.bridges.train import Training

# A confusion matrix of more classes is wider than a terminal, and is left to --json.
WIDEST_CONFUSION = 12


def print_training(training: "Training") -> None:
    parts = {"validation": [done.validation for done in training.rounds], "test": training.test}
    rows = [(part, *row) for part, scores in parts.items() for row in _round_rows(scores)]
    print_table(("split", *_ROUND_HEADER), rows, right=_ROUND_HEADER)
    share = training.referee_seconds / training.seconds
    out.print(f"\nTook {training.seconds / 60:.1f} minutes, of which the referee {share:.0%}.")


def print_evaluation(evaluation: "Evaluation") -> None:
    out.print(f"Scored {evaluation.part} ({evaluation.tiles:,} tiles).\n")
    print_table(_ROUND_HEADER, _round_rows(evaluation.rounds), right=_ROUND_HEADER)
    out.print()
    header = ("round", "pixels", "accuracy", "IoU", "object precision", "object recall")
    rows = [
        (c.name, number, c.pixels, *map(_percent, (c.accuracy, c.iou, c.object_precision, c.object_recall)))
        for by_round in zip(*(score.classes for score in evaluation.rounds), strict=True)
        for number, c in enumerate(by_round, 1)
        if c.iou is not None
    ]
    print_table(("class", *header), rows, right=header)
    _print_confusion(evaluation.rounds[-1])


_ROUND_HEADER = ("round", "accuracy", "mIoU", "regions", "violations per 1,000")


def _round_rows(scores: Sequence["Score"]) -> list[tuple[object, ...]]:
    return [
        (number, _percent(s.accuracy), _percent(s.mean_iou), s.regions, f"{s.violations_per_1000:.1f}")
        for number, s in enumerate(scores, 1)
    ]


def _print_confusion(score: "Score") -> None:
    present = {index: c for index, c in enumerate(score.classes) if c.iou is not None}
    if len(present) > WIDEST_CONFUSION:
        out.print("\nThe confusion matrices are in the output of --json.")
        return
    out.print("\nWhat each true class was predicted as in the last round, in per cent:\n")
    numbers = [str(number) for number in range(1, len(present) + 1)]
    rows = [
        (f"{number} {c.name}", *(f"{100 * score.confusion[true][other] / max(c.pixels, 1):.1f}" for other in present))
        for number, (true, c) in zip(numbers, present.items(), strict=True)
    ]
    print_table(("true class", *numbers), rows, right=numbers)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
