"""Whether a picture is worth keeping: sharp, and not one that was just kept."""

from collections import deque

import cv2
import numpy as np

LONG_STEP_PX = 12  # blur is measured up to this length
THUMBNAIL_WIDTH_PX = 128
SAME_PICTURE = 0.8  # the correlation of two views of one place; other places stay under 0.5
REMEMBERED_PICTURES = 32  # a swaying boom comes back to the last few


def blur_px(grey: np.ndarray) -> float:
    """About how wide edges are, in the direction in which they are widest.

    Across an edge of width w, squared differences of neighbours add up to 1 / w, and those of
    pixels k apart to nearly k. So neither contrast nor the number of edges matters.
    """
    grey, widths = grey.astype(np.float32), []
    margin = min(LONG_STEP_PX, (min(grey.shape) - 1) // 2)
    height, width = grey.shape

    def change(down: int, across: int) -> float:
        here = grey[margin : height - margin, margin : width - margin]
        there = grey[margin + down :, margin + across :][: here.shape[0], : here.shape[1]]
        return cv2.norm(here, there, cv2.NORM_L2SQR)

    for down, across in (0, 1), (1, 0), (1, 1), (1, -1):
        if not (near := change(down, across)):
            return np.inf
        widths.append(change(margin * down, margin * across) / (margin * near))
    return max(widths)


class RecentPictures:
    """A picture repeats a kept one if it is that one, shifted by under `min_shift` of its width."""

    def __init__(self, min_shift: float) -> None:
        self._reach_px = round(min_shift * THUMBNAIL_WIDTH_PX)
        self._kept: deque[np.ndarray] = deque(maxlen=REMEMBERED_PICTURES)

    def keep_if_new(self, grey: np.ndarray) -> bool:
        if not self._reach_px:
            return True
        thumbnail, edge = _texture(grey), self._reach_px - 1
        middle = thumbnail[edge : len(thumbnail) - edge, edge : THUMBNAIL_WIDTH_PX - edge]
        for kept in reversed(self._kept):
            if cv2.matchTemplate(kept, middle, cv2.TM_CCORR_NORMED).max() > SAME_PICTURE:
                return False
        self._kept.append(thumbnail)
        return True


def _texture(grey: np.ndarray) -> np.ndarray:
    """Evened out, since the lamp's pool and a strap along the path look the same all the way."""
    size = THUMBNAIL_WIDTH_PX, THUMBNAIL_WIDTH_PX * 3 // 4
    small = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 2.0)
    return detail / np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 3.0) + 0.01)
