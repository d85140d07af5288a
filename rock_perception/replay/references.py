"""TF and the L515's depth, thinned out and put in the left view, for the rig's monitor."""

from collections.abc import Callable, Iterator
from typing import Any

from rock_perception.config import FramesConfig, LidarConfig
from rock_perception.errors import InputError
from rock_perception.events.monitor import RigMonitor
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.recordings.conversions import depth_m_of, learn_image, stamp_ns_of
from rock_perception.replay.lidar import reprojector_for
from rock_perception.replay.poses import RecentPoses

SHOT_PERIOD_NS, POSE_PERIOD_NS = 180_000_000, 60_000_000

Feed = Callable[[RigMonitor], None]  # it reads no calibration, so another thread may run it


class References:
    """A message that is of no use gives nothing. Those who need it for more will say why."""

    def __init__(self, calibration: KnownCalibration, frames: FramesConfig) -> None:
        self._known, self.poses = calibration, RecentPoses(frames.odom, calibration.rig_links)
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

    def from_poses(self) -> Iterator[Feed]:
        """The camera's pose at the latest time that every moving link has reached."""
        frame = self._known.frame('left')
        stamp_ns = self.poses.newest_ns(frame)
        if stamp_ns is None or 0 <= stamp_ns - self._pose_ns < POSE_PERIOD_NS:
            return
        self._pose_ns = stamp_ns
        pose, pair = self.poses.odom_from(frame, stamp_ns), self._known.stereo().rectification
        if pair and pose is not None:
            odom_from_view = pose @ pair.left.optical_from_rectified
            yield lambda monitor: monitor.add_pose(stamp_ns, odom_from_view)
