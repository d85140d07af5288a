import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from small_recordings import TICKS, read_bag, stereo_rig, stereo_rows, write_bag

from rock_perception import __version__
from rock_perception.cli.app import main
from rock_perception.geometry.rig_file import save_rig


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
        ('bag --out bag --overwrite', 'holds the input'),
        ('bag/bag.mcap --out bag --overwrite', 'holds the input'),
        ('bag --out bag/bag.mcap/out', 'bag.mcap'),
    ],
)
def test_bad_input_gives_one_line(command, arguments, cause):
    error = command(f'process {arguments}')
    assert cause in error and '\n' not in error
    assert [path.name for path in Path().iterdir()] == ['bag']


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
