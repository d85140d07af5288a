"""Faults that users of ROS have met, and that no other test of the nodes has in full."""

import os
import signal
import time

import numpy as np
import pytest
from flat_roof import DEPTH, Drivers, FlatRoof
from ros_graph import ERROR, PATIENT, repeating

BRIDGED = 'l515/depth/image'


@pytest.mark.parametrize('reliable', [True, False])
def test_large_depth_at_30_hz_all_arrives(graph, reliable):
    def send(index, shape):
        for row in roof.shot('depth', index, pixels=np.ones(shape, np.uint16)):
            graph.offer(*row[:2], reliable).publish(row[3])

    roof = FlatRoof()
    graph.listen(BRIDGED)
    with repeating(lambda: send(0, (2, 2)), 0.1):
        graph.start('l515_bridge', parameters=PATIENT)
        graph.fresh(BRIDGED, 2)
    for shape in (480, 640), (768, 1024):
        for index in range(9):  # no more than a queue holds, so that a busy machine drops none
            send(shape[0] + 3 * index, shape)
            time.sleep(1 / 30)
        graph.wait_for(lambda s=shape: sum(m.height == s[0] for m in graph.received[BRIDGED]) == 9)


def test_missing_tf_is_logged_sparingly_and_a_signal_leaves_no_process(graph):
    nodes = 'event_accumulator', 'l515_bridge', 'reprojection'
    graph.listen('left/lidar_depth', BRIDGED)
    graph.start(*nodes)
    with repeating(Drivers(graph), 0.01):
        graph.status('reprojection: calibration', ERROR, DEPTH)
        started_s, had = time.monotonic(), graph.log('reprojection').count('\n')
        graph.fresh(BRIDGED, 40)
        lines = graph.log('reprojection').count('\n') - had
        assert lines <= 2 + (time.monotonic() - started_s)
        for process in graph.processes.values():
            process.send_signal(signal.SIGTERM)  # to it alone, and not to its children
        assert [process.wait(30) for process in graph.processes.values()] == [0] * len(nodes)
    assert not graph.received['left/lidar_depth']
    for process in graph.processes.values():
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
