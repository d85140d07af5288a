"""The shipped parameter files, and the doctor's reading of a user's."""

import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from rock_perception.cli.app import app
from rock_perception.config import Config, load_config
from rock_perception.errors import InputError

CONFIG = Path(__file__).parents[1] / 'config'


def test_the_default_file_states_every_default():
    assert yaml.safe_load((CONFIG / 'default.yaml').read_text()) == Config().model_dump()


@pytest.mark.parametrize(('preset', 'nearest_m', 'farthest_m'), [('near', 1, 2), ('far', 1, 10)])
def test_a_preset_covers_its_roofs(preset, nearest_m, farthest_m):
    stereo = load_config(CONFIG / f'{preset}.yaml').stereo
    assert stereo.min_range_m < nearest_m and farthest_m < stereo.max_range_m


def test_an_empty_range_is_refused(tmp_path):
    (tmp_path / 'c.yaml').write_text('stereo: {min_range_m: 5, max_range_m: 2}')
    with pytest.raises(InputError, match='min_range_m must be less than max_range_m'):
        load_config(tmp_path / 'c.yaml')


def test_the_doctor_works_without_ros(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'rclpy', None)
    (tmp_path / 'c.yaml').write_text('stereo: {max_rang_m: 2}')
    result = CliRunner().invoke(app, ['doctor', '--config', str(tmp_path / 'c.yaml')])
    assert result.exit_code == 1
    assert 'ERROR ROS: This Python cannot find rclpy' in result.output
    assert 'Did you mean max_range_m?' in result.output
    assert 'OK    stereo network' in result.output


def test_the_doctor_tries_each_network(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'rclpy', None)
    (tmp_path / 'c.yaml').write_text(f'segmentation: {{color_model: {tmp_path}/c.yaml}}')
    result = CliRunner().invoke(app, ['doctor', '--config', str(tmp_path / 'c.yaml')])
    assert f'ERROR color network: {tmp_path}/c.yaml is not a usable ONNX model' in result.output
    assert 'OK    segmentation network' in result.output
