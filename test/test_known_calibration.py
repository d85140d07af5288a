from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_recordings import LEFT, LENS, RIGHT, shifted, stereo_rig

from rock_perception.config import FramesConfig
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.transforms import FrameTree, Link


@pytest.mark.parametrize('seed', range(10))
def test_any_two_frames_of_a_tree_are_joined(seed):
    random, tree, root_from = np.random.default_rng(seed), FrameTree(), [np.eye(4)]
    for child in range(1, 8):
        parent, pose = random.integers(child), shifted(*random.normal(size=3))
        pose[:3, :3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
        tree.add(Link(str(parent), str(child), pose))
        root_from.append(root_from[parent] @ pose)
    a, b = random.integers(8, size=2)
    expected = np.linalg.inv(root_from[a]) @ root_from[b]
    np.testing.assert_allclose(tree.lookup(str(a), str(b)), expected, atol=1e-9)


def test_a_loop_of_frames_does_not_hang_a_lookup():
    tree = FrameTree()
    tree.add(Link('a', 'b', np.eye(4)))
    tree.add(Link('b', 'a', np.eye(4)))
    assert tree.lookup('a', 'c') is None


def test_says_what_is_missing_until_nothing_is():
    tree = FrameTree()
    known = KnownCalibration(FramesConfig(), tree.lookup)
    assert known.stereo().rectification is None
    assert 'left camera is not calibrated' in known.stereo().why_no_depth
    known.set_camera('left', LENS)
    single = known.stereo().rectification
    assert single.right is None
    known.reject_camera('right', 'it is dusty')
    assert 'right camera is not calibrated: it is dusty' in known.stereo().why_no_depth
    known.set_camera('right', LENS)
    assert RIGHT in known.stereo().why_no_depth
    assert known.stereo().rectification is single
    tree.add(Link(LEFT, RIGHT, shifted(0.1)))
    pair = known.stereo().rectification
    assert (pair.baseline_m, known.stereo().why_no_depth) == (0.1, '')
    # A new object would make the accumulator forget its past, 25 times a second.
    known.set_camera('left', replace(LENS))
    assert known.stereo().rectification is pair


def test_a_lens_for_another_sensor_is_not_used():
    known = KnownCalibration(FramesConfig(), FrameTree().lookup, stereo_rig())
    known.set_size('right', (346, 260))
    assert known.stereo().rectification.right is None
    assert '346x260' in known.stereo().why_no_depth


def test_frames_come_from_camera_info_unless_it_cannot_tell_the_cameras_apart():
    known = KnownCalibration(FramesConfig(prefix='boom/'), FrameTree().lookup)
    known.set_frame('left', 'camera')
    assert (known.frame('left'), known.frame('right')) == ('camera', f'boom/{RIGHT}')
    known.set_frame('right', 'camera')
    assert (known.frame('left'), known.frame('right')) == (f'boom/{LEFT}', f'boom/{RIGHT}')


def test_a_camera_info_that_goes_bad_is_noted_while_it_lasts_and_changes_nothing():
    known = KnownCalibration(FramesConfig(), FrameTree().lookup)
    known.set_camera('left', LENS)
    known.reject_camera('left', 'its CameraInfo holds NaN')
    (note,) = known.notes
    assert 'left camera' in note and 'NaN' in note and known.camera('left') == LENS
    known.set_camera('left', LENS)
    assert not known.notes
