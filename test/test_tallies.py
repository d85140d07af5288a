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
    assert tally.figures() == pytest.approx(expected, rel=0.01)
