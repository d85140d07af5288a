"""Finding an offset between the cameras' clocks, which motion would turn into wrong depth.

Both cameras sit on one rig, so their event rates rise and fall together.
"""

from collections import deque

import cv2
import numpy as np

from rock_perception.events.filters import PULSE_BIN_NS

SHORTEST_TICKS, LONGEST_TICKS = 18, 120
TICKS_BETWEEN_ESTIMATES = 3
SMOOTHING_BINS = 8  # enough to remove flicker, which would match at every one of its periods
# The cameras see different parts of the roof, and that alone can look like a few milliseconds.
LEAST_OFFSET_NS, GREATEST_OFFSET_NS = 6_000_000, 300_000_000
LEAST_CORRELATION, LEAST_HALVES_CORRELATION = 0.9, 0.7
CLEAR_MARGIN = 2.0  # how many times worse the rates must agree at no offset, and at any rival one


class OffsetFinder:
    def __init__(self) -> None:
        self._rates: deque[np.ndarray] = deque(maxlen=LONGEST_TICKS)
        self._ticks = 0

    def forget(self) -> None:
        self._rates.clear()
        self._ticks = 0

    def add(self, left_rate: np.ndarray, right_rate: np.ndarray) -> int:
        """Take the next window's `WindowHealth.rate`s. Gives the right clock's lead in ns, or 0."""
        self._rates.append(np.array([left_rate.sum(0), right_rate.sum(0), *left_rate], np.float32))
        self._ticks += 1
        if self._ticks < SHORTEST_TICKS or self._ticks % TICKS_BETWEEN_ESTIMATES:
            return 0
        return _clear_lead_ns(np.hstack(self._rates))


def _clear_lead_ns(rates: np.ndarray) -> int:
    edge = 3 * SMOOTHING_BINS
    smooth = cv2.GaussianBlur(rates, (2 * edge + 1, 1), SMOOTHING_BINS)[:, edge:-edge]
    left, right, one_half, other_half = np.diff(np.log1p(smooth))
    # A change of speed shows all over the picture at once. A strap that comes into view does not,
    # and it reaches one camera before the other, which would look like an offset.
    if _correlation(one_half, other_half)[0] < LEAST_HALVES_CORRELATION:
        return 0
    reach = min(GREATEST_OFFSET_NS // PULSE_BIN_NS, len(left) // 5)
    misfit = 1 - _correlation(right, left[reach:-reach])
    best = int(misfit.argmin())
    lead_ns = (best - reach) * PULSE_BIN_NS
    # Steady vibration fits at several offsets, and so proves none. Nor does the end of the search.
    dips = (misfit[1:-1] <= misfit[:-2]) & (misfit[1:-1] <= misfit[2:])
    rivals = [reach, 0, 2 * reach, *(set(np.flatnonzero(dips) + 1) - {best})]
    clear = misfit[rivals].min() > CLEAR_MARGIN * misfit[best] + 1e-3
    believable = clear and misfit[best] < 1 - LEAST_CORRELATION
    return lead_ns if believable and abs(lead_ns) >= LEAST_OFFSET_NS else 0


def _correlation(series: np.ndarray, part: np.ndarray) -> np.ndarray:
    """At each place where the part fits into the series."""
    return cv2.matchTemplate(series[None], part[None], cv2.TM_CCOEFF_NORMED)[0]
