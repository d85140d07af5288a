import numpy as np
import pytest

from rock_perception.classes import Surface
from rock_perception.evaluation.tallies import DepthTally, MaskTally


def test_mask_figures_count_what_they_say():
    rock, strap, unknown = Surface.ROCK, Surface.STRAP, Surface.UNKNOWN
    truth = np.uint8([[rock, rock, rock, rock, strap, strap, strap, strap, unknown]])
    tally = MaskTally()
    tally.add(np.uint8([[0, 255, 255, 0, 0, 0, 0, 255, 255]]), truth)
    figures = tally.figures()
    assert (figures['accuracy'], figures['accuracy_1px']) == (5 / 8, 6 / 8)
    assert (figures['recall'], figures['not_rock_called_rock']) == (2 / 4, 1 / 4)
    assert figures['strap_called_rock'] == 1 / 4 and np.isnan(figures['mesh_called_rock'])


def test_a_missing_depth_is_a_miss_but_not_an_error():
    tally = DepthTally()
    tally.add(np.array([2.001, 1.99, 2.5, np.nan, 2.0]), np.array([2, 2, 2, 2, np.nan]), 40)
    expected = {'coverage': 3 / 4, 'median_mm': 10, 'within_1px': 2 / 4, 'gross': 1 / 3}
    assert {key: tally.figures()[key] for key in expected} == pytest.approx(expected, rel=0.01)


def test_the_confusion_matrix_and_what_follows_from_it():
    rock, other, unknown = Surface.ROCK, Surface.OTHER, Surface.UNKNOWN
    truth = np.uint8([[rock] * 9 + [other] * 5 + [unknown] * 2])
    called = np.uint8([[rock] * 6 + [other, other, unknown, rock] + [other] * 4 + [rock, unknown]])
    tally = MaskTally()
    tally.add_classes(called, truth)
    expected = {
        'true_positives': 6, 'false_negatives': 3, 'false_positives': 1, 'true_negatives': 4,
        'pixels': 14, 'accuracy': 10 / 14, 'precision': 6 / 7, 'recall': 6 / 9, 'f1': 3 / 4,
        'iou': 6 / 10, 'not_rock_called_rock': 1 / 5, 'rock_called_not_rock': 3 / 9,
        'unknown': 1 / 14,
    }  # fmt: skip
    figures = tally.figures()
    assert {key: figures[key] for key in expected} == pytest.approx(expected)
    by_bayes = (1 - figures['precision']) * (7 / 14) / (5 / 14)
    assert figures['not_rock_called_rock'] == pytest.approx(by_bayes)


@pytest.mark.parametrize('spread_m', [0.002, 0.1, 5.0])
def test_pooled_depth_figures_agree_with_numpy(spread_m):
    random, pooled = np.random.default_rng(0), DepthTally()
    true_m = random.uniform(30, 40, (3, 60, 80)).astype(np.float32)
    errors_m = random.normal(spread_m / 2, spread_m, true_m.shape).astype(np.float32)
    for truth, error_m in zip(true_m, errors_m, strict=True):
        one = DepthTally()
        one.add(truth + error_m, truth, 40)
        pooled.include(one)
    pooled.add(np.full((2, 2), np.nan), np.ones((2, 2)), 40)  # it has no norm, not one of 0
    expected = {
        'median_mm': 1000 * np.median(np.abs(errors_m)),
        'mean_mm': 1000 * np.abs(errors_m).mean(),
        'rmse_mm': 1000 * np.sqrt(np.mean(errors_m**2)),
        'bias_mm': 1000 * errors_m.mean(),
        'frobenius_m': np.linalg.norm(errors_m, 'fro', axis=(1, 2)).mean(),
    }
    assert {key: pooled.figures()[key] for key in expected} == pytest.approx(expected, rel=0.02)
