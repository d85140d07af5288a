"""Both cameras' events, cut on one 30 Hz clock whatever their packet boundaries.

Ticks fall on multiples of 1/30 s, so a replay and a live run cut the same windows. The left camera
drives the clock. The right one joins each window for which it has events in time.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.packet import EVENT, EventPacket, Side

SECOND_NS = 1_000_000_000
RATE_HZ = 30
# A window's edge is a ramp that is centred on its tick. This length is about one period of a mains
# lamp, so that nine tenths of its flicker cancel, at 100 Hz and 120 Hz alike.
RAMP_NS = 9_100_000
JUMP_NS = SECOND_NS // 4  # a longer step of a camera's clock needs a second packet to confirm it
QUEUE_NS = SECOND_NS  # what is kept of a camera that no window takes
FUTURE_NS = 10 * SECOND_NS  # an event this far ahead of its packet is corrupt
LONGEST_GAP_TICKS = 5 * RATE_HZ  # of a longer silence, the rest is skipped


def tick_stamp_ns(tick: int) -> int:
    return tick * SECOND_NS // RATE_HZ


def closing_ns(tick: int) -> int:
    return tick_stamp_ns(tick) + RAMP_NS // 2


def tick_holding(stamp_ns: int) -> int:
    return ((stamp_ns - RAMP_NS // 2 + 1) * RATE_HZ - 1) // SECOND_NS + 1


@dataclass(frozen=True)
class Window:
    """The events from `closing_ns(tick - 1)` up to `closing_ns(tick)`."""

    tick: int
    left: EventPacket
    right: EventPacket | None  # None when that camera is absent, late, or on another clock


@dataclass(frozen=True)
class _Run:
    """Queued events, and the times that bound them."""

    events: np.ndarray
    first_ns: int
    last_ns: int

    @classmethod
    def of(cls, events: np.ndarray) -> '_Run':
        return cls(events, int(events['stamp_ns'].min()), int(events['stamp_ns'].max()))


def _time_of(events: np.ndarray) -> int:
    """The middle time of three events, so that one stray stamp cannot move a clock."""
    stamps_ns = sorted(events['stamp_ns'].tolist())
    return int(stamps_ns[len(stamps_ns) // 2])


class _CameraQueue:
    """One camera's events that no window has taken yet, and how far its clock has come."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.size = (0, 0)
        self.runs: list[_Run] = []
        self.started = False
        self.since_ns = self.previous_ns = self.newest_ns = 0
        self._unconfirmed: np.ndarray | None = None

    def add(self, packet: EventPacket) -> bool:
        """Queue a packet, and say whether the camera's clock has started afresh."""
        self.size = packet.width, packet.height
        self.counts['events'] += len(packet.events)
        if not len(packet.events):
            return False
        held, self._unconfirmed = self._unconfirmed, None
        begin_ns, restarted = _time_of(packet.events[:3]), False
        if held is not None:
            if abs(begin_ns - _time_of(held[-3:])) < abs(begin_ns - self.newest_ns):
                restarted = self._accept(held)
            else:
                self.counts['mistimed'] += len(held)
        elif self.started and abs(begin_ns - self.newest_ns) > JUMP_NS:
            self._unconfirmed = packet.events
            return False
        return self._accept(packet.events) or restarted

    def end(self) -> None:
        """No packet will come to confirm a jump, so believe one that leads forward."""
        held, self._unconfirmed = self._unconfirmed, None
        if held is not None and _time_of(held[:3]) > self.newest_ns:
            self._accept(held)

    def take(self, tick: int) -> EventPacket:
        start_ns, end_ns = closing_ns(tick - 1), closing_ns(tick)
        taken, left_over = [np.empty(0, EVENT)], []
        for run in self.runs:
            if run.first_ns >= end_ns:
                left_over.append(run)
            elif start_ns <= run.first_ns and run.last_ns < end_ns:
                taken.append(run.events)
            else:
                order = run.events['stamp_ns']
                first, last = np.searchsorted(order, (start_ns, end_ns))
                self.counts['mistimed'] += int(first)
                taken.append(run.events[first:last])
                if last < len(order):
                    left_over.append(_Run(run.events[last:], int(order[last]), run.last_ns))
        self.runs, self.since_ns = left_over, max(self.since_ns, end_ns)
        joined = np.concatenate([events.view(np.uint8) for events in taken]).view(EVENT)
        return EventPacket(joined, *self.size)

    def _accept(self, events: np.ndarray) -> bool:
        begin_ns, end_ns = _time_of(events[:3]), _time_of(events[-3:])
        restarted = not self.started or begin_ns < self.newest_ns - JUMP_NS
        if restarted:
            self.counts['clock_resets'] += self.started
            self.started, self.runs = True, []
            self.since_ns = self.newest_ns = begin_ns
        self.previous_ns, self.newest_ns = self.newest_ns, max(self.newest_ns, end_ns)
        while self.runs and self.runs[0].first_ns < self.previous_ns - QUEUE_NS > self.since_ns:
            self.since_ns = min(self.runs.pop(0).last_ns, self.previous_ns)
        stamps_ns = events['stamp_ns']
        if (stamps_ns[1:] < stamps_ns[:-1]).any():
            events = events.take(np.argsort(stamps_ns, kind='stable'))
        if events['stamp_ns'][-1] > end_ns + FUTURE_NS:
            believable = int(np.searchsorted(events['stamp_ns'], end_ns + FUTURE_NS))
            self.counts['mistimed'] += len(events) - believable
            events = events[:believable]
        self.runs.append(_Run.of(events))
        return restarted


class StereoWindows:
    """Takes packets from either camera, and gives each window as soon as it is complete."""

    def __init__(self, config: EventsConfig) -> None:
        self.config = config
        self._left, self._right = _CameraQueue(), _CameraQueue()
        self._tick = 0
        self._empty_ticks = 0
        self._right_is_missing = False

    @property
    def counts(self) -> dict[Side, Counter[str]]:
        """For each camera: its `events`, the `mistimed` ones that were dropped, `clock_resets`."""
        return {'left': self._left.counts, 'right': self._right.counts}

    @property
    def right_lead_ns(self) -> int | None:
        """How far the right camera's newest event is ahead of the left's."""
        both = self._left.started and self._right.started
        return self._right.newest_ns - self._left.newest_ns if both else None

    def add(self, side: Side, packet: EventPacket) -> Iterator[Window]:
        if side == 'right':
            self._right.add(packet)
        elif self._left.add(packet):
            self._tick, self._right_is_missing = tick_holding(self._left.since_ns), False
        return self._complete_windows()

    def flush(self) -> Iterator[Window]:
        """At the end of a recording, give the ticks that the left camera has reached."""
        self._left.end()
        self._right.end()
        while self._left.started and tick_stamp_ns(self._tick) <= self._left.newest_ns:
            yield self._cut(self._right_reaches(tick_stamp_ns(self._tick)))

    def _complete_windows(self) -> Iterator[Window]:
        while self._left.started and closing_ns(self._tick) <= self._left.newest_ns:
            paired = self._right_reaches(closing_ns(self._tick))
            if not paired and self._right_may_come():
                return
            yield self._cut(paired)

    def _right_reaches(self, stamp_ns: int) -> bool:
        return self._right.started and self._right.since_ns <= stamp_ns <= self._right.newest_ns

    def _right_may_come(self) -> bool:
        due_ns, patience_ns = closing_ns(self._tick), self.config.max_wait_s * SECOND_NS
        close_behind = self._right.started and 0 < due_ns - self._right.newest_ns < patience_ns
        # The left's latest packet does not count as waiting: it may simply be a long one.
        waited_ns = self._left.previous_ns - due_ns
        return waited_ns < patience_ns and (close_behind or not self._right_is_missing)

    def _cut(self, paired: bool) -> Window:
        left = self._left.take(self._tick)
        window = Window(self._tick, left, self._right.take(self._tick) if paired else None)
        self._right_is_missing = not paired
        self._empty_ticks = 0 if len(left.events) else self._empty_ticks + 1
        self._tick += 1
        if self._empty_ticks >= LONGEST_GAP_TICKS and self._left.runs:
            self._tick = max(self._tick, tick_holding(min(r.first_ns for r in self._left.runs)))
        return window
