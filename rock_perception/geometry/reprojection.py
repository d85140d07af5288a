"""The L515's depth and colour, as a rectified event camera would see them."""

from dataclasses import replace

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rasterizer import draw_depth
from rock_perception.geometry.transforms import rigid_motion

# Neighbouring depths belong to one surface if they differ by no more than this slope (about 80
# degrees) explains, plus the sensor's noise.
STEEPEST_SLOPE = 6.0
NOISE_M = 0.02
NEAREST_SURFACE_M = 0.25  # the L515 measures nothing nearer


class Reprojector:
    """Carries depth images into a pinhole camera. It keeps no state, so threads may share it."""

    def __init__(self, depth_camera: Camera, target: Camera, target_from_depth: np.ndarray) -> None:
        self.depth_camera, self.target = depth_camera, target
        ideal = replace(depth_camera, model='plumb_bob', distortion=(0.0,) * 5)
        self._straightening = (
            None if depth_camera.is_pinhole else depth_camera.pixels_of(ideal, np.eye(3))
        )
        warp = target.matrix @ target_from_depth[:3]
        warp[:, :3] = warp[:, :3] @ np.linalg.inv(ideal.matrix)
        self._warp = warp.astype(np.float32)

    def depth(self, depth_m: np.ndarray) -> np.ndarray:
        """From metres with NaN or 0 where unmeasured, to float32 metres with NaN where unseen."""
        _check_size('depth', depth_m, self.depth_camera)
        depth_m = np.ascontiguousarray(depth_m, np.float32)
        if self._straightening is not None:
            depth_m = cv2.remap(depth_m, self._straightening, None, cv2.INTER_NEAREST)
        nearness = np.zeros((self.target.height, self.target.width), np.float32)
        draw_depth(depth_m, self._warp, _step_share(self.depth_camera), NOISE_M, nearness)
        nearness[nearness == 0] = np.nan
        return np.reciprocal(nearness, out=nearness)


class ColorSampler:
    """Paints a pinhole camera's depth image with the colours that another camera saw."""

    def __init__(self, color_camera: Camera, target: Camera, color_from_target: np.ndarray) -> None:
        self.color_camera, self.target = color_camera, target
        turn, shift_m = color_from_target[:3, :3], color_from_target[:3, 3]
        self._rays = _planes(target.rays @ turn.T)
        self._shift_m = _planes(shift_m[None, None])
        # Averaging first keeps fine texture, such as mesh, from aliasing in the coarser target.
        self._shrink = max(1, int(color_camera.fx / target.fx))
        # What is hidden depends only on where the colour camera stands. So it is judged by the
        # target itself, moved there, with a margin for the parallax.
        moved_from_target = rigid_motion(np.eye(3), turn.T @ shift_m)
        parallax_px = target.fx * np.linalg.norm(shift_m) / NEAREST_SURFACE_M
        margin = int(min(parallax_px, target.width)) + 1
        moved = replace(
            target, width=target.width + 2 * margin, height=target.height + 2 * margin,
            cx=target.cx + margin, cy=target.cy + margin,
        )  # fmt: skip
        self._moved = Reprojector(target, moved, moved_from_target)
        self._target_rays = _planes(target.rays)
        self._move_m = _planes(moved_from_target[None, None, :3, 3])

    def __call__(self, color_image: np.ndarray, target_depth_m: np.ndarray) -> np.ndarray:
        """An image of the target's size, black where the colour camera did not see the surface."""
        image, seen = self._sample(color_image, target_depth_m)
        return cv2.copyTo(image, seen.view(np.uint8), np.zeros_like(image))

    def carry(self, plane: np.ndarray, target_depth_m: np.ndarray) -> np.ndarray:
        """The same for one number a pixel, such as a probability: float32, and NaN where unseen."""
        values, seen = self._sample(plane.astype(np.float32, copy=False), target_depth_m)
        return np.where(seen, values, np.float32(np.nan))

    def _sample(
        self, color_image: np.ndarray, target_depth_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        _check_size('colour', color_image, self.color_camera)
        _check_size('reprojected depth', target_depth_m, self.target)
        measured = np.isfinite(target_depth_m) & (target_depth_m > 0)
        depth_m = np.where(measured, target_depth_m, np.nan).astype(np.float32, copy=False)
        pixels = self.color_camera.project(np.moveaxis(self._rays * depth_m + self._shift_m, 0, -1))
        seen = (pixels[..., 0] > -1) & ~self._hidden(depth_m)
        if self._shrink > 1:
            scale = 1 / self._shrink
            color_image = cv2.resize(color_image, None, None, scale, scale, cv2.INTER_AREA)
            pixels = (pixels + 0.5) * scale - 0.5
        image = cv2.remap(color_image, pixels, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return image, seen

    def _hidden(self, depth_m: np.ndarray) -> np.ndarray:
        points = self._target_rays * depth_m + self._move_m
        pixels = self._moved.target.project(np.moveaxis(points, 0, -1))
        front_m = cv2.remap(self._moved.depth(depth_m), pixels, None, cv2.INTER_NEAREST)
        return points[2] > front_m * (1 + _step_share(self.target)) + NOISE_M


def _step_share(camera: Camera) -> float:
    return STEEPEST_SLOPE / min(camera.fx, camera.fy)


def _planes(vectors: np.ndarray) -> np.ndarray:
    """An image of vectors as one image for each axis, on which NumPy is much faster."""
    return np.ascontiguousarray(np.moveaxis(vectors, -1, 0), np.float32)


def _check_size(name: str, image: np.ndarray, camera: Camera) -> None:
    if image.shape[1::-1] != camera.size:
        raise InputError(
            f'The {name} image is {"x".join(map(str, image.shape[1::-1]))}, but its calibration is '
            f'for {camera.width}x{camera.height}. Calibrate at the size that the camera sends.'
        )
