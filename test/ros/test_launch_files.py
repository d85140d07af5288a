"""The launch, RViz and URDF files, and the manual, against the names that running nodes have."""

import re
import shlex
import subprocess
import sys
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from launching import PROGRAMS, ROOT, launch, started
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
from ros_graph import OK, OUTPUT_TYPES, Graph

from rock_perception.config import Config, load_config
from rock_perception.geometry.rig_file import load_rig, rotation_from_rpy
from rock_perception.nodes.programs import NODES

RIG_FILE, SERIALS = ROOT / 'config/rig.example.yaml', {'left_serial': '0466', 'right_serial': '499'}
OURS = '/boom/rock_perception'
ROS_OWN = {'/tf', '/tf_static', '/diagnostics', '/rosout', '/parameter_events'}


@pytest.fixture(scope='module')
def rig(tmp_path_factory):
    """One boom of two, with every output read, so that every input is subscribed."""
    with Graph(tmp_path_factory.mktemp('a rig')) as graph:
        graph.listen(*OUTPUT_TYPES, namespace=f'{OURS}/')
        launch(
            graph, 'rig.launch.xml', calibration=RIG_FILE, config=ROOT / 'config/near.yaml',
            namespace='boom', frame_prefix='boom/', record=graph.folder / 'my bag', **SERIALS,
        )  # fmt: skip
        for name in NODES:
            graph.status(f'boom/{name}: faults', OK)
        yield graph


def names(rig, kind, node):
    found = getattr(rig.probe, f'get_{kind}_names_and_types_by_node')(node, OURS)
    return {name: types[0] for name, types in found if name not in ROS_OWN}


def manual(heading):
    """The rows of the table under a heading of docs/nodes.md, without their code marks."""
    section = (ROOT / 'docs/nodes.md').read_text().split(f'## {heading}\n')[1].split('\n#')[0]
    rows = [line.replace('`', '').split('|')[1:-1] for line in section.splitlines()]
    return [[cell.strip() for cell in row] for row in rows if row][2:]


def expanded(name):
    braces = re.search(r'\{(.*?)\}', name)
    if not braces:
        return [name]
    return [n for part in braces[1].split(',') for n in expanded(name.replace(braces[0], part, 1))]


def test_just_the_inputs_are_recorded_and_all_are_in_the_namespace(rig):
    subscribed = {topic for node in NODES for topic in names(rig, 'subscriber', node)}
    inputs = {topic for topic in subscribed if not topic.startswith(OURS)}
    assert inputs == {f'/boom{t}' for row in manual('Inputs') for t in expanded(row[0])} - {
        '/boom/tf', '/boom/tf_static', '/boom/rock_perception/keep_out',
    }  # fmt: skip
    arguments = started(rig, 'ros2')[0]['arguments']
    assert arguments[:4] == ['bag', 'record', '--output', str(rig.folder / 'my bag')]
    assert set(arguments[4:]) == inputs | {'/tf', '/tf_static'}


def test_the_drivers_are_synchronised_and_the_laser_is_off(rig):
    left, right = started(rig, 'capture_node', 2)
    assert (left['namespace'], right['namespace']) == ('/boom/davis/left', '/boom/davis/right')
    assert left['parameters']['cameraName'] == 'DAVIS346_00000466'
    assert left['parameters']['syncDevices'] == [right['parameters']['cameraName']]
    assert right['parameters']['waitForSync'] and 'waitForSync' not in left['parameters']
    assert '/tf' not in left['tf'] + right['tf']
    assert left['profile'].endswith('.xml')

    (l515,) = started(rig, 'realsense2_camera_node')
    settings = l515['parameters']
    assert [settings[f'enable_{s}'] for s in ('depth', 'infra', 'confidence')] == [False] * 3
    assert settings['depth_module.global_time_enabled'] and '/tf_static' not in l515['tf']
    driver_service = f'{l515["namespace"]}/{l515["node"]}/set_parameters_atomically'
    assert driver_service in names(rig, 'client', 'l515_bridge')


def test_the_urdf_holds_the_rig_files_poses_under_one_parent(rig):
    urdf = started(rig, 'robot_state_publisher')[0]['parameters']['robot_description']
    joints = ElementTree.fromstring(urdf).findall('joint')
    for joint, sensor in zip(joints, load_rig(RIG_FILE).sensors.values(), strict=True):
        assert joint.find('parent').get('link') == f'boom/{Config().frames.rig}'
        assert joint.find('child').get('link') == f'boom/{sensor.frame}'
        xyz, rpy = (np.array(joint.find('origin').get(k).split(), float) for k in ('xyz', 'rpy'))
        pose = np.column_stack([rotation_from_rpy(*rpy), xyz])
        np.testing.assert_allclose(pose, sensor.rig_from_optical[:3])
    rig.status('boom/event_accumulator: calibration', OK, '120.0 mm')


def test_the_macro_mounts_two_rigs_on_a_bolter(tmp_path):
    (tmp_path / 'one.yaml').write_text(RIG_FILE.read_text().split('  right:')[0])
    (tmp_path / 'bolter.xacro').write_text(f"""
        <robot name="bolter" xmlns:xacro="http://www.ros.org/wiki/xacro">
          <xacro:include filename="{ROOT}/urdf/sensor_rig.xacro"/><link name="mast"/>
          <xacro:sensor_rig rig_file="{RIG_FILE}" parent="mast" prefix="a_" xyz="1 2 3"/>
          <xacro:sensor_rig rig_file="one.yaml" parent="mast" prefix="b_"/>
        </robot>""".replace('"one.yaml', f'"{tmp_path}/one.yaml'))  # fmt: skip
    command = [sys.executable, '-c', 'import xacro; xacro.main()', tmp_path / 'bolter.xacro']
    robot = ElementTree.fromstring(subprocess.check_output(command))
    children = [child.get('link') for child in robot.findall('joint/child')]
    assert sorted([*children, 'mast']) == sorted(link.get('name') for link in robot.findall('link'))
    assert len(set(children)) == 7
    assert robot.find("joint[@name='a_rig_link_joint']/origin").get('xyz') == '1 2 3'


def test_rviz_shows_every_output_that_it_can(rig):
    view = yaml.safe_load((ROOT / 'config/rock_perception.rviz').read_text())[
        'Visualization Manager'
    ]
    shown = {
        display['Topic']['Value'].replace('/rock_perception', OURS): display['Class'].split('/')[1]
        for display in view['Displays']
        if 'Topic' in display
    }
    published = {t: kind for node in NODES for t, kind in names(rig, 'publisher', node).items()}
    showable = {
        topic: kind.split('/')[-1]
        for topic, kind in published.items()
        if not topic.endswith(('camera_info', 'event_stack', 'disparity', 'depth_status'))
    } | {f'{OURS}/drillable': 'Map'}
    assert shown == showable
    assert view['Global Options']['Fixed Frame'] == Config().frames.rig


def test_the_manual_lists_the_real_outputs_and_diagnostics(rig):
    listed = {(t, row[1], row[2]) for row in manual('Outputs') for t in expanded(row[0])}
    assert listed == {
        (topic.removeprefix(f'{OURS}/'), kind.split('/')[-1], node)
        for node in NODES
        for topic, kind in names(rig, 'publisher', node).items()
    }
    parts = {
        f'boom/{node}: {part}'
        for nodes, cell, _ in manual('Diagnostics')
        for node in (NODES if nodes == 'all' else nodes.split(', '))
        for part in cell.split(', ')
    }
    assert parts == set(rig.reports)
    assert f'{OURS}/l515/set_laser' in names(rig, 'service', 'l515_bridge')


def test_the_manual_lists_the_real_parameters(rig):
    owners, ranges = {}, {}
    for node in NODES:
        declared = rig.call(ListParameters, f'{OURS}/{node}/list_parameters').result.names
        answer = rig.call(DescribeParameters, f'{OURS}/{node}/describe_parameters', names=declared)
        for each in answer.descriptors:
            if each.name not in ('use_sim_time', 'start_type_description_service'):
                assert each.description
                owners.setdefault(each.name, []).append(node)
                limits = [f'{r.from_value:g} to {r.to_value:g}' for r in each.floating_point_range]
                ranges[each.name] = 'fixed' if each.read_only else ''.join(limits)
    defaults = {f'{name}.{key}': value for name, section in Config() for key, value in section}
    assert {
        name: (yaml.safe_load(default) if default else '', limits, nodes)
        for name, default, limits, nodes, _ in manual('Parameters')
    } == {
        name: (
            defaults.get(name, ''),
            ranges[name],
            'all' if nodes == [*NODES] else ', '.join(nodes),
        )
        for name, nodes in owners.items()
    }
    near = rig.call(
        GetParameters, f'{OURS}/stereo_disparity/get_parameters', names=['stereo.max_range_m']
    )
    assert near.values[0].double_value == load_config(ROOT / 'config/near.yaml').stereo.max_range_m


def test_the_manual_and_setup_know_every_launch_argument_and_program():
    text = (ROOT / 'docs/rig.md').read_text()
    for path in (ROOT / 'launch').iterdir():
        for argument in ElementTree.parse(path).findall('arg'):
            assert f'`{argument.get("name")}`' in text or argument.get('name') == 'serials'
    assert all(
        f"'{name}'" in (ROOT / 'setup.py').read_text() for name in PROGRAMS['rock_perception']
    )


def test_the_other_driver_with_the_right_camera_as_master_and_the_laser_on(graph):
    choices = {'driver': 'telios', 'master': 'right', 'laser': 'true', **SERIALS}
    launch(graph, 'rig.launch.xml', real_nodes=False, calibration=RIG_FILE, **choices)
    left, right = (each['parameters'] for each in started(graph, 'dv_ros2_capture_node', 2))
    assert right['sync_device_list'] == [left['camera_name']] == ['DAVIS346_00000466']
    assert left['wait_for_sync'] and right['camera_name'] == 'DAVIS346_00000499'
    assert started(graph, 'realsense2_camera_node')[0]['parameters']['enable_depth'] is True


@pytest.mark.parametrize(
    ('serials', 'said'),
    [
        ({'left_serial': '0466', 'right_serial': '00000466'}, 'equal or empty serials'),
        ({'left_serial': '0466'}, 'right_serial'),
    ],
)
def test_equal_or_missing_serials_are_refused(graph, serials, said):
    assert launch(graph, 'rig.launch.xml', False, calibration=RIG_FILE, **serials).wait() != 0
    assert said in graph.log('launch')
    assert not list(graph.folder.glob('*.json'))


def test_a_replay_starts_when_the_nodes_are_ready(graph):
    launch(graph, 'replay.launch.xml', bag='my bag', rate=0.5, loop='true')
    (player,) = started(graph, 'ros2')
    assert player['arguments'] == shlex.split("bag play 'my bag' --rate 0.5 --clock 100 --loop")
    time.sleep(1)  # the probe may discover the last node a moment after the player's launcher did
    reporting = graph.probe.get_publishers_info_by_topic('/diagnostics')
    assert len(reporting) == len(NODES)
    for node in NODES:
        service = f'/rock_perception/{node}/get_parameters'
        assert graph.call(GetParameters, service, names=['use_sim_time']).values[0].bool_value
    (rviz,) = started(graph, 'rviz2')
    assert rviz['parameters']['use_sim_time']
    assert rviz['arguments'][1].endswith('config/rock_perception.rviz')
