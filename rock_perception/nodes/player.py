"""A recording of any kind, published as the rig's drivers would publish it."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidNamespaceException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from rock_perception.errors import InputError
from rock_perception.events.packet import LAST_STAMP_NS, SIDES
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_ARRAY_TYPES, encode_events
from rock_perception.geometry.rig import SensorName
from rock_perception.nodes.endpoints import message_class, publisher
from rock_perception.nodes.event_cameras import QUEUE_PACKETS
from rock_perception.nodes.session import ros_session
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    IMAGE,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    serialize,
)
from rock_perception.recordings.pacing import Pacing
from rock_perception.recordings.pairing import middle_stamp_ns
from rock_perception.recordings.recording import (
    Cut,
    Damage,
    Events,
    Item,
    Recording,
    SensorImage,
    SensorInfo,
    Transforms,
)
from rock_perception.recordings.sources import info_topic

CLOCK = 'rosgraph_msgs/msg/Clock'
CLOCK_PERIOD_NS = 10_000_000
SETTLING_S = 1.0  # the first reader of a topic is seldom its last
LONGEST_PARTING_S = 10

_TOPICS: dict[SensorName, str] = {
    'left': 'davis/left/events', 'right': 'davis/right/events',
    'color': 'camera/color/image_raw', 'depth': 'camera/depth/image_rect_raw',
}  # fmt: skip
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def play_recording(
    recording: Recording, namespace: str, rate: float, loop: bool, say: Callable[[str], object]
) -> None:
    with ros_session([]):
        try:
            node = rclpy.create_node('player', namespace='/' + namespace.strip('/'))
        except InvalidNamespaceException as error:
            raise InputError(f'{namespace!r} cannot be a ROS namespace.') from error
        player = Player(node, recording, say)
        player.wait_for_readers()
        player.play(rate)
        while loop:
            player.play(rate)
        player.wait_for_delivery()


class Player:
    def __init__(self, node: Node, recording: Recording, say: Callable[[str], object]) -> None:
        event_type = next(filter(message_class, EVENT_ARRAY_TYPES), None)
        if event_type is None:
            raise InputError(
                'Events are played as EventArray. Build dv_ros2_msgs, and source its workspace.'
            )
        if recording.sources.right_stands_in:
            # The nodes would give it the left camera's lens and pose.
            raise InputError('Only the right camera has events. `process` can use those alone.')
        self._recording, self._say = recording, say
        self._said: set[str] = set()
        self._static: dict[str, Any] = {}  # by child: a late reader hears only the last message
        self._clock_ns = 0
        self._data, self._infos = {}, {}
        for sensor in recording.sources.names:
            msgtype, depth = (event_type, QUEUE_PACKETS) if sensor in SIDES else (IMAGE, 10)
            topic = _TOPICS[sensor]
            self._data[sensor] = publisher(node, msgtype, topic, depth)
            self._infos[sensor] = publisher(node, CAMERA_INFO, info_topic(topic), _LATCHED)
        self._tf = publisher(node, TF_MESSAGE, TF_TOPIC, 100)
        self._tf_static = publisher(node, TF_MESSAGE, TF_STATIC_TOPIC, _LATCHED)
        self._clock = publisher(node, CLOCK, '/clock', 1)

    def wait_for_readers(self) -> None:
        self._pass_on_warnings()
        self._say(f'Playing once a node listens to {self._data["left"].topic_name}.')
        while not self._data['left'].get_subscription_count():
            time.sleep(0.05)
        time.sleep(SETTLING_S)

    def play(self, rate: float) -> None:
        pacing, started_s = Pacing(), None
        for item in self._recording.items({'color', 'depth'}):
            if isinstance(item, Events) and (stamp_ns := middle_stamp_ns(item)) is not None:
                started_s = started_s or time.monotonic()
                due_s = started_s + pacing.due_s(item.side, stamp_ns) / rate
                time.sleep(max(due_s - time.monotonic(), 0))
                if item.side == 'left':
                    self._tell_time(stamp_ns)
            self._publish(item)
        self._pass_on_warnings()
        if started_s is None:
            raise InputError('The recording holds no usable events.')

    def wait_for_delivery(self) -> None:
        for each in self._data.values():
            each.wait_for_all_acked(Duration(seconds=LONGEST_PARTING_S))

    def _publish(self, item: Item) -> None:
        match item:
            case Events(side, packet):
                self._data[side].publish(encode_events(packet))
            case SensorImage(sensor, image):
                self._data[sensor].publish(serialize(image))
            case SensorInfo(sensor, info):
                self._infos[sensor].publish(serialize(info))
            case Transforms(False, message):
                self._tf.publish(serialize(message))
            case Transforms(True, message):
                self._static |= {stamped.child_frame_id: stamped for stamped in message.transforms}
                whole = replace(message, transforms=list(self._static.values()))
                self._tf_static.publish(serialize(whole))
            case Damage(source, _):
                self._warn(f'Corrupt messages on {source} are skipped.')
            case Cut(reason):
                self._warn(f'The recording is damaged: {reason}.')

    def _tell_time(self, stamp_ns: int) -> None:
        if abs(stamp_ns - self._clock_ns) >= CLOCK_PERIOD_NS and 0 <= stamp_ns < LAST_STAMP_NS:
            self._clock_ns, message = stamp_ns, message_class(CLOCK)()
            message.clock.sec, message.clock.nanosec = divmod(stamp_ns, SECOND_NS)
            self._clock.publish(message)

    def _pass_on_warnings(self) -> None:
        for warning in self._recording.sources.warnings:
            self._warn(warning)

    def _warn(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(f'Warning: {text}')
