"""The ideal cameras in which every result is given."""

from dataclasses import dataclass

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.transforms import rigid_motion

BASELINE_LIMITS_M = (0.01, 2.0)
MAX_TURN_DEG = 30.0
MAX_WIDENING = 1.15  # every column costs time, and a fisheye has no end of them


@dataclass(frozen=True, eq=False)
class RectifiedView:
    """One sensor, and the pinhole camera that stands in for it."""

    sensor: Camera
    camera: Camera
    rectified_from_optical: np.ndarray  # 3x3
    sensor_pixels: np.ndarray  # where the sensor sees each rectified pixel; -1 where it does not

    @property
    def optical_from_rectified(self) -> np.ndarray:
        """As a 4x4 matrix."""
        return rigid_motion(self.rectified_from_optical.T, np.zeros(3))


@dataclass(frozen=True, eq=False)
class Rectification:
    """The left view and, for a stereo pair, the right one, `baseline_m` along its x axis."""

    left: RectifiedView
    right: RectifiedView | None = None
    baseline_m: float = 0.0

    def view_from_left(self, side: str) -> np.ndarray:
        """The 4x4 matrix into the left or right view from the left one."""
        return rigid_motion(np.eye(3), np.array([-self.baseline_m if side == 'right' else 0, 0, 0]))


def rectify_single(left: Camera) -> Rectification:
    return Rectification(_view(left, _pinhole((left, np.eye(3))), np.eye(3)))


def rectify_pair(left: Camera, right: Camera, left_from_right: np.ndarray) -> Rectification:
    """Turn both cameras so that a point lies on one row in both, with no disparity at infinity."""
    check_pair(left_from_right)
    offset_m, turn = left_from_right[:3, 3], left_from_right[:3, :3]
    baseline_m = float(np.linalg.norm(offset_m))
    along = offset_m / baseline_m
    down = np.cross((0, 0, 1) + turn[:, 2], along)
    down /= np.linalg.norm(down)
    rectified_from_left = np.array([along, down, np.cross(along, down)])
    camera = _pinhole((left, rectified_from_left), (right, rectified_from_left @ turn))
    return Rectification(
        _view(left, camera, rectified_from_left),
        _view(right, camera, rectified_from_left @ turn),
        baseline_m,
    )


def check_pair(left_from_right: np.ndarray) -> None:
    offset_m, turn = left_from_right[:3, 3], left_from_right[:3, :3]
    baseline_m = float(np.linalg.norm(offset_m))
    least_cosine = np.cos(np.radians(MAX_TURN_DEG))
    if not BASELINE_LIMITS_M[0] <= baseline_m <= BASELINE_LIMITS_M[1]:
        raise InputError(
            f'The calibration puts the cameras {baseline_m:.4g} m apart. '
            'Check that it gives their positions in metres.'
        )
    if not (offset_m[0] / baseline_m >= least_cosine and turn[2, 2] >= least_cosine):
        raise InputError(
            f'The calibration puts the right camera at {np.round(offset_m, 3)} m in the left '
            'optical frame, or turns it away. Check that the cameras are not swapped, '
            'and that both frames are optical frames.'
        )


def _pinhole(*sensors: tuple[Camera, np.ndarray]) -> Camera:
    """A view at the first sensor's scale and height, as wide as the turned sensors see together.

    Undistortion widens a picture. Cropping it back would cut away what the right camera sees of
    the left one's first columns, and those would have no depth.
    """
    first = sensors[0][0]
    focal_px = float(np.sqrt(first.fx * first.fy))
    middle_rows = np.vstack([sensor.rays[sensor.height // 2] @ turn.T for sensor, turn in sensors])
    x_px, y_px = focal_px * middle_rows[:, :2].T / np.maximum(middle_rows[:, 2], 0.1)
    width = int(np.clip(round(np.ptp(x_px)) + 1, first.width, MAX_WIDENING * first.width))
    cx = (width - 1 - x_px.min() - x_px.max()) / 2
    cy = first.height // 2 - y_px[first.width // 2]
    return Camera(width, first.height, focal_px, focal_px, float(cx), float(cy))


def _view(sensor: Camera, camera: Camera, rectified_from_optical: np.ndarray) -> RectifiedView:
    pixels = sensor.pixels_of(camera, rectified_from_optical)
    return RectifiedView(sensor, camera, rectified_from_optical, pixels)
