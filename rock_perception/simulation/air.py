"""What floats between the lens and the roof: a veil of dust, bright motes, and drips."""

import cv2
import numba
import numpy as np

from rock_perception.geometry.camera import Camera
from rock_perception.simulation.scenario import Scenario, log_uniform

MOTES_IN_THICK_DUST = 1500
NEAREST_M = 0.15


class Air:
    def __init__(self, scenario: Scenario) -> None:
        rng = np.random.default_rng([scenario.seed, 3])
        self._box_m = scenario.range_m
        motes = int(MOTES_IN_THICK_DUST * scenario.dust * log_uniform(rng, 0.15, 1))
        count = motes + scenario.drips
        self._start_m = rng.uniform(0, self._box_m, (count, 3))
        draught_m_s = log_uniform(rng, 0.03, 0.4)
        self._velocity_m_s = rng.normal(0, draught_m_s, 3) + rng.normal(
            0, draught_m_s / 2, (count, 3)
        )
        self._velocity_m_s[motes:] = 0, 0, -2.5
        self._shine = log_uniform(rng, 0.15, 1.5) * rng.lognormal(0, 0.6, count)
        self._shine[motes:] = 3
        self._blur_px = log_uniform(rng, 0.15, 0.8)
        self._veil = scenario.dust * rng.uniform(0, 0.55)
        self._billows = rng.normal(0, (7, 7, 3, 9), (5, 4))  # waves over x, y and time, and a phase

    @property
    def moves(self) -> bool:
        return bool(len(self._shine) or self._veil)

    def cloud(
        self, image: np.ndarray, camera: Camera, odom_from_optical: np.ndarray, time_s: float
    ) -> np.ndarray:
        """The picture through this air. A brightness of 1 is the roof's mean."""
        if not self.moves:
            return image
        coarse = camera.rays[::16, ::16, :2] @ self._billows[:, :2].T + self._billows[:, 2:] @ (
            time_s,
            1,
        )
        veil = cv2.resize(
            (self._veil * (1 + 0.12 * np.sin(coarse).sum(-1))).astype(np.float32), camera.size
        )
        image = image + veil * (1.2 - image)
        # The particles fill a box that goes with the rig, so the air never runs out.
        offset_m = self._start_m + self._velocity_m_s * time_s - odom_from_optical[:3, 3]
        offset_m = offset_m % self._box_m - np.array([0.5, 0.5, 0]) * self._box_m
        points_m = offset_m @ odom_from_optical[:3, :3]
        seen = points_m[:, 2] > np.maximum(NEAREST_M, np.hypot(points_m[:, 0], points_m[:, 1]))
        if seen.any():
            lens = camera.matrix, np.array(camera.distortion)
            pixels, _ = cv2.projectPoints(points_m[seen], np.zeros(3), np.zeros(3), *lens)
            nearness = self._box_m / points_m[seen, 2]
            blur_px = np.hypot(0.5, self._blur_px * (nearness - 1))
            _splash(
                image, pixels[:, 0], blur_px, self._shine[seen] * np.minimum(0.25 * nearness, 1)
            )
        return image


@numba.njit(cache=True, nogil=True, fastmath=True)
def _splash(image: np.ndarray, pixels: np.ndarray, blur_px: np.ndarray, peak: np.ndarray) -> None:
    for i in range(len(peak)):
        x, y, reach = pixels[i, 0], pixels[i, 1], 2.5 * blur_px[i]
        for v in range(max(int(y - reach), 0), min(int(y + reach) + 1, image.shape[0])):
            for u in range(max(int(x - reach), 0), min(int(x + reach) + 1, image.shape[1])):
                image[v, u] += peak[i] * max(1 - ((u - x) ** 2 + (v - y) ** 2) / reach**2, 0) ** 2
