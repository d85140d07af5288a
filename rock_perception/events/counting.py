"""Adding a window's events up, by pixel and by instant. It is all that is done for each event."""

import numba
import numpy as np

from rock_perception.events.packet import words_of
from rock_perception.events.windows import RAMP_NS, RATE_HZ, SECOND_NS, Share

SLICES = 2  # a window gives two changes, the older one first
SLICE_NS = SECOND_NS // RATE_HZ // SLICES
PULSE_BINS = 32
PULSE_BIN_NS = SECOND_NS // RATE_HZ // PULSE_BINS + 1
BLOCK_EVENTS = 4096  # their cells are worked out together, in vector instructions
TALLY_EVENTS = 256

_END_NS = PULSE_BINS * PULSE_BIN_NS
_IGNORED = 2 * PULSE_BINS  # the bin of events that are off the sensor, or out of the window
f32, i32, u32 = np.float32, np.int32, np.uint32


def count_events(share: Share, counts: np.ndarray) -> np.ndarray:
    """Add to `counts`, which are (2, SLICES + 1, height, width) with OFF first.

    Over a slice's closing ramp, an event goes more and more to the next slice. Gives the pulses:
    how many events each instant had, as (2, PULSE_BINS).
    """
    pulses = np.zeros(_IGNORED + 1, np.int64)
    for run in share.runs:
        _count(words_of(run), share.start_ns, *share.size, counts.reshape(-1), pulses)
    return pulses[:_IGNORED].reshape(PULSE_BINS, 2).T


@numba.njit(cache=True, nogil=True)
def _count(
    words: np.ndarray, start_ns: int, width: int, height: int, counts: np.ndarray,
    pulses: np.ndarray,
) -> None:  # fmt: skip
    cells, bins = np.empty(BLOCK_EVENTS, u32), np.empty(BLOCK_EVENTS, u32)
    stays, passes = np.empty(BLOCK_EVENTS, f32), np.empty(BLOCK_EVENTS, f32)
    next_slice = counts[width * height :]
    for first in range(0, len(words), 2 * BLOCK_EVENTS):
        block = words[first : first + 2 * BLOCK_EVENTS]
        events = len(block) // 2
        on_ramp = _locate(block, start_ns, width, height, cells, bins, stays, passes)
        # A slice gets what is passed on to it first, so no sum depends on where the blocks end.
        for i in range(events if on_ramp else 0):
            next_slice[cells[i]] += passes[i]
        for i in range(events):
            counts[cells[i]] += stays[i]
        for start in range(0, events, TALLY_EVENTS):
            _tally(bins[start : min(start + TALLY_EVENTS, events)], pulses)


@numba.njit(inline='always')
def _locate(
    words: np.ndarray, start_ns: int, width: int, height: int,
    cells: np.ndarray, bins: np.ndarray, stays: np.ndarray, passes: np.ndarray,
) -> bool:  # fmt: skip
    """Each event's cell and bin, and how much of it stays. Tells whether any passes on."""
    on_ramp = i32(0)
    for i in range(len(words) // 2):
        # Narrow numbers fill the vectors twice as well.
        since_ns = i32(min(np.uint64(words[2 * i] - start_ns), np.uint64(_END_NS)))
        address, on = u32(words[2 * i + 1]), i32(words[2 * i + 1] >> 32 & 0xFF != 0)
        x, y = i32(address & 0xFFFF), i32(address >> 16)
        counted = (since_ns < i32(_END_NS)) & (x < i32(width)) & (y < i32(height))
        index = i32(since_ns >= i32(SLICE_NS))
        passing_ns = max(i32(since_ns - (index + 1) * SLICE_NS + RAMP_NS), i32(0))
        passed = f32(passing_ns) * f32(1 / RAMP_NS)
        cell = ((on * (SLICES + 1) + index) * height + y) * width + x
        cells[i] = u32(cell) if counted else u32(0)
        bins[i] = u32(2 * (u32(since_ns) // u32(PULSE_BIN_NS)) + on) if counted else u32(_IGNORED)
        stays[i], passes[i] = f32(counted) * (f32(1) - passed), f32(counted) * passed
        on_ramp = max(on_ramp, passing_ns)
    return on_ramp != 0


@numba.njit(inline='always')
def _tally(bins: np.ndarray, pulses: np.ndarray) -> None:
    """Most often they lie within one instant. One by one, each event would wait for the last."""
    off_bin, differences, ons = bins[0] & ~1, 0, 0
    for i in range(len(bins)):
        differences |= bins[i] ^ off_bin
        ons += bins[i] & 1
    if differences <= 1 and off_bin != _IGNORED:
        pulses[off_bin] += len(bins) - ons
        pulses[off_bin + 1] += ons
    else:
        for each in bins:
            pulses[each] += 1
