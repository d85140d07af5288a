"""The rig file, and with it every YAML file that a user edits."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from rock_perception.config import Config, load_config
from rock_perception.errors import InputError
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.geometry.rig import Rig
from rock_perception.geometry.rig_file import load_rig, save_rig

EXAMPLE = Path(__file__).parents[1] / 'config' / 'rig.example.yaml'
TEXT = EXAMPLE.read_text()
LENS_LINES = TEXT[TEXT.index('fx:') : TEXT.index('  # k1')]
INVENTED = '\n    '.join([
    'fx: 346', 'fy: 346', 'cx: 173', 'cy: 130', 'distortion_model: plumb_bob',
    'distortion: [0, 0, 0, 0, 0]',
])  # fmt: skip
DOUBLINGS = ''.join(f'a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n' for n in range(40))


@pytest.fixture
def path(tmp_path):
    return tmp_path / 'rig.yaml'


def facts(rig):
    return {n: (s.frame, s.camera, s.rig_from_optical.tolist()) for n, s in rig.sensors.items()}


def lone_camera(rotation, **lens):
    left, pose = load_rig(EXAMPLE).sensors['left'], np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, (1e-5, -0.06, 0.3)
    camera = replace(left.camera, **lens)
    return Rig('0466', {'left': replace(left, rig_from_optical=pose, camera=camera)})


def test_the_example_is_a_stereo_pair_that_looks_up():
    rig = load_rig(EXAMPLE)
    left, right = rig.sensors['left'], rig.sensors['right']
    pair = rectify_pair(left.camera, right.camera, rig.transform('left', 'right'))
    assert pair.baseline_m == pytest.approx(0.12)
    assert left.rig_from_optical[:3, 2] == pytest.approx([0, 0, 1])


@pytest.mark.parametrize(
    'pitch', [0, 0.7, np.pi / 2, -np.pi / 2, np.pi / 2 - 1e-8, 1e-13 - np.pi / 2]
)
def test_poses_survive_saving_and_mean_what_urdf_means(pitch, path):
    for roll, yaw in np.random.default_rng(0).uniform(-np.pi, np.pi, (4, 2)):
        rig = lone_camera(Rotation.from_euler('xyz', (roll, pitch, yaw)).as_matrix())
        path.unlink(missing_ok=True)
        save_rig(rig, path)
        saved, loaded = rig.sensors['left'], load_rig(path).sensors['left']
        assert loaded.camera == saved.camera
        assert np.abs(loaded.rig_from_optical - saved.rig_from_optical).max() < 1e-13
        as_xacro_reads = yaml.safe_load(path.read_text())
        entry = as_xacro_reads['sensors']['left']
        assert (as_xacro_reads['frame'], entry['xyz_m']) == ('0466', [1e-5, -0.06, 0.3])
        rotation = Rotation.from_euler('xyz', entry['rpy_rad']).as_matrix()
        assert np.abs(rotation - saved.rig_from_optical[:3, :3]).max() < 1e-13


def test_saving_keeps_an_existing_file_and_refuses_nonsense(path):
    path.write_text('precious')
    with pytest.raises(InputError, match='exists'):
        save_rig(load_rig(EXAMPLE), path)
    for rig in lone_camera(np.diag([1, 1, -1])), lone_camera(np.eye(3), fx=np.nan):
        with pytest.raises(InputError, match='left'):
            save_rig(rig, path)
    assert path.read_text() == 'precious'


@pytest.mark.parametrize(
    'data',
    [
        TEXT.encode('utf-8-sig'),
        TEXT.encode('utf-16'),
        TEXT.replace('\n', '\r\n').encode(),
        TEXT.replace('0.06,', '6e-2,').encode(),
        TEXT.replace('324.0', '"324"').replace('version: 1', "version: '1'").encode(),
    ],
    ids=['bom', 'utf-16', 'crlf', 'exponent', 'quoted'],
)
def test_other_ways_to_save_it_give_the_same_rig(data, path):
    path.write_bytes(data)
    assert facts(load_rig(path)) == facts(load_rig(EXAMPLE))


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('fx: 324.0', 'fx: .nan', 'sensors.left.fx: should be a finite number'),
        ('fx: 324.0', 'fx: 6', 'sensors.left: has the focal lengths 6 and 324, .* in pixels'),
        ('cx: 172.5', 'cx: 319.5', 'sensors.left: .* another resolution'),
        (LENS_LINES, INVENTED, 'sensors.left: .* the driver invents'),
        ('fx: 324.0', 'fx:', 'sensors.left.fx: has no value'),
        ('cx: 172.5', 'cx: true', 'sensors.left.cx: should be a valid number'),
        ('0.06,', 'nan,', 'sensors.left.xyz_m.1: should be a finite number'),
        ('0.06,', '60,', 'xyz_m: .* metres'),
        ('0.06,', '0,06,', 'xyz_m: has 4 numbers'),
        ('-1.5707963268', '-90', 'rpy_rad: .* radians'),
        ('0.1, 0.0,', '0.1,', 'distortion: has 4 numbers. Give 5 for plumb_bob'),
        ('l: plumb_bob', 'l: fisheye', 'equidistant'),
        ('version: 1', 'version: 2\nnovelty: 1', 'version: 2 is newer'),
        ('version: 1', '', 'version: missing'),
        ('width:', 'widht:', 'sensors.left.widht: unknown key. Did you mean width'),
        ('color:', 'colour:', 'Did you mean color'),
        ('right:', 'left:', r'line \d+: found duplicate key "left"'),
        ('davis_right', 'davis_left', 'already the frame of left'),
        ('    width', '\twidth', 'line 11: .*not tabs'),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(old, new, message, path):
    path.write_text(TEXT.replace(old, new, 1))
    with pytest.raises(InputError, match=message) as error:
        load_rig(path)
    assert '\n' not in str(error.value)


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('#' * 100_000, 'larger than'),
        ('[' * 5000, 'nested more than'),
        ('a: &a [*a]', 'aliases'),
        ('a0: &a0 {x: 1}\n' + DOUBLINGS, 'aliases'),
        ('a: !!python/name:math.pi', 'constructor'),
        ('just words', 'key: value'),
        ('a: \0', 'UTF-8'),
    ],
    ids=['size', 'nesting', 'cycle', 'expansion', 'tag', 'text', 'binary'],
)  # fmt: skip
def test_a_file_beyond_the_limits_is_refused(text, message, path):
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(path)


@pytest.mark.parametrize('text', ['', '# nothing\n', 'events:\nstereo:\n  # min_range_m: 1\n'])
def test_an_empty_file_or_section_means_the_defaults(text, path):
    path.write_text(text)
    assert load_config(path) == Config()


def test_a_damaged_file_loads_or_gets_a_clear_error(path):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(100):
        letters = list(TEXT[TEXT.index('version') : TEXT.index('  right:')])
        for place in rng.integers(0, len(letters), 3):
            letters[place] = rng.choice(list('[]{}:,&*!|>-?"\'\n\t 0.e%'))
        path.write_text(''.join(letters))
        try:
            assert 'left' in load_rig(path).sensors
        except InputError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 50
