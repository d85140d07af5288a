"""Keep-out zones, such as the roof over a boom."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.roof.layers import CELL_M, Layers
from rock_perception.roof.plans import as_dots
from rock_perception.roof.rules import POSE_SIGMAS
from rock_perception.roof.survey import Survey
from rock_perception.roof.verdicts import Verdict

MOST_CORNERS = 1000
FARTHEST_M = 1e6


def checked_points(given: object, what: str) -> np.ndarray:
    problem = InputError(f'{what} needs 1 to {MOST_CORNERS} points, each a finite x, y and z in m.')
    try:
        points_m = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise problem from error
    if points_m.shape[1:] != (3,) or not 0 < len(points_m) <= MOST_CORNERS:
        raise problem
    if not (abs(points_m) < FARTHEST_M).all():
        raise problem
    return points_m


def without_zones(survey: Survey, zones_m: Sequence[np.ndarray], plate_size_m: float) -> Survey:
    """`zones_m` holds the x and y of each zone's corners. No plate may reach into one."""
    if not zones_m:
        return survey
    reach_m = plate_size_m / 2 + POSE_SIGMAS * survey.pose_sigma_m
    inside, kept_out = _kept_out(survey.layers, zones_m, reach_m), np.uint8(Verdict.KEPT_OUT)
    return replace(survey, verdicts=np.where(as_dots(inside), kept_out, survey.verdicts))


def _kept_out(layers: Layers, zones_m: Sequence[np.ndarray], reach_m: float) -> np.ndarray:
    """Each zone is the convex hull of its corners."""
    inside = np.zeros(layers.views.shape, bool)
    for corners_m in zones_m:
        # A convex shape is where no direction reaches farther than one of its corners does.
        hull = cv2.convexHull(corners_m.astype(np.float32), returnPoints=False)
        outline_m = corners_m[hull.ravel().astype(int)]
        dx_m, dy_m = (np.roll(outline_m, 1, axis=0) - outline_m).T
        normals = np.append(np.arctan2(-dx_m, dy_m), np.arange(8) * np.pi / 4)
        (x_m, y_m), within = layers.axes_m(), np.ones_like(inside)
        for cos, sin in zip(np.cos(normals), np.sin(normals), strict=True):
            within &= x_m * cos + y_m * sin <= (outline_m @ (cos, sin)).max() + reach_m + CELL_M
        inside |= within
    return inside
