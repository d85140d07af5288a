"""How far away each pixel is."""

from dataclasses import dataclass

import numpy as np

from rock_perception.config import StereoConfig


@dataclass(frozen=True)
class Depth:
    """Images of the left view, float32, and NaN where unknown."""

    disparity_px: np.ndarray
    disparity_sigma_px: np.ndarray
    focal_px: float
    baseline_m: float
    max_disparity_px: int  # how far the search went

    @property
    def depth_m(self) -> np.ndarray:
        return np.float32(self.focal_px * self.baseline_m) / self.disparity_px

    @property
    def sigma_m(self) -> np.ndarray:
        return self.depth_m * self.disparity_sigma_px / self.disparity_px


class StereoMatcher:
    def __init__(self, config: StereoConfig) -> None:
        self.config = config

    def __call__(self, left: np.ndarray, right: np.ndarray, focal_px: float, baseline_m: float) -> Depth:
        unknown = np.full(left.shape[1:], np.nan, np.float32)
        return Depth(unknown, unknown, focal_px, baseline_m, 0)
