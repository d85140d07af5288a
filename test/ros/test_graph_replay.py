"""The five nodes on a recording give what `process` gives, pass after pass."""

import numpy as np
import pytest
from flat_roof import RANGE_M, FlatRoof
from ros_graph import OK, PATIENT, WARN
from rosgraph_msgs.msg import Clock
from small_recordings import LEFT, START_NS, read_bag, write_bag

from rock_perception.config import Config, StereoConfig
from rock_perception.nodes.programs import NODES
from rock_perception.recordings.conversions import link_of, pixels_of, stamp_ns_of
from rock_perception.recordings.message_types import TF_MESSAGE
from rock_perception.recordings.outputs import TOPIC_TYPES
from rock_perception.replay import process_recording

TOPICS = [
    t for t in TOPIC_TYPES if t.startswith(('left/', 'right/')) or t in ('disparity', 'points')
]
READERS = {'/tf_static': 3, '/davis/left/camera_info': 2, '/davis/right/camera_info': 2}
INNER_LINKS = ('left/event_stack', 3), ('right/event_stack', 2), ('right/camera_info', 2)


def numbers(message):
    if hasattr(message, 'encoding'):
        return pixels_of(message)
    if hasattr(message, 'image'):
        return pixels_of(message.image)
    return message.data.view('<f4') if hasattr(message, 'data') else message.p


def play(graph, rows, with_clock):
    """No faster than the results come, so that a busy machine drops nothing."""
    depths, had = graph.received['left/depth'], len(graph.received['left/depth'])
    for row in rows:
        ticks = (row[2] - START_NS) * 30 // 10**9
        graph.wait_for(lambda ticks=ticks: len(depths) - had >= ticks - 5)
        if with_clock:
            clock = Clock()
            clock.clock.sec, clock.clock.nanosec = divmod(row[2], 10**9)
            graph.offer('/clock', 'rosgraph_msgs/msg/Clock').publish(clock)
        graph.send(row)


def test_every_pass_matches_process_with_and_without_a_clock(graph, tmp_path):
    rows, config = FlatRoof().recording(packets=80), Config(stereo=StereoConfig(max_sigma_px=10))
    bag = write_bag(tmp_path / 'bag', rows)
    process_recording(bag, tmp_path / 'out', config=config, topics=['all'])
    expected = read_bag(tmp_path / 'out' / 'bag')

    graph.listen(*TOPICS)
    graph.listen_to('/tf_static', TF_MESSAGE)
    graph.start(*NODES, parameters={**PATIENT, 'stereo.max_sigma_px': 10, 'use_sim_time': True})
    graph.connect(rows, READERS)
    graph.send(*rows[:3])
    graph.status('event_accumulator: calibration', OK, '100.0 mm')
    for topic, readers in (*INNER_LINKS, ('l515/color/image', 1), ('l515/depth/camera_info', 1)):
        graph.wait_for(
            lambda t=topic, n=readers: graph.probe.count_subscribers(f'/rock_perception/{t}') >= n
        )
    graph.status('reprojection: color', OK, 'Listening')
    for with_clock in False, True, True:
        play(graph, rows, with_clock)
    graph.status('event_accumulator: faults', where=lambda report: report['count'] == '4')
    graph.set('event_accumulator', 'live.timeout_s', 0.2)  # the silence ends the last pass
    graph.wait_for(lambda: all(len(graph.received[t]) >= 3 * len(expected[t]) for t in TOPICS))

    for topic in TOPICS:
        assert len(expected[topic]) >= 8
        for live, offline in zip(graph.received[topic], 3 * expected[topic], strict=True):
            assert (stamp_ns_of(live), live.header.frame_id) == (
                stamp_ns_of(offline), offline.header.frame_id,
            )  # fmt: skip
            np.testing.assert_allclose(numbers(live), numbers(offline), 1e-5, 1e-6, err_msg=topic)
    assert np.nanmedian(numbers(graph.received['left/depth'][-1])) == pytest.approx(RANGE_M, 0.1)
    lidar_m = numbers(graph.received['left/lidar_depth'][-1])
    np.testing.assert_allclose(lidar_m, RANGE_M, 1e-4)
    links = [link_of(t) for message in graph.received['/tf_static'] for t in message.transforms]
    assert {link.parent for link in links if 'rect' in link.child} == {LEFT}
    graph.status('event_accumulator: left events', saying='is silent')
    graph.status('event_accumulator: frames', WARN)
    assert graph.status('stereo_disparity: pairing', OK)['time_jumps'] == '2'
