"""The doctor on a rig where little is right. test_graph_faults.py shows it a running one."""

import sys

from flat_roof import Drivers
from ros_graph import repeating
from small_recordings import LEFT, shifted, tf_row


def test_it_names_each_fault_with_its_remedy(graph, tmp_path):
    share = tmp_path / 'share'
    (share / 'ament_index/resource_index/packages').mkdir(parents=True)
    (share / 'ament_index/resource_index/packages/realsense2_camera').touch()
    (share / 'realsense2_camera').mkdir()
    manifest = '<package><version>4.55.1</version></package>'
    (share / 'realsense2_camera/package.xml').write_text(manifest)
    drivers = Drivers(graph)
    drivers.offsets_ns |= {'right': 2 * 10**9, 'depth': -4250 * 10**9}

    def send():
        drivers()
        graph.send(tf_row(('imu', LEFT, shifted()), topic='/tf'))

    graph.send(tf_row(('rig_link', LEFT, shifted())))
    prefixes = f'{tmp_path}:{graph.environment.get("AMENT_PREFIX_PATH", sys.prefix)}'
    with repeating(send, 0.01):
        command = [sys.executable, '-m', 'rock_perception', 'doctor']
        assert graph.run('doctor', command, AMENT_PREFIX_PATH=prefixes).wait() == 1
    for line in (
        'WARN  realsense2_camera: Version 4.55.1 cannot open an L515',
        "ERROR sync: The right camera's clock is 2.0 s ahead",
        'ERROR calibration: There is no depth. TF does not join',
        f'ERROR tf: {LEFT} has the parents imu and rig_link',
        'WARN  depth clock: -42',
        'WARN  segmentation: Not running',
    ):
        assert line in graph.log('doctor')
