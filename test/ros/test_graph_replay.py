"""The nodes on a recording give what `process` gives, pass after pass."""

import signal

import numpy as np
import pytest
from flat_roof import RANGE_M, Drivers, FlatRoof
from ros_graph import OK, PATIENT, WARN, repeating
from rosgraph_msgs.msg import Clock
from small_recordings import LEFT, PACKET_NS, START_NS, read_bag, write_bag

from rock_perception.config import Config, StereoConfig
from rock_perception.nodes.programs import NODES
from rock_perception.recordings.conversions import link_of, pixels_of, stamp_ns_of
from rock_perception.recordings.depth_status import checks_of
from rock_perception.recordings.message_types import TF_MESSAGE
from rock_perception.recordings.outputs import TOPIC_TYPES
from rock_perception.replay import process_recording

TOPICS = [
    t for t in TOPIC_TYPES if t.startswith(('left/', 'right/')) or t in ('disparity', 'points')
]
NEED_A_CHECKED_RIG = 'right/event_stack', 'left/depth_sigma'
# The live graph's memory of depth starts later, since it has to wait for its first check.
REMEMBERED, SETTLING_NS = ('left/depth', 'left/depth_sigma', 'disparity', 'points'), 500_000_000
REHEARSAL_PACKET = 10**5  # long after the recording's time
LOST_AT_TWO_JUMPS = 4  # a frame that is still unpaired when time goes back is dropped


def numbers(message):
    if hasattr(message, 'encoding'):
        return pixels_of(message)
    if hasattr(message, 'image'):
        return pixels_of(message.image)
    return message.data.view('<f4') if hasattr(message, 'data') else message.p


def rehearse(graph):
    """Only traffic proves that every link is up: discovery can take seconds over one of them."""
    drivers = Drivers(graph)
    drivers.index = REHEARSAL_PACKET
    graph.send(drivers.roof.static_tf())
    with repeating(drivers, 0.02):
        graph.wait_for(lambda: all(graph.received[topic] for topic in TOPICS))
        graph.fresh('right/color', 3)
    end_by_silence(graph)


def end_by_silence(graph):
    graph.set('event_accumulator', 'live.timeout_s', 0.2)
    graph.status('event_accumulator: left events', saying='is silent')
    graph.status('event_accumulator: frames', WARN)
    graph.set('event_accumulator', 'live.timeout_s', 60.0)


def results(graph, topic):
    end_ns = START_NS + REHEARSAL_PACKET * PACKET_NS // 2
    return [message for message in graph.received[topic] if stamp_ns_of(message) < end_ns]


def play(graph, rows, with_clock):
    """No faster than the results come, so that a busy machine drops nothing."""
    had = len(results(graph, 'left/depth'))
    for row in rows:
        ticks = (row[2] - START_NS) * 30 // 10**9
        graph.wait_for(lambda ticks=ticks: len(results(graph, 'left/depth')) - had >= ticks - 5)
        if with_clock:
            clock = Clock()
            clock.clock.sec, clock.clock.nanosec = divmod(row[2], 10**9)
            graph.offer('/clock', 'rosgraph_msgs/msg/Clock').publish(clock)
        graph.send(row)


def test_every_pass_matches_process_with_and_without_a_clock(graph, tmp_path):
    rows, config = FlatRoof().recording(packets=120), Config(stereo=StereoConfig(max_sigma_px=10))
    bag = write_bag(tmp_path / 'bag', rows)
    process_recording(bag, tmp_path / 'out', config=config, topics=['all'])
    expected = read_bag(tmp_path / 'out' / 'bag')

    graph.listen(*TOPICS, 'depth_status')
    graph.listen_to('/tf_static', TF_MESSAGE)
    graph.start(*NODES, parameters={**PATIENT, 'stereo.max_sigma_px': 10, 'use_sim_time': True})
    rehearse(graph)
    for with_clock in False, True, True:
        play(graph, rows, with_clock)
    graph.status('event_accumulator: faults', where=lambda report: report['count'] == '4')
    end_by_silence(graph)

    # `process` looks ahead, but the live graph has to wait for its first check.
    withheld = [m for m in results(graph, 'depth_status') if checks_of(m).withheld]
    unchecked_ns = set(map(stamp_ns_of, withheld))
    assert 0 < len(unchecked_ns) < 30
    assert np.isnan(numbers(results(graph, 'left/depth')[0])).all()
    for topic in TOPICS:
        by_stamp = {stamp_ns_of(message): message for message in expected[topic]}
        assert len(by_stamp) >= 8
        least = 3 * len(by_stamp) - LOST_AT_TWO_JUMPS
        graph.wait_for(lambda topic=topic, least=least: len(results(graph, topic)) >= least)
        lives = results(graph, topic)
        assert (np.diff([stamp_ns_of(live) for live in lives]) <= 0).sum() == 2, topic
        for live in lives:
            offline = by_stamp[stamp_ns_of(live)]
            assert live.header.frame_id == offline.header.frame_id
            if topic in REMEMBERED:
                if stamp_ns_of(live) > max(unchecked_ns) + SETTLING_NS:
                    np.testing.assert_allclose(
                        numbers(live), numbers(offline), 0.01, 1e-3, True, topic
                    )
            elif not (stamp_ns_of(live) in unchecked_ns and topic in NEED_A_CHECKED_RIG):
                np.testing.assert_allclose(numbers(live), numbers(offline), 1e-5, 1e-6, True, topic)
    assert np.nanmedian(numbers(graph.received['left/depth'][-1])) == pytest.approx(RANGE_M, 0.1)
    lidar_m = numbers(graph.received['left/lidar_depth'][-1])
    np.testing.assert_allclose(lidar_m, RANGE_M, 1e-4)
    links = [link_of(t) for message in graph.received['/tf_static'] for t in message.transforms]
    assert {link.parent for link in links if 'rect' in link.child} == {LEFT}
    assert graph.status('stereo_disparity: pairing', OK)['time_jumps'] == '3'
    graph.wait_for(lambda: graph.probe.count_subscribers('/tf') <= 2)  # the map, and the clocks
    assert graph.stop(*NODES, number=signal.SIGTERM) == [0] * len(NODES)  # idle by now
