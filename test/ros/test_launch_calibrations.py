"""The rig's launch file with another program's calibration, and with none yet."""

import subprocess
import sys
from xml.etree import ElementTree

from flat_roof import SMALL
from launching import ROOT, launch, started
from ros_graph import OK
from small_recordings import LEFT, RIGHT, stereo_rig

from rock_perception.geometry.exports import with_serials, write_exports
from rock_perception.geometry.rig_file import load_rig, save_rig

SERIALS = {'left_serial': '466', 'right_serial': '499'}


def test_dvs_json_serves_the_nodes_and_the_drivers(graph, tmp_path):
    path = tmp_path / 'exported/dv.json'
    path.parent.mkdir()
    write_exports(with_serials(stereo_rig(0.25, SMALL), '466,499'), path.parent)
    launch(graph, 'rig.launch.xml', calibration=path, driver_calibration=path, **SERIALS)
    graph.status('event_accumulator: calibration', OK, '250.0 mm')
    for driver in started(graph, 'capture_node', 2):
        assert driver['parameters']['cameraCalibrationFilePath'] == str(path)
        assert (driver['parameters']['frames'], driver['parameters']['readoutMode']) == (False, 1)
    assert not any('robot_description' in p.read_text() for p in graph.folder.glob('*.json'))


def test_frames_are_recorded_before_there_is_a_calibration(graph):
    launch(graph, 'rig.launch.xml', real_nodes=False, frames='true', record='board', **SERIALS)
    for driver in started(graph, 'capture_node', 2):
        assert (driver['parameters']['frames'], driver['parameters']['readoutMode']) == (True, 0)
    assert started(graph, 'realsense2_camera_node')[0]['parameters']['publish_tf'] is True
    (recorder,) = started(graph, 'ros2')
    assert set(recorder['arguments'][4:]) == {
        '/davis/left/image_raw', '/davis/right/image_raw', '/camera/color/image_raw',
        '/camera/depth/camera_info', '/camera/driver_tf_static',
    }  # fmt: skip


def test_a_rig_with_no_centre_hangs_from_its_left_camera(tmp_path):
    write_exports(stereo_rig(), tmp_path)
    save_rig(load_rig(tmp_path / 'camera_info'), tmp_path / 'pair.yaml')
    command = [sys.executable, '-c', 'import xacro; xacro.main()', ROOT / 'urdf/rig.urdf.xacro']
    urdf = subprocess.check_output([*command, f'rig_file:={tmp_path}/pair.yaml'])
    robot = ElementTree.fromstring(urdf)
    assert [link.get('name') for link in robot.findall('link')] == [LEFT, RIGHT]
    (joint,) = robot.findall('joint')
    assert (joint.find('parent').get('link'), joint.find('child').get('link')) == (LEFT, RIGHT)
