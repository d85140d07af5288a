"""What the networks learn from, whether simulated or recorded."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

JUST_VISIBLE = 32  # the value of `signal` where motion can just be told from noise


@dataclass(frozen=True)
class ColorSample:
    picture: np.ndarray  # RGB
    surface: np.ndarray  # UNKNOWN where there is no label


@dataclass(frozen=True)
class EventSample:
    left: np.ndarray  # event stack
    surface: np.ndarray  # UNKNOWN where there is no label
    signal: np.ndarray  # uint8: how much the picture of the roof really changed
    right: np.ndarray | None = None
    disparity_px: np.ndarray | None = None  # NaN in holes
    seen_by_both: np.ndarray | None = None
    simulated: bool = True  # a recorded sample's labels say only rock or not, and have gaps


Sample = ColorSample | EventSample
# A day's samples do not fit in memory, so each is read when it is needed.
LazySample = Callable[[], Sample]


def window(
    shape: tuple[int, ...], size: tuple[int, int], rng: np.random.Generator
) -> Callable[[np.ndarray], np.ndarray]:
    """Gives a function that cuts one random part, turned and mirrored, out of any such image."""
    top, left = (
        rng.integers(max(side - part, 0) + 1) for side, part in zip(shape, size, strict=True)
    )
    rows, columns = rng.choice([1, -1], 2)
    turned = rng.random() < 0.5

    def cut(image: np.ndarray) -> np.ndarray:
        part = filled_out(image[..., top : top + size[0], left : left + size[1]], size)
        part = part[..., ::rows, ::columns]
        return np.ascontiguousarray(part.swapaxes(-1, -2) if turned else part)

    return cut


def filled_out(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """With zeros to at least this size, for a sensor that is smaller than a crop."""
    missing = [(0, max(part - side, 0)) for part, side in zip(size, image.shape[-2:], strict=True)]
    if missing == [(0, 0), (0, 0)]:
        return image
    return np.pad(image, [(0, 0)] * (image.ndim - 2) + missing)
