"""These tests need rclpy: a sourced ROS 2, or the wheels that `make test` sets up."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1]))
collect_ignore_glob = [] if find_spec('rclpy') else ['test_*.py']


@pytest.fixture(scope='session', autouse=True)
def _free_shared_memory():
    """A node that is killed leaves its segment behind."""
    yield
    path = f'{Path(sys.executable).parent}:{os.environ["PATH"]}'
    if shutil.which('fastdds', path=path):
        environment = {**os.environ, 'PATH': path}
        subprocess.run(['fastdds', 'shm', 'clean'], env=environment, capture_output=True)


@pytest.fixture
def graph(tmp_path):
    from ros_graph import Graph

    with Graph(tmp_path) as graph:
        yield graph
