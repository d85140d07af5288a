"""From one camera's window of events to the change in brightness that it really saw.

Each event costs two additions. The filters then work on the counts, so their cost does not grow
with the event rate, and their result does not depend on the order of the events.
"""

from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.packet import EventPacket
from rock_perception.events.windows import RAMP_NS, RATE_HZ, SECOND_NS, closing_ns

SLICES = 2  # a window gives two changes, the older one first
SLICE_NS = SECOND_NS // RATE_HZ // SLICES
HISTORY_KEPT = 0.98  # each tick; a pixel's rate and balance are judged over about two seconds
BALANCE_PRIOR_EVENTS = 40.0  # a surplus among fewer events is more likely the picture itself
FLICKER_PRIOR_EVENTS = 1.0  # but not when the lamp makes most of them
HOT_FLOOR_EVENTS = 12.0
FLICKERING = 0.5
PULSE_BINS = 32
PULSE_BIN_NS = SECOND_NS // RATE_HZ // PULSE_BINS + 1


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

    def __call__(
        self, packet: EventPacket, tick: int, config: EventsConfig
    ) -> tuple[np.ndarray, WindowHealth]:
        """The signed change of each slice, in events, as (SLICES, height, width) float32."""
        counts, events = self._counts, packet.events
        counts[:, 0] = counts[:, SLICES]
        counts[:, 1:] = 0
        pulses = np.zeros((2, PULSE_BINS), np.int64)  # by polarity
        _count(events, closing_ns(tick - 1), counts, pulses)
        _remember(counts, self._history, self._rate, self._fired)
        flicker = _flicker(pulses)
        prior = FLICKER_PRIOR_EVENTS if flicker >= FLICKERING else BALANCE_PRIOR_EVENTS
        change = np.empty((SLICES, *counts.shape[2:]), np.float32)
        dropped, hot_pixels = _signed_change(
            counts, self._history, self._rate, self._fired,
            config.hot_pixel_ratio, config.filter_noise, prior, change,
        )  # fmt: skip
        if flicker >= FLICKERING:
            _remove_lamp(change, counts[:, :SLICES].sum(axis=(0, 1)))
        # What most of the picture does at once is the lamp, or an exposure, and not the roof.
        # Silent pixels stay silent: they may be under mud.
        change -= np.median(change[:, ::7, ::7], axis=(1, 2), keepdims=True) * (change != 0)
        counted, instants = int(pulses.sum()), pulses.sum(axis=0)
        health = WindowHealth(
            events=len(events),
            outside=len(events) - counted,
            noise=min(round(dropped), counted),
            hot_pixels=hot_pixels,
            flicker=flicker,
            live=bool(pulses[..., -(RAMP_NS // PULSE_BIN_NS) :].any()),
            burst=bool(instants.max() > max(change[0].size / 4, 8 * np.median(instants))),
        )
        return change, health


def _remove_lamp(change: np.ndarray, events: np.ndarray) -> None:
    """What the ramps leave of flicker goes with a pixel's count, and would draw the lit scene."""
    for part in change:
        pumped = events * (part != 0)
        part -= pumped * (part.sum() / max(pumped.sum(), 1))


def _flicker(pulses: np.ndarray) -> float:
    """Motion brightens as many pixels as it darkens in each millisecond; a lamp takes turns."""
    off, on = pulses
    total = on + off
    if not total.any():
        return 0.0
    swing = np.abs(on - total * on.sum() / total.sum()) - np.sqrt(total) / 2
    return float(max(0.0, 2 * swing.sum() / total.sum()))


@numba.njit(cache=True, nogil=True)
def _count(events: np.ndarray, start_ns: int, counts: np.ndarray, pulses: np.ndarray) -> None:
    height, width = counts.shape[2:]
    planes = counts.reshape(2, SLICES + 1, height * width)
    for event in events:
        # Unsigned indices spare numba its test for negative ones, and make one bound enough.
        since_ns, on = np.uint64(event.stamp_ns - start_ns), np.uint8(event.on != 0)
        pulse = since_ns // np.uint64(PULSE_BIN_NS)
        if event.x >= width or event.y >= height or pulse >= PULSE_BINS:
            continue
        pixel = np.uint32(event.y * width + event.x)
        index = np.uint8(since_ns >= SLICE_NS)
        remaining_ns = (index + 1) * SLICE_NS - np.int64(since_ns)
        if remaining_ns >= RAMP_NS:
            planes[on, index, pixel] += np.float32(1)
        else:
            stays = np.float32(remaining_ns) * np.float32(1 / RAMP_NS)
            planes[on, index, pixel] += stays
            planes[on, np.uint8(index + 1), pixel] += np.float32(1) - stays
        pulses[on, pulse] += 1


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
