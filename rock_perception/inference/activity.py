"""Where there is any signal. These checks are not learned, and no network may overrule them."""

import cv2
import numpy as np

from rock_perception.events.stack import STEPS_PER_EVENT

PRESENT_CHANNEL = 1  # it empties within 0.1 s of a stop
RECENT_CHANNEL = 3  # one event fades out of it in about 0.4 s
LEAST_LIKENESS = 0.1  # of pixels that are two apart; four times what noise has by chance
FAINTEST_EVENTS = 0.045
LEAST_PICTURE_SHARE = 0.03
SPARSE_SHARE = 0.25  # of the picture; even a slow roof fires all over it


def recently_active(stack: np.ndarray, widest_gap_px: int) -> np.ndarray:
    """False in every square of this width with no recent event, and everywhere if all is noise.

    Beyond the picture all is silent, so a border that the sensor does not see is silent too.
    """
    recent = stack[RECENT_CHANNEL]
    if not _shows_a_picture(recent):
        return np.zeros(recent.shape, bool)
    margin, square = widest_gap_px // 2, np.ones((widest_gap_px,) * 2, np.uint8)
    fired = np.pad((recent != 0).view(np.uint8), margin)
    return cv2.morphologyEx(fired, cv2.MORPH_CLOSE, square)[margin:-margin, margin:-margin] > 0


def is_moving(stack: np.ndarray) -> bool:
    return _shows_a_picture(stack[PRESENT_CHANNEL])


def lone_edges(stack: np.ndarray) -> np.ndarray:
    """The pixels at the latest events, if those are few and not just noise."""
    near = cv2.dilate((stack[PRESENT_CHANNEL] != 0).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    return near & (np.count_nonzero(near) < SPARSE_SHARE * near.size and is_moving(stack))


def _shows_a_picture(recent: np.ndarray) -> bool:
    """Nearby pixels of a picture are alike. Those of noise, and of what flicker leaves, are not."""
    events = np.pad(recent[::2, ::2], (1, 0)) * np.float32(1 / STEPS_PER_EVENT)
    events -= cv2.blur(events, (15, 15))
    here, neighbours = events[1:, 1:], (events[:-1, 1:] + events[1:, :-1]) / 2
    excess = cv2.blur(here * (neighbours - LEAST_LIKENESS * here), (31, 31))
    return bool(np.mean(excess > FAINTEST_EVENTS**2) >= LEAST_PICTURE_SHARE)
