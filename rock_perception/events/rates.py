"""The offset between the cameras' clocks, roughly but of any size, from their event rates.

Both cameras sit on one rig, so their rates rise and fall together.
"""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rock_perception.events.packet import EventPacket

BIN_NS, BINS = 1_000_000, 4096
RESTART_BINS = 600  # a packet this far from the last one begins a new log
SAMPLED_EVENTS = 4096  # of a larger packet, every few will do
SMOOTHING_BINS = 10  # enough to remove flicker, which would match at every one of its periods
STEP_BINS = 4
LEAST_OVERLAP = 120  # in steps
LIKELY_CORRELATION, CLEAR_CORRELATION, LEAST_HALVES_CORRELATION = 0.75, 0.9, 0.7
LEAST_MISFIT = 0.01  # a closer fit is no better evidence
CLEAR_MARGIN = 2.0  # how many times worse the rates must agree at any rival offset


class RateLog:
    """The last four seconds of one camera, on its own clock, for each half of the picture."""

    def __init__(self) -> None:
        self._counts = np.zeros((BINS, 2), np.float32)
        self._first = self.newest = 0  # bins

    @property
    def is_full(self) -> bool:
        return self.newest - self._first >= BINS - RESTART_BINS

    def add(self, packet: EventPacket) -> None:
        events = packet.events
        if len(events):
            middle = int(events['stamp_ns'][len(events) // 2]) // BIN_NS
            if abs(middle - self.newest) > RESTART_BINS:
                self._counts[:] = 0
                self._first = self.newest = middle
            self.newest = _count(events, packet.width, middle, self.newest, self._counts)

    def swings(self) -> tuple[int, np.ndarray]:
        """When the series starts, and how fast the rate changes: in all, and in each half."""
        edge = 3 * SMOOTHING_BINS
        first = max(self._first, self.newest - BINS + 1)
        if self.newest - first < 2 * edge + STEP_BINS * (LEAST_OVERLAP + 4):
            return 0, np.empty((3, 0))
        halves = self._counts[np.arange(first, self.newest) % BINS].T
        rates = np.vstack([halves[0] + halves[1], halves])
        smooth = cv2.GaussianBlur(rates, (2 * edge + 1, 1), SMOOTHING_BINS, sigmaY=0.1)
        return first * BIN_NS, np.diff(np.log1p(smooth[:, edge:-edge:STEP_BINS], dtype=float))


@dataclass(frozen=True)
class RateMatch:
    offset_ns: int  # how far the right clock is ahead
    is_clear: bool  # otherwise it is only worth a try
    gain: float  # how many times worse the rates agree at the offset in use


def match_rates(left: RateLog, right: RateLog, offset_in_use_ns: int) -> RateMatch | None:
    (left_ns, (lefts, *halves)), (right_ns, (rights, *_)) = left.swings(), right.swings()
    if not (len(lefts) and len(rights)):
        return None
    coarse, overlap, steps = _correlations(lefts, rights)
    # Back to single bins: the steps would hit one of vibration's sharp peaks, and miss the next.
    lags = np.arange(STEP_BINS * steps[0], STEP_BINS * steps[-1] + 1)
    correlation = _resampled(coarse, np.arange(len(lags)) / STEP_BINS)
    misfit, overlap = np.maximum(1 - correlation, 0) + LEAST_MISFIT, overlap.repeat(STEP_BINS)
    # A short stretch of a smooth curve fits almost anywhere, so a long one counts for more.
    best = int((-np.log(misfit) * overlap[: len(lags)]).argmax())
    near = slice(max(best - SMOOTHING_BINS, 0), best + SMOOTHING_BINS)
    best = near.start + int(misfit[near].argmin())
    if not 0 < best < len(lags) - 1 or correlation[best] < LIKELY_CORRELATION:
        return None
    # Steady vibration fits at several offsets, and so proves none.
    dips = np.flatnonzero((misfit[1:-1] <= misfit[:-2]) & (misfit[1:-1] <= misfit[2:])) + 1
    rivals = misfit[dips[(dips != best) & (overlap[dips] > 0.7 * overlap[best])]]
    # A change of speed shows all over the picture at once. A strap that comes into view does not,
    # and it reaches one camera before the other, which would look like an offset.
    together = _correlation(halves[0], halves[1]) >= LEAST_HALVES_CORRELATION
    clear = together and correlation[best] >= CLEAR_CORRELATION
    in_use = np.interp((offset_in_use_ns + left_ns - right_ns) / BIN_NS, lags, misfit, 1, 1)
    return RateMatch(
        right_ns - left_ns + int(lags[best]) * BIN_NS,
        bool(clear and rivals.min(initial=1) > CLEAR_MARGIN * misfit[best]),
        float(in_use / misfit[best]),
    )


def _resampled(series: np.ndarray, places: np.ndarray) -> np.ndarray:
    row, across = (np.array([each], np.float32) for each in (series, places))
    return cv2.remap(row, across, 0 * across, cv2.INTER_LANCZOS4, None, cv2.BORDER_REPLICATE)[0]


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    (first, shared), (_, second) = np.cov(one, other)
    return shared / max(np.sqrt(first * second), 1e-12)


def _correlations(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of `left[i]` with `right[i + lag]`: the correlations, their lengths, and the lags."""
    lags = np.arange(LEAST_OVERLAP - len(left), len(right) - LEAST_OVERLAP + 1)
    products = np.correlate(right, left, 'full')[lags + len(left) - 1]
    start, end = np.maximum(-lags, 0), np.minimum(len(left), len(right) - lags)
    overlap, sums, spreads = end - start, [], []
    for series, shift in (left, 0 * lags), (right, lags):
        running = np.zeros((2, len(series) + 1))
        np.cumsum([series, series**2], axis=1, out=running[:, 1:])
        total, squares = running[:, end + shift] - running[:, start + shift]
        sums.append(total)
        spreads.append(np.maximum(squares - total**2 / overlap, 1e-9))
    return (products - sums[0] * sums[1] / overlap) / np.sqrt(np.prod(spreads, 0)), overlap, lags


@numba.njit(cache=True, nogil=True)
def _count(events: np.ndarray, width: int, middle: int, newest: int, counts: np.ndarray) -> int:
    stride = 1 + len(events) // SAMPLED_EVENTS
    for i in range(0, len(events), stride):
        at = events[i].stamp_ns // BIN_NS
        if abs(at - middle) < RESTART_BINS // 2:
            while newest < at:
                newest += 1
                counts[newest % BINS] = 0
            counts[at % BINS, np.uint8(2 * events[i].x >= width)] += min(stride, len(events) - i)
    return newest
