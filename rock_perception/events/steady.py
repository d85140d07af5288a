"""A picture of the roof that moves with the roof, so that many ticks average out each one's noise.

It needs no poses. A window's events are the change from the last picture to the next, so the
picture plus those events is the picture moved on, and comparing the two gives the motion.
"""

import cv2
import numba
import numpy as np

AVERAGED_TICKS = 4.5
FADED_SHARE = 0.85  # averaging costs the picture some of the contrast that the events answer to
REACH_PX = 8  # at half size, beyond the last tick's motion
CELL_PX = 4  # at half size; motion is found for each cell, from the cells around it
STIFFNESS = 0.02  # how firmly a cell with little detail keeps its neighbours' motion
SMALLEST_PX = 6 * REACH_PX  # a picture with a shorter side cannot be followed


class SteadyPicture:
    def __init__(self, width: int, height: int) -> None:
        self._size = width, height
        self._cells = max(width // (2 * CELL_PX), 1), max(height // (2 * CELL_PX), 1)
        self._pixels = [axis.astype(np.float32) for axis in np.ogrid[:height, :width][::-1]]
        self._cell_grid = _pixel_grid(*self._cells)
        self._half_pixels = _pixel_grid(self._cells[0] * CELL_PX, self._cells[1] * CELL_PX)
        self.forget()

    def forget(self) -> None:
        self._picture: np.ndarray = np.zeros(self._size[::-1], np.float32)
        self._ticks = np.zeros(self._cells[::-1], np.float32)  # how many each cell has averaged
        # To the past, in pixels of half size.
        self._motion: np.ndarray = np.zeros((*self._cells[::-1], 2), np.float32)

    def add(
        self, change: np.ndarray, fading_sum: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Move the picture as the window's events say, and blend the newest view into it.

        Gives it, and the way from each pixel to where it was, across and down.
        """
        if min(self._size) < SMALLEST_PX:
            return fading_sum, [np.zeros_like(fading_sum)] * 2
        if self._ticks.any():
            before = self._detail(self._picture)
            self._follow(FADED_SHARE * before + self._detail(change), before)
        scale = np.divide(self._size, self._half_pixels.shape[1::-1], dtype=np.float32)
        motion_px = [cv2.resize(part, self._size) for part in cv2.split(self._motion * scale)]
        past_x, past_y = map(np.add, self._pixels, motion_px)
        picture = cv2.remap(self._picture, past_x, past_y, cv2.INTER_CUBIC)
        past_cells = self._cell_grid + self._motion / CELL_PX
        ticks = cv2.remap(self._ticks, past_cells, None, cv2.INTER_LINEAR)
        self._ticks = np.minimum(ticks + 1, AVERAGED_TICKS)
        _blend(fading_sum.ravel(), cv2.resize(1 / self._ticks, self._size).ravel(), picture.ravel())
        self._picture = picture
        return picture, motion_px

    def _detail(self, image: np.ndarray) -> np.ndarray:
        half = cv2.resize(cv2.GaussianBlur(image, (3, 3), 0), self._half_pixels.shape[1::-1])
        return half - cv2.blur(half, (9, 9))

    def _follow(self, now: np.ndarray, before: np.ndarray) -> None:
        """One shift for the whole picture, and then a step of Lucas and Kanade for each cell."""
        # Standing still stays within reach, so a lost picture is always found again.
        motion = np.clip(cv2.blur(self._motion, (11, 11)), 2 - REACH_PX, REACH_PX - 2)
        middle = now[REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
        likeness = cv2.matchTemplate(self._moved(before, motion), middle, cv2.TM_CCORR)
        _, best, _, shift = cv2.minMaxLoc(likeness)
        if not best > 0:
            self._motion[:] = 0
            return
        motion = motion + np.array(shift, np.float32) - REACH_PX
        moved = self._moved(before, motion)
        across, down = (cv2.Sobel(now + moved, -1, *d, scale=1 / 16) for d in ((1, 0), (0, 1)))
        error = now - moved
        products = across * across, across * down, down * down, across * error, down * error
        xx, xy, yy, xe, ye = map(self._around_cells, products)
        stiffness = np.float32(STIFFNESS * (xx + yy).mean() + 1e-6)
        xx, yy = xx + stiffness, yy + stiffness
        step = np.dstack([yy * xe - xy * ye, xx * ye - xy * xe]) / (xx * yy - xy * xy)[..., None]
        self._motion = motion + np.clip(step, -2, 2)

    def _moved(self, half: np.ndarray, motion: np.ndarray) -> np.ndarray:
        past = self._half_pixels + cv2.resize(motion, half.shape[::-1])
        return cv2.remap(half, past, None, cv2.INTER_LINEAR)

    def _around_cells(self, half: np.ndarray) -> np.ndarray:
        cells = cv2.resize(half, self._cells, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(cells, (0, 0), 1.7)


@numba.njit(cache=True, nogil=True)
def _blend(view: np.ndarray, shares: np.ndarray, picture: np.ndarray) -> None:
    faded_out = np.float32(1e-4)
    for i in range(len(picture)):
        value = picture[i] + (view[i] - picture[i]) * shares[i]
        picture[i] = value if abs(value) >= faded_out else np.float32(0)  # denormals are slow


def _pixel_grid(width: int, height: int) -> np.ndarray:
    return np.dstack(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in (width, height))))
