"""libcaer_driver's packets, and recordings that `ros2 bag play` cannot open, in the live graph."""

import signal
import sys

import numpy as np
import pytest
from flat_roof import RANGE_M, FlatRoof
from recording_formats import as_libcaer, event_packet, write_aedat4, write_ros1
from ros_graph import OK, PATIENT, repeating
from small_recordings import read_bag, write_bag

from rock_perception.events.wire import EVENT_PACKET
from rock_perception.nodes.endpoints import message_class
from rock_perception.recordings.conversions import pixels_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE, TF_MESSAGE
from rock_perception.replay import process_recording

LEFT_EVENTS, PICTURE = '/davis/left/events', 'left/event_image'


def assert_as_offline(graph, recording):
    """The last pictures wait for events that never come."""
    process_recording(recording, graph.folder / 'out')
    expected = read_bag(graph.folder / 'out/bag')[PICTURE][:-2]
    graph.wait_for(lambda: len(graph.received[PICTURE]) >= len(expected))
    assert len(expected) >= 7
    for live, offline in zip(graph.received[PICTURE], expected, strict=False):
        assert stamp_ns_of(live) == stamp_ns_of(offline)
        np.testing.assert_array_equal(pixels_of(live), pixels_of(offline))


def play(graph, *arguments):
    return graph.run('play', [sys.executable, '-m', 'rock_perception', 'play', *arguments])


@pytest.mark.skipif(not message_class(EVENT_PACKET), reason='event_camera_msgs is not installed')
def test_libcaer_packets_give_the_pictures_that_event_arrays_do(graph, tmp_path):
    rows = [as_libcaer(FlatRoof().events('left', index), 'libcaer_cmp') for index in range(40)]
    foreign = LEFT_EVENTS, EVENT_PACKET, 0, event_packet('evt3', b'', 0)
    graph.listen(PICTURE)
    graph.offer(LEFT_EVENTS, EVENT_PACKET, reliable=False)
    graph.start('event_accumulator', parameters=PATIENT)
    graph.connect(rows)
    with repeating(lambda: graph.send(foreign), 0.1):
        graph.status('event_accumulator: faults', saying="'evt3'")
    graph.send(*rows)
    assert_as_offline(graph, write_bag(tmp_path / 'bag', rows))


def test_an_aedat4_file_is_played_to_its_end(graph, tmp_path):
    path = write_aedat4(tmp_path / 'pair.aedat4')
    graph.listen(PICTURE)
    graph.start('event_accumulator', parameters=PATIENT)
    assert play(graph, path, '--namespace=', '--config=').wait(120) == 0, graph.log('play')
    assert 'DAVIS_9, is taken as the left' in graph.log('play')
    assert_as_offline(graph, path)


def test_a_ros_1_bag_under_other_names_loops_with_its_calibration_and_clock(graph, tmp_path):
    rows = [(t.replace('davis', 'dvs'), *rest) for t, *rest in FlatRoof().recording(packets=30)]
    path = write_ros1(tmp_path / 'old.bag', rows, 'LZ4')
    graph.listen(PICTURE)
    graph.listen_to('/clock', 'rosgraph_msgs/msg/Clock')
    graph.listen_to('/camera/depth/image_rect_raw', IMAGE, 'depth')
    graph.start('event_accumulator', parameters=PATIENT)
    play(graph, path, '--loop', '--rate', '0.5')
    graph.status('event_accumulator: calibration', OK)
    assert (np.diff([stamp_ns_of(picture) for picture in graph.fresh(PICTURE, 20)]) < 0).any()
    assert pixels_of(graph.fresh('depth')[0]).max() == 1000 * RANGE_M
    assert graph.fresh('/clock')[0].clock.sec == rows[0][2] // 10**9
    graph.listen_to('/tf_static', TF_MESSAGE)
    graph.wait_for(lambda: any(len(m.transforms) == 4 for m in graph.received['/tf_static']))
    # Not SIGINT, which a test run in the background passes on as ignored.
    assert graph.stop('play', number=signal.SIGTERM) == [128 + signal.SIGTERM]
    assert 'Traceback' not in graph.log('play')
