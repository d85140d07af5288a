"""Corners to a few hundredths of a pixel.

A corner looks the same when it is turned by half a circle, whatever the blur and the exposure. So
it lies where points along its four edges best match their opposites.
"""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

# From (..., 2) places on the board, in squares, to pixels.
Warp = Callable[[np.ndarray], np.ndarray]

STEPS = 5
LEAST_BLUR_PX = 0.7
LEAST_SQUARE_PX = 6.0
LEAST_CONTRAST = 4.0  # grey levels
MAX_MISMATCH = 0.3  # of the contrast
MAX_MOVE = 0.2  # of a square
STIFFNESS = 3e-3

# Two of the four edges, in squares. The strips are narrow, to keep clear of a ChArUco's codes.
_ARM = np.stack(np.meshgrid(np.linspace(0.07, 0.42, 8), np.linspace(-0.1, 0.1, 6)), -1)
_OFFSETS = np.vstack([_ARM.reshape(-1, 2), _ARM.reshape(-1, 2)[:, ::-1]])
_SHADES = np.sign(_OFFSETS.prod(axis=1))


def warp_through(places: np.ndarray, pixels: np.ndarray) -> Warp | None:
    """Perspective, and a cubic for what the lens bends."""
    homography, _ = cv2.findHomography(places, pixels)
    if homography is None:
        return None
    middle, spread = pixels.mean(axis=0), pixels.std(axis=0).max()

    def flat_and_terms(at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat = cv2.perspectiveTransform(at.reshape(-1, 1, 2), homography).reshape(at.shape)
        x, y = np.moveaxis((flat - middle) / spread, -1, 0)
        xx, yy = x * x, y * y
        terms = np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y
        return flat, np.stack(terms, -1)

    flat, terms = flat_and_terms(places)
    stiffness = STIFFNESS * len(places) * np.eye(terms.shape[1])
    bend = np.linalg.solve(terms.T @ terms + stiffness, terms.T @ (pixels - flat))

    def warp(at: np.ndarray) -> np.ndarray:
        flat, terms = flat_and_terms(at)
        return flat + terms @ bend

    return warp


def exact_corners(grey: np.ndarray, grid: np.ndarray, warp: Warp) -> tuple[np.ndarray, np.ndarray]:
    """The pixels of the corners near where `warp` puts them, and which of them are really there."""
    guesses = warp(grid)
    arms = np.stack([warp(grid[:, None] + sign * _OFFSETS) for sign in (1, -1)]) - guesses[:, None]
    square_px = np.linalg.norm(arms[0], axis=-1).mean(axis=1) / np.hypot(*_OFFSETS.T).mean()
    blur_px = np.clip(np.median(square_px) / 45, LEAST_BLUR_PX, 20)
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), blur_px)
    layers = smooth, *(cv2.Scharr(smooth, -1, dx, 1 - dx, scale=1 / 32) for dx in (1, 0))
    pixels = guesses.copy()
    for _ in range(STEPS):
        samples = pixels[:, None] + arms
        rows_and_columns = np.moveaxis(samples, -1, 0)[::-1]
        levels, *slopes = (map_coordinates(layer, rows_and_columns, order=1) for layer in layers)
        lighting = arms[0] * levels.sum(axis=0)[..., None]  # a lamp is brighter on one side
        effects = np.dstack([*(slope[0] - slope[1] for slope in slopes), lighting])
        transposed, mismatch = effects.transpose(0, 2, 1), (levels[0] - levels[1])[..., None]
        step = np.linalg.solve(transposed @ effects + 1e-3 * np.eye(4), transposed @ mismatch)
        pixels -= step[:, :2, 0]
    unexplained = (mismatch - effects @ step)[..., 0].std(axis=1)
    # Neighbouring corners have opposite shades, so a guess that found the wrong one is negative.
    contrast = (levels.sum(axis=0) * _SHADES).mean(axis=1) * (-1) ** grid.sum(axis=1)
    contrast *= np.sign(np.median(contrast))
    inside = ((samples >= 1) & (samples <= np.subtract(grey.shape[::-1], 2))).all(axis=(0, 2, 3))
    near = np.linalg.norm(pixels - guesses, axis=1) < MAX_MOVE * square_px
    clear = (contrast > LEAST_CONTRAST) & (unexplained < MAX_MISMATCH * contrast)
    return pixels, inside & near & clear & (square_px > LEAST_SQUARE_PX)
