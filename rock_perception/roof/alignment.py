"""Checking each pose against the pictures: a view should land where the map already has it."""

from collections import deque
from dataclasses import dataclass
from statistics import median_low

import cv2
import numpy as np

from rock_perception.roof.fusion import as_seen
from rock_perception.roof.layers import CELL_M, DOT_M, Layers
from rock_perception.roof.view import Sight

PATCH_CELLS = 32  # 0.8 m of roof, in the middle of the view
REACH_DOTS = 10
SHIFTS = np.arange(-REACH_DOTS, REACH_DOTS + 1)
NEARNESS = 1 - 0.3 * np.hypot(SHIFTS, SHIFTS[:, None]) / REACH_DOTS  # a small shift is likelier
MARGIN = np.ones((9, 9), np.uint8)
DOUBT_WEIGHT = 2.0
LEAST_LOOKS = 1.8
LEAST_OVERLAP = 0.2  # of the patch
LEAST_LIKENESS = 0.2  # two unrelated patches reach about 0.1
REMEMBERED_FITS = 25
RAYLEIGH_MEDIAN = 1.177  # the median length of a shift whose x and y each have a deviation of 1
OWN_MISFIT_PX = 0.5  # events lag the picture, so even exact poses are off by this much
CORRECTED_SHARE = 0.85  # the rest lets the map follow odometry that drifts


@dataclass(frozen=True)
class Fit:
    shift_m: np.ndarray  # along x and y, to put the view on the map
    likeness: float

    @property
    def matches(self) -> bool:
        return self.likeness >= LEAST_LIKENESS


def fit_to_map(
    layers: Layers, sight: Sight, map_from_camera: np.ndarray, middle_m: np.ndarray,
    by_rock_alone: bool,
) -> Fit | None:  # fmt: skip
    """None where the view and the map share too little about `middle_m` to tell.

    A likeness `by_rock_alone` proves more, since a strap is alike all along.
    """
    first = np.rint(middle_m / CELL_M - layers.corner - PATCH_CELLS / 2).astype(int)
    left, top = np.clip(first, 0, len(layers.views) - PATCH_CELLS)
    patch = layers.part((slice(top, top + PATCH_CELLS), slice(left, left + PATCH_CELLS)))
    rock, picture = as_seen(patch, sight, map_from_camera)
    doubt = np.where(rock >= 0, 1 - rock, np.float32(0))
    shared = cv2.erode(((rock >= 0) & (patch.looks >= LEAST_LOOKS)).view(np.uint8), MARGIN)
    if cv2.countNonZero(shared) < LEAST_OVERLAP * shared.size:
        return None
    # The picture proves a match. But it trails a ghost, which moves it when the motion turns, and
    # the network's doubt does not.
    by_picture = _likeness(picture, patch.picture, shared)
    by_doubt = _likeness(cv2.sqrt(abs(doubt)), cv2.sqrt(patch.doubt), shared)
    likeness = by_picture + DOUBT_WEIGHT * by_doubt
    likely = (likeness * NEARNESS)[1:-1, 1:-1]
    row, column = np.add(np.unravel_index(likely.argmax(), likely.shape), 1)
    x = SHIFTS[column] + _summit(*likeness[row, column - 1 : column + 2])
    y = SHIFTS[row] + _summit(*likeness[row - 1 : row + 2, column])
    if by_rock_alone:
        bare = (np.maximum(doubt, patch.doubt) < 0.5).view(np.uint8)
        by_picture = _likeness(picture, patch.picture, shared * cv2.erode(bare, MARGIN))
    return Fit(np.array([x, y]) * DOT_M, float(by_picture.max()))


def _likeness(new: np.ndarray, old: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The correlation of their detail, at each of SHIFTS down and across."""
    new, old = (
        (cv2.GaussianBlur(plan, (0, 0), 1.0) - cv2.blur(plan, (11, 11))) * shared
        for plan in (new, old)
    )
    spectra = cv2.mulSpectrums(cv2.dft(old), cv2.dft(new), 0, conjB=True)
    sums = cv2.idft(spectra, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT)
    return sums[np.ix_(SHIFTS, SHIFTS)] / (cv2.norm(old) * cv2.norm(new) + 1e-9)


def _summit(before: float, at: float, after: float) -> float:
    return float(np.clip((after - before) / max(2 * (2 * at - before - after), 1e-9), -1, 1))


class PoseNoise:
    """How far off the poses are on the roof, judged by the shifts that their views have needed."""

    def __init__(self, sigma_m: float = 0.0) -> None:
        past_m = [RAYLEIGH_MEDIAN * sigma_m] * (REMEMBERED_FITS if sigma_m else 1)
        self._misfits_m = deque(past_m, REMEMBERED_FITS)
        self.sigma_m = sigma_m  # along one axis

    def correction_m(self, shift_m: np.ndarray, pixel_m: float) -> np.ndarray:
        """Takes note of a shift, and gives as much of it as is likely to be the pose's fault."""
        self._misfits_m.append(float(np.linalg.norm(shift_m)))
        # The median, because a view now and then fits the wrong wire of a mesh.
        lasting_m = min(list(self._misfits_m)[-3:])  # but three in a row are no chance
        variance_m2 = (max(median_low(self._misfits_m), lasting_m) / RAYLEIGH_MEDIAN) ** 2
        own_m2 = (OWN_MISFIT_PX * pixel_m) ** 2
        self.sigma_m = float(np.sqrt(max(variance_m2 - own_m2, 0)))
        return CORRECTED_SHARE * shift_m * self.sigma_m**2 / (self.sigma_m**2 + own_m2)
