"""message_filters' synchronizers, made proof against time that goes back."""

import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from builtin_interfaces.msg import Time
from message_filters import ApproximateTimeSynchronizer, SimpleFilter, TimeSynchronizer

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.status import Level, Status
from rock_perception.recordings.conversions import stamp_ns_of

QUEUE_SIZE = 15  # half a second at 30 Hz


class Pairing:
    """Left alone, a synchronizer stalls when a bag loops, or joins one pass to the next."""

    def __init__(
        self, node: PerceptionNode, names: Sequence[str], receive: Callable[..., object],
        slop_s: Callable[[], float] = lambda: 0.0,
    ) -> None:  # fmt: skip
        """`receive` is given one message for each name. With no slop their stamps are equal."""
        self._node, self._names, self._receive, self._slop_s = node, names, receive, slop_s
        self._stamps_ns: dict[str, int] = {}
        self._heard_s: dict[str, float] = {}
        self._yet_to_go_back: set[str] = set()
        self._unpaired = dict.fromkeys(names, 0)  # of each, since the last match
        self._matches: list[Any] = []
        self._pairs = self._jumps = 0
        self._build()

    def add(self, name: str, message: Any) -> None:
        stamp_ns = stamp_ns_of(message)
        if not 0 <= stamp_ns < 2**31 * SECOND_NS:
            raise InputError('A message is stamped before 1970 or after 2038. Check the clock.')
        if self._slop_s() != self._built_slop_s:
            self._build()
        self._forget_the_past(name, stamp_ns)
        self._stamps_ns[name], self._heard_s[name] = stamp_ns, time.monotonic()
        self._unpaired[name] += 1
        seconds, nanoseconds = divmod(stamp_ns, SECOND_NS)
        header = SimpleNamespace(stamp=Time(sec=seconds, nanosec=nanoseconds))
        self._filters[name].signalMessage(SimpleNamespace(header=header, message=message))
        # Outside the synchronizer's callback, where an exception would leave its lock held.
        while self._matches:
            self._pairs += 1
            self._yet_to_go_back.clear()
            self._unpaired = dict.fromkeys(self._names, 0)
            self._receive(*(match.message for match in self._matches.pop(0)))

    def status(self, remedy: str) -> Status:
        values: dict[str, object] = {'pairs': self._pairs, 'time_jumps': self._jumps}
        if min(self._unpaired.values()) < 3:  # an input that is silent says so itself
            return Status(Level.OK, 'No stamps disagree.', values)
        first, *_, last = sorted(self._names, key=self._stamps_ns.__getitem__)
        gap_s = (self._stamps_ns[last] - self._stamps_ns[first]) / SECOND_NS
        gap = f'{gap_s:.3f}' if gap_s < 10 else f'{gap_s:.0f}'
        message = f'Nothing pairs: {first} is stamped {gap} s before {last}. {remedy}'
        return Status(Level.ERROR, message, values)

    def _build(self) -> None:
        self._built_slop_s = slop_s = self._slop_s()
        self._filters = {name: SimpleFilter() for name in self._names}
        filters = list(self._filters.values())
        self._synchronizer = (
            ApproximateTimeSynchronizer(filters, QUEUE_SIZE, slop_s)
            if slop_s
            else TimeSynchronizer(filters, QUEUE_SIZE)
        )
        self._synchronizer.registerCallback(lambda *match: self._matches.append(match))

    def _forget_the_past(self, name: str, stamp_ns: int) -> None:
        lately_s = time.monotonic() - self._node.config.live.timeout_s
        stale = {other for other, heard_s in self._heard_s.items() if heard_s < lately_s}
        if stamp_ns < self._stamps_ns.get(name, 0):
            if name in self._yet_to_go_back:  # what the others hold is already of the new pass
                stale.add(name)
            else:
                self._jumps += 1
                stale, self._yet_to_go_back = set(self._names), set(self._names)
            self._yet_to_go_back.remove(name)
        for other, queue in zip(self._names, self._synchronizer.queues, strict=True):
            if other in stale:
                queue.clear()
