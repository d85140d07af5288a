"""The roof_map node and the example planner, on the results of a roof that is known."""

import signal

import numpy as np
import pytest
from drawn_roof import BASELINE_M, HOLES_M, RIG_FROM_CAMERA, DrawnRoof
from geometry_msgs.msg import Vector3
from rclpy.qos import DurabilityPolicy
from rclpy.serialization import serialize_message
from ros_graph import ERROR, OK, PATIENT, WARN, Graph, repeating
from small_recordings import shifted, tf_row
from std_msgs.msg import Header
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from rock_perception.events.checks import Checks, Withheld
from rock_perception.recordings import messages
from rock_perception.recordings.conversions import stamp_ns_of
from rock_perception.recordings.depth_status import depth_status_message
from rock_perception.recordings.message_types import MARKER_ARRAY, POSE_ARRAY
from rock_perception.recordings.outputs import NAMESPACE, ROOF_TYPES, TOPIC_TYPES

FRAME, TIME_TO_LIVE_S = 'davis_left_rect_optical_frame', 4.0


class Results:
    """What the other nodes and the odometry would send. Call it for each tick."""

    def __init__(self, graph):
        self._graph, self.roof = graph, DrawnRoof()
        self.parked, self.checks, self.lacking = False, Checks(), set()

    def __call__(self):
        view = self.roof.parked() if self.parked else self.roof.view()
        header, live = (view.stamp_ns, FRAME), 'right camera' not in self.lacking
        sent = {
            'depth_status': depth_status_message(self.checks, *header, live),
            'right/camera_info': messages.camera_info_message(view.camera, *header, BASELINE_M),
            'right/event_stack': messages.event_stack_message(view.right_stack[:6], *header),
            'left/event_stack': messages.event_stack_message(view.stack, *header),
            'left/rock_probability': messages.image_message(view.rock_probability, *header),
            'left/classes': messages.image_message(view.classes, *header),
            'left/depth': messages.image_message(view.depth_m, *header),
            'left/depth_sigma': messages.image_message(view.sigma_m, *header),
        }
        for topic, data in sent.items():
            if topic not in self.lacking and (live or topic != 'left/depth'):
                self._graph.send((NAMESPACE + topic, TOPIC_TYPES[topic], 0, data))
        if 'poses' not in self.lacking:  # after the results, as they often are
            pose = view.odom_from_camera @ np.linalg.inv(RIG_FROM_CAMERA)
            links = ('odom', 'rig_link', pose), ('odom', 'boom', shifted(1))
            self._graph.send(tf_row(*links, topic='/tf', at_ns=view.stamp_ns))


@pytest.fixture(scope='module')
def running(tmp_path_factory):
    with Graph(tmp_path_factory.mktemp('roof')) as graph:
        graph.listen(*ROOF_TYPES)
        graph.listen_to(NAMESPACE + 'drill_target', POSE_ARRAY, 'target')
        graph.send(tf_row(('rig_link', FRAME, RIG_FROM_CAMERA)))
        roof = {'roof.time_to_live_s': TIME_TO_LIVE_S, 'roof.map_file': str(graph.folder / 'map')}
        graph.start('example_planner', wait=False)
        graph.start('roof_map', parameters=PATIENT | roof)
        results = Results(graph)
        with repeating(results, 0.1):
            yield graph, results


@pytest.fixture
def rig(running):
    graph, results = running
    results.parked, results.checks, results.lacking = False, Checks(), set()
    results.roof.path = DrawnRoof().path
    graph.status('roof_map: sites', OK, where=lambda report: int(report['sites']) >= 5)
    graph.wait_for(lambda: graph.fresh('target')[0].poses)
    yield running
    assert 'Unexpected' not in graph.log('roof_map')


def places_m(message):
    return np.reshape([(p.position.x, p.position.y) for p in message.poses], (-1, 2))


def assert_withdrawn(graph, level, saying):
    graph.status('roof_map: sites', level, saying)
    graph.wait_for(lambda: not graph.fresh('drill_sites')[0].poses)
    graph.wait_for(lambda: not graph.fresh('target')[0].poses)


def test_a_parked_rig_has_its_sites_again_and_again_and_the_planner_takes_one(rig):
    graph, results = rig
    results.parked = True
    graph.status('roof_map: sites', OK, 'parked')
    first, *_, last = graph.fresh('drill_sites', 12)[-4:]
    assert first.poses == last.poses and stamp_ns_of(first) <= stamp_ns_of(last)
    assert last.header.frame_id == 'odom'
    for hole_m in HOLES_M:
        assert np.linalg.norm(places_m(last) - hole_m, axis=1).min() < 0.001
    (target,) = graph.fresh('target')[0].poses
    offered = last.poses[abs(places_m(last)[:, 0] - target.position.x).argmin()]
    assert target.position.z == pytest.approx(offered.position.z, abs=1e-5)
    assert target.orientation.y == pytest.approx(offered.orientation.y, abs=1e-5)
    assert graph.fresh('surface')[0].points and 0 in graph.fresh('drillable')[0].data
    (offer,) = graph.probe.get_publishers_info_by_topic(NAMESPACE + 'drill_sites')
    assert offer.qos_profile.durability == DurabilityPolicy.VOLATILE


@pytest.mark.parametrize(
    ('lacking', 'saying'),
    [('right camera', 'sending nothing'), ('poses', 'was lost'), ('left/classes', 'No results')],
)
def test_a_missing_input_withdraws_the_sites(rig, lacking, saying):
    graph, results = rig
    results.lacking = {lacking}
    assert_withdrawn(graph, ERROR, saying)


def test_a_lost_calibration_withdraws_the_sites(rig):
    graph, results = rig
    results.checks = Checks(Withheld.MISALIGNED)
    assert_withdrawn(graph, ERROR, 'calibration no longer holds')


def test_a_zone_on_the_boom_is_kept_out_and_one_that_tf_lacks_withdraws_all(rig):
    graph, _ = rig

    def send(**fields):
        data = serialize_message(MarkerArray(markers=[Marker(**fields)]))
        graph.connect(rows := [(NAMESPACE + 'keep_out', MARKER_ARRAY, 0, data)])
        graph.send(*rows)

    box = {'type': Marker.CUBE, 'scale': Vector3(x=2.0, y=3.0, z=0.2)}
    send(header=Header(frame_id='boom'), **box)
    graph.status('roof_map: keep out', OK, where=lambda report: report['zones'] == '1')
    graph.wait_for(lambda: -1 < places_m(graph.fresh('drill_sites')[0])[:, 0].max(initial=-1) < 0)
    send(header=Header(frame_id='nowhere'), id=1, **box)
    graph.status('roof_map: keep out', ERROR, 'nowhere')
    assert_withdrawn(graph, ERROR, 'keep-out zone')
    send(action=Marker.DELETEALL)


def test_the_map_is_saved_cleared_and_loaded(rig):
    graph, results = rig
    results.parked = True
    graph.status('roof_map: sites', OK, 'parked')
    save, clear, load = (f'{NAMESPACE}roof_map/{verb}' for verb in ('save', 'clear', 'load'))
    assert graph.call(Trigger, save).success and graph.call(Trigger, clear).success
    assert_withdrawn(graph, WARN, 'Move the rig')
    refusal = graph.call(Trigger, save)
    assert not refusal.success and 'no map to save' in refusal.message
    assert graph.call(Trigger, load).success
    assert_withdrawn(graph, WARN, 'not been checked')
    graph.wait_for(lambda: graph.fresh('surface')[0].points)


def test_the_planner_drops_a_dead_nodes_last_word(rig):
    graph, _ = rig
    graph.stop('roof_map', number=signal.SIGKILL)
    graph.wait_for(lambda: not graph.fresh('target')[0].poses)
    assert graph.received['drill_sites'][-1].poses
    assert graph.stop('example_planner') == [0]
