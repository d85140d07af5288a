"""replay.launch.xml with the recordings that `ros2 bag play` cannot open."""

import sys

import numpy as np
import pytest
from flat_roof import RANGE_M, FlatRoof
from launching import launch, started
from recording_formats import write_aedat4, write_ros1
from small_recordings import LENS, stereo_rig

from rock_perception.events.wire import decode_events
from rock_perception.geometry.rig_file import save_rig
from rock_perception.recordings.conversions import pixels_of

PACKETS = 150


def ros_1_bag(folder):
    """It holds its own calibration."""
    return {'bag': write_ros1(folder / 'old shift.BAG', FlatRoof().recording(PACKETS))}


def aedat4_file(folder):
    roof = FlatRoof(LENS)
    sent = [
        [decode_events(roof.events(side, index)[3]) for index in range(PACKETS)]
        for side in ('left', 'right')
    ]
    save_rig(stereo_rig(roof.baseline_m), rig_file := folder / 'rig.yaml')
    return {'bag': write_aedat4(folder / 'new shift.aedat4', sent=sent), 'calibration': rig_file}


@pytest.mark.parametrize('recording', [ros_1_bag, aedat4_file])
def test_a_looping_replay_gives_the_true_depth(graph, tmp_path, recording):
    graph.listen('left/depth', namespace='/boom/rock_perception/')
    choices = {'namespace': 'boom', 'rate': 0.5, 'loop': 'true', 'rviz': 'false'}
    launch(graph, 'replay.launch.xml', **recording(tmp_path), **choices)
    # `ros2` is a mock, so the test does what `ros2 run` was asked to.
    verb, package, program, *arguments = started(graph, 'ros2')[0]['arguments']
    assert (verb, package, program) == ('run', 'rock_perception', 'rock-perception')
    graph.run('play', [sys.executable, '-m', package, *arguments])
    graph.wait_for(lambda: (pixels_of(graph.fresh('left/depth')[0]) > 0).mean() > 0.5)
    depths_m = [pixels_of(message) for message in graph.received['left/depth']]
    assert np.nanmedian(depths_m) == pytest.approx(RANGE_M, rel=0.03)
