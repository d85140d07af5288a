"""`calibrate` and `target`, on rendered pictures of a board before a rig that is known exactly."""

import re
import shutil
from dataclasses import replace
from zipfile import ZipFile

import cv2
import dv_processing as dv
import numpy as np
import pytest
import typer
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.spatial.transform import Rotation
from small_recordings import LEFT, real_data, stereo_rows, write_bag
from typer.testing import CliRunner

from rock_perception.calibration.accuracy import depth_error_m
from rock_perception.calibration.adjustment import Mounted, rms
from rock_perception.calibration.board import marker_board, stated_board
from rock_perception.calibration.detection import find_board
from rock_perception.calibration.footage import Footage, Shot, open_footage
from rock_perception.calibration.run import calibrate_rig
from rock_perception.calibration.target import target_pages
from rock_perception.calibration.views import seen_by, shared_pixels, survey_footage
from rock_perception.cli.calibrate import calibrate
from rock_perception.cli.target import target
from rock_perception.errors import InputError
from rock_perception.geometry.rig_file import load_rig, save_rig
from rock_perception.geometry.transforms import moved, rigid_motion
from rock_perception.image_files import encode_image, write_image
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.compressed_images import IMAGE_TYPES
from rock_perception.recordings.frames import choose_sensors, open_frames
from rock_perception.recordings.message_types import IMAGE, TYPESTORE, deserialize, serialize
from rock_perception.recordings.messages import image_message
from rock_perception.simulation import boards
from rock_perception.simulation.board_sessions import Hold, RestlessSession, Session, hand_held
from rock_perception.simulation.mounting import BODY_FROM_OPTICAL, build_rig
from rock_perception.simulation.scenario import Scenario

RIG = build_rig(Scenario(seed=3))
PAIR = replace(RIG, sensors={side: RIG.sensors[side] for side in ('left', 'right')})
BOARD = stated_board('9x6', 50)
SHEET = boards.charuco(BOARD.charuco)
# Upright, 0.8 m ahead. Its printed x axis is the rig's -y, and its y axis the rig's z.
MARKER = Hold(
    boards.charuco(marker_board(70).charuco),
    rigid_motion(BODY_FROM_OPTICAL.as_matrix(), (0.8, 0.02, 0.05)),
    np.zeros(6),
)
PLACE = '--marker-square-mm 70 --marker-xyz-m 0.8 0.02 0.05 --marker-rpy-deg 90 0 -90'


def session(rig, sheet=SHEET, count=14, more=()):
    rng = np.random.default_rng(0)
    return Session(rig, [*hand_held(rig, sheet, count, rng), *more], boards.Exposure(), rng)


def run(command, line):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def calibrated(source, out, options=''):
    said = run(calibrate, f'{source} --out {out} --square-mm 50 {options}')
    return load_rig(out / 'rig.yaml'), said


def assert_recovered(true, found):
    assert list(found.sensors) == list(true.sensors)
    for name, sensor in true.sensors.items():
        assert found.sensors[name].camera.fx == pytest.approx(sensor.camera.fx, rel=0.003)
        error = true.transform(name, 'left') @ found.transform('left', name)
        assert np.linalg.norm(error[:3, 3]) < 0.0005
        assert np.degrees(Rotation.from_matrix(error[:3, :3]).magnitude()) < 0.1


def assert_centred(found):
    for name, sensor in found.sensors.items():
        error = sensor.rig_from_optical - RIG.sensors[name].rig_from_optical
        assert np.linalg.norm(error[:3, 3]) < 0.003
        assert np.abs(error[:3, :3]).max() < 0.003


@pytest.fixture(scope='module')
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp('stills')
    session(RIG, more=[MARKER]).write_folders(folder)
    return folder


@pytest.fixture
def copy(stills, tmp_path):
    """The pair's pictures, to spoil."""
    return shutil.copytree(stills, tmp_path / 'in', ignore=shutil.ignore_patterns('color'))


def test_a_bag_with_wrong_clocks_gives_the_whole_rig(tmp_path):
    bag, out = tmp_path / '<b>ag', tmp_path / 'out'
    session(RIG, more=2 * [MARKER]).write_bag(bag, {'right': 2.0, 'color': 0.015})
    found, said = calibrated(bag, out, f'{PLACE} --serials 466,499')
    assert_recovered(RIG, found)
    assert_centred(found)
    assert 'Baseline 120.0 mm' in said
    assert load_rig(out / 'dv.json').sensors['right'].name == 'DAVIS346_00000499'
    report = (out / 'report.html').read_text('utf-8')
    assert all(part in report for part in ('epipolar error', '10 m', '% covered', '&lt;b&gt;ag'))


def test_what_nothing_shows_is_left_out_unless_the_previous_file_has_it(stills, tmp_path):
    found, said = calibrated(stills, tmp_path / 'first')
    assert (found.frame, list(found.sensors)) == (LEFT, ['left', 'right', 'color'])
    assert 'centre is unknown' in said and 'depth camera is not in the rig file' in said
    save_rig(RIG, tmp_path / 'old.yaml')
    found, _ = calibrated(stills, tmp_path / 'second', f'--previous {tmp_path}/old.yaml')
    assert_recovered(RIG, found)
    assert_centred(found)


def test_a_previous_l515_that_was_not_seen_again_is_not_dropped_in_silence(copy):
    save_rig(RIG, copy.parent / 'old.yaml')
    found, said = calibrated(copy, copy.parent / 'out', f'--previous {copy.parent}/old.yaml')
    assert_recovered(PAIR, found)
    assert_centred(found)
    assert 'L515 was not kept' in said


def test_a_moving_board_is_followed_to_the_left_cameras_moments(tmp_path):
    pair = replace(PAIR, sensors=dict.fromkeys(PAIR.sensors, PAIR.sensors['left']))
    still = session(pair, count=4)
    RestlessSession(pair, still.holds, still.exposure, still.rng).write_bag(tmp_path / 'bag', {})
    with open_footage(tmp_path / 'bag', {}) as footage:
        views = seen_by(survey_footage(footage, BOARD, None, float).board, 'left', 'right')
    apart_px = [rms(np.subtract(*shared_pixels(*view.values()))) for view in views.values()]
    assert len(views) >= 6 and np.median(apart_px) < 0.03


@pytest.mark.parametrize('pattern', ['charuco', 'checkerboard'])
def test_a_marker_that_stays_in_view_does_not_hide_the_board(pattern):
    board, camera = stated_board('9x6', 50, pattern), RIG.sensors['left'].camera
    sheets = SHEET if board.has_codes else boards.checkerboard((10, 7), 0.05), MARKER.sheet
    pose, rng = rigid_motion(np.eye(3), (0, 0, 0.7)), np.random.default_rng(0)
    both = np.hstack([boards.photograph(s, camera, pose, boards.Exposure(), rng) for s in sheets])
    footage = Footage(['left'], iter([Shot('left', 'now', both)]), 1)
    survey = survey_footage(footage, board, marker_board(70), float)
    assert [len(views['now']['left'].ids) for views in (survey.board, survey.marker)] == [54, 24]


def test_a_bowed_checkerboard_through_fisheyes_in_one_folder(tmp_path):
    lens = {'fx': 226, 'fy': 226, 'model': 'equidistant', 'distortion': (-0.05, 0.01, -0.05, 0.02)}
    sensors = {n: replace(s, camera=replace(s.camera, **lens)) for n, s in PAIR.sensors.items()}
    rig = replace(PAIR, sensors=sensors)
    sheet = replace(boards.checkerboard((9, 7), 0.05), bow_m=0.002, stretch=1.003)
    session(rig, sheet, 22).write_folders(tmp_path)
    for path in list(tmp_path.glob('*/*.png')):
        path.rename(tmp_path / f'{path.parent.name}-{path.name}')
    options = '--pattern checkerboard --corners 8x6 --lens equidistant'
    assert_recovered(rig, calibrated(tmp_path, tmp_path / 'out', options)[0])


def test_an_aedat4_gives_the_pair_and_its_serials(tmp_path):
    names, scene = ('DAVIS346_00000009', 'DAVIS346_00000001'), session(PAIR)
    cameras = (dv.io.MonoCameraWriter.FrameOnlyConfig(name, (346, 260)) for name in names)
    writer = dv.io.StereoCameraWriter(str(tmp_path / 'a.aedat4'), *cameras)
    for side in PAIR.sensors:
        for stamp_ns, picture in scene.frames(side):
            getattr(writer, side).writeFrame(dv.Frame(stamp_ns // 1000, picture))
    del writer
    found, _ = calibrated(tmp_path / 'a.aedat4', tmp_path / 'out')
    assert_recovered(PAIR, found)
    assert tuple(sensor.name for sensor in found.sensors.values()) == names


def test_the_expected_depth_error_is_about_the_true_one_despite_a_mismatched_view(copy):
    shutil.copy(copy / 'right/001.png', copy / 'right/002.png')
    with open_footage(copy, {}) as footage:
        result = calibrate_rig(footage, BOARD)
    assert_recovered(PAIR, result.rig)
    true = [Mounted(s.camera, PAIR.transform(name, 'left')) for name, s in PAIR.sensors.items()]
    at_5_m = result.stereo.depth_errors[2]
    actual_m = depth_error_m(true, list(result.fit.cameras.values()), at_5_m.range_m)
    assert 1 / 4 < at_5_m.calibration_m / actual_m < 4
    assert at_5_m.matching_m == pytest.approx(25 * 0.2 / (324 * 0.12), rel=0.03)
    assert 0 < result.stereo.epipolar_px < 0.05


def few(folder):
    for path in sorted(folder.glob('right/*'))[5:]:
        path.unlink()


def alike(folder):
    for path in sorted(folder.glob('left/*'))[1:]:
        shutil.copy(folder / 'left/000.png', path)


def misnumbered(folder):
    for index, path in enumerate(sorted(folder.glob('right/*'))[::-1]):
        path.rename(path.with_name(f'{15 - index:03}.png'))


def resized(folder):
    write_image(folder / 'left/001.png', np.zeros((20, 30), np.uint8))


@pytest.mark.parametrize(
    ('spoil', 'options', 'advice'),
    [
        (few, '', '5 of 5 pictures from the right camera.* 40 places'),
        (alike, '', 'too similar: 1 differ'),
        (misnumbered, '', 'disagree about where the board was'),
        (resized, '', 'change their size at 001'),
        (None, '--left right --right left', 'cameras are swapped'),
        (None, '--dictionary 5X5_100', '0 of 15 .* --pattern and --corners'),
        (None, PLACE.replace('0 -90', '0 90'), r'1\.5\d m from the rig'),
        (None, PLACE.replace('mm 70', 'mm 50'), 'check --marker-square-mm'),
        (None, PLACE.replace('mm 70', 'mm 72'), r'squares are (70\.0|69\.9) mm wide, not 72'),
        (None, '--square-mm 5', '12 mm apart. Check that --square-mm'),
        (None, '--marker-square-mm 70', 'together'),
        (None, '--square-mm 0.05', 'in millimetres'),
        (None, '--corners 9', 'such as 9x6'),
    ],
)
def test_refuses_with_advice_and_writes_nothing(copy, spoil, options, advice):
    if spoil:
        spoil(copy)
    with pytest.raises(InputError, match=advice):
        calibrated(copy, copy.parent / 'out', options)
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize(
    ('reach_m', 'range_m', 'advice'), [(0.12, 0.8, 'tilts differ by'), (0.1, 1.25, 'covered')]
)
def test_refuses_a_board_that_is_never_tilted_or_stays_in_the_middle(
    reach_m, range_m, advice, tmp_path
):
    rng, left = np.random.default_rng(0), RIG.sensors['left']
    shifts_m = rng.uniform(-reach_m, reach_m, (16, 3)) + np.array([0, 0, range_m])
    poses = [left.rig_from_optical @ rigid_motion(np.eye(3), shift_m) for shift_m in shifts_m]
    holds = [Hold(SHEET, pose, np.zeros(6)) for pose in poses]
    session(replace(RIG, sensors={'left': left}), count=0, more=holds).write_folders(tmp_path)
    with pytest.raises(InputError, match=advice):
        calibrated(tmp_path, tmp_path / 'out')


def test_a_colour_camera_that_missed_the_board_is_left_out(copy):
    write_image(copy / 'color/000.png', np.zeros((36, 64), np.uint8))
    found, said = calibrated(copy, copy.parent / 'out')
    assert list(found.sensors) == ['left', 'right']
    assert 'The L515 is not in the rig file' in said


def test_a_recording_of_events_alone_says_how_to_get_frames(tmp_path):
    with pytest.raises(InputError, match='frames:=true'):
        calibrated(write_bag(tmp_path / 'bag', stereo_rows()), tmp_path / 'out')


def test_compressed_frames_are_read_unless_the_raw_ones_are_there(tmp_path):
    picture, msgtype = np.arange(48, dtype=np.uint8).reshape(6, 8), IMAGE_TYPES[1]
    raw = image_message(picture, 1, '')
    png = np.frombuffer(encode_image(picture), np.uint8)
    compressed = serialize(TYPESTORE.types[msgtype](deserialize(raw, IMAGE).header, 'png', png))
    with BagWriter(tmp_path / 'bag') as bag:
        bag.write('/left/image', IMAGE, 1, raw)
        for side in 'left', 'right':
            bag.write(f'/{side}/image/compressed', msgtype, 1, compressed)
    with open_frames(tmp_path / 'bag', {}) as source:
        assert source.names == {'left': '/left/image', 'right': '/right/image/compressed'}
        assert [frame.grey().tolist() for frame in source.frames()] == 2 * [picture.tolist()]


def test_cameras_are_found_by_name_and_never_by_guessing():
    topics = ['/l/left/frame', '/r/right/frame', '/c/color/image_raw', '/c/depth/image', '/other']
    assert list(choose_sensors(topics, {}).values()) == topics[:3]
    assert choose_sensors(topics[:1] + topics[3:], {}) == {'left': topics[0]}
    assert list(choose_sensors(topics, {'color': 'none'})) == ['left', 'right']
    for names, wanted in (['/a', '/b'], {}), (topics, {'left': '/typo'}), ([*topics, '/left'], {}):
        with pytest.raises(InputError, match='--left'):
            choose_sensors(names, wanted)


@pytest.mark.parametrize('pattern', ['charuco', 'charuco-legacy'])
def test_corners_are_exact_and_rightly_numbered_in_poor_light(pattern):
    board, camera = stated_board('8x5', 50, pattern), RIG.sensors['left'].camera
    sheet, rng, found = boards.charuco(board.charuco), np.random.default_rng(1), 0
    for _, pose in zip(range(8), boards.waved(sheet, camera, rng), strict=False):
        picture = boards.photograph(sheet, camera, pose, boards.Exposure(1.2, 6), rng)
        if seen := find_board(picture, board):
            true = camera.project_unclipped(moved(board.points_m[seen.ids], pose))
            assert np.abs(seen.pixels - true).max() < 0.3
            found += 1
        assert find_board(picture, marker_board(70)) is None
    assert found >= 7


@pytest.mark.parametrize('pattern', ['charuco', 'checkerboard'])
def test_the_target_is_found_at_its_stated_size(pattern):
    *patterns, pages = target_pages('a4', '9x6', pattern)
    for board, page in zip(patterns, pages, strict=True):
        page.set_dpi(4 * 25.4)
        canvas = FigureCanvasAgg(page)
        canvas.draw()
        grey = cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2GRAY)
        found_mm = (find_board(grey, board).pixels + 0.5) / 4 - (297 / 2, 210 / 2)
        if not board.has_codes and found_mm[0, 0] > 0:
            found_mm = found_mm[::-1]
        np.testing.assert_allclose(found_mm, 1000 * board.points_m[:, :2], atol=0.15)


def test_the_target_is_a_pdf_of_that_paper_and_replaces_nothing(tmp_path):
    assert '--square-mm 25\n' in run(target, f'--out {tmp_path}/a.pdf --paper A4')
    box = re.search(rb'MediaBox \[ 0 0 (\S+) (\S+)', (tmp_path / 'a.pdf').read_bytes())
    assert [float(points) * 25.4 / 72 for points in box.groups()] == pytest.approx([297, 210])
    with pytest.raises(InputError, match='exists'):
        run(target, f'--out {tmp_path}/a.pdf')


def test_real_aedat4_frames_are_those_that_dv_processing_reads():
    path = real_data('aedat4/emlb_demo-01.aedat4')
    theirs = iter(dv.io.MonoCameraRecording(str(path)).getNextFrame, None)
    with open_frames(path, {}) as source:
        for frame, expected in zip(source.frames(), theirs, strict=True):
            assert frame.stamp_ns == 1000 * expected.timestamp
            assert np.array_equal(frame.grey(), expected.image)


def test_a_real_checkerboard_gives_the_published_focal_length(tmp_path):
    with ZipFile(
        real_data('calibration/checkerboard/right_event_camera_intrinsic_data.zip')
    ) as zip_:
        zip_.extractall(tmp_path, zip_.namelist()[1::2])
    (folder,) = tmp_path.iterdir()
    camera = (
        calibrated(folder, tmp_path / 'out', '--pattern checkerboard')[0].sensors['left'].camera
    )
    assert (camera.fx, camera.fy) == pytest.approx((327.485, 327.554), rel=0.003)
