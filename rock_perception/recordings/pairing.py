"""Putting a bag's two cameras in step, however far apart the recorder logged them."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from rock_perception.events.windows import SECOND_NS
from rock_perception.recordings.recording import Events, Item

MAX_HELD_BYTES = 64 << 20
IN_STEP_NS = 350_000_000  # cameras this close are paired, whatever is left of their offset
DOUBTFUL_LAG_NS = SECOND_NS


class Message(NamedTuple):
    topic: str
    msgtype: str
    logged_ns: int
    data: bytes


Logged = tuple[int, Item]  # with its log time in ns


class Lanes:
    """One topic, and all the rest, as two streams that can each be read at its own pace.

    They share one pass over the bag. One that gets too far ahead goes on with a pass of its own.
    """

    def __init__(self, shared: Iterator[Message], aside: str) -> None:
        self._shared, self._aside = shared, aside
        self._held = {False: deque[Message](), True: deque[Message]()}
        self._held_bytes = 0

    def lane(self, aside: bool, own_pass: Callable[[], Iterator[Message]]) -> Iterator[Message]:
        held, given = self._held[aside], 0
        while held or self._held_bytes <= MAX_HELD_BYTES:
            if held:
                self._held_bytes -= len(held[0].data)
                given += 1
                yield held.popleft()
            elif (message := next(self._shared, None)) is None:
                return
            elif (queue := self._held.get(message.topic == self._aside)) is not None:
                queue.append(message)
                self._held_bytes += len(message.data)
        del self._held[aside]
        yield from islice(own_pass(), given, None)


class Pairing:
    """Stamps decide the order while they are close, and log times while they are not.

    So a loop, a stray stamp or a silence holds neither camera up, and two clocks that are far
    apart are not forced together.
    """

    def __init__(self, right_offset_ns: int = 0) -> None:
        self._right_offset_ns = right_offset_ns
        self.greatest_lag_ns = 0  # between the log times of packets that were in step

    def merge(self, lefts: Iterator[Logged], rights: Iterator[Logged]) -> Iterator[Item]:
        left, right, lag_ns = next(lefts, None), next(rights, None), 0
        while left and right:
            left_ns, right_ns = middle_stamp_ns(left[1]), middle_stamp_ns(right[1])
            if left_ns is None or right_ns is None:
                left_first = left_ns is None
            else:
                right_ns -= self._right_offset_ns
                if abs(right_ns - left_ns) <= IN_STEP_NS:
                    lag_ns = right[0] - left[0]
                    # A recorder may log by the stamps, and so share their offset.
                    unexplained_ns = min(abs(lag_ns), abs(lag_ns - self._right_offset_ns))
                    self.greatest_lag_ns = max(self.greatest_lag_ns, unexplained_ns)
                left_first = (left[0] + lag_ns, left_ns) <= (right[0], right_ns)
            if left_first:
                yield left[1]
                left = next(lefts, None)
            else:
                yield right[1]
                right = next(rights, None)
        for head, rest in (left, lefts), (right, rights):
            if head:
                yield head[1]
                yield from (item for _, item in rest)


def middle_stamp_ns(item: Item) -> int | None:
    if isinstance(item, Events) and len(events := item.packet.events):
        return int(events['stamp_ns'][len(events) // 2])
    return None
