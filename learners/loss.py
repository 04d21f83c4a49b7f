"""What training minimises."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kgseg.learners.tiles import UNLABELLED, Array


def median_frequency_weights(counts: Array) -> Array:
    """From pixel counts as tiles x classes. A class's frequency is taken over the tiles in which it occurs."""
    present = counts.any(axis=0)
    frequency = counts.sum(axis=0)[present] / (counts.sum(axis=1) @ (counts > 0))[present]
    weights = np.zeros(counts.shape[1], np.float32)
    weights[present] = np.median(frequency) / frequency
    return weights


def segmentation_loss(logits: Tensor, labels: Tensor, weights: Tensor | None, overlap_weight: float) -> Tensor:
    """Cross-entropy, plus soft Dice over the classes that the batch holds. Unlabelled pixels count in neither."""
    log_probabilities = logits.log_softmax(dim=1)
    loss = functional.nll_loss(log_probabilities, labels, weights, ignore_index=UNLABELLED)
    if not overlap_weight:
        return loss
    probabilities = log_probabilities.exp() * (labels != UNLABELLED)[:, None]
    truth = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)[:, None, None]
    shared, predicted, true = (part.sum(dim=(0, 2, 3)) for part in (probabilities * truth, probabilities, truth))
    dice = 2 * shared / (predicted + true + 1)
    return loss + overlap_weight * (1 - dice.sum() / (true > 0).sum())
