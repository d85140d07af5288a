"""A camera's lens: from pixels to rays and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

LensModel = Literal['plumb_bob', 'rational_polynomial', 'equidistant']
COEFFICIENTS: dict[LensModel, tuple[str, ...]] = {
    'plumb_bob': ('k1', 'k2', 'p1', 'p2', 'k3'),
    'rational_polynomial': ('k1', 'k2', 'p1', 'p2', 'k3', 'k4', 'k5', 'k6'),
    'equidistant': ('k1', 'k2', 'k3', 'k4'),
}
WIDEST_RAY_DEG = 85.0

_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)


@dataclass(frozen=True)
class Camera:
    """Intrinsics, in pixels. With no distortion it is a pinhole."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: LensModel = 'plumb_bob'
    distortion: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def is_pinhole(self) -> bool:
        return self.model != 'equidistant' and not any(self.distortion)

    @cached_property
    def rays(self) -> np.ndarray:
        """Each pixel's direction, scaled to z = 1, as (height, width, 3) float32."""
        return self.rays_at(np.mgrid[: self.width, : self.height].T).astype(np.float32)

    def rays_at(self, pixels: np.ndarray) -> np.ndarray:
        """The directions of (..., 2) pixels, scaled to z = 1, as (..., 3)."""
        listed = np.ascontiguousarray(pixels, float).reshape(-1, 1, 2)
        lens = self.matrix, np.array(self.distortion)
        if self.model == 'equidistant':
            xy = cv2.fisheye.undistortPoints(listed, *lens)
        else:
            xy = cv2.undistortImagePoints(listed, *lens, None, _UNTIL_EXACT)
            xy = (xy - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([xy.reshape(pixels.shape), np.ones((*pixels.shape[:-1], 1))], -1)

    def project_unclipped(self, points: np.ndarray) -> np.ndarray:
        """The lens's formula alone, which stays smooth beyond the image, as a fit needs."""
        x, y, z = np.moveaxis(points, -1, 0)
        x, y = self._distort(x / z, y / z)
        return np.stack([self.fx * x + self.cx, self.fy * y + self.cy], -1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """The pixels of (..., 3) points, as (..., 2) float32; -1 where the camera cannot see."""
        x, y, z = np.moveaxis(points, -1, 0)
        with np.errstate(all='ignore'):
            x, y = x / z, y / z
            seen = (z > 0) & (x * x + y * y <= self._reach**2)
            x, y = self._distort(x, y)
            u, v = self.fx * x + self.cx, self.fy * y + self.cy
        seen &= (u > -0.5) & (u < self.width - 0.5) & (v > -0.5) & (v < self.height - 0.5)
        return np.stack([np.where(seen, u, -1), np.where(seen, v, -1)], -1, dtype=np.float32)

    def pixels_of(self, view: 'Camera', view_from_camera: np.ndarray) -> np.ndarray:
        """Where this camera sees each pixel of a pinhole `view`, turned by a 3x3 rotation.

        The result is (height, width, 2) float32, and -1 where it does not see it.
        """
        return self.project(view.rays @ view_from_camera)

    @cached_property
    def _reach(self) -> float:
        """The tangent of the widest ray that the lens model is good for.

        Farther out its polynomial turns back, and would fold outside points into the picture.
        """
        radii = np.tan(np.radians(np.linspace(0, WIDEST_RAY_DEG, 2000)))
        with np.errstate(all='ignore'):
            rising = np.diff(self._magnification(radii**2) * radii) > 0
        return float(radii[-1 if rising.all() else rising.argmin()])

    @property
    def _coefficients(self) -> tuple[float, ...]:
        return (*map(float, self.distortion), *[0.0] * 8)[:8]

    def _magnification(self, r2: np.ndarray) -> np.ndarray:
        """The radial part of the distortion, at a squared distance from the axis."""
        if self.model == 'equidistant':
            k1, k2, k3, k4 = self._coefficients[:4]
            radius = np.sqrt(r2 + 1e-20)
            angle = np.arctan(radius)
            a2 = angle * angle
            return angle / radius * (1 + a2 * (k1 + a2 * (k2 + a2 * (k3 + a2 * k4))))
        k1, k2, _, _, k3, k4, k5, k6 = self._coefficients
        return (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))

    def _distort(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.is_pinhole:
            return x, y
        r2 = x * x + y * y
        p1, p2 = (0.0, 0.0) if self.model == 'equidistant' else self._coefficients[2:4]
        scale = self._magnification(r2) + 2 * (p1 * y + p2 * x)
        return scale * x + p2 * r2, scale * y + p1 * r2
