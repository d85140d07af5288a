"""Hints such as a quick, honest person paints with a brush, made from a simulated roof's truth."""

import cv2
import numpy as np
from scipy import ndimage

from rock_perception.classes import Surface

MARGIN_PX = 3, 8  # left undecided on either side of an edge
WOBBLE_PX = 24  # how far the hand goes before its margin changes
SMALLEST_HOLE_PX = 2  # in radius; smaller ones are overlooked
DAB_PX = 1.5


def rough_masks(surface: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What was painted as surely rock, and as surely not rock."""
    rock = surface == Surface.ROCK
    not_rock = ~rock & (surface != Surface.UNKNOWN)
    into_rock_px, into_not_rock_px = map(ndimage.distance_transform_edt, (rock, not_rock))
    sure_rock = into_rock_px > _margin_px(rock.shape, rng)
    sure_not_rock = into_not_rock_px > _margin_px(rock.shape, rng)
    return sure_rock | _dabs(into_rock_px, sure_rock), sure_not_rock | _strokes(into_not_rock_px)


def _margin_px(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    knots = rng.uniform(*MARGIN_PX, [side // WOBBLE_PX + 2 for side in shape])
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC).clip(*MARGIN_PX)


def _strokes(depth_px: np.ndarray) -> np.ndarray:
    """A one-pixel line along the middle of each wire, cable and strap."""
    smooth = np.pad(cv2.GaussianBlur(depth_px, (0, 0), 0.8), 1, 'edge')
    middle = smooth[1:-1, 1:-1]
    sides = (smooth[:-2, 1:-1], smooth[2:, 1:-1]), (smooth[1:-1, :-2], smooth[1:-1, 2:])
    crests = [(middle > a) & (middle >= b) & (2 * middle - a - b > 0.15) for a, b in sides]
    return (crests[0] | crests[1]) & (depth_px > 0)


def _dabs(depth_px: np.ndarray, painted: np.ndarray) -> np.ndarray:
    """A dot in the middle of each hole or mesh cell that the brush did not fit into."""
    holes, _ = ndimage.label(depth_px >= SMALLEST_HOLE_PX)
    missed = np.setdiff1d(holes, np.append(holes[painted], 0))
    if not len(missed):
        return np.zeros_like(painted)
    away = np.ones_like(painted)
    away[tuple(np.transpose(ndimage.maximum_position(depth_px, holes, missed)))] = False
    return (ndimage.distance_transform_edt(away) <= DAB_PX) & (depth_px >= SMALLEST_HOLE_PX)
