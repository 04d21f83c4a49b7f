"""Scores of every round of a model, on data that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kgseg.bridges.learning.datasets import Dataset, Sample, Source, read_dataset
from kgseg.bridges.learning.evidence import Evidence
from kgseg.bridges.learning.rounds import Rounds
from kgseg.bridges.learning.scores import Score
from kgseg.bridges.model import Model, read_model, with_networks
from kgseg.bridges.scenes.layers import Layer


@dataclass(frozen=True)
class Evaluation:
    # Which part of the data set was scored, in words.
    part: str
    tiles: int
    rounds: list[Score]
    warnings: list[str]


def evaluate(
    model: Model | Path | str,
    source: Source | Path | str,
    *,
    pixel_size: float | None = None,
    dsm: Path | None = None,
    layers: Sequence[Layer] = (),
) -> Evaluation:
    """Score the test split; with none, whatever took no part in the model's training or validation."""
    model = model if isinstance(model, Model) else read_model(model)
    model.inputs.check_evidence(evidence := Evidence(dsm, layers), model.ontology)
    source = source if isinstance(source, Source) else Source(Path(source))
    pixel_size = model.inputs.pixel_size if pixel_size is None else pixel_size
    chosen = replace(source, bands=source.bands or model.inputs.bands)
    dataset = read_dataset(chosen, model.legend, pixel_size, model.seed, evidence, test_only=True)
    seen = set(model.seen)
    part, samples = _held_out(dataset, seen, set(model.held_out))
    for sample in samples:
        model.inputs.check(sample, f"{sample.grid.name} in {source}", are_chosen=bool(source.bands))
    warnings = list(dataset.warnings)
    if known := sum(sample.digest in seen for sample in samples):
        warnings.append(f"{known:,} of these tiles took part in training or validation, so the figures flatter.")
    return Evaluation(part, len(samples), Rounds(with_networks(model), evidence).score_all(samples), warnings)


def _held_out(dataset: Dataset, seen: set[str], held_out: set[str]) -> tuple[str, list[Sample]]:
    if dataset.has_own_test and dataset.splits["test"]:
        return "the test split", dataset.splits["test"]
    unseen = [image for image in dataset.images if image.digest not in seen]
    test_blocks = held_out - {image.digest for image in dataset.images}
    unseen += [tile for tiles in dataset.splits.values() for tile in tiles if tile.digest in test_blocks]
    if unseen:
        return "the tiles that the model has not seen", unseen
    if dataset.splits["val"] and dataset.method == "as given":
        return "the validation split", dataset.splits["val"]
    return "all images", dataset.images
