"""Hints from a paint program: a trimap, or two rough masks."""

from pathlib import Path

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.image_files import as_mask, brightness, read_rgba
from rock_perception.labelling.hints import Hints

BLACK, WHITE = 25, 230  # as pymatting reads a trimap; JPEG ripples stay within these
SAME_COLOR = 16  # in any channel, so that a copy may be saved as a JPEG
LEAST_PAINT_SHARE = 0.05
MOST_OVERLAP = 0.5


def read_trimap(path: Path, rgb: np.ndarray) -> Hints:
    """White is rock and black is not. Grey, coloured and transparent pixels are undecided."""
    rgba = read_rgba(path, rgb.shape[1::-1])
    lightest, opaque = brightness(rgba), rgba[..., 3] > 127
    if 0 < lightest.max() < 64:
        rock = as_mask(rgba, path)  # 0 and 1
        return Hints(rock, ~rock)
    hints = Hints(opaque & _is_white(rgba), opaque & (lightest <= BLACK))
    greys = lightest[hints.undecided & opaque]
    if len(greys) > opaque.size / 2 and np.mean(abs(greys - np.median(greys)) < 4) < 0.5:
        raise InputError(f'{path} looks like a photograph. Paint it white, black and grey.')
    if hints.undecided.all():
        raise InputError(f'{path} has no white and no black. Paint rock white, and the rest black.')
    return hints


def read_rough_masks(rock_path: Path, not_rock_path: Path, rgb: np.ndarray) -> Hints:
    """Each is a plain mask, or a copy of the image with everything else erased or painted out."""
    (rock, _), (not_rock, hidden) = (_marked(path, rgb) for path in (rock_path, not_rock_path))
    if np.sum(rock & not_rock) >= MOST_OVERLAP * np.sum(rock | not_rock):
        raise InputError(
            f'{rock_path} and {not_rock_path} mark much the same pixels. Leave only rock in the '
            'first, and only what is not rock in the second.'
        )
    # A gleaming wire on white paint may or may not have been left in. It must not become rock.
    featureless = _is_white(rgb) | (brightness(rgb) <= BLACK)
    return Hints.of(rock, not_rock | (hidden & featureless & ~rock))


def _marked(path: Path, rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What the file marks, and where it cannot say because the image has the paint's colour."""
    rgba = read_rgba(path, rgb.shape[1::-1])
    copy, opaque = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), rgba[..., 3] > 127
    unchanged = brightness(cv2.absdiff(copy, rgb)) <= SAME_COLOR
    # Black paint over a shadow changes nothing, and must not count as left in.
    unpainted = opaque & ~_paint(copy, opaque & ~unchanged)
    left_in = unpainted & unchanged
    if left_in.sum() > unpainted.sum() / 2 and copy[left_in].std(axis=0).max() > 0:
        return left_in, opaque & unchanged & ~unpainted
    return as_mask(rgba, path), np.zeros_like(opaque)


def _is_white(pixels: np.ndarray) -> np.ndarray:
    return brightness(~pixels) <= 255 - WHITE


def _paint(copy: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """All pixels of the flat colours that make up the changes."""
    codes, counts = np.unique(copy[changed] @ np.array([1 << 16, 1 << 8, 1]), return_counts=True)
    painted = np.zeros_like(changed)
    for code in codes[counts > LEAST_PAINT_SHARE * counts.sum()]:
        color = np.array([code >> 16, code >> 8 & 255, code & 255], float)
        painted |= cv2.inRange(copy, color - SAME_COLOR, color + SAME_COLOR) > 0
    return painted
