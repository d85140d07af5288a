"""A recording of any length, from two simulated seconds that run forwards and backwards in turn."""

import math
from functools import cache
from itertools import count

import numpy as np

from rock_perception.config import FramesConfig
from rock_perception.events.packet import SIDES, EventPacket, joined
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.transforms import Link
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.message_types import CAMERA_INFO, IMAGE, TF_MESSAGE
from rock_perception.recordings.messages import camera_info_message, image_message, tf_message
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import PACKET_NS, START_NS, World

SCENARIO = Scenario(
    seed=FIRST_UNSEEN_SEED + 1, range_m=2.0, mesh=True, speed_px_s=120, duration_s=2.0
)
INFO_NS, SHOT_NS = 40_000_000, 200_000_000
# Among a message's 32-bit words. An EventArray that names no frame has one for each event.
SECONDS_AT = {CAMERA_INFO: 1, IMAGE: 1, TF_MESSAGE: 2, EVENT_ARRAY: np.s_[9::4]}


@cache
def _simulated():
    world = World(SCENARIO)
    packets = list(world.packets())
    return world, {side: joined([p.events for _, s, p in packets if s == side]) for side in SIDES}


class Swaying:
    """Given each camera's `events_per_s`, the rig moves as many times faster as that takes."""

    def __init__(self, events_per_s=None):
        self.world, forwards = _simulated()
        self._leg_ns = self.world.end_ns - START_NS
        own_per_s = [len(events) / SCENARIO.duration_s for events in forwards.values()]
        self.events_per_s = events_per_s or np.mean(own_per_s)
        self._haste = math.ceil((events_per_s or 1) / min(own_per_s))
        self._packets = {}
        for side, events in forwards.items():
            kept = events_per_s * SCENARIO.duration_s / self._haste if events_per_s else len(events)
            evenly = np.linspace(0, len(events) - 1, round(kept)).round().astype(int)
            self._packets[side] = self._cut(events.take(evenly))

    def rows(self, duration_s, lidar=False):
        """As the drivers would send them: topic, type, the time of sending, and the bytes."""
        rig, period = self.world.rig, list(self._period(lidar))
        mounts = [Link(rig.frame, s.frame, s.rig_from_optical) for s in rig.sensors.values()]
        yield '/tf_static', TF_MESSAGE, START_NS, tf_message(mounts, START_NS)
        for later_ns in count(0, 2 * self._leg_ns):
            for topic, msgtype, at_ns, data in period:
                if at_ns + later_ns > START_NS + duration_s * SECOND_NS:
                    return
                yield topic, msgtype, at_ns + later_ns, _restamped(data, msgtype, later_ns)

    def packets(self, duration_s):
        """Only the events: each packet's side and bytes."""
        rows = (row for row in self.rows(duration_s) if row[1] == EVENT_ARRAY)
        return ((topic.split('/')[2], data) for topic, _, _, data in rows)

    def write(self, path, duration_s):
        with BagWriter(path, compress=True) as bag:
            for row in self.rows(duration_s, lidar=True):
                bag.write(*row)

    def _period(self, lidar):
        """There and back."""
        rig = self.world.rig
        for index, now_ns in enumerate(range(START_NS, START_NS + 2 * self._leg_ns, PACKET_NS)):
            pose = Link(FramesConfig().odom, rig.frame, self.world.pose(self._shown_ns(now_ns)))
            yield '/tf', TF_MESSAGE, now_ns, tf_message([pose], now_ns)
            for side in SIDES if now_ns % INFO_NS == 0 else ():
                info = camera_info_message(rig.sensors[side].camera, now_ns, '')
                yield f'/davis/{side}/camera_info', CAMERA_INFO, now_ns, info
            if lidar and now_ns % SHOT_NS == 0:
                sensor, depth = rig.sensors['depth'], self.world.lidar_depth(self._shown_ns(now_ns))
                info = camera_info_message(sensor.camera, now_ns, sensor.frame)
                yield '/camera/depth/camera_info', CAMERA_INFO, now_ns, info
                image = image_message(depth, now_ns, sensor.frame)
                yield '/camera/depth/image_rect_raw', IMAGE, now_ns, image
            for side, packets in self._packets.items():
                yield f'/davis/{side}/events', EVENT_ARRAY, now_ns + PACKET_NS, packets[index]

    def _shown_ns(self, now_ns):
        phase_ns = self._haste * (now_ns - START_NS) % (2 * self._leg_ns)
        return START_NS + min(phase_ns, 2 * self._leg_ns - phase_ns)

    def _cut(self, there):
        """One period's packets, on the wire."""
        back = there.take(np.arange(len(there))[::-1])
        back['stamp_ns'], back['on'] = 2 * self.world.end_ns - back['stamp_ns'], 1 - back['on']
        events = joined([there, back] * self._haste)
        since_ns = (events['stamp_ns'] - START_NS).reshape(self._haste, -1)
        since_ns += 2 * self._leg_ns * np.arange(self._haste)[:, None]
        events['stamp_ns'] = stamps_ns = START_NS + since_ns.ravel() // self._haste
        size = self.world.rig.sensors['left'].camera.size
        ends = np.searchsorted(stamps_ns, START_NS + np.arange(0, 2 * self._leg_ns, PACKET_NS))
        return [encode_events(EventPacket(part, *size)) for part in np.split(events, ends[1:])]


def _restamped(data, msgtype, later_ns):
    """By whole seconds, which is cheap enough to do while playing."""
    copy = bytearray(data)
    np.frombuffer(copy, '<i4', len(copy) // 4)[SECONDS_AT[msgtype]] += later_ns // SECOND_NS
    return bytes(copy)
