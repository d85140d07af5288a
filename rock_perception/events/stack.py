"""The event stack: what the networks see, and the event image that people see.

Six channels sum the signed events and let them fade, each at its own rate. A slow one is the
present picture less a blurred past, so it is sharp where things are now, however fast they move.
The left camera's stack also has the steady picture, and how that moved since the last tick.
"""

import numba
import numpy as np

from rock_perception.events.steady import SteadyPicture

STACK_LAYOUT = 'fading-sums-2'  # models name the layout that they were trained on
KEPT_PER_SLICE = (0.0, 0.5, 0.75, 0.875, 0.94, 0.97)  # fading over 0, 24, 58, 125, 270 and 550 ms
FADING_CHANNELS = len(KEPT_PER_SLICE)
STEADIED_CHANNEL = 4  # the one that the steady picture averages
STEADY_CHANNEL = FADING_CHANNELS
PICTURE_CHANNELS = STEADY_CHANNEL + 1
CHANNELS = PICTURE_CHANNELS + 2  # where each pixel was a tick ago, across and down
STEPS_PER_EVENT = 10  # the stack is int8, so it saturates at 12.7 events
STEPS_PER_PX = 4
GREY_PER_EVENT = 48


class EventMemory:
    """One camera's fading sums and, if it `follows` the motion, its steady picture."""

    def __init__(self, width: int, height: int, follows: bool = True) -> None:
        self.size = width, height
        self._sums = np.zeros((FADING_CHANNELS, height, width), np.float32)
        self._steady = SteadyPicture(width, height) if follows else None

    def forget(self) -> None:
        self._sums[:] = 0
        if self._steady:
            self._steady.forget()

    def add(self, change: np.ndarray) -> np.ndarray:
        """Take in a window's slices, and give the stack, as (CHANNELS, height, width) int8."""
        stack = np.zeros((CHANNELS, *self.size[::-1]), np.int8)
        _fade_and_add(change, np.array(KEPT_PER_SLICE, np.float32), self._sums, stack)
        if self._steady:
            picture, motion_px = self._steady.add(np.add(*change), self._sums[STEADIED_CHANNEL])
            _store(picture.ravel(), STEPS_PER_EVENT, stack[FADING_CHANNELS].ravel())
            for plane, moved_px in zip(stack[PICTURE_CHANNELS:], motion_px, strict=True):
                _store(moved_px.ravel(), STEPS_PER_PX, plane.ravel())
        return stack


def event_image(change: np.ndarray) -> np.ndarray:
    """A window for people: grey where nothing changed, lighter where the scene brightened."""
    return np.clip(128.5 + GREY_PER_EVENT * change.sum(axis=0), 0, 255).astype(np.uint8)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _fade_and_add(
    change: np.ndarray, kept: np.ndarray, sums: np.ndarray, stack: np.ndarray
) -> None:
    older, newer = change[0].ravel(), change[1].ravel()
    faded_out = np.float32(1e-4)
    for channel in range(len(kept)):
        total, steps, keep = sums[channel].ravel(), stack[channel].ravel(), kept[channel]
        for i in range(len(total)):
            value = keep * (keep * total[i] + older[i]) + newer[i]
            total[i] = value if abs(value) > faded_out else np.float32(0)  # denormals are slow
            steps[i] = _rounded(value * np.float32(STEPS_PER_EVENT))


@numba.njit(cache=True, nogil=True, fastmath=True)
def _store(values: np.ndarray, scale: int, steps: np.ndarray) -> None:
    for i in range(len(values)):
        steps[i] = _rounded(values[i] * np.float32(scale))


@numba.njit(inline='always')
def _rounded(value: float) -> int:
    limit = np.float32(127)
    return np.int32(min(max(np.rint(value), -limit), limit))  # type: ignore[return-value]
