"""A plane through the shifts of a picture's patches, of which some are wrong."""

from typing import NamedTuple

import numba
import numpy as np

LEAST_SCATTER_PX = 0.3  # patches this near to their plane are never outliers
CHANCE_PX = 6.0  # over the patches' summed certainty, this bounds a sound rig's `worst_px`


class Plane(NamedTuple):
    centre_px: float
    slope: float  # from left to right
    worst_px: float  # the greatest shift at any of the patches that agree
    patches: int  # how many do
    doubt_px: float  # what `worst_px` can reach by chance, where a few edges are all there is


@numba.njit(cache=True, nogil=True, error_model='numpy')
def fit_plane(
    places_px: np.ndarray, shifts_px: np.ndarray, certainty: np.ndarray, patch_px: int
) -> tuple[float, float, float, int, float]:
    """The fields of a `Plane`. Places count from the picture's centre."""
    x, y = places_px[:, 0], places_px[:, 1]
    # Patches that lie close together say little of a slope, which is then taken to be level.
    level = certainty.mean() * patch_px**2
    fitted_px = np.full(len(x), np.median(shifts_px))
    for _ in range(3):
        errors_px = np.abs(shifts_px - fitted_px)
        scatter_px = max(2.5 * np.median(errors_px), LEAST_SCATTER_PX)
        weights = certainty / (1 + (errors_px / scatter_px) ** 4)
        total = weights.sum()
        mean_x, mean_y = (weights * x).sum() / total, (weights * y).sum() / total
        dx, dy = weights * (x - mean_x), weights * (y - mean_y)
        xx, xy, yy = (dx * x).sum() + level, (dx * y).sum(), (dy * y).sum() + level
        along_x, along_y = (dx * shifts_px).sum(), (dy * shifts_px).sum()
        slope_x = (yy * along_x - xy * along_y) / (xx * yy - xy * xy)
        slope_y = (xx * along_y - xy * along_x) / (xx * yy - xy * xy)
        centre_px = (weights * shifts_px).sum() / total - slope_x * mean_x - slope_y * mean_y
        fitted_px = centre_px + slope_x * x + slope_y * y
    agree = np.abs(shifts_px - fitted_px) < 3 * LEAST_SCATTER_PX + 0.1 * abs(centre_px)
    worst_px = (np.abs(fitted_px) * agree).max()
    return centre_px, slope_x, worst_px, agree.sum(), CHANCE_PX / certainty.sum()
