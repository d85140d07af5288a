"""Where there are events at all. No network may answer for a silent part of the picture."""

import cv2
import numpy as np

RECENT_CHANNEL = 3  # one event fades out of it in about 0.4 s


def recently_active(stack: np.ndarray, widest_gap_px: int) -> np.ndarray:
    """False in every square of this width that has no recent event.

    Beyond the picture all is silent, so a border that the sensor does not see is silent too.
    """
    margin, square = widest_gap_px // 2, np.ones((widest_gap_px,) * 2, np.uint8)
    fired = np.pad((stack[RECENT_CHANNEL] != 0).view(np.uint8), margin)
    return cv2.morphologyEx(fired, cv2.MORPH_CLOSE, square)[margin:-margin, margin:-margin] > 0
