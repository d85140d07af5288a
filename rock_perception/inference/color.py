"""Which pixels of a colour picture are rock. It teaches the event network."""

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import SegmentationConfig
from rock_perception.inference.model import open_model, padded
from rock_perception.inference.segmentation import Segmentation

WORKING_PX = 640  # a longer side is shrunk to this, in training and in use alike
BLOCK_PX = 32
DARKEST, BRIGHTEST = 12, 252  # beyond these grey levels the camera shows nothing
WIDEST_BLANK_PX = 31  # a square this wide and all of one shade is unknown
FAINTEST_CONTRAST = 3
DEFAULTS = SegmentationConfig()


class ColorSegmenter:
    def __init__(self, model: str = '', rock_threshold: float = DEFAULTS.color_threshold) -> None:
        self.rock_threshold = rock_threshold
        self._network = open_model('color', model)

    def __call__(self, picture: np.ndarray) -> Segmentation:
        """From RGB uint8 of any size. What is not rock is all `OTHER`."""
        small, size = at_working_size(picture), picture.shape[1::-1]
        planes = padded(small.transpose(2, 0, 1), BLOCK_PX)
        (((logit,),),) = self._network.run(None, {'picture': planes[None].astype(np.float32)})
        probability = cv2.resize(
            0.5 + 0.5 * np.tanh(0.5 * logit[: len(small), : small.shape[1]]), size
        )
        known = cv2.resize(_shows_detail(small), size, interpolation=cv2.INTER_NEAREST) > 0
        classes = np.where(probability >= self.rock_threshold, Surface.ROCK, Surface.OTHER)
        return Segmentation(
            np.where(known, probability, np.float32(np.nan)), classes.astype(np.uint8) * known
        )


def at_working_size(image: np.ndarray) -> np.ndarray:
    scale = min(WORKING_PX / max(image.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def _shows_detail(picture: np.ndarray) -> np.ndarray:
    """0 in darkness, in glare, and behind a lens cap, whatever the network makes of them."""
    grey = cv2.blur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (5, 5))
    square = np.ones((WIDEST_BLANK_PX,) * 2, np.uint8)
    blank = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) < FAINTEST_CONTRAST
    blank = cv2.dilate(blank.view(np.uint8), square) > 0
    return (~blank & (grey >= DARKEST) & (grey <= BRIGHTEST)).view(np.uint8)
