"""Scenes whose depth and colour are known in every camera."""

import cv2
import numpy as np
import pytest

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.reprojection import ColorSampler, Reprojector

VGA = Camera(640, 480, 460, 460, 319.5, 239.5)
LONG_LENS = Camera(346, 260, 650, 650, 173, 130)
WIDE_LENS = Camera(346, 260, 150, 150, 173, 130)


def pose(turn=(0, 0, 0), shift_m=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], shift_m
    return matrix


def plane_depth(camera, target_from_camera, normal, distance_m):
    """Of the plane whose points, in the target's frame, satisfy normal . p = distance."""
    rays = camera.rays @ target_from_camera[:3, :3].T
    return np.float32((distance_m - target_from_camera[:3, 3] @ normal) / (rays @ normal))


def wall(depth_m=2.0):
    return np.full((480, 640), depth_m, np.float32)


@pytest.mark.parametrize('width', [320, 640, 1024])
@pytest.mark.parametrize('seed', range(4))
def test_a_slanted_plane_has_no_holes_and_no_bias(width, seed):
    rng, height = np.random.default_rng(seed), width * 3 // 4
    camera = Camera(width, height, 0.72 * width, 0.72 * width, width / 2, height / 2)
    turn = (*rng.normal(0, 0.02, 2), seed * np.pi / 2 + 0.1)
    target_from_depth, normal = pose(turn, rng.normal(0, 0.04, 3)), (*rng.uniform(-0.7, 0.7, 2), 1)
    depth_m = plane_depth(camera, target_from_depth, normal, 1.5)
    truth_m = plane_depth(LONG_LENS, pose(), normal, 1.5)
    reprojector = Reprojector(camera, LONG_LENS, target_from_depth)
    assert np.abs(reprojector.depth(depth_m) - truth_m).max() < 1e-4
    error_m = reprojector.depth(depth_m + rng.normal(0, 0.004, depth_m.shape)) - truth_m
    assert np.isnan(error_m).mean() < 1e-4
    assert abs(np.nanmean(error_m)) < 2e-4


def test_a_distorted_depth_camera_is_straightened():
    camera = Camera(640, 480, 460, 460, 320, 240, distortion=(-0.3, 0.1, 0, 0, 0))
    depth_m, truth_m = (plane_depth(c, pose(), (0.8, 0, 1), 1.5) for c in (camera, LONG_LENS))
    assert np.abs(Reprojector(camera, LONG_LENS, pose()).depth(depth_m) - truth_m).max() < 0.003


@pytest.mark.parametrize('unmeasured', [0, np.nan, np.inf, -1])
def test_a_gap_keeps_its_size(unmeasured):
    depth_m = wall()
    depth_m[200:280, 280:360] = unmeasured
    result = Reprojector(VGA, LONG_LENS, pose()).depth(depth_m)
    assert np.array_equal(np.isnan(result), (np.abs(LONG_LENS.rays[..., :2]) < 40 / 460).all(-1))


@pytest.mark.parametrize('shift_m', [-0.1, 0.1])
@pytest.mark.parametrize('columns', [1, 60])
def test_the_nearer_surface_wins_and_its_shadow_stays_unseen(shift_m, columns):
    depth_m = wall()
    depth_m[:, 320 : 320 + columns] = 1
    row = Reprojector(VGA, LONG_LENS, pose(shift_m=(shift_m, 0, 0))).depth(depth_m)[130]
    slopes = LONG_LENS.rays[130, :, 0] - 1e-5

    def behind_bar(range_m):
        return (slopes > shift_m / range_m) & (slopes < shift_m / range_m + columns / 460)

    expected = np.where(behind_bar(1), 1, np.where(behind_bar(2), np.nan, 2))
    assert (~np.isclose(row, expected, equal_nan=True)).sum() <= 2  # centres right on an edge
    assert set(np.round(row[np.isfinite(row)], 4)) == {1, 2}


def test_nothing_appears_outside_the_depth_cameras_view():
    result = Reprojector(VGA, WIDE_LENS, pose()).depth(wall())
    inside = (np.abs(WIDE_LENS.rays[..., :2]) < (319.5 / 460, 239.5 / 460)).all(-1)
    assert np.array_equal(np.isfinite(result), inside)


@pytest.mark.parametrize('away', [pose((0, np.pi, 0)), pose((0, 1.6, 0)), pose(shift_m=(0, 0, -3))])
def test_nothing_appears_from_behind(away):
    assert np.isnan(Reprojector(VGA, LONG_LENS, away).depth(wall())).all()


def test_an_image_of_another_size_is_refused():
    with pytest.raises(InputError, match=r'320x240.*640x480'):
        Reprojector(VGA, LONG_LENS, pose()).depth(np.ones((240, 320), np.float32))


@pytest.mark.parametrize(
    'lens', [('plumb_bob', (0.15, -0.4, 0.002, 0, 0.4)), ('equidistant', (0.05, 0, 0, 0))]
)
@pytest.mark.parametrize('focal_px', [500, 1400])
def test_colour_lands_on_the_point_that_it_shows(lens, focal_px):
    camera = Camera(960, 720, focal_px, focal_px, 470, 365, *lens)
    target_from_color, normal = pose((0.01, -0.02, 0.03), (0.04, 0.02, 0)), (0.4, 0.2, 1)
    points = camera.rays * plane_depth(camera, target_from_color, normal, 2)[..., None]
    painted = np.float32(points @ target_from_color[:3, :3].T + target_from_color[:3, 3])
    depth_m = plane_depth(LONG_LENS, pose(), normal, 2)
    image = ColorSampler(camera, LONG_LENS, np.linalg.inv(target_from_color))(painted, depth_m)
    assert np.abs(image - LONG_LENS.rays * depth_m[..., None]).max() < 3e-4


def test_colour_is_black_where_hidden_or_unmeasured():
    depth_m = np.full((260, 346), 2, np.float32)
    depth_m[:, 150:210], depth_m[:, 300:305], depth_m[:, 305:310] = 1, np.nan, 0
    sampler = ColorSampler(VGA, LONG_LENS, pose(shift_m=(0.08, 0, 0)))
    image = sampler(np.full((480, 640, 3), 200, np.uint8), depth_m)
    assert np.flatnonzero(image[130, :, 0] == 0).tolist() == [*range(210, 236), *range(300, 310)]


def test_colour_does_not_fold_in_under_barrel_distortion():
    barrel = Camera(640, 480, 900, 900, 320, 240, distortion=(-0.6, 0, 0, 0, 0))
    sampler = ColorSampler(barrel, WIDE_LENS, pose())
    image = sampler(np.full((480, 640), 200, np.uint8), np.ones((260, 346), np.float32))
    radii = np.hypot(WIDE_LENS.rays[..., 0], WIDE_LENS.rays[..., 1])
    assert image[radii < 0.25].all()
    assert not image[radii > 0.6].any()
