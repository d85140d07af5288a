"""One camera's events, from their arrival until a window takes them."""

from bisect import bisect_left
from collections import Counter, deque
from typing import NamedTuple

import numpy as np

from rock_perception.events.clock import CameraClock, Stretch
from rock_perception.events.packet import EVENT, EventPacket, check_sensor_size

LONGEST_PACKET_NS = 1_000_000_000
# Only a clock that is stuck reaches these: they allow 2.6 s of a DAVIS346 at its peak rate.
MAX_QUEUED_EVENTS = 32_000_000
MAX_QUEUED_PACKETS = 30_000


class _Run(NamedTuple):
    events: np.ndarray  # in time order
    first_ns: int
    last_ns: int
    sent_ns: int  # how long the camera had been sending, long silences aside


class Epoch:
    """The queued events between two resets of a camera's clock. They are whole from `since_ns`."""

    def __init__(self, first: Stretch, counts: Counter[str]) -> None:
        self.since_ns = self.newest_ns = int(first.events['stamp_ns'][0])
        self.packet_ns = 0  # the length of the latest packet
        self.first_arrival_ns = first.reached_ns
        self.ended = False
        self.awaits_partner = counts['clock_resets'] > 0  # it may be the next pass of a loop
        self._counts = counts
        self._runs: deque[_Run] = deque()
        self._arrivals_ns: deque[int] = deque(maxlen=MAX_QUEUED_PACKETS)
        self._queued = self._sent_ns = 0

    @property
    def next_event_ns(self) -> int:
        return min((run.first_ns for run in self._runs), default=self.newest_ns)

    def add(self, stretch: Stretch) -> None:
        stamps_ns = stretch.events['stamp_ns']
        self.packet_ns = min(stretch.reached_ns - self.newest_ns, LONGEST_PACKET_NS)
        self._sent_ns += self.packet_ns
        self._runs.append(
            _Run(stretch.events, int(stamps_ns[0]), int(stamps_ns[-1]), self._sent_ns)
        )
        self._queued += len(stamps_ns)
        self.newest_ns = stretch.reached_ns
        self._arrivals_ns.append(self.newest_ns)
        while len(self._runs) > MAX_QUEUED_PACKETS or self._queued > MAX_QUEUED_EVENTS:
            self._drop_oldest()

    def elapsed_since_reaching(self, stamp_ns: int) -> int:
        """The packet that got there does not count: it may be long, or follow a silence."""
        while self._arrivals_ns and self._arrivals_ns[0] < stamp_ns:
            self._arrivals_ns.popleft()
        return self.newest_ns - self._arrivals_ns[0] if self._arrivals_ns else 0

    def take(self, start_ns: int, end_ns: int) -> list[np.ndarray]:
        taken, later = [], deque[_Run]()
        for run in self._runs:
            if run.first_ns >= end_ns:
                later.append(run)
            elif start_ns <= run.first_ns and run.last_ns < end_ns:
                taken.append(run.events)
            else:
                stamps_ns = run.events['stamp_ns']
                # np.searchsorted would first copy the stamps of the whole packet.
                first, last = bisect_left(stamps_ns, start_ns), bisect_left(stamps_ns, end_ns)
                self._counts['unused' if self.since_ns < start_ns else 'mistimed'] += first
                taken.append(run.events[first:last])
                if last < len(stamps_ns):
                    later.append(
                        run._replace(events=run.events[last:], first_ns=int(stamps_ns[last]))
                    )
        self._runs, self._queued = later, sum(len(run.events) for run in later)
        self.since_ns, self.awaits_partner = max(self.since_ns, end_ns), False
        return taken

    def keep_latest(self, span_ns: int) -> None:
        while self._runs and self._runs[0].sent_ns < self._sent_ns - span_ns:
            self._drop_oldest()

    def drop_all(self) -> None:
        while self._runs:
            self._drop_oldest()
        self.since_ns = self.newest_ns + 1

    def _drop_oldest(self) -> None:
        run = self._runs.popleft()
        self._queued -= len(run.events)
        self._counts['unused'] += len(run.events)
        self.since_ns = max(self.since_ns, min(run.last_ns, self.newest_ns) + 1)


class CameraQueue:
    """Its `epochs` are oldest first. Only the last can still grow."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.size = (0, 0)
        self.epochs: deque[Epoch] = deque()
        self._clock = CameraClock()

    def add(self, packet: EventPacket) -> None:
        if not len(packet.events):
            return
        check_sensor_size(packet.width, packet.height)
        self.size = packet.width, packet.height
        self.counts['events'] += len(packet.events)
        self._read(np.ascontiguousarray(packet.events), last=False)

    def end(self) -> None:
        self._read(np.empty(0, EVENT), last=True)
        self._clock = CameraClock()
        if self.epochs:
            self.epochs[-1].ended = True

    def retire_oldest(self) -> None:
        self.epochs.popleft().drop_all()

    def _read(self, events: np.ndarray, last: bool) -> None:
        strays = self._clock.strays
        for stretch in self._clock.read(events, last=last):
            if stretch.fresh:
                if self.epochs:
                    self.epochs[-1].ended = True
                    self.counts['clock_resets'] += 1
                self.epochs.append(Epoch(stretch, self.counts))
            self.epochs[-1].add(stretch)
        self.counts['mistimed'] += self._clock.strays - strays
