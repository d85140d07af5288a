"""TF and the L515's depth, thinned out and put in the left view, for the rig's monitor."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from rock_perception.config import FramesConfig, LidarConfig
from rock_perception.errors import InputError
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.recordings.conversions import (
    depth_m_of,
    frame_of,
    learn_image,
    link_of,
    stamp_ns_of,
)
from rock_perception.replay.lidar import reprojector_for

SHOT_PERIOD_NS, POSE_PERIOD_NS = 180_000_000, 60_000_000
KEPT_POSES = 64  # of each moving link
DEEPEST_TREE = 64

Feed = Callable[[RigMonitor], None]  # it reads no calibration, so another thread may run it


class References:
    """A message that is of no use gives nothing. Those who need it for more will say why."""

    def __init__(self, calibration: KnownCalibration, frames: FramesConfig) -> None:
        self._known, self._odom = calibration, frames.odom
        self._links: dict[str, deque[Any]] = {}  # TransformStamped, by child
        self._shot_ns = self._pose_ns = 0

    def from_depth(self, image: Any, config: LidarConfig) -> Iterator[Feed]:
        stamp_ns = stamp_ns_of(image)
        if 0 <= stamp_ns - self._shot_ns < SHOT_PERIOD_NS:
            return
        self._shot_ns = stamp_ns
        try:
            depth_m = depth_m_of(image, config.depth_scale_m)
            learn_image(self._known, 'depth', image)
            reprojector = reprojector_for(self._known, 'left')
        except InputError:
            return
        yield lambda monitor: monitor.add_lidar(stamp_ns, reprojector.depth(depth_m))

    def note_transforms(self, message: Any, static: bool) -> None:
        for stamped in message.transforms:
            child = stamped.child_frame_id.lstrip('/')
            if static or child not in self._links:
                self._links[child] = deque(maxlen=1 if static else KEPT_POSES)
            elif self._links[child].maxlen == 1:
                continue
            self._links[child].append(stamped)

    def from_transforms(self) -> Iterator[Feed]:
        """The camera's pose at the latest time that every moving link has reached."""
        chain = self._chain()
        newest_ns = [stamp_ns_of(s[-1]) for s in chain if isinstance(s, deque) and len(s) > 1]
        if not newest_ns:
            return
        stamp_ns = min(ns for ns in newest_ns if ns > max(newest_ns) - SECOND_NS)
        if 0 <= stamp_ns - self._pose_ns < POSE_PERIOD_NS:
            return
        self._pose_ns = stamp_ns
        if pair := self._known.stereo().rectification:
            with suppress(InputError):
                pose = pair.left.optical_from_rectified
                for link in chain:
                    pose = (_pose_at(link, stamp_ns) if isinstance(link, deque) else link) @ pose
                yield lambda monitor: monitor.add_pose(stamp_ns, pose)

    def _chain(self) -> list[deque[Any] | np.ndarray]:
        """From the left camera up to odom, or empty where TF does not get there."""
        ours = {link.child: link for link in self._known.rig_links}
        frame, chain = self._known.frame('left'), list[deque[Any] | np.ndarray]()
        while frame != self._odom:
            if len(chain) == DEEPEST_TREE or not (frame in ours or frame in self._links):
                return []
            chain.append(ours[frame].parent_from_child if frame in ours else self._links[frame])
            frame = ours[frame].parent if frame in ours else frame_of(self._links[frame][-1])
        return chain


def _pose_at(history: deque[Any], stamp_ns: int) -> np.ndarray:
    """Neighbouring poses differ so little that their matrices can be blended."""
    for later, earlier in pairwise(reversed(history)):
        if stamp_ns_of(later) <= stamp_ns:
            break
        if stamp_ns_of(earlier) <= stamp_ns:
            share = (stamp_ns - stamp_ns_of(earlier)) / (stamp_ns_of(later) - stamp_ns_of(earlier))
            start, end = (link_of(each).parent_from_child for each in (earlier, later))
            return start + share * (end - start)
    return link_of(history[-1]).parent_from_child
