"""Runs our launch files over an install in which every other program is a mock."""

import json
import os
import shlex
import sys
from importlib.util import find_spec

from ros_graph import HERE

from rock_perception.nodes.programs import NODES

ROOT = HERE.parents[1]
PROGRAMS = {
    'rock_perception': [*NODES, 'when_ready', 'example_planner'],
    'dv_ros2_capture': ['capture_node', 'dv_ros2_capture_node'],
    'realsense2_camera': ['realsense2_camera_node'],
    'robot_state_publisher': ['robot_state_publisher'],
    'rviz2': ['rviz2'],
}
LAUNCHER = (
    ['-c', 'import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())', 'launch']
    if find_spec('ros2launch')
    else [HERE / 'stand_ins' / 'ros2_launch.py']
)


def launch(graph, name, real_nodes=True, **arguments):
    prefix = graph.folder / 'install'
    if not prefix.exists():
        _install(prefix, graph.folder, real_nodes)
    command = [sys.executable, *LAUNCHER, 'rock_perception', name]
    return graph.run(
        'launch', command + [f'{key}:={value}' for key, value in arguments.items()],
        AMENT_PREFIX_PATH=f'{prefix}:{os.environ.get("AMENT_PREFIX_PATH", sys.prefix)}',
        PATH=f'{prefix}/bin:{sys.prefix}/bin:{os.environ["PATH"]}', TMPDIR=str(graph.folder),
    )  # fmt: skip


def started(graph, name, count=1):
    """What the mocks of this name were given, in the order of their namespaces."""

    def found():
        records = [json.loads(path.read_text()) for path in graph.folder.glob('*.json')]
        records = [record for record in records if record['name'] == name]
        return len(records) >= count and sorted(records, key=lambda record: record['namespace'])

    return graph.wait_for(found)


def _install(prefix, records, real_nodes):
    def script(path, *arguments):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, arguments))} "$@"\n')
        path.chmod(0o755)

    index = prefix / 'share/ament_index/resource_index/packages'
    index.mkdir(parents=True)
    (prefix / 'share/rock_perception').symlink_to(ROOT)
    mock = sys.executable, HERE / 'mock_program.py', records
    script(prefix / 'bin/ros2', *mock, 'ros2')
    for package, programs in PROGRAMS.items():
        (index / package).touch()
        for program in programs:
            ours = (sys.executable, '-m', 'rock_perception.nodes', program)
            if package != 'rock_perception':
                script(prefix / 'lib' / package / program, *mock, program)
            else:
                script(prefix / 'lib' / package / program, *(ours if real_nodes else ['true']))
