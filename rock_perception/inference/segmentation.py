"""Which pixels are rock, and what the others are."""

from dataclasses import dataclass

import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import SegmentationConfig


@dataclass(frozen=True)
class Segmentation:
    rock_probability: np.ndarray  # float32; NaN where unknown
    classes: np.ndarray  # uint8 values of Surface

    @property
    def rock_mask(self) -> np.ndarray:
        """255 for rock, and 0 for anything else, unknown included."""
        return (self.classes == Surface.ROCK.value).view(np.uint8) * np.uint8(255)


class Segmenter:
    def __init__(self, config: SegmentationConfig) -> None:
        self.config = config

    def __call__(self, stack: np.ndarray) -> Segmentation:
        shape = stack.shape[1:]
        return Segmentation(np.full(shape, np.nan, np.float32), np.zeros(shape, np.uint8))
