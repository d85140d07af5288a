"""What is surely rock, and what surely is not. Matting decides the rest."""

from typing import NamedTuple

import cv2
import numpy as np

MARGIN_SHARE = 1 / 160  # of the longer side: how far an outline may be off
LEAST_MARGIN_PX = 2
MODEL_IS_SURE = 0.8


class Hints(NamedTuple):
    rock: np.ndarray
    not_rock: np.ndarray

    @classmethod
    def of(cls, rock: np.ndarray, not_rock: np.ndarray) -> 'Hints':
        """What is claimed for both is undecided."""
        return cls(rock & ~not_rock, not_rock & ~rock)

    @property
    def undecided(self) -> np.ndarray:
        return ~(self.rock | self.not_rock)

    def alpha(self, guess: float | np.ndarray) -> np.ndarray:
        return np.where(self.undecided, guess, self.rock).astype(np.float32)


def hints_from_probability(rock_probability: np.ndarray) -> Hints:
    """A model's proposal. Where it sees nothing, as in darkness or glare, there is no rock."""
    unseen, probability = np.isnan(rock_probability), np.nan_to_num(rock_probability)
    return Hints(core(probability > MODEL_IS_SURE), core(probability < 0.5) | unseen)


def core(region: np.ndarray) -> np.ndarray:
    """A region without its rim, which may be wrong. Wires and small holes keep their middles."""
    margin_px = max(round(MARGIN_SHARE * max(region.shape)), LEAST_MARGIN_PX)
    depth_px = distance_px(~region)
    deepest_near_px = cv2.dilate(depth_px, square(2 * margin_px))
    return depth_px > np.minimum(0.6 * deepest_near_px, margin_px)


def distance_px(to: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~to).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)


def square(radius_px: int) -> np.ndarray:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)
