"""Where there are events at all. No network may answer for a silent part of the picture."""

import cv2
import numpy as np

RECENT_CHANNEL = 3  # one event fades out of it in about 0.4 s


def recently_active(stack: np.ndarray, within_px: int) -> np.ndarray:
    """True for the pixels that have a recent event in the square of this width around them."""
    fired = (stack[RECENT_CHANNEL] != 0).view(np.uint8)
    return cv2.dilate(fired, np.ones((within_px, within_px), np.uint8)).view(bool)
