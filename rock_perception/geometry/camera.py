"""A camera's lens: from pixels to rays and back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

LensModel = Literal['plumb_bob', 'rational_polynomial', 'equidistant']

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

    @cached_property
    def rays(self) -> np.ndarray:
        """Each pixel's direction, scaled to z = 1, as (height, width, 3) float32."""
        pixels = np.mgrid[: self.width, : self.height].T.reshape(-1, 1, 2).astype(float)
        lens = self.matrix, np.array(self.distortion)
        if self.model == 'equidistant':
            xy = cv2.fisheye.undistortPoints(pixels, *lens)
        else:
            xy = cv2.undistortImagePoints(pixels, *lens, None, _UNTIL_EXACT)
            xy = (xy - (self.cx, self.cy)) / (self.fx, self.fy)
        xy = xy.reshape(self.height, self.width, 2)
        return np.dstack([xy, np.ones(xy.shape[:2])]).astype(np.float32)

    def pixels_of(self, view: 'Camera', view_from_camera: np.ndarray) -> np.ndarray:
        """Where this camera sees each pixel of a pinhole `view`, turned by a 3x3 rotation.

        The result is (height, width, 2) float32, and -1 where it does not see it.
        """
        lens = cv2.fisheye if self.model == 'equidistant' else cv2
        xy = np.dstack(
            lens.initUndistortRectifyMap(
                self.matrix, np.array(self.distortion), view_from_camera,
                view.matrix, view.size, cv2.CV_32FC1,
            )
        )  # fmt: skip
        inside = ((xy > -0.5) & (xy < np.subtract(self.size, 0.5))).all(axis=-1)
        # Far off its axis a lens polynomial turns back, and would fold outside points into view.
        rays = view.rays @ view_from_camera.astype(np.float32)
        widest = np.hypot(self.rays[..., 0], self.rays[..., 1]).max()
        inside &= np.hypot(rays[..., 0], rays[..., 1]) <= 1.01 * widest * rays[..., 2]
        xy[~inside] = -1
        return xy
