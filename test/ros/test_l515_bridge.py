"""The bridge, and its laser switch against a mock driver."""

import numpy as np
import pytest
import rclpy
from flat_roof import Drivers, FlatRoof
from rcl_interfaces.msg import SetParametersResult
from ros_graph import OK, PATIENT, WARN, repeating
from std_srvs.srv import SetBool

from rock_perception.recordings.conversions import pixels_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE, deserialize, serialize

DEPTH, COLOR = 'l515/depth/image', 'l515/color/image'
STREAMS = ('enable_depth', 'enable_infra', 'enable_confidence')


def as_bgr(rows):
    info, (topic, msgtype, at_ns, data) = rows
    image = deserialize(data, IMAGE)
    image.encoding = 'bgr8'
    return [info, (topic, msgtype, at_ns, serialize(image))]


def test_depth_becomes_metres_and_large_images_all_arrive(graph):
    def bridged(pixels):
        rows, had = roof.shot('depth', 0, pixels=pixels), len(graph.received[DEPTH])
        graph.connect(rows)
        graph.send(*rows)
        return pixels_of(graph.wait_for(lambda: graph.received[DEPTH][had:])[0])

    roof = FlatRoof()
    graph.listen(DEPTH)
    graph.start('l515_bridge', parameters=PATIENT)
    message = graph.status('l515_bridge: depth', WARN, '/camera/depth/image_rect_raw')['message']
    assert '2.54.2' in message and '4.54.1' in message

    one_metre = np.float32([[1, np.nan]] * 2)
    np.testing.assert_allclose(bridged(np.uint16([[1000, 0]] * 2)), one_metre)
    np.testing.assert_allclose(bridged(np.float32([[1, 0]] * 2)), one_metre)
    assert graph.set('l515_bridge', 'lidar.depth_scale_m', 0.00025).successful
    np.testing.assert_allclose(bridged(np.uint16([[4000, 0]] * 2)), one_metre)
    for size in [(480, 640), (768, 1024)] * 10:
        assert bridged(np.ones(size, np.uint16)).shape == size


@pytest.mark.parametrize('cv_bridge_is_broken', [False, True])
def test_pairs_come_from_a_best_effort_driver_with_the_newer_prefix(
    graph, tmp_path, cv_bridge_is_broken
):
    roof, indices = FlatRoof(), iter(range(0, 10**6, 3))

    def shoot():
        index = next(indices)
        rows = as_bgr(roof.shot('color', index, '/camera/camera'))
        for row in rows + (roof.shot('depth', index, '/camera/camera') if index % 2 else []):
            graph.offer(*row[:2], reliable=False).publish(row[3])

    path = graph.environment.get('PYTHONPATH', '')
    if cv_bridge_is_broken:
        (tmp_path / 'cv_bridge.py').write_text('import os\nos._exit(139)\n')
        path = f'{tmp_path}:{path}'
    graph.listen(DEPTH, COLOR, 'l515/color/camera_info')
    with repeating(shoot, 0.03):
        graph.start('l515_bridge', PYTHONPATH=path)
        graph.status('l515_bridge: pairing', where=lambda report: int(report['pairs']) > 0)
        colors = graph.fresh(COLOR, 5)
        graph.fresh(DEPTH, 2)
        assert graph.fresh('l515/color/camera_info')[0].k[0] == pytest.approx(0.7 * 160)
    depth_stamps_ns = set(map(stamp_ns_of, graph.received[DEPTH]))
    for color in colors:
        assert stamp_ns_of(color) - 2_000_000 in depth_stamps_ns
        assert (color.encoding, *pixels_of(color)[0, 0, ::2]) == ('rgb8', 50, 200)
    level, saying = (WARN, 'numpy<2') if cv_bridge_is_broken else (OK, 'works')
    graph.status('l515_bridge: cv_bridge', level, saying)


def test_the_laser_switch_believes_only_the_frames(graph):
    def switch(on):
        return graph.call(SetBool, '/rock_perception/l515/set_laser', data=on)

    def change(parameters):
        asked.append({parameter.name: parameter.value for parameter in parameters})
        if manner == 'obeys':
            drivers.sending = {'depth'} if asked[-1]['enable_depth'] else set()
        return SetParametersResult(successful=manner != 'refuses', reason='the sensor is busy')

    drivers, asked = Drivers(graph), []
    drivers.sending = {'depth'}
    graph.start('l515_bridge', parameters={'live.timeout_s': 2.0})
    with repeating(drivers, 0.01):
        answer = switch(False)
        assert not answer.success and 'No driver offers /camera/camera/' in answer.message

        driver = rclpy.create_node('camera', namespace='camera', context=graph.probe.context)
        driver.declare_parameters('', [(stream, True) for stream in STREAMS])
        driver.add_on_set_parameters_callback(change)
        graph.executor.add_node(driver)
        for manner, said in ('refuses', 'the sensor is busy'), ('lies', 'the laser is on'):  # noqa: B007
            answer = switch(False)
            assert not answer.success and said in answer.message

        manner = 'obeys'
        assert switch(False).success
        assert asked[-1] == dict.fromkeys(STREAMS, False)
        assert switch(True).success
        assert drivers.sending == {'depth'}
