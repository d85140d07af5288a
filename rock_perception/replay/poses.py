"""The last seconds of TF, to tell where a camera was at any moment of them."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.transforms import Link, rigid_motion
from rock_perception.recordings.conversions import frame_of, link_of, stamp_ns_of

KEPT_NS = 5 * SECOND_NS
MOST_KEPT = 10_000  # of one link
LONGEST_GAP_NS = SECOND_NS // 4  # a boom sways, so poses farther apart say little of the between

_History = deque[Any]  # TransformStamped, oldest first. Most are never needed, and so never read


class RecentPoses:
    """Its times are on the clock of TF. `fixed` links win over static, and those over moving."""

    def __init__(self, odom: str, fixed: Iterable[Link] = ()) -> None:
        self._odom, self._fixed = odom, {link.child: link for link in fixed}
        self._static: dict[str, Link] = {}
        self._moving = defaultdict[str, _History](lambda: deque(maxlen=MOST_KEPT))

    def add(self, message: Any, static: bool) -> None:
        """A TFMessage. A transform that is no rigid motion gives no pose."""
        for stamped in message.transforms:
            child = stamped.child_frame_id.lstrip('/')
            if static:
                with suppress(InputError):
                    self._static[child] = link_of(stamped)
            else:
                _extend(self._moving[child], stamped)

    def newest_ns(self, frame: str) -> int | None:
        """The latest time that every moving link above a frame has reached."""
        moving = [link for link in self._chain(frame) if isinstance(link, deque)]
        return min((stamp_ns_of(history[-1]) for history in moving), default=None)

    def odom_from(self, frame: str, stamp_ns: int) -> np.ndarray | None:
        """The 4x4 pose, or None where TF cannot say. It is never extrapolated."""
        chain, pose = self._chain(frame), np.eye(4)
        for link in chain:
            step = _pose_at(link, stamp_ns) if isinstance(link, deque) else link.parent_from_child
            if step is None:
                return None
            pose = step @ pose
        # A rig that is tied to odom by static links alone has no odometry, and may move unseen.
        return pose if any(isinstance(link, deque) for link in chain) else None

    def motion(self, frame: str, target_ns: int, source_ns: int) -> np.ndarray | None:
        """The 4x4 matrix into a frame at one time from itself at another."""
        target, source = self.odom_from(frame, target_ns), self.odom_from(frame, source_ns)
        return None if target is None or source is None else np.linalg.inv(target) @ source

    def _chain(self, frame: str) -> list[Link | _History]:
        """From a frame up to odom, or empty where TF does not get there."""
        chain: dict[str, Link | _History] = {}
        while frame != self._odom:
            link = self._fixed.get(frame) or self._static.get(frame) or self._moving.get(frame)
            if link is None or frame in chain:
                return []
            chain[frame] = link
            frame = frame_of(link[-1]) if isinstance(link, deque) else link.parent
        return list(chain.values())


def _extend(history: _History, stamped: Any) -> None:
    stamp_ns = stamp_ns_of(stamped)
    if history and (
        stamp_ns < stamp_ns_of(history[-1]) - LONGEST_GAP_NS  # the clock was reset
        or frame_of(stamped) != frame_of(history[-1])
    ):
        history.clear()
    if not history or stamp_ns > stamp_ns_of(history[-1]):
        history.append(stamped)
    while stamp_ns_of(history[0]) < stamp_ns - KEPT_NS:
        history.popleft()


def _pose_at(history: _History, stamp_ns: int) -> np.ndarray | None:
    index = bisect_left(history, stamp_ns, key=stamp_ns_of)
    if index == len(history):
        return None
    before, after = history[index - 1], history[index]
    before_ns, after_ns = stamp_ns_of(before), stamp_ns_of(after)
    try:
        if after_ns == stamp_ns:
            return link_of(after).parent_from_child
        start, end = link_of(before).parent_from_child, link_of(after).parent_from_child
    except InputError:
        return None
    if not 0 < after_ns - before_ns <= LONGEST_GAP_NS:
        return None
    share, step = (stamp_ns - before_ns) / (after_ns - before_ns), np.linalg.inv(start) @ end
    turn, _ = cv2.Rodrigues(share * cv2.Rodrigues(step[:3, :3])[0])
    return start @ rigid_motion(turn, share * step[:3, 3])
