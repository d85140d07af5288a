"""Lenses and rectification, against OpenCV's own projection."""

import cv2
import numpy as np
import pytest

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import rectify_pair, rectify_single

LENSES = [
    ('plumb_bob', (-0.36, 0.15, 0.001, -0.002, -0.02)),
    ('rational_polynomial', (0.4, 0.05, -0.001, 0.001, 0.01, 0.7, 0.1, 0.02)),
    ('equidistant', (-0.05, 0.02, -0.03, 0.01)),
]


def pose(turn, shift_m):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], shift_m
    return matrix


def opencv_pixels(camera, points):
    lens = cv2.fisheye if camera.model == 'equidistant' else cv2
    points, none = points.reshape(-1, 1, 3).astype(float), np.zeros(3)
    pixels, _ = lens.projectPoints(points, none, none, camera.matrix, np.array(camera.distortion))
    return pixels.reshape(-1, 2)


@pytest.mark.parametrize('lens', LENSES)
@pytest.mark.parametrize('focal_px', [245, 650])
def test_rays_project_back_onto_their_pixels(lens, focal_px):
    camera = Camera(346, 260, focal_px, focal_px + 2, 170, 133, *lens)
    pixels = np.mgrid[:346, :260].T
    assert np.abs(camera.project(2 * camera.rays) - pixels).max() < 0.01
    assert np.abs(opencv_pixels(camera, camera.rays[::9]) - pixels[::9].reshape(-1, 2)).max() < 0.01


def test_nothing_folds_in_from_far_off_axis_or_behind():
    camera = Camera(346, 260, 300, 300, 173, 130, distortion=(-0.35, 0, 0, 0, 0))
    points = np.array([[1.6, 0, 1], [0, -1.7, 1], [0.1, 0.1, -1], [0, 0, 0], [np.nan, 0, 1]])
    assert (np.abs(opencv_pixels(camera, points[:3]) - (173, 130)) < 100).all()
    assert (camera.project(points) == -1).all()


@pytest.mark.parametrize('lens', LENSES)
@pytest.mark.parametrize('seed', range(3))
def test_rows_align_and_disparity_gives_true_depth(lens, seed):
    rng = np.random.default_rng(seed)
    left, right = (Camera(346, 260, *rng.normal((320, 320, 173, 130), 5), *lens) for _ in 'lr')
    left_from_right = pose(rng.normal(0, 0.04, 3), rng.normal((0.12, 0, 0), 0.008))
    pair = rectify_pair(left, right, left_from_right)
    camera = pair.left.camera
    assert camera == pair.right.camera
    rows, columns = rng.integers(50, 210, 200), rng.integers(110, 290, 200)
    disparities = rng.integers(3, 50, 200)
    depths_m = camera.fx * pair.baseline_m / disparities
    in_left = (camera.rays[rows, columns] * depths_m[:, None]) @ pair.left.rectified_from_optical
    in_right = (in_left - left_from_right[:3, 3]) @ left_from_right[:3, :3]
    for view, points, at in (
        (pair.left, in_left, columns),
        (pair.right, in_right, columns - disparities),
    ):
        assert (
            np.abs(view.sensor_pixels[rows, at] - opencv_pixels(view.sensor, points)).max() < 0.01
        )


def test_a_lone_pinhole_is_left_as_it_is():
    view = rectify_single(Camera(346, 260, 300, 300, 170, 133)).left
    assert np.abs(view.sensor_pixels - np.mgrid[:346, :260].T).max() < 1e-3


@pytest.mark.parametrize(
    ('turn', 'shift_m', 'cause'),
    [
        ((0, 0, 0), (120, 0, 0), 'metres'),
        ((0, 0, 0), (0, 0, 0), 'metres'),
        ((0, 0, 0), (np.nan, 0, 0), 'metres'),
        ((0, 0, 0), (-0.1, 0, 0), 'swapped'),
        ((0, 0, 0), (0, -0.1, 0), 'optical'),
        ((0, 1.5, 0), (0.1, 0, 0), 'turns it away'),
        ((np.nan, 0, 0), (0.1, 0, 0), 'turns it away'),
    ],
)
def test_an_impossible_pair_is_refused(turn, shift_m, cause):
    camera = Camera(346, 260, 300, 300, 173, 130)
    with pytest.raises(InputError, match=cause):
        rectify_pair(camera, camera, pose(turn, shift_m))
