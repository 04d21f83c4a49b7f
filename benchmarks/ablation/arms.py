"""What is compared. Each arm takes a trial, and returns its maps of the scored samples."""

from dataclasses import replace
from functools import partial

import numpy as np
from axiom_loss import contact_loss, forbidden_contacts
from scipy import ndimage
from skimage.segmentation import slic

from kgseg.bridges.feedback.channels import CHANNEL_NAMES
from kgseg.bridges.feedback.definitions import read_definition
from kgseg.bridges.feedback.planes import HEIGHT, Feedback
from kgseg.learners.tiles import most_probable

# The paper cuts 4000 x 4000 pixels into about 30,000 superpixels.
SUPERPIXEL = 4000 * 4000 // 30_000
CONTACT_WEIGHT = 10.0
# Smooth noise on the log probabilities: its standard deviation, and the pixels over which it varies.
NOISE, NOISE_SCALE = 1.0, 16


def first(trial):
    return trial.predict(trial.first, trial.scored)


def control(trial):
    """Channels that are zero have no effect on weights that start at zero, so they are left out."""
    return trial.control


def averaged(trial):
    maps = []
    for sample, label_map in zip(trial.scored, trial.control, strict=True):
        count = label_map.labels.size // SUPERPIXEL
        segments = slic(sample.tile.pixels, count, compactness=10, max_num_iter=5, channel_axis=0)
        sums = np.stack([np.bincount(segments.ravel(), plane.ravel()) for plane in label_map.probabilities])
        maps.append(_with(label_map, (sums / np.maximum(np.bincount(segments.ravel()), 1))[:, segments]))
    return maps


def previous(trial):
    return trial.second_round(*([label_map.probabilities for label_map in maps] for maps in trial.first_maps))


def refereed(trial, names=CHANNEL_NAMES, training_maps=None, **options):
    own, scored = trial.first_maps
    training = trial.draw(names, training_maps or own, trial.training, **options)
    return trial.second_round(training, trial.draw(names, scored, trial.scored, **options))


def perturbed(trial):
    random, maps = np.random.default_rng(trial.seed), []
    for label_map in trial.first_maps[0]:
        classes, height, width = label_map.probabilities.shape
        coarse = random.normal(0, NOISE, (classes, height // NOISE_SCALE + 1, width // NOISE_SCALE + 1))
        factors = _enlarged(np.exp(coarse, dtype=np.float32))[:, :height, :width]
        shaken = label_map.probabilities * factors
        maps.append(_with(label_map, shaken / shaken.sum(axis=0)))
    return refereed(trial, training_maps=maps)


def out_of_fold(trial):
    """Two more networks each learn from half of the images, for half the steps, and predict the other half."""
    halves = np.array_split(np.random.default_rng(trial.seed).permutation(len(trial.training)), 2)
    maps = {}
    for learnt, predicted in (halves, halves[::-1]):
        network = trial.first_round([trial.training[index] for index in learnt], trial.first_steps // 2)
        maps |= zip(predicted, trial.predict(network, [trial.training[index] for index in predicted]), strict=True)
    return refereed(trial, training_maps=[maps[index] for index in sorted(maps)])


def named_classes(trial):
    definitions = [read_definition(text) for text in trial.corpus.classes]
    feedback = Feedback(trial.corpus.ontology, trial.corpus.legend, definitions)
    return refereed(trial, [*CHANNEL_NAMES, *(definition.name for definition in definitions)], feedback=feedback)


def axiom_loss(trial):
    forbidden = forbidden_contacts(trial.corpus.ontology, trial.corpus.legend.classes)
    return trial.second_round(penalty=partial(contact_loss, forbidden, CONTACT_WEIGHT))


def revisited(trial):
    """The referee chooses the lessons: images with a blamed region are drawn twice as often."""
    blamed = trial.draw(["inconsistency"], trial.first_maps[0], trial.training, with_images=False)
    return trial.second_round(repeated=[s for s, plane in zip(trial.training, blamed, strict=True) if plane.any()])


def _with(label_map, probabilities):
    return replace(label_map, labels=most_probable(probabilities), probabilities=probabilities.astype(np.float16))


def _enlarged(planes):
    repeated = planes.repeat(NOISE_SCALE, axis=1).repeat(NOISE_SCALE, axis=2)
    return ndimage.uniform_filter(repeated, (0, NOISE_SCALE, NOISE_SCALE))


ARMS = {
    "control": ("Zero channels (the control)", control),
    "first": ("None: the first round alone", first),
    "averaged": ("The control, averaged within superpixels", averaged),
    "previous": ("The previous prediction as channels", previous),
    "paper": ("The paper's three channels", partial(refereed, with_images=False)),
    "sun": ("The three, with shadows checked against darkness and sun", refereed),
    "perturbed": ("The three, trained on perturbed predictions", perturbed),
    "classes": ("The three, and three named classes", named_classes),
    "loss": ("Zero channels, and a loss on forbidden contacts", axiom_loss),
    "revisited": ("Zero channels, and images with findings drawn twice as often", revisited),
}
# Folds double the cost of the first round, and only the towns have a DSM.
TOWN_ARMS = {
    "folds": ("The three, trained on out-of-fold predictions", out_of_fold),
    "dsm": ("The three, from a referee with the DSM", partial(refereed, with_dsms=True)),
    "height": ("The height channel alone", partial(refereed, names=[HEIGHT], with_dsms=True)),
    "both": ("Those three, and the height channel", partial(refereed, names=[*CHANNEL_NAMES, HEIGHT], with_dsms=True)),
}
