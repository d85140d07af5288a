"""Single nodes, with drivers and calibration that are late, odd or absent."""

import signal
from pathlib import Path

import numpy as np
import pytest
from flat_roof import SMALL, Drivers, FlatRoof
from rclpy.qos import DurabilityPolicy, QoSProfile
from ros_graph import ERROR, OK, PATIENT, WARN, repeating
from small_recordings import LEFT, RIGHT, START_NS, stereo_rig

from rock_perception.events.stack import CHANNELS
from rock_perception.events.windows import tick_stamp_ns
from rock_perception.geometry.rig_file import save_rig
from rock_perception.nodes.endpoints import message_class
from rock_perception.nodes.programs import NODES
from rock_perception.recordings.conversions import link_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE, TF_MESSAGE
from rock_perception.recordings.messages import event_stack_message

RECTIFIED = 'davis_left_rect_optical_frame'


def test_the_event_type_and_reliability_come_from_the_graph(graph):
    graph.listen('left/event_image')
    graph.start('event_accumulator')
    graph.status('event_accumulator: left events', ERROR, 'Nothing publishes /davis/left/events')
    graph.offer('/davis/left/events', IMAGE)
    graph.status('event_accumulator: left events', ERROR, f'unsupported type {IMAGE}')
    graph.withdraw('/davis/left/events')

    installed = filter(message_class, ['dvs_msgs/msg/EventArray', 'dv_ros2_msgs/msg/EventArray'])
    drivers = Drivers(graph, msgtype := next(installed))
    drivers.sending = {'left'}
    for reliable, named in (False, 'best_effort'), (True, 'reliable'):
        graph.offer('/davis/left/events', msgtype, reliable)
        with repeating(drivers, 0.01):
            graph.status(
                'event_accumulator: left events', OK,
                where=lambda r, named=named: r['reliability'] == named and float(r['events_per_s']),
            )  # fmt: skip
            assert graph.fresh('left/event_image')[0].width == SMALL.width
        graph.withdraw('/davis/left/events')


def test_no_event_is_lost_from_large_reliable_packets(graph):
    roof = FlatRoof(type(SMALL)(346, 260, 320.0, 320.0, 173.0, 130.0), firing_share=0.9)
    rows = [roof.events('left', index) for index in range(50)]
    assert min(len(row[3]) for row in rows) > 2**19
    graph.start('event_accumulator', parameters=PATIENT)
    graph.connect(rows)
    graph.send(*rows)
    graph.status('event_accumulator: left events', where=lambda r: r['messages'] == '50')
    assert (
        graph.status('event_accumulator: work', where=lambda r: r['done'] == '50')['dropped'] == '0'
    )


def test_late_calibration_is_waited_for_and_never_invented(graph):
    drivers = Drivers(graph)
    drivers.sending -= {'infos'}
    graph.listen('left/depth', 'left/lidar_depth', 'left/camera_info')
    graph.start('event_accumulator', 'stereo_disparity', 'l515_bridge', 'reprojection')
    with repeating(drivers, 0.02):
        graph.status('event_accumulator: calibration', ERROR, 'it has no CameraInfo')
        assert graph.fresh('left/camera_info')[0].k[0] == 0
        drivers.sending |= {'infos'}
        graph.status('event_accumulator: calibration', ERROR, f"{LEFT}') to the right")
        report = graph.status('reprojection: calibration', ERROR, 'TF does not join')
        assert LEFT in report['message'] and 'camera_depth_optical_frame' in report['message']
        graph.wait_for(lambda: 'camera_depth_optical_frame' in graph.log('reprojection'))
        assert not graph.received['left/depth'] and not graph.received['left/lidar_depth']
        _, *on_tf = drivers.roof.static_tf()  # some bags have a rigid rig's links only on /tf
        with repeating(lambda: graph.send(('/tf', *on_tf)), 0.1):
            assert graph.fresh('left/depth')[0].header.frame_id == RECTIFIED
            assert graph.fresh('left/lidar_depth')[0].header.frame_id == RECTIFIED
        graph.fresh('left/depth', 3)


def test_a_rig_file_wins_and_each_frame_keeps_one_parent(graph, tmp_path):
    def our_parents():
        ours = [m for m in graph.received['/tf_static'] if RECTIFIED in str(m)]
        return ours and {link.child: link.parent for link in map(link_of, ours[-1].transforms)}

    save_rig(stereo_rig(0.25, SMALL), tmp_path / 'rig.yaml')
    drivers = Drivers(graph)
    graph.listen('right/camera_info')
    graph.listen_to('/tf_static', TF_MESSAGE)
    graph.start('event_accumulator', parameters={'calibration': str(tmp_path / 'rig.yaml')})
    assert graph.wait_for(our_parents) == {LEFT: 'rig_link', RIGHT: 'rig_link', RECTIFIED: LEFT}
    graph.status('event_accumulator: tf', OK)
    graph.send(drivers.roof.static_tf())
    graph.status('event_accumulator: tf', WARN, f'disagree about {RIGHT}')
    graph.wait_for(lambda: RIGHT not in our_parents())
    with repeating(drivers, 0.01):
        assert graph.fresh('right/camera_info')[0].p[3] == pytest.approx(-SMALL.fx * 0.25)


def test_a_stage_rests_until_it_is_read_and_skips_to_the_newest_when_slow(graph):
    topic, stamps_ns = '/rock_perception/left/event_stack', [tick_stamp_ns(t) for t in range(1, 10)]
    stack = np.random.default_rng(0).integers(-9, 9, (CHANNELS, 1024, 1024), np.int8)
    rows = [(topic, IMAGE, 0, event_stack_message(stack, START_NS + ns, '')) for ns in stamps_ns]
    stacks = graph.offer(topic, IMAGE)
    graph.start('segmentation', parameters={'live.max_lag_s': 0.0})
    graph.status('segmentation: left stack', OK, 'Idle')
    assert stacks.get_subscription_count() == 0

    graph.listen('left/rock_mask')
    graph.connect(rows)
    graph.processes['segmentation'].send_signal(signal.SIGSTOP)
    graph.send(*rows)
    graph.processes['segmentation'].send_signal(signal.SIGCONT)
    work = graph.status(
        'segmentation: work', where=lambda r: int(r['done']) + int(r['dropped']) == 9
    )
    masks = graph.received['left/rock_mask']
    graph.wait_for(lambda: len(masks) == int(work['done']))
    assert stamp_ns_of(masks[-1]) == START_NS + stamps_ns[-1]


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_node_that_is_starting(graph, number):
    graph.start(*NODES, wait=False)
    maps = [Path(f'/proc/{process.pid}/maps') for process in graph.processes.values()]
    graph.wait_for(lambda: all('_rclpy' in each.read_text() for each in maps))
    assert graph.stop(*NODES, number=number) == [0] * len(NODES)
    assert not any(graph.log(name).count('Traceback') for name in NODES)


def test_a_small_clock_offset_is_corrected_and_reported(graph):
    drivers = Drivers(graph)
    drivers.sending, drivers.offsets_ns['right'] = {'left', 'right', 'infos'}, 120_000_000
    graph.send(drivers.roof.static_tf())
    graph.listen('right/event_stack')
    graph.start('event_accumulator', parameters=PATIENT)
    with repeating(drivers, 0.01):
        report = graph.status('event_accumulator: sync', WARN, 'That is corrected')
        assert float(report['corrected_ms']) == pytest.approx(120, abs=6)
        graph.fresh('right/event_stack', 3)


def test_a_lens_that_was_latched_before_the_node_started_is_found(graph):
    roof, latched = FlatRoof(), QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for topic, msgtype, _, data in roof.static_tf(), *roof.infos():
        graph.probe.create_publisher(message_class(msgtype), topic, latched).publish(data)
    graph.start('event_accumulator')
    graph.status('event_accumulator: calibration', OK, '100.0 mm')


def test_the_silence_of_a_best_effort_driver_names_lost_messages(graph):
    graph.offer('/camera/depth/image_rect_raw', IMAGE, reliable=False)
    graph.start('l515_bridge')
    graph.status('l515_bridge: depth', WARN, 'is silent. It is best effort')
