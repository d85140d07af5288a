"""Which pixels are rock, and what the others are."""

from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import SegmentationConfig
from rock_perception.events.stack import PICTURE_CHANNELS
from rock_perception.events.windows import tick_holding
from rock_perception.inference.activity import is_moving, recently_active
from rock_perception.inference.model import open_model, padded

# The network gives logits for each block of 2x2 pixels.
ROCK = slice(0, 4)  # one for each pixel of the block
KINDS = slice(4, 9)  # what is there if it is not rock, from STRAP to OTHER
SIGNAL = 9  # whether the events there come from a moving picture, and not from noise or flicker
OUTPUT_CHANNELS = 10
SURE_SIGNAL = 2.5  # a chance of 92%; at even odds, thick dust under a flickering lamp gets through
WIDEST_GAP_PX = 15  # a square this wide with no recent event is unknown, whatever the network says
MIRRORS = ((1, 1), (-1, -1), (1, -1), (-1, 1))  # steps through the rows and the columns


@dataclass(frozen=True)
class Segmentation:
    rock_probability: np.ndarray  # float32; NaN where unknown
    classes: np.ndarray  # uint8 values of Surface

    @property
    def rock_mask(self) -> np.ndarray:
        """255 for rock, and 0 for anything else, unknown included."""
        return (self.classes == Surface.ROCK.value).view(np.uint8) * np.uint8(255)


@dataclass(frozen=True)
class Chances:
    """What each pixel may be, before a threshold decides."""

    rock: np.ndarray  # float32; NaN where unknown
    otherwise: np.ndarray  # uint8 values of Surface: what it is if not rock

    def decided(self, threshold: float) -> Segmentation:
        is_rock, is_other = self.rock >= threshold, self.rock < threshold  # NaN is neither
        classes = is_rock * np.uint8(Surface.ROCK) + is_other * self.otherwise
        return Segmentation(self.rock, classes)


class Segmenter:
    """Thresholds follow `config` as it changes; the model is the one that it named at first."""

    def __init__(self, config: SegmentationConfig) -> None:
        self.config = config
        self._network = open_model('segmentation', config.model)

    def __call__(self, stack: np.ndarray) -> Segmentation:
        """From one view alone."""
        return self.chances(stack).decided(self.config.rock_threshold)

    def chances(self, stack: np.ndarray, stamp_ns: int = 0) -> Chances:
        """Each tick is mirrored in another way, so that the errors of successive ticks differ."""
        active = recently_active(stack, WIDEST_GAP_PX)
        # In the fading picture of a rig that has just stopped, steel starts to look like rock.
        if not (active.any() and is_moving(stack)):
            return Chances(np.full(active.shape, np.nan, np.float32), np.zeros_like(stack[0], 'u1'))
        rows, columns = MIRRORS[tick_holding(stamp_ns) % len(MIRRORS)]
        pictures = padded(stack[:PICTURE_CHANNELS])[None, :, ::rows, ::columns]
        ((logits,),) = self._network.run(None, {'stack': pictures.astype(np.float32)})
        rock = (0.5 + 0.5 * np.tanh(0.5 * logits[ROCK])).reshape(2, 2, *logits.shape[1:])
        np.copyto(rock, np.nan, where=logits[SIGNAL] <= SURE_SIGNAL)
        kinds = _likeliest(logits[KINDS]) + np.uint8(Surface.STRAP)
        rock, kinds = rock[::rows, ::columns, ::rows, ::columns], kinds[::rows, ::columns]
        return Chances(*_pixels(rock.copy(), kinds.copy(), active))


def _likeliest(logits: np.ndarray) -> np.ndarray:
    """The argmax over planes, which NumPy would take a pixel at a time."""
    greatest, index = logits.max(axis=0), np.zeros(logits.shape[1:], np.uint8)
    for plane, logit in enumerate(logits):
        np.maximum(index, (logit == greatest) * np.uint8(plane), out=index)
    return index


@numba.njit(cache=True, nogil=True)
def _pixels(
    rock: np.ndarray, kinds: np.ndarray, active: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From blocks to pixels."""
    chance, kind = np.empty(active.shape, np.float32), np.empty(active.shape, np.uint8)
    for y in range(active.shape[0]):
        for x in range(active.shape[1]):
            chance[y, x] = rock[y & 1, x & 1, y >> 1, x >> 1] if active[y, x] else np.nan
            kind[y, x] = kinds[y >> 1, x >> 1]
    return chance, kind
