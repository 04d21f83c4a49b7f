"""One seed on one data set: a first round that all arms share, and a second round for each."""

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from kgseg.bridges.feedback.planes import Feedback
from kgseg.bridges.files.maps import LabelMap
from kgseg.bridges.learning.loop import RESTART
from kgseg.bridges.learning.scores import Scorer
from kgseg.learners.recipe import Budget
from kgseg.learners.registry import find_learner
from kgseg.learners.tiles import Encoding, Scaling, most_probable
from kgseg.learners.training import fit
from kgseg.learners.windows import predict_probabilities

CROP = 128
NEVER = 10**9
MAPS_PER_REVIEW = 100


class Trial:
    """`scored` names the split that is scored. The test split is for final figures alone."""

    def __init__(self, corpus, seed, first_steps, second_steps, scored):
        self.corpus, self.seed, self.first_steps, self.second_steps = corpus, seed, first_steps, second_steps
        self.training, self.scored = corpus.splits["train"], corpus.splits[scored]
        self.learner = find_learner(corpus.learner)
        self.recipe = replace(self.learner.recipe, crop=min(CROP, self.learner.recipe.crop), patience=NEVER)
        self.scaling = Scaling.learn([sample.tile for sample in self.training])
        self.feedback = Feedback(corpus.ontology, corpus.legend)

    @cached_property
    def first(self):
        return self.first_round(self.training, self.first_steps)

    @cached_property
    def first_maps(self):
        """What the first round predicts for the training samples, and for those that are scored."""
        return self.predict(self.first, self.training), self.predict(self.first, self.scored)

    @cached_property
    def control(self):
        return self.second_round()

    def first_round(self, samples, steps):
        torch.manual_seed(self.seed)
        network = self.learner.build(len(self.scaling.mean), 0, len(self.corpus.legend.classes), True)
        return self._fit(network, samples, self.recipe, steps, self.seed + 1)

    def second_round(self, training_channels=None, scored_channels=None, penalty=None, repeated=()):
        """Train on from the first round, and predict the scored samples. The crops differ only with `repeated`."""
        training, scored = [*self.training, *repeated], self.scored
        network = copy.deepcopy(self.first)
        if training_channels:
            training = [s.with_channels(planes) for s, planes in zip(training, training_channels, strict=True)]
            scored = [s.with_channels(planes) for s, planes in zip(scored, scored_channels, strict=True)]
            network.add_inputs(len(training_channels[0]))
        recipe = replace(self.recipe, learning_rate=RESTART * self.recipe.learning_rate, penalty=penalty)
        return self.predict(self._fit(network, training, recipe, self.second_steps, self.seed + 2), scored)

    def predict(self, network, samples):
        tiles = [sample.tile for sample in samples]
        found = predict_probabilities(network, tiles, self._encoding(samples), self.recipe.window)
        return [LabelMap(s.grid, most_probable(p), p.astype(np.float16)) for s, p in zip(samples, found, strict=True)]

    def draw(self, names, maps, samples, feedback=None, *, with_images=True, with_dsms=False):
        """The named channels of each map."""
        channels = []
        for start in range(0, len(maps), MAPS_PER_REVIEW):
            batch = slice(start, start + MAPS_PER_REVIEW)
            images = [sample.tile.pixels for sample in samples[batch]] if with_images else None
            dsms = [sample.heights for sample in samples[batch]] if with_dsms else None
            _, drawn = (feedback or self.feedback).review(maps[batch], images, dsms)
            channels += [np.stack([planes[name] for name in names]) for planes in drawn]
        return channels

    def score(self, maps):
        scorer, review = Scorer(self.corpus.legend.names), self.feedback.referee.review(maps)
        scorer.add_verdict(review.verdict, review.scene.region_count)
        for sample, label_map in zip(self.scored, maps, strict=True):
            scorer.add_map(sample.tile.labels, label_map.labels)
        return scorer.score()

    def _fit(self, network, samples, recipe, steps, seed):
        # With nothing to validate on, no arm goes back to earlier weights.
        tiles, classes = [sample.tile for sample in samples], len(self.corpus.legend.classes)
        fit(network, tiles, [], self._encoding(samples), classes, recipe, Budget(steps), seed)
        return network

    def _encoding(self, samples):
        channels = samples[0].tile.channels
        return Encoding(self.scaling, 0 if channels is None else len(channels))
