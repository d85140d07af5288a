"""Poses from TF, at any moment between two of its messages."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_recordings import shifted

from rock_perception.geometry.transforms import Link
from rock_perception.recordings.message_types import TF_MESSAGE, deserialize
from rock_perception.recordings.messages import tf_message
from rock_perception.replay.poses import RecentPoses

MS = 10**6


def message(parent, child, pose, at_ms=0):
    return deserialize(tf_message([Link(parent, child, pose)], at_ms * MS), TF_MESSAGE)


@pytest.mark.parametrize('seed', range(5))
def test_poses_are_interpolated_along_a_chain_of_moving_links(seed):
    random = np.random.default_rng(seed)
    rates, speeds = random.normal(0, 0.5, (2, 2, 3))
    mount = shifted(*random.normal(0, 0.3, 3))

    def link(index, at_ms):
        pose = shifted(*speeds[index] * at_ms / 1000)
        pose[:3, :3] = Rotation.from_rotvec(rates[index] * at_ms / 1000).as_matrix()
        return pose

    poses = RecentPoses('odom', [Link('boom', 'camera', mount)])
    poses.add(message('boom', 'camera', np.eye(4)), static=True)  # the rig file wins
    for at_ms in range(0, 500, 50):
        poses.add(message('odom', 'base', link(0, at_ms), at_ms), static=False)
        poses.add(message('base', 'boom', link(1, at_ms + 7), at_ms + 7), static=False)
    then, now = (link(0, at_ms) @ link(1, at_ms) @ mount for at_ms in (193, 209))
    assert poses.newest_ns('camera') == 450 * MS
    assert poses.odom_from('camera', 193 * MS) == pytest.approx(then, abs=1e-9)
    motion = poses.motion('camera', 209 * MS, 193 * MS)
    assert motion == pytest.approx(np.linalg.inv(now) @ then, abs=1e-9)


def test_a_pose_is_never_guessed():
    poses = RecentPoses('odom')
    for at_ms in 1000, 1100, 2000, 2100:
        poses.add(message('odom', 'camera', shifted(at_ms), at_ms), static=False)
    assert poses.motion('camera', 1000 * MS, 1010 * MS)[0, 3] == pytest.approx(10)
    for before_within_a_gap_or_after in 990, 1500, 2110:
        assert poses.odom_from('camera', before_within_a_gap_or_after * MS) is None
    poses.add(message('odom', 'camera', shifted(np.nan), 2200), static=False)
    assert poses.odom_from('camera', 2150 * MS) is None
    poses.add(message('loop', 'loop', shifted(), 1000), static=False)
    for frame in 'elsewhere', 'loop':
        assert poses.odom_from(frame, 1000 * MS) is poses.newest_ns(frame) is None
    poses.add(message('odom', 'camera', shifted()), static=False)  # the clock starts again
    assert poses.odom_from('camera', 1000 * MS) is None
    poses.add(message('odom', 'camera', shifted()), static=True)
    assert poses.odom_from('camera', 0) is None
