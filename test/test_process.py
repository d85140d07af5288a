import json
import tracemalloc
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from small_recordings import (
    BASELINE_M,
    EVENTS_PER_PACKET,
    LEFT,
    LENS,
    PACKET_NS,
    PACKETS,
    RIGHT,
    START_NS,
    TICKS,
    calibration_rows,
    event_rows,
    images,
    info_row,
    read_bag,
    shifted,
    stereo_rig,
    stereo_rows,
    tf_row,
    write_bag,
)

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.inference.stereo import Depth
from rock_perception.recordings.conversions import pixels_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.messages import image_message
from rock_perception.recordings.outputs import TOPIC_TYPES
from rock_perception.replay import Score, process_recording

RECTIFIED = 'davis_left_rect_optical_frame'
END_NS = START_NS + PACKETS * PACKET_NS
SHOT_NS = START_NS + 123_456_789


@pytest.fixture
def run(tmp_path_factory):
    def run(rows, **options):
        folder = tmp_path_factory.mktemp('run')
        run.out = folder / 'out'
        summary = process_recording(write_bag(folder / 'bag', rows), run.out, **options)
        return summary, read_bag(run.out / 'bag')

    return run


def l515_rows():
    """A red wall, 2 m from the event cameras and 1.5 m from the L515."""
    lens, depth_mm = Camera(80, 60, 40, 40, 40, 30), np.full((60, 80), 1500, np.uint16)
    red, color_ns = np.full((60, 80, 3), (200, 0, 0), np.uint8), SHOT_NS + 10**6
    return [
        *(info_row(f'/camera/{name}', lens, 'l515', END_NS) for name in ('color', 'depth')),
        tf_row(('rig_link', 'l515', shifted(z=0.5))),
        ('/camera/depth/image_rect_raw', IMAGE, END_NS, image_message(depth_mm, SHOT_NS, 'l515')),
        ('/camera/color/image_raw', IMAGE, END_NS, image_message(red, color_ns, 'l515')),
    ]


def parents(messages):
    return {t.child_frame_id: t.header.frame_id for m in messages for t in m.transforms}


def test_gives_the_default_topics_at_every_tick(run):
    moving = tf_row(('odom', 'rig_link', shifted(1)), ('imu', LEFT, shifted()), topic='/tf')
    summary, out = run([*calibration_rows(), *stereo_rows(), moving])
    stamps_ns = [START_NS + tick * 10**9 // 30 for tick in range(TICKS)]
    each_tick = 'left/event_image', 'left/rock_mask', 'left/depth'
    each_tick += 'left/camera_info', 'right/camera_info'
    roof = 'surface', 'drill_sites', 'drill_sites/details', 'drill_sites/markers'
    assert set(out) == {*each_tick, *roof, '/tf', '/tf_static'}
    for topic in each_tick:
        assert [stamp_ns_of(message) for message in out[topic]] == stamps_ns
        assert {message.header.frame_id for message in out[topic]} == {RECTIFIED}
    assert out['right/camera_info'][0].p[3] == pytest.approx(-LENS.fx * BASELINE_M)
    assert parents(out['/tf_static']) == {LEFT: 'rig_link', RIGHT: 'rig_link', RECTIFIED: LEFT}
    assert parents(out['/tf']) == {'rig_link': 'odom'}
    saved = json.loads((run.out / 'summary.json').read_text())
    assert (saved['format_version'], saved['config']) == (1, Config().model_dump())
    assert saved['cameras']['right']['events'] == PACKETS * EVENTS_PER_PACKET
    assert (summary.depth_ticks, summary.why_no_depth) == (TICKS, '')


def test_results_do_not_depend_on_where_calibration_comes_from_or_on_the_l515(run):
    expected = images(run(calibration_rows() + stereo_rows())[1])
    late = calibration_rows(END_NS + 1)
    chain = [
        info_row('/davis/left', frame='/l'),
        info_row('/davis/right', frame='r'),
        tf_row(('bar', 'l', shifted(y=1)), ('bar', 'clamp', shifted(0.5))),
        tf_row(('clamp', 'r', shifted(BASELINE_M - 0.5, 1)), topic='/tf', at_ns=END_NS),
    ]
    for rows in late, chain, calibration_rows() + l515_rows():
        found = images(run(rows + stereo_rows())[1], ['left/event_image', 'left/rock_mask'])
        assert found == {topic: expected[topic] for topic in found}
    assert images(run(late + stereo_rows() + l515_rows())[1]) == expected
    wrong = calibration_rows(baseline_m=0.3, lens=replace(LENS, fx=99))
    _, out = run(wrong + stereo_rows(), rig=stereo_rig())
    assert images(out) == expected
    right = next(t for t in out['/tf_static'][-1].transforms if t.child_frame_id == RIGHT)
    assert right.transform.translation.x == BASELINE_M


def test_writes_every_topic_on_request_and_the_l515_keeps_its_stamps(run):
    _, out = run(calibration_rows() + stereo_rows() + l515_rows(), topics=['all'])
    assert set(TOPIC_TYPES) <= set(out)
    for side in 'left', 'right':
        (depth,), (color,) = out[f'{side}/lidar_depth'], out[f'{side}/color']
        assert (stamp_ns_of(depth), stamp_ns_of(color)) == (SHOT_NS, SHOT_NS + 10**6)
        np.testing.assert_allclose(pixels_of(depth), 2, 1e-4)
        assert (pixels_of(color) == (200, 0, 0)).all()


def test_a_colour_picture_gets_a_mask_of_its_own_size_stamp_and_frame(run):
    junk = image_message(np.zeros((4, 4), np.float32), SHOT_NS, 'l515')
    rows = [*event_rows('left'), *l515_rows(), ('/camera/color/image_raw', IMAGE, END_NS, junk)]
    summary, out = run(rows, topics=['l515/color/rock_mask'])
    (mask,) = out['l515/color/rock_mask']
    assert (mask.encoding, mask.width, mask.height) == ('mono8', 80, 60)
    assert (stamp_ns_of(mask), mask.header.frame_id) == (SHOT_NS + 10**6, 'l515')
    assert not pixels_of(mask).any()  # a blank wall is unknown
    assert 'Skipped 1 of the messages on /camera/color' in ' '.join(summary.warnings)


@pytest.mark.parametrize(
    ('rows', 'reason', 'calibrated'),
    [
        (stereo_rows(), 'no CameraInfo', False),
        (stereo_rows() + calibration_rows()[:2], 'TF does not join', True),
        (stereo_rows() + calibration_rows(baseline_m=-0.1), 'swapped', True),
        (stereo_rows() + calibration_rows(baseline_m=100), 'metres', True),
        (stereo_rows() + calibration_rows(lens=replace(LENS, width=80)), '80x48', False),
        (stereo_rows() + calibration_rows(lens=replace(LENS, fx=np.nan)), 'NaN', False),
        (event_rows('left') + calibration_rows(), 'one camera', True),
        (event_rows('left') + event_rows('right', offset_ns=2 * 10**9) + calibration_rows(),
         'same moment', True),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)  # fmt: skip
def test_without_depth_it_still_gives_masks_and_says_why(run, rows, reason, calibrated):
    summary, out = run(rows + l515_rows())
    assert (len(out['left/event_image']), len(out['left/rock_mask'])) == (TICKS, TICKS)
    assert 'left/depth' not in out
    assert reason in summary.why_no_depth
    assert reason in (run.out / 'report.html').read_text('utf-8')
    info = out['left/camera_info'][0]
    assert (info.k[0], info.header.frame_id) == ((60, RECTIFIED) if calibrated else (0, LEFT))


@pytest.mark.parametrize(
    ('recorded', 'expected'),
    [
        (calibration_rows(baseline_m=0.101, lens=replace(LENS, fx=61, fy=61)), []),
        ([], []),
        (calibration_rows(baseline_m=0.103), ['baseline as 100.0 mm, but the recording gives 103']),
        (calibration_rows(lens=replace(LENS, fx=58, fy=58)), ["left camera's", "right camera's"]),
    ],
)
def test_warns_where_the_rig_file_contradicts_the_recording(run, recorded, expected):
    summary, _ = run(recorded + stereo_rows(), rig=stereo_rig())
    found = [warning for warning in summary.warnings if 'rig file' in warning]
    assert all(part in warning for part, warning in zip(expected, found, strict=True))
    assert summary.baseline_m == pytest.approx(BASELINE_M)


def test_a_dead_right_camera_is_not_blamed_on_the_calibration(run, monkeypatch):
    def everywhere(_, stack, *rest):
        ones = np.ones(stack.shape[1:], np.float32)
        return Depth(ones, ones, LENS.fx, BASELINE_M, 9)

    monkeypatch.setattr('rock_perception.pipeline.StereoMatcher.__call__', everywhere)
    monkeypatch.setattr('rock_perception.replay.player.tick_outputs', lambda *_: [])
    monkeypatch.setattr('rock_perception.report.run_log.Surface', Mock())  # nothing is unknown
    summary, _ = run(event_rows('left') + event_rows('right', 10) + calibration_rows())
    assert 'right camera sent nothing' in ' '.join(summary.warnings)
    assert 'of the view' not in ' '.join(summary.warnings)


def test_a_lone_right_camera_keeps_its_own_lens_and_frame(run):
    rig = stereo_rig()
    rig.sensors['left'] = replace(rig.sensors['left'], camera=replace(LENS, fx=90, fy=90))
    for rows, options in (calibration_rows(), {}), ([], {'rig': rig}):
        _, out = run(event_rows('right') + rows, **options)
        assert out['left/camera_info'][0].k[0] == LENS.fx
        assert parents(out['/tf_static'])[RECTIFIED] == RIGHT


def flicker(events):
    events['on'] = events['stamp_ns'] // (PACKET_NS // 2) % 2


def stray(events):
    events['x'][7] = 999


def corrupt(rows):
    return [(*row[:3], row[3][:-9]) if index in (4, 9) else row for index, row in enumerate(rows)]


@pytest.mark.parametrize(
    ('left', 'right', 'warning'),
    [
        (event_rows('left'), event_rows('right', 10), 'right camera sent nothing for 0.2 s'),
        (event_rows('left', 10), event_rows('right'), 'left camera stopped 0.2 s before'),
        (event_rows('left'), event_rows('right', offset_ns=-2 * 10**9), '2.0 s behind'),
        (corrupt(event_rows('left')), event_rows('right'), '2 of the messages on /davis/left'),
        (event_rows('left', edit=flicker), event_rows('right'), 'left camera saw the whole'),
        (event_rows('left'), event_rows('right', edit=stray), 'off its sensor'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_says_what_went_wrong(run, left, right, warning):
    assert warning in ' '.join(run(left + right + calibration_rows())[0].warnings)


def test_a_sound_recording_has_no_warning_about_its_cameras(run):
    summary, _ = run(stereo_rows() + calibration_rows() + l515_rows())
    assert [warning for warning in summary.warnings if 'of the view is' not in warning] == []


def test_only_corrupt_packets_is_an_error_that_leaves_nothing(run):
    with pytest.raises(InputError, match=r'no usable events\. Skipped 30'):
        run([(*row[:3], b'junk') for row in event_rows('left')])
    assert [path.name for path in run.out.parent.iterdir()] == ['bag']


def test_the_report_stands_alone_and_keeps_names_as_text(run):
    rows = [('/<script>', *row[1:]) for row in event_rows('left')]
    run(rows, score=lambda bag: [Score(name='Masks', value=f'{len(read_bag(bag))} topics')])
    page = (run.out / 'report.html').read_text('utf-8')
    assert '&lt;script&gt;' in page and '<script' not in page
    assert '7 topics' in page
    assert page.count('src="') == page.count('src="data:image/png') >= 8


def test_a_recording_with_no_roof_has_empty_files_and_says_why(run):
    summary, out = run(event_rows('left'))
    assert (summary.roof.status, out['drill_sites'][-1].poses) == ('no_calibration', [])
    assert len((run.out / 'drill_sites.csv').read_text().splitlines()) == 1
    assert b'element face 0' in (run.out / 'roof.ply').read_bytes()


def test_memory_does_not_grow_with_the_recording(tmp_path):
    peaks = []
    for count in PACKETS, 600, 1800:  # the first run loads the code
        bag = write_bag(tmp_path / str(count), event_rows('left', count))
        tracemalloc.start()
        process_recording(bag, tmp_path / f'out{count}', topics=['left/rock_probability'])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # The extra packets are 7.7 MB, and their results 6.6 MB.
    assert peaks[2] - peaks[1] < 2e6
