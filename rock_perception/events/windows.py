"""Both cameras' events, cut on one 30 Hz clock whatever their packet boundaries.

Ticks fall on multiples of 1/30 s, so a replay and a live run cut the same windows. The left camera
drives the clock. The right one joins each window for which it has events in time.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.packet import EventPacket, Side
from rock_perception.events.queues import CameraQueue, Epoch

SECOND_NS = 1_000_000_000
RATE_HZ = 30
# A window's edge is a ramp that is centred on its tick. This length is about one period of a mains
# lamp, so that nine tenths of its flicker cancel, at 100 Hz and 120 Hz alike.
RAMP_NS = 9_100_000
QUEUE_NS = 3 * SECOND_NS // 2  # a right camera farther ahead than this is on another clock
LONGEST_GAP_TICKS = 5 * RATE_HZ  # of a longer silence, the rest is skipped


def tick_stamp_ns(tick: int) -> int:
    return tick * SECOND_NS // RATE_HZ


def closing_ns(tick: int) -> int:
    return tick_stamp_ns(tick) + RAMP_NS // 2


def tick_holding(stamp_ns: int) -> int:
    return ((stamp_ns - RAMP_NS // 2 + 1) * RATE_HZ - 1) // SECOND_NS + 1


@dataclass(frozen=True)
class Share:
    """One camera's part of a window. Its events stay where they are, since copies are dear."""

    runs: list[np.ndarray]  # of EVENT, each contiguous
    start_ns: int  # of the window, on this camera's clock
    size: tuple[int, int]

    @property
    def count(self) -> int:
        return sum(map(len, self.runs))


@dataclass(frozen=True)
class Window:
    """The events from `closing_ns(tick - 1)` up to `closing_ns(tick)`."""

    tick: int
    left: Share
    right: Share | None  # None when that camera is absent, late, or on another clock


class StereoWindows:
    """Takes packets from either camera, and gives each window as soon as it is complete."""

    def __init__(self, config: EventsConfig) -> None:
        self.config = config
        self._left, self._right = CameraQueue(), CameraQueue()
        self._tick: int | None = None  # the next to be cut, once the left's epoch has begun
        self._empty_ticks = 0
        self._right_is_missing = False
        # How far the right clock is ahead. It is taken off as each window is cut, so a change
        # takes effect at one tick, however many of that camera's packets have already come.
        self.right_offset_ns = 0

    @property
    def counts(self) -> dict[Side, Counter[str]]:
        """For each camera: its `events` and `clock_resets`, and the events that no window took.

        Those are `mistimed` if their stamps were wrong, and `unused` if there was no window for
        them: they followed the last tick, or the left camera was at another time.
        """
        return {'left': self._left.counts, 'right': self._right.counts}

    def add(self, side: Side, packet: EventPacket) -> Iterator[Window]:
        if side == 'left':
            self._left.add(packet)
        else:
            self._right.add(packet)
            while len(self._right.epochs) > 2:
                self._right.retire_oldest()
            for epoch in self._right.epochs:
                epoch.keep_latest(QUEUE_NS)
        return self._complete_windows()

    def flush(self) -> Iterator[Window]:
        """At the end of a recording, give the ticks that the left camera has reached."""
        self._left.end()
        self._right.end()
        yield from self._complete_windows()
        for queue in self._left, self._right:
            for epoch in queue.epochs:
                epoch.drop_all()

    def _complete_windows(self) -> Iterator[Window]:
        while self._left.epochs:
            left = self._left.epochs[0]
            if self._tick is None:
                self._tick, self._right_is_missing = tick_holding(left.since_ns), False
            if _has_passed(left, self._tick):
                right = self._right_for(self._tick)
                if right is None and self._right_may_come(self._tick):
                    return
                yield self._cut(self._tick, left, right)
            elif len(self._left.epochs) > 1:
                self._begin_next_epoch()
            else:
                return

    def _begin_next_epoch(self) -> None:
        """The left clock was reset, so what the right saw before must never meet a new window."""
        self._left.retire_oldest()
        self._tick, self._empty_ticks = None, 0
        if len(self._right.epochs) > 1:
            self._right.retire_oldest()
        for right in self._right.epochs:
            if not right.awaits_partner:
                right.drop_all()
            right.awaits_partner = False

    def _right_for(self, tick: int) -> Epoch | None:
        while self._right.epochs:
            right = self._right.epochs[0]
            has_begun = right.since_ns - self.right_offset_ns <= closing_ns(tick)
            if has_begun and _has_passed(right, tick, self.right_offset_ns):
                return right
            if len(self._right.epochs) == 1:
                break
            self._right.retire_oldest()
        return None

    def _right_may_come(self, tick: int) -> bool:
        left, *after_reset = self._left.epochs
        if len(after_reset) > 1 or self._left.epochs[-1].ended:
            return False
        waited_ns = left.elapsed_since_reaching(closing_ns(tick))
        waited_ns += sum(epoch.newest_ns - epoch.first_arrival_ns for epoch in after_reset)
        patience_ns, expected = self.config.max_wait_s * SECOND_NS, not self._right_is_missing
        if self._right.epochs:
            right = self._right.epochs[-1]
            patience_ns += right.packet_ns
            expected |= 0 < closing_ns(tick) + self.right_offset_ns - right.newest_ns < patience_ns
        return expected and waited_ns < patience_ns

    def _cut(self, tick: int, left: Epoch, right: Epoch | None) -> Window:
        offset_ns = self.right_offset_ns
        paired = _share(right, tick, offset_ns, self._right.size) if right else None
        window = Window(tick, _share(left, tick, 0, self._left.size), paired)
        self._tick, self._right_is_missing = tick + 1, right is None
        if right is None and self._right.epochs:
            unpaired = self._right.epochs[0]
            if unpaired.newest_ns - offset_ns - self._left.epochs[0].newest_ns > QUEUE_NS:
                # Should that camera stop, the left would catch up with these and take them for new.
                unpaired.drop_all()
        self._empty_ticks = 0 if window.left.count else self._empty_ticks + 1
        if self._empty_ticks >= LONGEST_GAP_TICKS:
            self._tick = max(self._tick, tick_holding(min(left.next_event_ns, left.newest_ns)))
        return window


def _share(epoch: Epoch, tick: int, offset_ns: int, size: tuple[int, int]) -> Share:
    start_ns = closing_ns(tick - 1) + offset_ns
    return Share(epoch.take(start_ns, closing_ns(tick) + offset_ns), start_ns, size)


def _has_passed(epoch: Epoch, tick: int, offset_ns: int = 0) -> bool:
    """The last tick of an epoch does without the end of its ramp."""
    return (tick_stamp_ns(tick) if epoch.ended else closing_ns(tick)) <= epoch.newest_ns - offset_ns
