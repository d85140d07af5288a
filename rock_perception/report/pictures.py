"""Results as pictures for people, in OpenCV's blue, green, red order."""

import cv2
import numpy as np

from rock_perception.classes import SURFACE_COLORS, Surface

_PALETTE = np.array(
    [list(bytes.fromhex(SURFACE_COLORS[s][1][1:]))[::-1] for s in Surface], np.uint8
)
_TINT = 0.65
_LEAST_DEPTH_SPAN_M = 0.1


def class_overlay(event_image: np.ndarray, classes: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(event_image, cv2.COLOR_GRAY2BGR)
    return cv2.addWeighted(_PALETTE[classes], _TINT, grey, 1 - _TINT, 0)


def depth_span_m(depths_m: np.ndarray) -> tuple[float, float]:
    """The ends of a colour scale, which a few wrong pixels cannot stretch."""
    near_m, far_m = np.nanpercentile(depths_m, (2, 98)).tolist()
    return near_m, max(far_m, near_m + _LEAST_DEPTH_SPAN_M)


def depth_picture(depth_m: np.ndarray, near_m: float, far_m: float) -> np.ndarray:
    """Yellow is near, purple is far, and black is unknown."""
    nearness = np.clip(np.nan_to_num((far_m - depth_m) / (far_m - near_m)), 0, 1)
    picture = cv2.applyColorMap((255 * nearness).astype(np.uint8), cv2.COLORMAP_VIRIDIS)
    picture[~np.isfinite(depth_m)] = 0
    return picture
