"""What the last ticks said of each pixel, moved along with the picture."""

import numba
import numpy as np

from rock_perception.events.stack import PICTURE_CHANNELS, STEPS_PER_PX
from rock_perception.events.windows import RATE_HZ, SECOND_NS

LONGEST_STEP_NS = 1.5 * SECOND_NS / RATE_HZ
f32 = np.float32


class Past:
    """Images of values and of their weights, with one pixel for each `stride` of the stack's."""

    def __init__(self, stride: int) -> None:
        self._stride, self._stamp_ns = stride, 0
        self._values: np.ndarray = np.zeros((0, 0), f32)
        self._weights: np.ndarray = self._values

    def keep(self, values: np.ndarray, weights: np.ndarray, stamp_ns: int) -> None:
        self._values, self._weights, self._stamp_ns = values, weights, stamp_ns

    def recall(self, left_stack: np.ndarray, stamp_ns: int) -> tuple[np.ndarray, np.ndarray]:
        """Values and weights where they now lie. After a gap, nothing has any weight."""
        motion = left_stack[PICTURE_CHANNELS:, :: self._stride, :: self._stride].copy()
        follows = 0 < stamp_ns - self._stamp_ns < LONGEST_STEP_NS
        if not (follows and self._weights.shape == motion.shape[1:]):
            self._values = self._weights = np.zeros(motion.shape[1:], f32)
        return _moved(self._values, self._weights, motion, f32(1 / (STEPS_PER_PX * self._stride)))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _moved(
    values: np.ndarray, weights: np.ndarray, motion: np.ndarray, step_px: float
) -> tuple[np.ndarray, np.ndarray]:
    height, width = values.shape
    new_values, new_weights = np.zeros(values.shape, f32), np.zeros(values.shape, f32)
    for y in range(height):
        for x in range(width):
            from_x = f32(x) + step_px * f32(motion[0, y, x])
            from_y = f32(y) + step_px * f32(motion[1, y, x])
            if not (0 <= from_x < width - 1 and 0 <= from_y < height - 1):
                continue
            column, row = np.uint32(from_x), np.uint32(from_y)
            across, down = from_x - f32(column), from_y - f32(row)
            total = weight = f32(0)
            for at_y, row_share in ((row, f32(1) - down), (np.uint32(row + 1), down)):
                for at_x, share in ((column, f32(1) - across), (np.uint32(column + 1), across)):
                    part = row_share * share * weights[at_y, at_x]
                    total, weight = total + part * values[at_y, at_x], weight + part
            new_values[y, x], new_weights[y, x] = total / (weight + f32(1e-9)), weight
    return new_values, new_weights
