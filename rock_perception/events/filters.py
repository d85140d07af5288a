"""From one camera's window of events to the change in brightness that it really saw.

The filters work on counts, so their cost does not grow with the event rate, and their result does
not depend on the order of the events.
"""

from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.counting import PULSE_BIN_NS, SLICES, count_events
from rock_perception.events.median import median
from rock_perception.events.windows import RAMP_NS, Share

HISTORY_KEPT = 0.98  # each tick; a pixel's rate and balance are judged over about two seconds
BALANCE_PRIOR_EVENTS = 40.0  # a surplus among fewer events is more likely the picture itself
FLICKER_PRIOR_EVENTS = 1.0  # but not when the lamp makes most of them
HOT_FLOOR_EVENTS = 12.0
FLICKERING = 0.5


@dataclass(frozen=True)
class WindowHealth:
    """What one camera sent in one window, and what the filters made of it."""

    events: int
    outside: int  # events whose coordinates are not on the sensor
    noise: int  # events dropped as background noise, or as coming from hot pixels
    hot_pixels: int
    flicker: float  # from 0 for steady light to 1 when the whole picture pulses as one
    live: bool  # it was still sending at the end of the window
    burst: bool = False  # much of the sensor fired in one instant, as at a frame's exposure


class EventFilter:
    """Removes hot pixels, background noise and lamp flicker from one camera's events."""

    def __init__(self, width: int, height: int) -> None:
        self.size = width, height
        # The extra slice holds the part of the closing ramp that belongs to the next window.
        self._counts = np.zeros((2, SLICES + 1, height, width), np.float32)
        self._history = np.zeros((2, height, width), np.float32)
        self._fired = np.zeros((2, height + 2, width + 2), np.uint8)
        self._rate = np.zeros((height + 2, width + 2), np.float32)

    def __call__(self, share: Share, config: EventsConfig) -> tuple[np.ndarray, WindowHealth]:
        """The signed change of each slice, in events, as (SLICES, height, width) float32."""
        counts = self._counts
        for polarity in counts:
            polarity[0], polarity[1:] = polarity[SLICES], 0
        pulses = count_events(share, counts)
        _remember(counts, self._history, self._rate, self._fired)
        flicker = _flicker(pulses)
        prior = FLICKER_PRIOR_EVENTS if flicker >= FLICKERING else BALANCE_PRIOR_EVENTS
        change = np.empty((SLICES, *counts.shape[2:]), np.float32)
        dropped, hot_pixels = _signed_change(
            counts, self._history, self._rate, self._fired,
            config.hot_pixel_ratio, config.filter_noise, prior, change,
        )  # fmt: skip
        if flicker >= FLICKERING:
            _remove_lamp(change.reshape(SLICES, -1), counts.reshape(2, SLICES + 1, -1))
        # What most of the picture does at once is the lamp, or an exposure, and not the roof.
        # Silent pixels stay silent: they may be under mud.
        for part in change:
            if common := median(part[::7, ::7]):
                _subtract(np.float32(common), part.reshape(-1))
        counted, instants = int(pulses.sum()), pulses.sum(axis=0)
        health = WindowHealth(
            events=share.count,
            outside=share.count - counted,
            noise=min(round(dropped), counted),
            hot_pixels=hot_pixels,
            flicker=flicker,
            live=bool(pulses[..., -(RAMP_NS // PULSE_BIN_NS) :].any()),
            burst=bool(instants.max() > max(change[0].size / 4, 8 * median(instants))),
        )
        return change, health


@numba.njit(cache=True, nogil=True, fastmath=True)
def _remove_lamp(change: np.ndarray, counts: np.ndarray) -> None:
    """What the ramps leave of flicker goes with a pixel's count, and would draw the lit scene."""
    pumped = np.empty(change.shape[1], np.float32)
    for part in change:
        surplus = total = 0.0
        for i in range(len(part)):
            events = counts[0, 0, i] + counts[0, 1, i] + counts[1, 0, i] + counts[1, 1, i]
            pumped[i] = events * (part[i] != 0)
            surplus, total = surplus + part[i], total + pumped[i]
        per_event = np.float32(surplus / max(total, 1))
        for i in range(len(part)):
            part[i] -= per_event * pumped[i]


def _flicker(pulses: np.ndarray) -> float:
    """Motion brightens as many pixels as it darkens in each millisecond; a lamp takes turns."""
    off, on = pulses
    total = on + off
    if not total.any():
        return 0.0
    swing = np.abs(on - total * on.sum() / total.sum()) - np.sqrt(total) / 2
    return float(max(0.0, 2 * swing.sum() / total.sum()))


@numba.njit(cache=True, nogil=True)
def _subtract(common: float, change: np.ndarray) -> None:
    for i in range(len(change)):
        change[i] -= common * (change[i] != 0)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _remember(counts: np.ndarray, history: np.ndarray, rate: np.ndarray, fired: np.ndarray) -> None:
    """Update each pixel's long-run counts, and whether it fired in this window or the last."""
    kept, forgotten = np.float32(HISTORY_KEPT), np.float32(1e-6)
    for y in range(counts.shape[2]):
        for x in range(counts.shape[3]):
            off = counts[0, 0, y, x] + counts[0, 1, y, x]
            on = counts[1, 0, y, x] + counts[1, 1, y, x]
            # The floor keeps a quiet pixel out of denormal numbers, which are slow.
            history[0, y, x] = max(kept * history[0, y, x] + off, forgotten)
            history[1, y, x] = max(kept * history[1, y, x] + on, forgotten)
            rate[y + 1, x + 1] = history[0, y, x] + history[1, y, x]
        for x in range(counts.shape[3]):
            now = np.uint8(
                counts[0, 0, y, x] + counts[0, 1, y, x] + counts[1, 0, y, x] + counts[1, 1, y, x]
                > 0
            )
            fired[1, y + 1, x + 1] = now | fired[0, y + 1, x + 1]
            fired[0, y + 1, x + 1] = now


@numba.njit(inline='always')
def _around(padded: np.ndarray, y: int, x: int) -> float:
    """The sum over a pixel's eight neighbours."""
    above = padded[y, x] + padded[y, x + 1] + padded[y, x + 2]
    below = padded[y + 2, x] + padded[y + 2, x + 1] + padded[y + 2, x + 2]
    return above + padded[y + 1, x] + padded[y + 1, x + 2] + below


@numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _signed_change(
    counts: np.ndarray, history: np.ndarray, rate: np.ndarray, fired: np.ndarray,
    hot_ratio: float, filter_noise: bool, prior_events: float, change: np.ndarray,
) -> tuple[float, int]:  # fmt: skip
    width = counts.shape[3]
    dropped, hot_pixels = np.float32(0), 0
    keep, balance = np.empty(width, np.float32), np.empty(width, np.float32)
    recent, per_neighbour = fired[1], np.float32(hot_ratio / 8)
    for y in range(counts.shape[2]):
        for x in range(width):
            hot = rate[y + 1, x + 1] > per_neighbour * _around(rate, y, x) + np.float32(
                HOT_FLOOR_EVENTS
            )
            lonely = filter_noise & (_around(recent, y, x) == 0)
            hot_pixels += hot
            keep[x] = not (hot | lonely)
        # Brightness is bounded, so a lasting surplus of one polarity is a mismatch of the pixel's
        # two thresholds, or its leak. Flicker would otherwise pump it into a false texture.
        for x in range(width):
            surplus = history[1, y, x] - history[0, y, x]
            balance[x] = surplus / (rate[y + 1, x + 1] + np.float32(prior_events))
        for index in range(SLICES):
            for x in range(width):
                off, on = counts[0, index, y, x], counts[1, index, y, x]
                change[index, y, x] = keep[x] * (on - off - balance[x] * (on + off))
                dropped += (np.float32(1) - keep[x]) * (on + off)
    return float(dropped), hot_pixels
