"""What pip and colcon are told to install, and whether that is enough."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path
from xml.etree import ElementTree

import pytest
from small_recordings import TICKS, calibration_rows, stereo_rows, write_bag

from rock_perception.nodes.programs import NODES

ROOT = Path(__file__).parents[1]
SHARED = ('launch', 'config', 'urdf')
DRIVERS = {'dv_ros2_capture', 'realsense2_camera', 'dv_ros2_msgs', 'dv_ros_msgs', 'dvs_msgs',
           'event_camera_msgs'}  # fmt: skip
PIP_NAMES = {'PIL': 'pillow', 'cv2': 'opencv-python-headless', 'ruamel': 'ruamel.yaml'}
FOR_TRAINING = {'torch', 'onnx', 'google'}
# Root may write anywhere, unless it gives that right up.
AS_A_USER = ['setpriv', '--bounding-set=-dac_override'] if os.geteuid() == 0 else []


@pytest.fixture(scope='module')
def installed(tmp_path_factory):
    """A prefix that holds the wheel alone, and that nobody may write to."""
    source, prefix = (tmp_path_factory.mktemp(name) for name in ('source', 'prefix'))
    for folder in 'rock_perception', 'resource', *SHARED:
        shutil.copytree(ROOT / folder, source / folder, ignore=lambda *_: ['__pycache__'])
    for name in 'setup.py', 'setup.cfg', 'pyproject.toml', 'package.xml':
        shutil.copy(ROOT / name, source)
    options = '--quiet --no-deps --no-index --no-build-isolation --no-compile --ignore-installed'
    pip = [sys.executable, '-m', 'pip', 'install', *options.split(), '--target', prefix, source]
    subprocess.run(pip, check=True)
    shutil.rmtree(source)
    subprocess.run(['chmod', '-R', 'a-w', prefix], check=True)
    yield prefix
    subprocess.run(['chmod', '-R', 'u+w', prefix], check=True)


def files_in(folder):
    files = (path for path in folder.rglob('*') if path.is_file())
    return {path.relative_to(folder) for path in files if '__pycache__' not in path.parts}


def imported_packages():
    sources = (ROOT / 'rock_perception').rglob('*.py')
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_bytes()))]
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    packages = {name.partition('.')[0] for name in names}
    return packages - {*sys.stdlib_module_names, 'rock_perception'}


def test_every_file_and_program_is_installed(installed):
    assert files_in(installed / 'rock_perception') == files_in(ROOT / 'rock_perception')
    for folder in SHARED:
        assert files_in(installed / 'share/rock_perception' / folder) == files_in(ROOT / folder)
    assert {'rock-perception', *NODES} <= {path.name for path in (installed / 'bin').iterdir()}


def test_process_runs_where_neither_the_install_nor_the_home_can_be_written(installed, tmp_path):
    write_bag(tmp_path / 'bag', stereo_rows() + calibration_rows())
    (scratch := tmp_path / 'scratch').mkdir()
    environment = {'PATH': os.environ['PATH'], 'TMPDIR': scratch}
    command = [*AS_A_USER, installed / 'bin/rock-perception', 'process', 'bag', '--out', 'out']
    environment |= {'PYTHONPATH': installed, 'HOME': installed}
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert json.loads((tmp_path / 'out/summary.json').read_bytes())['depth_ticks'] == TICKS
    assert not list(installed.rglob('__pycache__')) and not list(scratch.glob('rock_perception*'))


def test_setup_and_package_xml_list_just_what_is_used(installed):
    stated = PathDistribution(next(installed.glob('*.dist-info'))).requires
    from_pip = {re.match(r'[\w.-]+', line)[0] for line in stated if 'extra' not in line}
    imported = {PIP_NAMES.get(name, name) for name in imported_packages() - FOR_TRAINING}
    assert from_pip - imported == {'pymatting'}  # which is loaded file by file

    code = '\n'.join(path.read_text('utf-8') for path in (ROOT / 'rock_perception').rglob('*.py'))
    launch = '\n'.join(path.read_text('utf-8') for path in (ROOT / 'launch').iterdir())
    used = {name.replace('tf2_ros', 'tf2_ros_py') for name in imported - from_pip}
    used |= {*re.findall(r"'(\w+_msgs)/msg/", code), *re.findall(r'pkg="(\w+)"', launch)}
    used |= {f'ros2{verb}' for verb in re.findall(r'\bros2 (bag|run)\b', launch)}
    used |= {'ros2launch', 'launch_ros', 'launch_xml', 'xacro'}
    listed = {each.text for each in ElementTree.parse(ROOT / 'package.xml').iter('exec_depend')}
    from_ubuntu = {name for name in listed if name.startswith('python3-')}
    assert listed - from_ubuntu == used - DRIVERS - {'rock_perception'}
    assert {name.removeprefix('python3-') for name in from_ubuntu} <= from_pip
