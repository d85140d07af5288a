"""How far away each pixel is."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rock_perception.config import StereoConfig
from rock_perception.events.stack import FADING_CHANNELS
from rock_perception.inference.activity import lone_edges, recently_active
from rock_perception.inference.cost_volume import MOST_DISPARITIES, coarse_match
from rock_perception.inference.model import open_model, padded

WIDEST_BRIDGE_PX = 41  # depth bridges a smooth strap, but not a silent square this wide
SEARCH_MARGIN_PX = 3


@dataclass(frozen=True)
class Depth:
    """Images of the left view, float32, and NaN where unknown."""

    disparity_px: np.ndarray
    disparity_sigma_px: np.ndarray
    focal_px: float
    baseline_m: float
    max_disparity_px: int  # how far the search went

    @cached_property
    def depth_m(self) -> np.ndarray:
        return np.float32(self.focal_px * self.baseline_m) / self.disparity_px

    @property
    def sigma_m(self) -> np.ndarray:
        return self.depth_m * self.disparity_sigma_px / self.disparity_px


class StereoMatcher:
    """Thresholds follow `config` as it changes; the model is the one that it named at first."""

    def __init__(self, config: StereoConfig) -> None:
        self.config = config
        self._network = open_model('stereo', config.model)

    def __call__(
        self, left: np.ndarray, right: np.ndarray, focal_px: float, baseline_m: float
    ) -> Depth:
        """Match two rectified event stacks of one tick."""
        config, (height, width) = self.config, left.shape[1:]
        widest_px = math.ceil(focal_px * baseline_m / config.min_range_m) + SEARCH_MARGIN_PX
        disparities = min(widest_px, width, MOST_DISPARITIES)
        known = recently_active(left, WIDEST_BRIDGE_PX)
        if not (known.any() and right.any()):
            unknown = np.full((height, width), np.nan, np.float32)
            return Depth(unknown, unknown, focal_px, baseline_m, disparities - 1)

        both = padded(left[:FADING_CHANNELS]), padded(right[:FADING_CHANNELS])
        inputs = network_inputs(*both, disparities)
        ((output,),) = self._network.run(
            None, {name: value[None] for name, value in inputs.items()}
        )
        disparity_px, log_spread = (
            cv2.resize(half, None, fx=2, fy=2)[:height, :width] for half in output
        )
        sigma_px = np.float32(math.sqrt(2)) * np.exp(log_spread)  # of a Laplace distribution

        # A plain thing has no better depth than that of its few edges.
        rough = lone_edges(left) & (sigma_px <= config.sparse_sigma_px)
        known &= rough | (sigma_px <= config.max_sigma_px)
        known &= disparity_px >= focal_px * baseline_m / config.max_range_m
        known &= disparity_px <= np.minimum(np.arange(width, dtype=np.float32), disparities - 1)
        blank = np.float32(np.nan)
        return Depth(
            np.where(known, disparity_px, blank), np.where(known, sigma_px, blank),
            focal_px, baseline_m, disparities - 1,
        )  # fmt: skip


def network_inputs(left: np.ndarray, right: np.ndarray, disparities: int) -> dict[str, np.ndarray]:
    """What the stereo network sees, in training and on the rig alike."""
    left, right = left[:FADING_CHANNELS], right[:FADING_CHANNELS]
    match = coarse_match(left, right, disparities)
    return {
        'left': left.astype(np.float32),
        'aligned_right': match.aligned_right,
        'coarse_px': match.disparity_px[None],
        'evidence': match.evidence,
    }
