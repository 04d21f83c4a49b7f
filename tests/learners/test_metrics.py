import numpy as np
import pytest
import torch
from sklearn import metrics
from torchmetrics.functional.classification import multiclass_calibration_error

from kgseg.learners.loss import median_frequency_weights, segmentation_loss
from kgseg.learners.metrics import Calibration, Confusion


def test_pixel_figures_equal_scikit_learns_and_skip_unlabelled_pixels_and_absent_classes():
    truth, predicted = np.random.default_rng(0).integers(-1, 4, (2, 3, 20, 20), dtype=np.int16)
    confusion = Confusion(5)
    for pair in zip(truth, predicted, strict=True):
        confusion.add(*pair)
    known = (truth >= 0) & (predicted >= 0)
    pair = truth[known], predicted[known]
    np.testing.assert_array_equal(confusion.matrix, metrics.confusion_matrix(*pair, labels=range(5)))
    np.testing.assert_allclose(confusion.class_accuracy, [*metrics.recall_score(*pair, average=None), np.nan])
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert confusion.mean_iou == pytest.approx(metrics.jaccard_score(*pair, average="macro"))


def test_streamed_calibration_error_equals_torchmetrics():
    torch.manual_seed(0)
    logits = 2 * torch.randn(3, 4, 16, 16)
    truth = (logits + 2 * torch.randn_like(logits)).argmax(dim=1)
    truth[:, :3] = -1
    calibration = Calibration()
    for labels, probabilities in zip(truth, logits.softmax(dim=1), strict=True):
        calibration.add(labels.numpy(), probabilities.numpy())
    expected = multiclass_calibration_error(logits.softmax(dim=1), truth, 4, ignore_index=-1)
    assert calibration.expected_error == pytest.approx(float(expected), abs=1e-5)
    assert calibration.counts.sum() == 3 * 13 * 16


def test_median_frequency_counts_a_class_only_in_the_tiles_that_hold_it():
    # Frequencies 140/200, 10/100 and 50/100.
    weights = median_frequency_weights(np.array([[90, 10, 0, 0], [50, 0, 50, 0]]))
    np.testing.assert_allclose(weights, [0.5 / 0.7, 5, 1, 0], rtol=1e-6)


def test_unlabelled_pixels_get_no_gradient():
    logits = torch.randn(1, 3, 2, 2, requires_grad=True)
    segmentation_loss(logits, torch.tensor([[[0, 1], [-1, -1]]]), None, 0.5).backward()
    assert logits.grad[0, :, 0].abs().min() > 0
    assert not logits.grad[0, :, 1].any()
