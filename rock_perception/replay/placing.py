"""Giving each tick its pose, for which it may have to wait: TF often comes after the events."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from rock_perception.events.checks import Checks
from rock_perception.replay.poses import RecentPoses
from rock_perception.roof.view import is_rigid

LONGEST_WAIT_NS = 400_000_000
FIRST_TICKS = 12

Tick = TypeVar('Tick')


@dataclass(frozen=True)
class _Waiting(Generic[Tick]):
    tick: Tick
    frame_id: str
    tf_ns: int


class PoseQueue(Generic[Tick]):
    """It goes by the stamps alone, so a replay gives the same poses on any machine."""

    def __init__(self, poses: RecentPoses) -> None:
        self._poses = poses
        self._waiting = deque[_Waiting[Tick]]()
        self._ticks = 0

    def add(self, tick: Tick, frame_id: str, stamp_ns: int, checks: Checks) -> None:
        self._ticks += 1
        self._waiting.append(_Waiting(tick, frame_id, checks.clocks.host.from_event_time(stamp_ns)))

    def due(self, is_last: bool = False) -> Iterator[tuple[Tick, np.ndarray | None]]:
        """In order, each with its `odom_from_frame`, or with None where TF has failed it."""
        while self._waiting:
            first, last = self._waiting[0], self._waiting[-1]
            newest_ns = self._poses.newest_ns(first.frame_id)
            if newest_ns is None:  # a rig with no poses has to wait only at the start
                may_come = self._ticks <= FIRST_TICKS and not is_last
            else:
                may_come = newest_ns < first.tf_ns
            if may_come and 0 <= last.tf_ns - first.tf_ns < LONGEST_WAIT_NS:
                return
            self._waiting.popleft()
            pose = self._poses.odom_from(first.frame_id, first.tf_ns)
            yield first.tick, pose if pose is not None and is_rigid(pose) else None

    def rest(self) -> list[Tick]:
        """Those that are still waiting where the input ends."""
        return [waiting.tick for waiting in self._waiting]
