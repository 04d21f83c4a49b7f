"""One round, the same in training and prediction: a network predicts, and the referee's verdict becomes channels."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from kgseg.bridges.feedback.cne_channels import CNE_CHANNEL_NAMES, render_cne_channels
from kgseg.bridges.feedback.planes import Feedback
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.learning.datasets import Sample
from kgseg.bridges.learning.evidence import NO_EVIDENCE, Evidence
from kgseg.bridges.learning.pooling import pool_channels, pool_scores
from kgseg.bridges.learning.scores import Score, Scorer
from kgseg.bridges.model import Model, as_bad_input
from kgseg.kg.scene import Array
from kgseg.learners import ranks
from kgseg.learners.progress import progress_bar
from kgseg.learners.tiles import UNLABELLED, Tile, most_probable

if TYPE_CHECKING:
    from kgseg.learners.network import Segmenter

# The referee has a fixed cost per call, so it is given as many maps as this many probabilities make.
PROBABILITIES_PER_REVIEW = 2**26


class Rounds:
    """Runs a model's networks with its referee. Only a batch of probabilities is ever in memory."""

    def __init__(self, model: Model, evidence: Evidence = NO_EVIDENCE) -> None:
        model.inputs.check_evidence(evidence, model.ontology)
        self.model, self.evidence = model, evidence
        self.referee_seconds = 0.0

    @cached_property
    def feedback(self) -> Feedback:
        model, started = self.model, time.monotonic()
        feedback = Feedback(model.ontology, model.legend, model.inputs.definitions, self.evidence.layers)
        self.referee_seconds += time.monotonic() - started
        return feedback

    def predict(self, network: Segmenter, samples: Iterable[Sample]) -> Iterator[tuple[Sample, LabelMap]]:
        from kgseg.learners.windows import predict_probabilities

        inputs = self.model.inputs
        # Not `tee`, which frees its items only in blocks of dozens: far too many scenes to hold.
        waiting: deque[Sample] = deque()

        def tiles() -> Iterator[Tile]:
            for sample in samples:
                waiting.append(sample)
                yield sample.tile

        for probabilities in predict_probabilities(network, tiles(), inputs.encoding, inputs.window):
            sample, labels = waiting.popleft(), most_probable(probabilities)
            if sample.tile.valid is not None:
                labels[~sample.tile.valid] = UNLABELLED
            yield sample, LabelMap(sample.grid, labels, probabilities)

    def review(self, network: Segmenter, samples: Iterable[Sample], scorer: Scorer | None = None) -> Iterator[Sample]:
        """The samples with the channels for the next round. Their labels go to the scorer and never to the referee."""
        batch, size = [], 0
        for sample, prediction in self.predict(network, samples):
            batch.append((sample, prediction))
            size += prediction.labels.size * len(self.model.legend.classes)
            if size >= PROBABILITIES_PER_REVIEW:
                yield from self._review_batch(network, batch, scorer)
                batch, size = [], 0
        if batch:
            yield from self._review_batch(network, batch, scorer)

    def before_last(self, samples: Iterable[Sample]) -> Iterable[Sample]:
        """The samples as the last network is to see them: with the channels that all earlier rounds lead to."""
        for network in self.model.networks[:-1]:
            samples = self.review(network, samples)
        return samples

    def score(
        self, network: Segmenter, samples: Sequence[Sample], scorer: Scorer | None = None
    ) -> tuple[Score, list[Sample]]:
        scorer = scorer or Scorer(self.model.legend.names)
        reviewed = pool_channels(samples, self.review(network, ranks.share(samples), scorer))
        pool_scores(scorer)
        return scorer.score(), reviewed

    def score_all(self, samples: Sequence[Sample]) -> list[Score]:
        """Replay every round on labelled samples."""
        scores = []
        with progress_bar("Evaluating") as show:
            for done, network in enumerate(self.model.networks):
                show(done / len(self.model.networks), f"round {done + 1}")
                score, samples = self.score(network, samples)
                scores.append(score)
        return scores

    def _review_batch(
        self, network: Segmenter, batch: Sequence[tuple[Sample, LabelMap]], scorer: Scorer | None
    ) -> list[Sample]:
        feedback, started = self.feedback, time.monotonic()
        maps, images = [prediction for _, prediction in batch], [sample.tile.pixels for sample, _ in batch]
        dsms = [sample.heights for sample, _ in batch if sample.heights is not None]
        review, drawn = feedback.review(maps, images, dsms or None)
        self.referee_seconds += time.monotonic() - started
        if scorer:
            scorer.add_verdict(review.verdict, review.scene.region_count)
            truths = [sample.tile.labels for sample, _ in batch if sample.tile.labels is not None]
            for truth, (_, prediction) in zip(truths, batch, strict=True):
                scorer.add_map(truth, prediction.labels)
            if scorer.calibrator:
                scorer.calibrator.add(review, truths)
        return [
            sample.with_channels(self._stacked(planes, network, sample.tile, prediction))
            for (sample, prediction), planes in zip(batch, drawn, strict=True)
        ]

    def _stacked(self, planes: dict[str, Array], network: Segmenter, tile: Tile, prediction: LabelMap) -> Array | None:
        from kgseg.learners.dropout import predict_uncertainty

        inputs = self.model.inputs
        if inputs.naturalness:
            with as_bad_input():
                ((_, deviation),) = predict_uncertainty(network, [tile], inputs.encoding, inputs.window)
            drawn = render_cne_channels(prediction.labels, deviation, inputs.naturalness)
            planes = planes | dict(zip(CNE_CHANNEL_NAMES, drawn, strict=True))
        return np.stack([planes[name] for name in inputs.channels]) if inputs.channels else None
