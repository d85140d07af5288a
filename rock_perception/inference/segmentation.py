"""Which pixels are rock, and what the others are."""

from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import SegmentationConfig
from rock_perception.events.stack import PICTURE_CHANNELS
from rock_perception.inference.activity import is_moving, recently_active
from rock_perception.inference.model import open_model, padded

# The network gives logits for each block of 2x2 pixels.
ROCK = slice(0, 4)  # one for each pixel of the block
KINDS = slice(4, 9)  # what is there if it is not rock, from STRAP to OTHER
SIGNAL = 9  # whether the events there come from a moving picture, and not from noise or flicker
OUTPUT_CHANNELS = 10
SURE_SIGNAL = 2.5  # a chance of 92%; at even odds, thick dust under a flickering lamp gets through
WIDEST_GAP_PX = 15  # a square this wide with no recent event is unknown, whatever the network says


@dataclass(frozen=True)
class Segmentation:
    rock_probability: np.ndarray  # float32; NaN where unknown
    classes: np.ndarray  # uint8 values of Surface

    @property
    def rock_mask(self) -> np.ndarray:
        """255 for rock, and 0 for anything else, unknown included."""
        return (self.classes == Surface.ROCK.value).view(np.uint8) * np.uint8(255)


class Segmenter:
    """Thresholds follow `config` as it changes; the model is the one that it named at first."""

    def __init__(self, config: SegmentationConfig) -> None:
        self.config = config
        self._network = open_model('segmentation', config.model)

    def __call__(self, stack: np.ndarray) -> Segmentation:
        active = recently_active(stack, WIDEST_GAP_PX)
        # In the fading picture of a rig that has just stopped, steel starts to look like rock.
        if not (active.any() and is_moving(stack)):
            classes = np.zeros(active.shape, np.uint8)
            return Segmentation(np.full(active.shape, np.nan, np.float32), classes)
        pictures = padded(stack[:PICTURE_CHANNELS]).astype(np.float32)
        ((logits,),) = self._network.run(None, {'stack': pictures[None]})
        rock = 0.5 + 0.5 * np.tanh(0.5 * logits[ROCK])
        kinds = _likeliest(logits[KINDS]) + np.uint8(Surface.STRAP)
        return Segmentation(
            *_decide(rock, kinds, logits[SIGNAL], active, self.config.rock_threshold)
        )


def _likeliest(logits: np.ndarray) -> np.ndarray:
    """The argmax over planes, which NumPy would take a pixel at a time."""
    greatest, index = logits.max(axis=0), np.zeros(logits.shape[1:], np.uint8)
    for plane, logit in enumerate(logits):
        np.maximum(index, (logit == greatest) * np.uint8(plane), out=index)
    return index


@numba.njit(cache=True, nogil=True)
def _decide(
    rock: np.ndarray, kinds: np.ndarray, signal: np.ndarray, active: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """From blocks to each pixel's probability of rock, and its class."""
    probability = np.full(active.shape, np.nan, np.float32)
    classes = np.zeros(active.shape, np.uint8)
    for y in range(active.shape[0]):
        for x in range(active.shape[1]):
            row, column = y >> 1, x >> 1
            if active[y, x] and signal[row, column] > SURE_SIGNAL:
                chance = probability[y, x] = rock[2 * (y & 1) + (x & 1), row, column]
                classes[y, x] = Surface.ROCK.value if chance >= threshold else kinds[row, column]
    return probability, classes
