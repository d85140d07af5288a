"""The event stack: what the networks see, and the event image that people see.

Each channel sums the signed events and lets them fade, each at its own rate. A slow channel is the
present picture less a blurred past, so it is sharp where things are now, however fast they move.
"""

import numba
import numpy as np

STACK_LAYOUT = 'fading-sums-1'  # models name the layout that they were trained on
KEPT_PER_SLICE = (0.0, 0.5, 0.75, 0.875, 0.94, 0.97)  # fading over 0, 24, 58, 125, 270 and 550 ms
CHANNELS = len(KEPT_PER_SLICE)
STEPS_PER_EVENT = 10  # the stack is int8, so it saturates at 12.7 events
GREY_PER_EVENT = 48


class EventMemory:
    """One camera's fading sums."""

    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        self._sums = np.zeros((CHANNELS, height, width), np.float32)

    def forget(self) -> None:
        self._sums[:] = 0

    def add(self, change: np.ndarray) -> np.ndarray:
        """Take in a window's slices, and give the stack, as (CHANNELS, height, width) int8."""
        stack = np.empty(self._sums.shape, np.int8)
        _fade_and_add(change, np.array(KEPT_PER_SLICE, np.float32), self._sums, stack)
        return stack


def event_image(change: np.ndarray) -> np.ndarray:
    """A window for people: grey where nothing changed, lighter where the scene brightened."""
    return np.clip(128.5 + GREY_PER_EVENT * change.sum(axis=0), 0, 255).astype(np.uint8)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fade_and_add(
    change: np.ndarray, kept: np.ndarray, sums: np.ndarray, stack: np.ndarray
) -> None:
    older, newer = change[0].ravel(), change[1].ravel()
    limit, faded_out = np.float32(127), np.float32(1e-4)
    for channel in range(len(kept)):
        total, steps, keep = sums[channel].ravel(), stack[channel].ravel(), kept[channel]
        for i in range(len(total)):
            value = keep * (keep * total[i] + older[i]) + newer[i]
            total[i] = value if abs(value) > faded_out else np.float32(0)  # denormals are slow
            steps[i] = np.int32(
                min(max(np.rint(value * np.float32(STEPS_PER_EVENT)), -limit), limit)
            )
