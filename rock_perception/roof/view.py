"""What the map is given at each tick."""

from dataclasses import dataclass

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class View:
    """One tick, in the rectified left camera. Whatever is missing at this tick is None."""

    stamp_ns: int
    live: bool  # both cameras are sending, if only noise
    camera: Camera | None = None
    rig_from_camera: np.ndarray | None = None  # 4x4
    odom_from_camera: np.ndarray | None = None  # 4x4, at `stamp_ns`
    depth_m: np.ndarray | None = None
    sigma_m: np.ndarray | None = None
    rock_probability: np.ndarray | None = None
    classes: np.ndarray | None = None
    stack: np.ndarray | None = None  # the left event stack
    right_stack: np.ndarray | None = None
    baseline_m: float = 0.0
    lost_calibration: bool = False
    expects_poses: bool = False  # there is odometry, whether or not it has placed this tick
    rig_frame: str = ''  # where the rig has no centre, the frame that stands in for it

    def __post_init__(self) -> None:
        for name in 'depth_m', 'sigma_m', 'rock_probability', 'classes', 'stack', 'right_stack':
            image, camera = getattr(self, name), self.camera
            if camera and image is not None and image.shape[-2:] != (camera.height, camera.width):
                raise InputError(
                    f'{name} has the shape {image.shape}, but the camera is {camera.width}x'
                    f'{camera.height}. Give the map the images and the camera of one tick.'
                )
        for name in 'rig_from_camera', 'odom_from_camera':
            if (pose := getattr(self, name)) is not None and not is_rigid(pose):
                raise InputError(f'{name} is not a rigid 4x4 transform. Check its source in TF.')

    def sight(self) -> 'Sight | None':
        """None unless every image is there."""
        images = self.depth_m, self.sigma_m, self.rock_probability, self.classes, self.stack
        if self.camera is None or any(image is None for image in (*images, self.right_stack)):
            return None
        given = self.stamp_ns, self.camera, *images, self.right_stack, self.baseline_m
        return Sight(*given)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Sight:
    """A view that lacks no image."""

    stamp_ns: int
    camera: Camera
    depth_m: np.ndarray
    sigma_m: np.ndarray
    rock_probability: np.ndarray
    classes: np.ndarray
    stack: np.ndarray
    right_stack: np.ndarray
    baseline_m: float

    def known_depths_m(self) -> tuple[np.ndarray, float]:
        """An even sample of the pixels that have a depth and a class, and their share of all."""
        depths_m = self.depth_m[::8, ::8]
        known = np.isfinite(depths_m + self.rock_probability[::8, ::8]) & (depths_m > 0)
        return depths_m[known], np.count_nonzero(known) / known.size


def is_rigid(pose: np.ndarray) -> bool:
    if pose.shape != (4, 4) or not (abs(pose) < 1e8).all():
        return False
    turn = pose[:3, :3]
    return bool(abs(turn @ turn.T - np.eye(3)).max() < 1e-3 and np.linalg.det(turn) > 0)
