"""Other programs' calibration files. OpenCV and dv-processing write the ones that are theirs."""

import json
from dataclasses import replace

import cv2
import dv_processing as dv
import numpy as np
import pytest
import typer
import yaml
from scipy.spatial.transform import Rotation
from small_recordings import (
    LEFT,
    LENS,
    RIGHT,
    TICKS,
    info_row,
    read_bag,
    real_data,
    shifted,
    stereo_rig,
    stereo_rows,
    tf_row,
    write_bag,
)
from typer.testing import CliRunner

from rock_perception.cli.export import export
from rock_perception.config import FramesConfig
from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.pairs import Corrections
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.exports import with_serials, write_exports
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig_file import load_rig
from rock_perception.geometry.transforms import FrameTree, rigid_motion
from rock_perception.replay import process_recording

PAIR = (
    Camera(346, 260, 320.0, 321.0, 170.0, 133.0, distortion=(-0.3, 0.1, 0.001, -0.002, 0.0)),
    Camera(346, 260, 325.0, 326.0, 177.0, 126.0, distortion=(-0.25, 0.08, 0.0, 0.001, 0.0)),
)
FISHEYES = tuple(
    replace(c, model='equidistant', distortion=(-0.05, 0.01, -0.05, 0.02)) for c in PAIR
)
INVENTED = Camera(346, 260, 346.0, 346.0, 173.0, 130.0)
NAMES = 'DAVIS346_00000499', 'DAVIS346_00000466'


def motion(turn, shift):
    return rigid_motion(Rotation.from_rotvec(turn).as_matrix(), shift)


RIGHT_FROM_LEFT = motion((0.02, -0.03, 0.01), (-0.1, 0.002, 0.003))


def scaled(pose, factor):
    return rigid_motion(pose[:3, :3], factor * pose[:3, 3])


def camchain(folder, cameras, *steps, topics=()):
    chain = {}
    for index, c in enumerate(cameras):
        chain[f'cam{index}'] = {
            'camera_model': 'pinhole',
            'intrinsics': [c.fx, c.fy, c.cx, c.cy],
            'distortion_model': c.model.replace('plumb_bob', 'radtan'),
            'distortion_coeffs': list(c.distortion[:4]),
            'resolution': list(c.size),
            'rostopic': topics[index] if topics else f'/cam{index}/image_raw',
        } | ({'T_cn_cnm1': steps[index - 1].tolist()} if index else {})
    (folder / 'camchain.yaml').write_text(yaml.safe_dump(chain, default_flow_style=None))
    return folder / 'camchain.yaml'


def storage(path, content):
    def write(entries):
        for key, value in entries.items():
            if isinstance(value, dict):
                file.startWriteStruct(key, cv2.FileNode_MAP)
                write(value)
                file.endWriteStruct()
            else:
                file.write(key, value)

    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    write(content)
    file.release()
    return path


def dv_xml(folder, cameras, pose, square_size=30.0):
    """In millimetres, as DV saves it."""
    content = {
        name: {
            'camera_matrix': c.matrix, 'distortion_coefficients': np.array([c.distortion]).T,
            'image_width': c.width, 'image_height': c.height,
        }
        for name, c in zip(NAMES, cameras, strict=False)
    } | {
        'R': pose[:3, :3], 'T': 1000 * pose[:3, 3:], 'E': np.eye(3), 'F': np.eye(3),
        'use_fisheye_model': int(cameras[0].model == 'equidistant'), 'type': 'stereo',
        'pattern_width': 9, 'pattern_height': 6, 'pattern_type': 'chessboard', 'board_width': 10,
        'board_height': 7, 'square_size': square_size, 'calibration_error': 0.2,
        'calibration_time': 'Tue Jan 27',
    }  # fmt: skip
    return storage(folder / 'calibration.xml', content)


def dv_json(folder, cameras, pose):
    converted = dv.camera.CalibrationSet.LoadFromFile(str(dv_xml(folder, cameras, pose)))
    converted.writeToFile(str(folder / 'calibration.json'))
    return folder / 'calibration.json'


def opencv_lenses(cameras, keys=('K1', 'D1', 'K2', 'D2')):
    values = [value for c in cameras for value in (c.matrix, np.array([c.distortion]))]
    return dict(zip(keys, values, strict=True))


def opencv_yaml(folder, cameras, pose):
    left = cameras[0]
    content = opencv_lenses(cameras) | {'R': pose[:3, :3], 'T': pose[:3, 3:]}
    content |= {'image_width': left.width, 'image_height': left.height}
    return storage(folder / 'stereo.yml', content | {'distortion_model': left.model})


def camera_infos(folder, cameras, pose):
    """Any lens gives the same R, and the same baseline in P."""
    lenses = [value for c in cameras for value in (c.matrix, np.zeros(5))]
    views = cv2.stereoRectify(*lenses, cameras[0].size, pose[:3, :3].copy(), pose[:3, 3:].copy())
    for index, (side, c) in enumerate(zip(('left', 'right'), cameras, strict=True)):
        matrices = {
            'camera_matrix': c.matrix, 'distortion_coefficients': np.array([c.distortion]),
            'rectification_matrix': views[index], 'projection_matrix': views[2 + index],
        }  # fmt: skip
        content = {
            key: {'rows': len(m), 'cols': m.shape[1], 'data': m.ravel().tolist()}
            for key, m in matrices.items()
        } | {'image_width': c.width, 'image_height': c.height}
        content['distortion_model'] = c.model.replace('equidistant', 'fisheye')
        (folder / f'{side}.yaml').write_text(yaml.safe_dump(content, default_flow_style=None))
    return folder / 'left.yaml'


FORMATS = [camchain, dv_xml, dv_json, opencv_yaml, camera_infos]


def assert_is_the_pair(rig, cameras=PAIR):
    for side, camera in zip(('left', 'right'), cameras, strict=True):
        found = rig.sensors[side].camera
        assert (found.size, found.model) == (camera.size, camera.model)
        np.testing.assert_allclose(found.matrix, camera.matrix, atol=1e-4)
        np.testing.assert_allclose(found.distortion, camera.distortion, atol=1e-6)
    np.testing.assert_allclose(rig.transform('right', 'left'), RIGHT_FROM_LEFT, atol=1e-6)


@pytest.mark.parametrize('cameras', [PAIR, FISHEYES])
@pytest.mark.parametrize('write', FORMATS)
def test_every_format_gives_the_same_pair_and_no_centre(write, cameras, tmp_path):
    rig = load_rig(write(tmp_path, cameras, RIGHT_FROM_LEFT))
    assert_is_the_pair(rig, cameras)
    assert (list(rig.sensors), rig.has_centre, rig.notes) == (['left', 'right'], False, ())


@pytest.mark.parametrize('write', FORMATS)
def test_swapped_cameras_and_an_inverted_transform_are_refused_until_named(write, tmp_path):
    for cameras, cure in (PAIR[::-1], Corrections(swap=True)), (PAIR, Corrections(invert=True)):
        path = write(tmp_path, cameras, np.linalg.inv(RIGHT_FROM_LEFT))
        with pytest.raises(InputError, match=r'swapped or .* inverted'):
            load_rig(path)
        if write is not camera_infos or cure.swap:
            assert_is_the_pair(load_rig(path, cure))


@pytest.mark.parametrize('write', [camchain, opencv_yaml, camera_infos])
def test_millimetres_are_read_and_said_but_centimetres_are_refused(write, tmp_path):
    rig = load_rig(write(tmp_path, PAIR, scaled(RIGHT_FROM_LEFT, 1000)))
    assert_is_the_pair(rig)
    assert 'read as millimetres' in rig.notes[0]
    path = write(tmp_path, PAIR, scaled(RIGHT_FROM_LEFT, 100))
    with pytest.raises(InputError, match='--baseline-mm'):
        load_rig(path)
    assert_is_the_pair(load_rig(path, Corrections(np.linalg.norm(RIGHT_FROM_LEFT[:3, 3]))))


def test_the_size_of_a_square_gives_away_a_wide_baseline_in_centimetres(tmp_path):
    with pytest.raises(InputError, match='squares of 3'):
        load_rig(dv_xml(tmp_path, PAIR, scaled(RIGHT_FROM_LEFT, 0.5), square_size=3.0))


@pytest.mark.parametrize('write', FORMATS)
@pytest.mark.parametrize(
    ('lens', 'cause'),
    [(INVENTED, 'driver invents'), (replace(PAIR[1], cx=320.0, cy=240.0), 'another resolution')],
)
def test_a_lens_that_cannot_be_true_is_refused(write, lens, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        load_rig(write(tmp_path, (PAIR[0], lens), RIGHT_FROM_LEFT))


def test_a_chain_of_three_is_followed_link_by_link(tmp_path):
    color = Camera(1280, 720, 910.0, 910.0, 640.0, 360.0)
    color_from_right = motion((0.1, 0.2, -0.3), (0.05, 0.03, 0.01))
    left_from_color = np.linalg.inv(color_from_right @ RIGHT_FROM_LEFT)
    topics = '/davis/right/image', '/camera/color/image_raw', '/davis/left/image'
    chain = (PAIR[1], color, PAIR[0]), color_from_right, left_from_color
    rig, tree = load_rig(camchain(tmp_path, *chain, topics=topics)), FrameTree()
    assert_is_the_pair(rig)
    for link in KnownCalibration(FramesConfig(), tree.lookup, rig).rig_links:
        tree.add(link)
    np.testing.assert_allclose(tree.lookup(RIGHT, LEFT), RIGHT_FROM_LEFT, atol=1e-9)
    found = tree.lookup('camera_color_optical_frame', RIGHT)
    np.testing.assert_allclose(found, color_from_right, atol=1e-9)
    assert 'rig_link' not in {link.parent for link in tree.links.values()}
    with pytest.raises(InputError, match='which of its 3 cameras'):
        load_rig(camchain(tmp_path, (*PAIR, PAIR[0]), RIGHT_FROM_LEFT, RIGHT_FROM_LEFT))


@pytest.mark.parametrize(
    ('write', 'old', 'new', 'cause'),
    [
        (camchain, 'pinhole', 'omni', "camera model 'omni'"),
        (camchain, 'radtan', 'fov', "lens model 'fov'"),
        (camchain, 'T_cn_cnm1', 'T_cam_imu', 'cam1 has no T_cn_cnm1'),
        (camchain, 'cam1:', 'cam2:', 'cam1 is missing'),
        (camchain, '[0.99', '[0.89', 'T_cn_cnm1: is not a rotation'),
        (camchain, '-0.3,', '-0,3,', 'cam0'),
        (dv_xml, '<use_fisheye_model>0', '<use_fisheye_model>maybe', 'use_fisheye_model'),
        (dv_xml, '</opencv_storage>', '', 'plain XML'),
        (dv_json, 'radialTangential', 'none', 'do not fit the model none'),
        (camera_infos, 'image_width', 'binning_x: 2\nimage_width', 'binned'),
        (opencv_yaml, 'T:', 'Tee:', 'T: missing'),
        (opencv_yaml, 'K2:', 'M1:', 'gives M1 again'),
    ],
)
def test_a_mistake_is_named(write, old, new, cause, tmp_path):
    path = write(tmp_path, PAIR, RIGHT_FROM_LEFT)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        load_rig(path)


def test_either_camera_info_file_finds_the_other(tmp_path):
    left, right = camera_infos(tmp_path, PAIR, RIGHT_FROM_LEFT), tmp_path / 'right.yaml'
    assert_is_the_pair(load_rig(right))
    assert_is_the_pair(load_rig(tmp_path))
    other = right.rename(tmp_path / 'b.yaml')
    assert_is_the_pair(load_rig(f'{left},{other}'))
    for path, cause in (
        (f'{other},{left}', 'swapped'),
        (other, 'half'),
        (f'{left},{left}', 'one pl'),
    ):
        with pytest.raises(InputError, match=cause):
            load_rig(path)
    alone = KnownCalibration(FramesConfig(), lambda *_: shifted(0.1), load_rig(left))
    alone.set_camera('right', PAIR[1])
    assert 'holds one event camera' in alone.stereo().why_no_depth


def test_the_two_files_of_opencvs_sample(tmp_path):
    def write(cameras):
        lenses = opencv_lenses(cameras, ('M1', 'D1', 'M2', 'D2'))
        path = storage(tmp_path / 'intrinsics.yml', lenses)
        path.write_text('%YAML:1.0\n' + path.read_text().partition('\n')[2])  # as before OpenCV 5
        return path

    pose = {'R': RIGHT_FROM_LEFT[:3, :3], 'T': RIGHT_FROM_LEFT[:3, 3], 'R1': np.eye(3)}
    storage(tmp_path / 'extrinsics.yml', pose)
    rig = load_rig(write([replace(c, distortion=(*c.distortion, *[0.0] * 9)) for c in PAIR]))
    assert_is_the_pair(rig)
    assert 'taken to be for 346x260' in rig.notes[0]
    with pytest.raises(InputError, match='Add image_width'):
        load_rig(write([replace(c, cx=120.0, cy=90.0) for c in PAIR]))
    with pytest.raises(InputError, match='fit two lens models'):
        load_rig(write(FISHEYES))


@pytest.mark.parametrize('write', FORMATS)
def test_a_damaged_file_loads_or_gets_a_clear_error(write, tmp_path):
    path, rng, refused = write(tmp_path, PAIR, RIGHT_FROM_LEFT), np.random.default_rng(0), 0
    text = path.read_text()
    for _ in range(25):
        letters = list(text)
        for place in rng.integers(0, len(letters), 3):
            letters[place] = rng.choice(list('[]{}<>:,-"\n 09.e'))
        path.write_text(''.join(letters))
        try:
            assert load_rig(path).sensors
        except InputError as error:
            assert str(path) in str(error)
            refused += 1
    assert refused > 10


@pytest.mark.parametrize('cameras', [PAIR, FISHEYES])
def test_every_export_reads_back_here_and_in_dv_processing(cameras, tmp_path):
    app, out = typer.Typer(), tmp_path / 'out'
    app.command()(export)
    path = camchain(tmp_path, cameras, RIGHT_FROM_LEFT)
    result = CliRunner().invoke(app, [str(path), '--out', str(out), '--serials', '499,0466'])
    assert result.exit_code == 0
    for name in 'rig.yaml', 'camera_info', 'dv.json':
        assert_is_the_pair(load_rig(out / name), cameras)
    assert not load_rig(out).has_centre
    theirs = dv.camera.CalibrationSet.LoadFromFile(str(out / 'dv.json'))
    right = theirs.getCameraCalibrationByName(NAMES[1])
    np.testing.assert_allclose(right.transformationToC0.getTransform(), RIGHT_FROM_LEFT, atol=1e-6)
    assert right.focalLength == pytest.approx((cameras[1].fx, cameras[1].fy))
    stereo = json.loads((out / 'dv.json').read_text())['stereo']['C0_C1']
    point = np.array([0.3, -0.2, 1.5, 1])
    pixels = cameras[0].matrix @ point[:3], cameras[1].matrix @ (RIGHT_FROM_LEFT @ point)[:3]
    fundamental = np.array(stereo['fundamentalMatrix'], float).reshape(3, 3)
    assert abs(pixels[1] @ fundamental @ pixels[0]) < 1e-9 < np.abs(fundamental).max()


def test_without_serials_there_is_no_file_that_would_abort_the_driver(tmp_path):
    assert '--serials' in write_exports(stereo_rig(), tmp_path)[0]
    assert not (tmp_path / 'dv.json').exists()
    with pytest.raises(InputError, match='2 different'):
        with_serials(stereo_rig(), '466,0466')


def test_a_right_camera_alone_is_exported_only_as_the_left_one(tmp_path):
    path = camchain(tmp_path, PAIR[1:], topics=['/davis/right/image'])
    with pytest.raises(InputError, match='--swap'):
        write_exports(load_rig(path), tmp_path)
    write_exports(load_rig(path, Corrections(swap=True)), tmp_path)
    assert load_rig(tmp_path).sensors['left'].camera == PAIR[1]


def replayed(folder, rows, *calibration, **options):
    rig = load_rig(camchain(folder, *calibration, **options))
    summary = process_recording(write_bag(folder / 'bag', rows), folder / 'out', rig=rig)
    return summary, read_bag(folder / 'out/bag')


def test_events_alone_give_depth_and_the_recording_keeps_its_own_centre(tmp_path):
    links = ('rig_link', LEFT, shifted(0, 0.3)), ('rig_link', RIGHT, shifted(0.1, 0.3))
    for name, rows, parents in (
        ('alone', [], {RIGHT: LEFT}),
        ('placed', [tf_row(*links)], {LEFT: 'rig_link', RIGHT: LEFT}),
    ):
        (tmp_path / name).mkdir()
        summary, out = replayed(tmp_path / name, stereo_rows() + rows, (LENS, LENS), shifted(-100))
        assert (summary.depth_ticks, summary.baseline_m) == (TICKS, pytest.approx(0.1))
        assert 'read as millimetres' in summary.warnings[0]
        tree = {t.child_frame_id: t.header.frame_id for t in out['/tf_static'][-1].transforms}
        assert tree == parents | {'davis_left_rect_optical_frame': LEFT}


def test_a_calibration_for_another_resolution_gives_no_depth(tmp_path):
    summary, _ = replayed(tmp_path, stereo_rows(), PAIR, RIGHT_FROM_LEFT)
    assert not summary.depth_ticks
    assert 'calibration is for 346x260' in summary.why_no_depth


def test_lenses_that_the_recording_has_the_other_way_round_are_reported(tmp_path):
    lenses = LENS, replace(LENS, cx=35.0)
    infos = [info_row('/davis/left', lenses[1]), info_row('/davis/right', lenses[0])]
    summary, _ = replayed(tmp_path, stereo_rows() + infos, lenses, shifted(-0.1))
    assert 'swapped cameras' in summary.warnings[0]


def test_an_aedat4_whose_cameras_come_in_the_other_order_is_refused(tmp_path):
    cameras = (dv.io.MonoCameraWriter.EventOnlyConfig(name, (346, 260)) for name in NAMES[::-1])
    dv.io.StereoCameraWriter(str(tmp_path / 'a.aedat4'), *cameras)
    rig = load_rig(dv_xml(tmp_path, PAIR, RIGHT_FROM_LEFT))
    with pytest.raises(InputError, match=f'topics.left_events to {NAMES[0]}'):
        process_recording(tmp_path / 'a.aedat4', tmp_path / 'out', rig=rig)


@pytest.mark.parametrize('ending', ['.yaml', '_left_ros.yaml'])
def test_mvsecs_own_maps_are_reproduced(ending):
    folder = real_data('calibration/mvsec')
    rig = load_rig(folder / f'camchain-imucam-indoor_flying{ending}')
    stated = yaml.safe_load((folder / 'camchain-imucam-indoor_flying.yaml').read_text())['cam0']
    into_view = np.array(stated['projection_matrix'])[:, :3] @ stated['rectification_matrix']
    assert np.linalg.norm(rig.transform('left', 'right')[:3, 3]) == pytest.approx(0.09988, abs=1e-5)
    for side in 'left', 'right':
        seen = rig.sensors[side].camera.rays @ (into_view @ rig.transform('left', side)[:3, :3]).T
        maps = [np.loadtxt(folder / f'indoor_flying_{side}_{axis}_map.txt') for axis in 'xy']
        assert np.abs(seen[..., :2] / seen[..., 2:] - np.dstack(maps)).max() < 0.05
