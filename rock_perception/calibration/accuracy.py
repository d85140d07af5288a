"""What a fit means for stereo depth."""

from dataclasses import dataclass

import numpy as np

from rock_perception.calibration.adjustment import UNKNOWNS, Fit, Mounted, rms
from rock_perception.calibration.views import seen_by, shared_pixels
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.geometry.transforms import moved

RANGES_M = (1.0, 2.0, 5.0, 10.0)
MATCHING_PX = 0.2
DRAWS = 60

Pair = tuple[Mounted, Mounted]


@dataclass(frozen=True)
class DepthError:
    """Root mean squares, over what both cameras see."""

    range_m: float
    calibration_m: float
    matching_m: float

    @property
    def total_m(self) -> float:
        return float(np.hypot(self.calibration_m, self.matching_m))


@dataclass(frozen=True)
class StereoAccuracy:
    baseline_m: float
    epipolar_px: float  # between a corner's rows in the two rectified pictures
    depth_errors: list[DepthError]


def stereo_accuracy(fit: Fit) -> StereoAccuracy:
    """Depth errors come from other calibrations that the same corners would have allowed."""
    left, right = pair = fit.cameras['left'], fit.cameras['right']
    rectified = rectify_pair(left.camera, right.camera, np.linalg.inv(right.camera_from_first))
    focal_px, baseline_m = rectified.left.camera.fx, rectified.baseline_m
    corners = [
        shared_pixels(view['left'], right.in_step(view['right']))
        for view in seen_by(fit.views, 'left', 'right').values()
    ]
    turn = rectified.left.rectified_from_optical
    in_left, in_right = (
        rays @ turn.T for rays in _rays(pair, *map(np.vstack, zip(*corners, strict=True)))
    )
    rows_apart = in_left[:, 1] / in_left[:, 2] - in_right[:, 1] / in_right[:, 2]
    others = _likely_pairs(fit)
    depth_errors = [
        DepthError(
            range_m,
            rms(np.array([depth_error_m(pair, other, range_m) for other in others])),
            range_m**2 * MATCHING_PX / (focal_px * baseline_m),
        )
        for range_m in RANGES_M
    ]
    return StereoAccuracy(baseline_m, focal_px * rms(rows_apart), depth_errors)


def depth_error_m(true: Pair, believed: Pair, range_m: float) -> float:
    """For a wall that one pair sees, and that is measured with another pair's calibration."""
    left, right = true
    in_left = (np.mgrid[:12, :9].T.reshape(-1, 2) + 0.5) / (12, 9) * left.camera.size
    points_m = range_m * left.camera.rays_at(in_left)
    in_right = right.camera.project(moved(points_m, right.camera_from_first))
    both = in_right[:, 0] >= 0
    if not both.any():
        return np.nan
    a, b = _rays(believed, in_left[both], in_right[both])
    offset_m = np.linalg.inv(believed[1].camera_from_first)[:3, 3]
    # The rays meet as seen from above, as they do for a matcher that searches along rows.
    depths_m = np.cross(offset_m, b)[:, 1] / np.cross(a, b)[:, 1]
    return rms(depths_m - range_m)


def _rays(pair: Pair, in_left: np.ndarray, in_right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in the left camera's frame."""
    left, right = pair
    right_rays = right.camera.rays_at(in_right) @ right.camera_from_first[:3, :3]
    return left.camera.rays_at(in_left), right_rays


def _likely_pairs(fit: Fit) -> list[Pair]:
    left, right = fit.cameras['left'], fit.cameras['right']
    covariance = fit.covariance[: 2 * UNKNOWNS, : 2 * UNKNOWNS]
    sigmas = np.sqrt(np.diag(covariance))  # which span twelve powers of ten
    draws = sigmas * np.random.default_rng(0).multivariate_normal(
        0 * sigmas, covariance / np.outer(sigmas, sigmas), DRAWS, check_valid='ignore'
    )
    return [
        (left.with_unknowns(left.unknowns + a), right.with_unknowns(right.unknowns + b))
        for a, b in draws.reshape(DRAWS, 2, UNKNOWNS)
    ]
