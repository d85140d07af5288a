"""The last seconds of TF, to tell how a camera moved between two close moments."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.transforms import FrameTree, Link

KEPT_NS = 5 * SECOND_NS
MOST_KEPT = 10_000  # of one link
LONGEST_GAP_NS = (
    SECOND_NS // 4
)  # a boom sways, so poses farther apart say little of the time between


class RecentPoses:
    """`fixed` links win over static ones, and those over moving ones."""

    def __init__(self, odom: str, fixed: Iterable[Link] = ()) -> None:
        self._odom, self._fixed = odom, {link.child: link for link in fixed}
        self._static: dict[str, Link] = {}
        self._moving: dict[str, deque[tuple[int, Link]]] = defaultdict(
            lambda: deque(maxlen=MOST_KEPT)
        )

    def add_static(self, link: Link) -> None:
        self._static[link.child] = link

    def add(self, link: Link, stamp_ns: int) -> None:
        history = self._moving[link.child]
        if history and stamp_ns < history[-1][0] - LONGEST_GAP_NS:  # the clock was reset
            history.clear()
        if not history or stamp_ns > history[-1][0]:
            history.append((stamp_ns, link))
        while history[0][0] < stamp_ns - KEPT_NS:
            history.popleft()

    def motion(self, frame: str, target_ns: int, source_ns: int) -> np.ndarray | None:
        """The 4x4 matrix into a frame at one time from itself at another; None if TF cannot say."""
        target, source = self._odom_from(frame, target_ns), self._odom_from(frame, source_ns)
        return None if target is None or source is None else np.linalg.inv(target) @ source

    def _odom_from(self, frame: str, stamp_ns: int) -> np.ndarray | None:
        tree, moves, child = FrameTree(), False, frame
        while child != self._odom and child not in tree.links:
            link = self._fixed.get(child) or self._static.get(child)
            moves |= link is None
            if not (link := link or self._link_at(child, stamp_ns)):
                return None
            tree.add(link)
            child = link.parent
        # A rig that is tied to odom by static links alone has no odometry, and may move unseen.
        return tree.lookup(self._odom, frame) if moves else None

    def _link_at(self, child: str, stamp_ns: int) -> Link | None:
        history = self._moving.get(child, deque())
        index = bisect_left(history, stamp_ns, key=lambda stamped: stamped[0])
        if index == len(history):
            return None
        (before_ns, before), (after_ns, after) = history[index - 1], history[index]
        if after_ns == stamp_ns:
            return after
        if not index or after_ns - before_ns > LONGEST_GAP_NS or before.parent != after.parent:
            return None
        share = (stamp_ns - before_ns) / (after_ns - before_ns)
        step = np.linalg.inv(before.parent_from_child) @ after.parent_from_child
        turn = Rotation.from_matrix(step[:3, :3]).as_rotvec()
        step[:3, :3] = Rotation.from_rotvec(share * turn).as_matrix()
        step[:3, 3] *= share
        return Link(after.parent, child, before.parent_from_child @ step)
