import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from recording_formats import write_aedat4, write_mcap, write_ros1
from small_recordings import (
    START_NS,
    TICKS,
    calibration_rows,
    event_rows,
    read_bag,
    real_data,
    stereo_rig,
    stereo_rows,
    write_bag,
)

from rock_perception import __version__
from rock_perception.cli.app import main
from rock_perception.geometry.rig_file import save_rig
from rock_perception.recordings.conversions import stamp_ns_of
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.messages import image_message


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command line beside a recording, and gives its exit code or its error."""
    write_bag(tmp_path / 'bag', stereo_rows())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr('signal.signal', lambda *_: None)

    def command(line):
        monkeypatch.setattr(sys, 'argv', ['rock-perception', *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return command


def test_process_takes_a_rig_file_a_configuration_and_topics(command, capsys):
    save_rig(stereo_rig(), Path('rig.yaml'))
    Path('config.yaml').write_text('frames: {prefix: boom/}')
    options = (
        '--calibration rig.yaml --config config.yaml --topics points,/rock_perception/disparity'
    )
    assert command(f'process bag --out out {options}') == 0
    out = read_bag(Path('out/bag'))
    assert (len(out['points']), len(out['disparity'])) == (TICKS, TICKS)
    assert out['points'][0].header.frame_id == 'boom/davis_left_rect_optical_frame'
    assert 'out/report.html' in capsys.readouterr().out
    assert '--overwrite' in command('process bag --out out')
    assert command('process bag --out out --overwrite') == 0


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ('missing --out out', 'no recording at missing'),
        ('bag --out out --topics left/dpeth', 'left/depth'),
        ('bag --out out --config missing.yaml', 'missing.yaml'),
        ('bag --out out --start -1', '--start'),
        ('bag --out out --start nan', '--start'),
        ('bag --out out --start 5', 'lasts 0.3 s'),
        ('bag --out out --duration 0', '--duration'),
        ('bag --out out --right bag/bag.mcap', '.aedat4'),
        ('bag bag/bag.mcap --out out', 'share the folder'),
        ('bag --out bag --overwrite', 'holds the input'),
        ('bag/bag.mcap --out bag --overwrite', 'holds the input'),
        ('bag --out bag/bag.mcap/out', 'bag.mcap'),
    ],
)
def test_bad_input_gives_one_line(command, arguments, cause):
    error = command(f'process {arguments}')
    assert cause in error and '\n' not in error
    assert [path.name for path in Path().iterdir()] == ['bag']


def test_process_takes_a_span(command):
    assert command('process bag --out out --start 0.1 --duration 0.15') == 0
    stamps_ns = [
        stamp_ns_of(mask) - START_NS for mask in read_bag(Path('out/bag'))['left/rock_mask']
    ]
    assert (stamps_ns[0], stamps_ns[-1]) == (100_000_000, 233_333_333)
    assert json.loads(Path('out/summary.json').read_bytes())['start_s'] == 0.1


def test_one_bad_recording_does_not_cost_the_others_their_results(command, capsys):
    Path('empty.bag').touch()
    write_ros1(Path('old.bag.active'), event_rows('left'))
    assert command('process bag empty.bag old.bag.active --out out').endswith('results: empty.')
    assert 'empty.bag is empty' in capsys.readouterr().err
    assert {path.parent.name for path in Path('out').glob('*/report.html')} == {'bag', 'old'}


@pytest.mark.parametrize('room_bytes', [1000, 30_000])
def test_a_full_disk_gives_one_line_and_keeps_the_earlier_results(command, room_bytes):
    assert command('process bag --out out') == 0
    before = {path: path.read_bytes() for path in Path().rglob('*') if path.is_file()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, limits[1]))
    try:
        error = command('process bag --out out --overwrite')
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 'no room for' in error and '\n' not in error
    assert {path: path.read_bytes() for path in Path().rglob('*') if path.is_file()} == before


def test_info_counts_events_and_judges_the_calibration(command, capsys):
    write_ros1(Path('old.bag'), stereo_rows() + calibration_rows())
    assert command('info old.bag') == 0
    said = capsys.readouterr().out
    assert 'ROS 1 bag' in said and 'baseline of 100.0 mm' in said
    assert '/davis/right/events: 64x48, 12,000 events' in said
    for name in 'ab':
        write_aedat4(Path(f'{name}.aedat4'), [f'DAVIS_{name}'])
    assert command('info b.aedat4 --right a.aedat4') == 0
    said = capsys.readouterr().out
    assert 'left    DAVIS_b' in said and 'stereo  no' in said


def test_info_lists_the_topics_of_a_bag_that_it_cannot_use(command, capsys):
    rows = [(topic, *event_rows('left')[0][1:]) for topic in ('/cam0', '/cam1\x1b[2J')]
    write_mcap(Path('a.mcap'), rows)
    assert 'topics.left_events' in command('info a.mcap')
    assert '/cam1\ufffd[2J' in capsys.readouterr().out


def test_info_fails_where_every_packet_is_corrupt(command):
    write_mcap(Path('a.mcap'), [(*row[:3], b'junk') for row in event_rows('left')])
    assert 'no usable events. 30 of the messages' in command('info a.mcap')


def test_info_on_a_real_libcaer_bag(command, capsys):
    Path('real').symlink_to(real_data('bags/libcaer_davis346'))
    assert command('info real') == 0
    assert '346x260, 571,266 events (211,043 ON, 360,223 OFF)' in capsys.readouterr().out


def test_extract_saves_images_exactly_and_only_inside_its_folder(command, capsys):
    sent = {'/../events': np.full((4, 6), 7, np.uint8), '/depth': np.full((4, 6), 900, np.uint16)}
    rows = [
        (topic, IMAGE, at_ns, image_message(pixels, at_ns, ''))
        for topic, pixels in sent.items()
        for at_ns in range(START_NS, START_NS + 10**9, 10**8)
    ]
    write_ros1(
        Path('images.bag'),
        [*rows, ('/bad', IMAGE, START_NS, image_message(np.ones((1, 1)), 0, ''))],
    )
    assert command('extract images.bag --out out --every 0.5') == 0
    assert 'Images on /bad were skipped' in capsys.readouterr().err
    for name, pixels in zip(['___events', 'depth'], sent.values(), strict=True):
        first, second = sorted(Path('out', name).iterdir())
        assert (first.name, second.stem[-9:]) == (f'000000_{START_NS}.png', '500000000')
        np.testing.assert_array_equal(Image.open(first), pixels)
    assert '/depth' in command('extract images.bag --out other --topic dpeth')


def test_takes_names_that_are_not_utf8(command):
    name = os.fsdecode(b'caf\xe9')
    Path('bag').rename(name)
    assert command(f'process {name} --out {name}_out') == 0
    assert json.loads(Path(f'{name}_out/summary.json').read_bytes())['recording'] == 'caf\ufffd'


def test_demo_replaces_only_a_demo(command):
    assert command('process bag --out out/results') == 0
    assert 'written by `process`' in command('demo --out out --overwrite')
    assert 'written by `process`' in command('simulate --out out/results --overwrite')
    assert [path.name for path in Path('out').iterdir()] == ['results']


@pytest.mark.parametrize(
    ('stop', 'before', 'code', 'left'),
    [
        (signal.SIGTERM, signal.SIG_DFL, 143, {'bag'}),
        (signal.SIGHUP, signal.SIG_DFL, 129, {'bag'}),
        (signal.SIGHUP, signal.SIG_IGN, 0, {'bag', 'out'}),
    ],
)
def test_a_request_to_stop_leaves_nothing_unfinished(
    command, monkeypatch, stop, before, code, left
):
    handlers = {stop: before}
    monkeypatch.setattr('signal.getsignal', handlers.get)
    monkeypatch.setattr('signal.signal', handlers.__setitem__)
    monkeypatch.setattr(
        'rock_perception.replay.process.write_report',
        lambda *_: callable(handlers[stop]) and handlers[stop](stop, None),
    )
    assert command('process bag --out out') == code
    assert {path.name for path in Path().iterdir()} == left


def test_help_loads_no_heavy_library():
    arguments = [sys.executable, '-X', 'importtime', '-m', 'rock_perception', '--help']
    shown = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert 'process' in shown.stdout
    assert 'numpy' not in shown.stderr


def test_ros_and_python_know_one_version():
    manifest = ElementTree.parse(Path(__file__).parents[1] / 'package.xml')
    assert manifest.findtext('version') == __version__
