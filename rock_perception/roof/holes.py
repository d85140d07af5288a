"""Open holes in straps.

The network points to a hole, but it also takes the head of a bolt for one. So the rim is measured
in the picture too, and the two must agree on a round or slotted opening that the bit fits. Rock
with much texture can hide the rim, and then the network must be sure of a flawless circle.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.roof.layers import DOT_M, DOTS, Layers
from rock_perception.roof.plans import mean_around

SPOKES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
STEP_M = 0.001
RADII_M = np.arange(64, dtype=np.float32) * STEP_M
GROWTHS = np.arange(-5, 13)  # steps from the network's outline, which tends to be too small
LARGEST_PIXEL_M = 0.0062  # through a larger one, a square bolt head looks round
LEAST_DIP = 0.3  # of the doubt, from the strap to the hole
MOST_DOUBT_INSIDE = 0.4
LEAST_DOUBT_AROUND = 0.8
MOST_PLATE_SHARE, LEAST_STRAP_SHARE = 0.05, 0.35
MOST_SQUARENESS = 0.045  # of the radius; a sharp square has 0.14
MOST_RAGGEDNESS = 0.07
LEAST_EVENNESS = 2.0  # the rim's mean contrast over its spread
GREATEST_DISAGREEMENT_M = 0.003
# For a hole whose rim is hidden:
FINE_PIXEL_M, CLEAR_RADIUS_M, CLEAR_DOUBT, ROUND_SHARE = 0.0052, 0.0125, 0.22, 0.45
SIGMA_PX = 0.38  # mostly the lag of the sensor's pixels, which no number of views averages out
SIGMA_OF_DEPTH = 0.25  # of one view's; it moves a hole along the sightline


@dataclass(frozen=True)
class Hole:
    centre_m: np.ndarray  # x and y
    radius_m: float  # the least
    sigma_m: float  # of the centre, with exact poses


def find_holes(layers: Layers, allowed: np.ndarray) -> list[Hole]:
    """`allowed` marks the cells in which to look."""
    run_x, run_y, pixel_m = np.moveaxis(layers.sightline, -1, 0)
    plates, straps = (
        mean_around(layers.classes[..., surface], layers.views > 0, 5)
        for surface in (Surface.PLATE, Surface.STRAP)
    )
    allowed = allowed & (pixel_m <= LARGEST_PIXEL_M)
    allowed &= (plates <= MOST_PLATE_SHARE) & (straps >= LEAST_STRAP_SHARE)
    if not allowed.any():
        return []
    holes = []
    for row, column in _dips(layers.doubt):
        cell = row // DOTS, column // DOTS
        outline = _outline(layers.doubt, np.array([column, row])) if allowed[cell] else None
        rim = outline and _rim(layers.picture, *outline)
        if outline and not rim and pixel_m[cell] <= FINE_PIXEL_M:
            rim = _flawless(layers.doubt, *outline)
        if rim:
            centre, radius_m = rim
            aside_m = np.sqrt(layers.variance_m2[cell]) * np.hypot(run_x[cell], run_y[cell])
            sigma_m = float(np.hypot(SIGMA_PX * pixel_m[cell], SIGMA_OF_DEPTH * aside_m))
            holes.append(Hole(layers.corner_m + (centre + 0.5) * DOT_M, radius_m, sigma_m))
    return holes


def _dips(doubt: np.ndarray) -> np.ndarray:
    """The row and column of the most rocklike dot of each small patch that steel surrounds."""
    doubt = cv2.blur(doubt, (3, 3))
    around = cv2.morphologyEx(doubt, cv2.MORPH_CLOSE, np.ones((13, 13), np.uint8))
    dips = (around - doubt > LEAST_DIP) & (around > 0.7) & (doubt < MOST_DOUBT_INSIDE + 0.1)
    dips &= doubt == cv2.erode(doubt, np.ones((9, 9), np.uint8))
    _, _, _, centres = cv2.connectedComponentsWithStats(dips.view(np.uint8))
    return np.rint(centres[1:, ::-1]).astype(int)


def _outline(doubt: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The middle of the network's hole, in dots, and the steps to its edge along each spoke."""
    for _ in range(3):
        spokes = _along_spokes(doubt, centre)
        inside, around = spokes[:, :6].mean(), spokes.max(axis=1)
        if around.min() < LEAST_DOUBT_AROUND:
            return None
        steps = (spokes > (inside + around.min()) / 2).argmax(axis=1)
        start, centre = centre, centre + _harmonics(steps * STEP_M)[1] / DOT_M
    return (start, steps) if inside < MOST_DOUBT_INSIDE else None


def _rim(
    picture: np.ndarray, centre: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, float] | None:
    """The centre and least radius of the picture's edge near an outline, if it is a hole's."""
    at = np.clip(steps[:, None] + GROWTHS, 1, len(RADII_M) - 2)
    contrast = np.take_along_axis(np.gradient(_along_spokes(picture, centre), axis=1), at, 1)
    best = abs(contrast.mean(axis=0)).argmax()
    contrast *= np.sign(contrast[:, best].mean())
    weights = np.maximum(contrast, 0) ** 4 * np.exp(-(((GROWTHS - GROWTHS[best]) / 6) ** 2)) + 1e-14
    rim_m = np.average(RADII_M[at], axis=1, weights=weights)
    is_even = contrast[:, best].mean() > LEAST_EVENNESS * contrast[:, best].std()
    return _opening(centre, rim_m) if is_even else None


def _flawless(
    doubt: np.ndarray, centre: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, float] | None:
    is_clear = _along_spokes(doubt, centre)[:, RADII_M <= CLEAR_RADIUS_M].max() < CLEAR_DOUBT
    return _opening(centre, steps * STEP_M, ROUND_SHARE) if is_clear else None


def _opening(
    centre: np.ndarray, rim_m: np.ndarray, tolerance: float = 1.0
) -> tuple[np.ndarray, float] | None:
    """The centre and least radius of a rim that is round or slotted, and lies about `centre`."""
    harmonics_m, radius_m = _harmonics(rim_m), rim_m.mean()
    _, offset_m, slot_m, _, square_m, *_ = sizes_m = np.linalg.norm(harmonics_m, axis=1)
    is_hole = (
        offset_m < GREATEST_DISAGREEMENT_M
        and square_m < tolerance * MOST_SQUARENESS * radius_m
        and np.linalg.norm(sizes_m[[3, 5, 6, 7]]) < tolerance * MOST_RAGGEDNESS * radius_m
    )
    return (centre + harmonics_m[1] / DOT_M, float(radius_m - slot_m)) if is_hole else None


def _along_spokes(plan: np.ndarray, centre: np.ndarray) -> np.ndarray:
    x, y = (
        (middle + along(SPOKES)[:, None] * RADII_M / DOT_M).astype(np.float32)
        for middle, along in zip(centre, (np.cos, np.sin), strict=True)
    )
    return cv2.remap(plan, x, y, cv2.INTER_CUBIC)


def _harmonics(rim_m: np.ndarray) -> np.ndarray:
    """The cosine and sine of each. The first shifts a circle, and the second stretches it."""
    waves = np.fft.rfft(rim_m) * 2 / len(rim_m)
    return np.column_stack([waves.real, -waves.imag])
