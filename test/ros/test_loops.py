"""Pairing and TF when time goes back, in this process."""

from types import SimpleNamespace

import pytest
import ros_graph  # noqa: F401  (it provides the stand-ins)
from rclpy.serialization import deserialize_message
from small_recordings import shifted, tf_row
from tf2_msgs.msg import TFMessage

from rock_perception.config import Config, LiveConfig
from rock_perception.nodes.status import Faults

TICK_NS, SECOND_NS = 33_000_000, 10**9


@pytest.fixture(params=[0.0, 0.01], ids=['exact', 'approximate'])
def feed(request):
    """Gives a function that adds (name, pass, tick) messages and returns every pair so far."""
    from rock_perception.nodes.pairing import Pairing

    pairs, node = [], SimpleNamespace(config=Config(live=LiveConfig(timeout_s=60)))
    pairing = Pairing(node, 'ab', lambda a, b: pairs.append((a.tag, b.tag)), lambda: request.param)

    def add(messages):
        for name, *tag in messages:
            stamp = SimpleNamespace(sec=0, nanosec=0)
            stamp.sec, stamp.nanosec = divmod(SECOND_NS + tag[1] * TICK_NS, SECOND_NS)
            pairing.add(name, SimpleNamespace(header=SimpleNamespace(stamp=stamp), tag=tuple(tag)))
        return pairs

    return add


@pytest.mark.parametrize('unmatched', [3, 40])
def test_pairs_resume_at_once_and_never_mix_two_passes(feed, unmatched):
    feed([('a', 1, 0), ('b', 1, 0), *(('a', 1, tick) for tick in range(1, unmatched))])
    pairs = feed((name, 2, tick) for tick in range(45) for name in 'ab')
    assert pairs[1:] == [((2, tick), (2, tick)) for tick in range(45)]


@pytest.mark.parametrize('lag', [1, 4])
def test_an_input_that_loops_later_loses_nothing_of_the_new_pass(feed, lag):
    a, b = ([(name, run, tick) for run in (1, 2, 3) for tick in range(20)] for name in 'ab')
    interleaved = [message for pair in zip(a[lag:], b, strict=False) for message in pair]
    pairs = feed(a[:lag] + interleaved + b[-lag:])
    assert all(left == right for left, right in pairs)
    assert {(run, tick) for run in (2, 3) for tick in range(20 - lag)} <= {tag for tag, _ in pairs}


def stamped(*link, at_ns=0):
    return deserialize_message(tf_row(link, at_ns=at_ns)[3], TFMessage).transforms[0]


@pytest.fixture
def transforms(graph):
    from rock_perception.nodes.transforms import Transforms

    graph.probe.faults, graph.probe.polls = Faults(), []
    return Transforms(graph.probe)


def test_a_baseline_that_comes_on_tf_follows_the_next_recording(transforms):
    for second, baseline_m in (500, 0.1), (100, 0.2), (900, 0.15):
        link = stamped('left', 'right', shifted(baseline_m), at_ns=second * SECOND_NS)
        transforms.set_transform(link, 'test')
        assert transforms.rigid('left', 'right')[0, 3] == pytest.approx(baseline_m)


def test_moving_transforms_loop_and_static_ones_survive(transforms, capfd):
    from rclpy.time import Time

    transforms.set_transform_static(stamped('rig_link', 'camera', shifted(0.5)), 'test')
    for second in 3 * list(range(100, 115)):
        pose = stamped('odom', 'rig_link', shifted(second), at_ns=second * SECOND_NS)
        transforms.set_transform(pose, 'test')
        found = transforms.lookup_transform('odom', 'camera', Time())
        assert found.transform.translation.x == pytest.approx(second + 0.5)
    assert 'TF_OLD_DATA' not in capfd.readouterr().err
