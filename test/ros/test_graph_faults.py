"""One running graph meets each fault in turn, reports it, and recovers."""

import signal
import sys
from dataclasses import replace

import numpy as np
import pytest
from flat_roof import COLOR, Drivers
from ros_graph import ERROR, OK, WARN, Graph, repeating
from small_recordings import PACKET_NS, START_NS, shifted, tf_row

from rock_perception.nodes.programs import NODES
from rock_perception.recordings.conversions import pixels_of, stamp_ns_of
from rock_perception.recordings.depth_status import checks_of
from rock_perception.recordings.message_types import IMAGE, deserialize, serialize
from rock_perception.recordings.messages import image_message

RESULTS = ('left/rock_mask', 'left/depth', 'left/lidar_depth', 'left/color')
SECOND_NS = 10**9


@pytest.fixture(scope='module')
def running(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp('faults')) as graph:
        drivers = Drivers(graph)
        graph.listen(*RESULTS, 'left/rock_probability', 'depth_status')
        graph.send(drivers.roof.static_tf())
        graph.start(*NODES)
        with repeating(drivers, 0.02):
            yield graph, drivers


@pytest.fixture
def rig(running):
    """Every result flows before the fault, and again after it."""
    graph, drivers = running
    assert_flowing(graph, drivers)
    yield running
    drivers.sending = set(drivers.offsets_ns)
    drivers.offsets_ns = dict.fromkeys(drivers.sending, 0)
    assert_flowing(graph, drivers)
    for name in NODES:
        assert 'Traceback' not in graph.log(name)
        assert 'Unexpected' not in graph.log(name)


def now_ns(drivers):
    return START_NS + drivers.index * PACKET_NS


def assert_flowing(graph, drivers):
    since_ns = now_ns(drivers)

    def is_current(topic):
        latest = graph.received[topic][-1:]
        return latest and since_ns < stamp_ns_of(latest[0]) < now_ns(drivers) + SECOND_NS // 10

    graph.wait_for(
        lambda: is_current('depth_status') and is_given(graph.received['depth_status'][-1])
    )
    since_ns = now_ns(drivers)
    graph.wait_for(lambda: all(map(is_current, RESULTS)))


def is_given(status):
    return not checks_of(status).withheld


def test_masks_go_on_without_the_right_camera_and_depth_does_not(rig):
    graph, drivers = rig
    drivers.sending -= {'right'}
    graph.status('event_accumulator: right events', ERROR, '/davis/right/events')
    stopped_ns = now_ns(drivers)
    graph.wait_for(lambda: stamp_ns_of(graph.fresh('left/rock_mask')[0]) > stopped_ns)
    assert stamp_ns_of(graph.received['left/depth'][-1]) < stopped_ns


def test_a_camera_that_restarts_gives_nothing_from_before_it_stopped(rig):
    graph, drivers = rig
    drivers.sending -= {'left'}
    graph.status('event_accumulator: left events', ERROR, "left camera's cable")
    graph.status('event_accumulator: frames', WARN)
    graph.status('segmentation: work', OK, 'Nothing to do')
    had, restart_ns = len(graph.received['left/rock_mask']), now_ns(drivers)
    drivers.sending |= {'left'}
    graph.fresh('left/rock_mask', 3)
    assert min(map(stamp_ns_of, graph.received['left/rock_mask'][had:])) > restart_ns - PACKET_NS


def test_cameras_that_restart_out_of_step_give_no_depth(rig):
    graph, drivers = rig
    drivers.sending -= {'left', 'right'}
    graph.status('event_accumulator: left events', ERROR, 'is silent')
    drivers.offsets_ns['right'], restart_ns = SECOND_NS // 3, now_ns(drivers)
    drivers.sending |= {'right'}
    graph.wait_for(lambda: now_ns(drivers) > restart_ns + SECOND_NS // 2)
    drivers.sending |= {'left'}
    uncorrected_until_ns = now_ns(drivers) + SECOND_NS // 2
    graph.wait_for(lambda: stamp_ns_of(graph.fresh('left/rock_mask')[0]) > uncorrected_until_ns)
    stamps_ns = [stamp_ns_of(m) for m in graph.received['left/depth'] if (pixels_of(m) > 0).any()]
    assert not [ns for ns in stamps_ns if restart_ns < ns < uncorrected_until_ns]


@pytest.mark.parametrize(('offset_s', 'said'), [(2.0, '2.0 s ahead of'), (-0.6, '0.6 s behind')])
def test_an_offset_clock_is_named_and_corrected(rig, offset_s, said):
    graph, drivers = rig
    drivers.offsets_ns['right'] = int(offset_s * SECOND_NS)
    report = graph.status('event_accumulator: sync', WARN, said)
    assert float(report['corrected_ms']) == pytest.approx(1000 * offset_s, abs=3)
    assert_flowing(graph, drivers)


def test_a_knock_withholds_depth_until_it_is_mended(rig):
    graph, drivers = rig
    drivers.roof.knocked_rows = 2
    report = graph.status('event_accumulator: alignment', ERROR, 'A camera has moved')
    assert float(report['worst_px']) == pytest.approx(2, abs=0.3)
    assert checks_of(graph.fresh('depth_status')[0]).lost_calibration
    assert np.isnan(pixels_of(graph.fresh('left/depth', 5)[-1])).all()
    drivers.roof.knocked_rows = 0


def test_depth_that_the_l515_contradicts_is_withheld(rig):
    graph, _ = rig
    assert graph.set('event_accumulator', 'lidar.depth_scale_m', 0.0013).successful
    graph.status('event_accumulator: l515 agreement', ERROR, 'nearer than the L515')
    assert checks_of(graph.fresh('depth_status')[0]).lost_calibration
    assert graph.set('event_accumulator', 'lidar.depth_scale_m', 0.001).successful


def test_both_clocks_reset(rig):
    graph, drivers = rig
    drivers.offsets_ns |= dict.fromkeys(['left', 'right'], 5 * SECOND_NS - START_NS)
    graph.wait_for(lambda: stamp_ns_of(graph.fresh('left/depth')[0]) < 1000 * SECOND_NS)
    graph.status('event_accumulator: faults', where=lambda r: 'clock went back' in r['latest'])


def test_depth_stamps_that_jump_back_are_reported_and_never_fused(rig):
    graph, drivers = rig
    drivers.offsets_ns['depth'] = -4250 * SECOND_NS
    graph.status('l515_bridge: pairing', ERROR, 'depth is stamped 4250 s before color')
    for topic in 'left/lidar_depth', 'left/color':
        assert min(map(stamp_ns_of, graph.received[topic])) >= START_NS


def test_depth_flows_without_colour(rig):
    graph, drivers = rig
    drivers.sending -= {'color'}
    graph.status('l515_bridge: color', WARN, 'is silent')
    graph.fresh('left/lidar_depth', 3)


def test_colour_is_segmented_once_someone_reads_its_mask(rig):
    graph, _ = rig
    graph.status('segmentation: color', OK, 'Idle')
    graph.listen('l515/color/rock_mask')
    (mask,) = graph.fresh('l515/color/rock_mask')
    assert (mask.encoding, mask.width, mask.header.frame_id) == ('mono8', 160, COLOR)


def test_malformed_messages_are_counted_and_survived(rig):
    graph, drivers = rig
    good = [drivers.roof.events('left', 0), *drivers.roof.shot('depth', 0)]
    stack = deserialize(image_message(np.zeros((4, 4, 2), np.int8), now_ns(drivers), ''), IMAGE)
    stack_topic = '/rock_perception/left/event_stack'
    graph.connect([(stack_topic, IMAGE)], {stack_topic: 3})
    for topic, msgtype, at_ns, data in good:
        graph.send(
            (topic, msgtype, at_ns, data[:-20]), (topic, msgtype, at_ns, data[:4] + b'\xff' * 60)
        )
    early = replace(stack, header=replace(stack.header, stamp=replace(stack.header.stamp, sec=-1)))
    for image in stack, early, replace(stack, encoding='jpeg'), replace(stack, height=9):
        graph.send((stack_topic, IMAGE, 0, serialize(image)))
    graph.send(tf_row(('rig_link', 'davis_right_optical_frame', shifted(np.nan))))
    graph.send(('/tf_static', 'tf2_msgs/msg/TFMessage', 0, b'\0\1\0\0\1\0\0\0' + b'\x01' * 9))
    graph.status('event_accumulator: left events', where=lambda report: report['rejected'] == '2')
    graph.status('l515_bridge: depth', where=lambda report: report['rejected'] == '2')
    graph.status('segmentation: faults', where=lambda report: report['count'] == '4')
    graph.status('stereo_disparity: left stack', where=lambda report: report['rejected'] == '1')
    graph.status('event_accumulator: calibration', OK)
    graph.withdraw(stack_topic)
    graph.withdraw('/tf_static')
    graph.send(drivers.roof.static_tf())


def test_a_threshold_changes_at_run_time(rig):
    graph, drivers = rig
    for threshold in 0.999, 0.5:
        assert graph.set('segmentation', 'segmentation.rock_threshold', threshold).successful
        assert_flowing(graph, drivers)
        masks = graph.fresh('left/rock_mask', 5)
        graph.fresh('left/rock_probability', 2)
        probabilities = {stamp_ns_of(m): m for m in graph.received['left/rock_probability']}
        for mask in masks:
            probability = pixels_of(probabilities[stamp_ns_of(mask)])
            np.testing.assert_array_equal(pixels_of(mask) == 255, probability >= threshold)
    assert graph.set('stereo_disparity', 'stereo.max_range_m', 1.0).successful
    assert_flowing(graph, drivers)
    assert not (pixels_of(graph.fresh('left/depth')[0]) > 1.001).any()


def test_the_doctor_finds_a_good_rig_well_and_names_a_dead_camera(rig):
    graph, drivers = rig
    doctor = [sys.executable, '-m', 'rock_perception', 'doctor']
    assert graph.run('doctor', doctor).wait() == 0, graph.log('doctor')
    for line in 'sync: The cameras are in step', '100.0 mm apart', 'messages a second, with':
        assert line in graph.log('doctor')
    assert 'Not running' not in graph.log('doctor')
    drivers.sending -= {'right'}
    assert graph.run('doctor', doctor).wait() == 1
    assert 'ERROR right events: /davis/right/events has a publisher, but' in graph.log('doctor')


@pytest.mark.parametrize('name', NODES)
def test_a_node_is_killed_and_restarted(rig, name):
    graph, _ = rig
    graph.stop(name, number=signal.SIGKILL)
    graph.fresh('left/rock_mask' if name in ('l515_bridge', 'reprojection') else 'left/color', 3)
    graph.start(name)


def test_signals_end_busy_nodes_cleanly(running):
    graph, drivers = running
    for number in signal.SIGINT, signal.SIGTERM:
        if number == signal.SIGTERM:
            graph.start(*NODES)
        assert_flowing(graph, drivers)
        assert graph.stop(*NODES, number=number) == [0] * len(NODES)
        assert not any('Traceback' in graph.log(name) for name in NODES)
