import cv2
import numpy as np
import pytest

from rock_perception.inference.cost_volume import coarse_match


def textured_pair(disparity_px, seed):
    rng = np.random.default_rng(seed)
    left = np.stack([cv2.GaussianBlur(n, (0, 0), 1.5) for n in rng.normal(0, 100, (6, 64, 192))])
    rows, columns = np.indices(left.shape[1:], np.float32)
    right = [cv2.remap(c, columns + np.float32(disparity_px), rows, cv2.INTER_CUBIC) for c in left]
    return (
        np.clip(s + rng.normal(0, 3, left.shape), -127, 127).astype(np.int8)
        for s in (left, np.array(right))
    )


@pytest.mark.parametrize('seed', range(8))
def test_any_shift_is_found_to_a_fraction_of_a_pixel(seed):
    disparity_px = np.random.default_rng(seed).uniform(2, 90)
    left, right = textured_pair(disparity_px, seed)
    match = coarse_match(left, right, 100)
    assert np.abs(match.disparity_px[:, 25:-2] - disparity_px).mean() < 0.15
    assert np.abs(match.aligned_right - left)[..., 100:-8].mean() < 5


def test_a_step_keeps_both_of_its_sides():
    disparity_px = np.where(np.arange(64) < 32, 10.0, 30.0)[:, None]
    found_px = coarse_match(*textured_pair(disparity_px, 0), 48).disparity_px[:, 10:-2]
    assert np.abs(found_px[:7] - 10).max() < 1 and np.abs(found_px[9:] - 30).max() < 1
