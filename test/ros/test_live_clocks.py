"""The live graph finds the clocks of the right camera, TF and the L515, all at once."""

import pytest
from ros_graph import PATIENT, WARN
from small_recordings import info_row, tf_row
from watched_rig import MS, simulated

from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.recordings.conversions import stamp_ns_of
from rock_perception.recordings.depth_status import checks_of
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.messages import image_message
from rock_perception.simulation.world import START_NS

RIGHT_MS, HOST_MS, L515_MS = 7, 300, -150
SHOT_NS = 200 * MS


def calibration(rig):
    topics = {'left': '/davis/left', 'right': '/davis/right', 'depth': '/camera/depth'}
    sensors = {topic: rig.sensors[name] for name, topic in topics.items()}
    links = ((rig.frame, sensor.frame, sensor.rig_from_optical) for sensor in sensors.values())
    return [tf_row(*links), *(info_row(t, s.camera, s.frame) for t, s in sensors.items())]


def shot(world, at_ns):
    sensor, stamp_ns = world.rig.sensors['depth'], at_ns + L515_MS * MS
    image = image_message(world.lidar_depth(at_ns), stamp_ns, sensor.frame)
    return [
        info_row('/camera/depth', sensor.camera, sensor.frame, stamp_ns),
        ('/camera/depth/image_rect_raw', IMAGE, at_ns, image),
    ]


def rows(world, at_ns, side, packet):
    data = encode_events(packet.earlier(-RIGHT_MS * MS * (side == 'right')))
    yield f'/davis/{side}/events', EVENT_ARRAY, at_ns, data
    if side == 'left':
        pose = 'odom', world.rig.frame, world.pose(at_ns)
        yield tf_row(pose, topic='/tf', at_ns=at_ns + HOST_MS * MS)
        yield from shot(world, at_ns) if (at_ns - START_NS) % SHOT_NS == 0 else ()


def test_every_clock_is_measured_corrected_and_reported(graph):
    world, packets = simulated()
    graph.listen('depth_status', 'left/lidar_depth')
    graph.start('event_accumulator', 'l515_bridge', 'reprojection', parameters=PATIENT)
    graph.connect(shot(world, START_NS), {'/camera/depth/image_rect_raw': 2})
    graph.connect([*calibration(world.rig), *(next(rows(world, *p)) for p in packets[:2])])
    graph.send(*calibration(world.rig))
    graph.status('event_accumulator: calibration', saying='A stereo pair')
    statuses, poses = graph.received['depth_status'], graph.offer('/tf', tf_row()[1])
    for at_ns, side, packet in packets:
        ticks = (at_ns - START_NS) * 30 // 10**9
        if ticks >= 12:  # the first tick waits in vain for the late camera
            graph.wait_for(lambda ticks=ticks: len(statuses) >= ticks - 4)
        if ticks == 12:  # it listens to TF only once the rig moves
            graph.wait_for(poses.get_subscription_count)
        graph.send(*rows(world, at_ns, side, packet))

    report = graph.status('event_accumulator: clocks', WARN, where=lambda r: 'l515_lead_ms' in r)
    assert float(report['host_lead_ms']) == pytest.approx(HOST_MS, abs=15)
    assert float(report['l515_lead_ms']) == pytest.approx(L515_MS, abs=15)
    last = checks_of(statuses[-1])
    assert last.clocks.right_offset_ns / MS == pytest.approx(RIGHT_MS, abs=1.5)
    assert last.clocks.host.from_event_time(0) / MS == pytest.approx(HOST_MS, abs=15)
    assert not last.withheld and not any(checks_of(each).lost_calibration for each in statuses)

    taken_ns, depths = world.end_ns + SHOT_NS, graph.received['left/lidar_depth']
    graph.send(*shot(world, taken_ns))
    graph.wait_for(lambda: depths and stamp_ns_of(depths[-1]) > world.end_ns)
    assert (stamp_ns_of(depths[-1]) - taken_ns) / MS == pytest.approx(0, abs=15)
