"""A bag as a recording. Message definitions in the bag are not needed."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import islice
from typing import Any

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES, Side, UnsupportedCamera
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_TYPES
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.bag_storage import ALL_TIME, Bag, Connection
from rock_perception.recordings.compressed_images import IMAGE_TYPES, decode_image
from rock_perception.recordings.conversions import frame_of
from rock_perception.recordings.event_messages import decode_event_message
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    deserialize,
)
from rock_perception.recordings.pairing import DOUBTFUL_LAG_NS, Lanes, Logged, Message, Pairing
from rock_perception.recordings.recording import (
    Cut,
    Damage,
    Events,
    Item,
    SensorImage,
    SensorInfo,
    Transforms,
)
from rock_perception.recordings.selection import Selection
from rock_perception.recordings.sources import choose_cameras, choose_images, info_topic, no_events

Decoders = dict[str, Callable[[bytes, str], Item]]  # by topic; they take the bytes and their type

_TYPES = (*EVENT_TYPES, *IMAGE_TYPES, CAMERA_INFO, TF_MESSAGE)
_TRIED_PACKETS = 5  # corruption may garble a size or an encoding, but not so many times


class BagRecording:
    def __init__(self, bag: Bag, config: TopicsConfig, selection: Selection) -> None:
        self._bag, self.share_read = bag, 0.0
        if not (cameras := self._topics(*EVENT_TYPES)):
            raise no_events(bag.path, {c.topic: c.msgtype for c in bag.connections})
        self.sources = choose_cameras(cameras, config)
        choose_images(self.sources, self._topics(*IMAGE_TYPES), config)
        self.sources.warnings += bag.warnings
        for side in sorted(self.sources.names.keys() & SIDES):
            self._check_camera(self.sources.names[side])
        first = next(self._messages([self.sources.names['left']], ALL_TIME), None)
        first_ns = first.logged_ns if first else bag.first_ns
        self._span_ns = selection.span_ns(first_ns)
        if self._span_ns.start > bag.last_ns:
            raise selection.starts_too_late(bag.last_ns - first_ns)

    def calibration_items(self) -> Iterator[Item]:
        decoders = self._calibration_decoders()
        return (_decoded(message, decoders) for message in self._messages(decoders, ALL_TIME))

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        decoders, names = self._calibration_decoders(), self.sources.names
        yield from self._latched_before_start(decoders)
        decoders |= {names[side]: partial(_events, side) for side in SIDES if side in names}
        decoders |= {names[sensor]: partial(_image, sensor) for sensor in images & set(names)}
        self.share_read, right = 0.0, names.get('right', '')
        lanes = Lanes(self._messages(decoders, self._span_ns), right)
        pairing = Pairing(self.sources.right_offset_ns)
        rest = lanes.lane(False, partial(self._read_again, decoders.keys() - {right}))
        rights = lanes.lane(True, partial(self._read_again, {right})) if right else iter(())
        yield from pairing.merge(self._logged(rest, decoders), self._logged(rights, decoders))
        faults = self._bag.faults()
        if self._bag.parts[-1].contents.is_cut:
            cut = Cut(faults.pop())
            if self._span_ns.stop > self._bag.last_ns:
                yield cut
        for fault in faults:
            self.sources.warnings.append(f'The recording is damaged, and some is lost: {fault}.')
        if pairing.greatest_lag_ns > DOUBTFUL_LAG_NS:
            self.sources.warnings.append(
                f'The two cameras were logged up to {pairing.greatest_lag_ns / SECOND_NS:.1f} s '
                "apart, and were paired by their events' stamps. Unless their clocks were "
                'synchronised, depth cannot be trusted.'
            )

    def _topics(self, *msgtypes: str) -> list[str]:
        return sorted({c.topic for c in self._bag.connections if c.msgtype in msgtypes})

    def _connections(self, topics: Collection[str]) -> list[Connection]:
        return [c for c in self._bag.connections if c.topic in topics and c.msgtype in _TYPES]

    def _check_camera(self, topic: str) -> None:
        refusal = None
        for message in islice(self._messages([topic], ALL_TIME), _TRIED_PACKETS):
            try:
                decode_event_message(message.data, message.msgtype)
                return
            except UnsupportedCamera as error:
                refusal = InputError(f'{topic}: {error}')
            except InputError:
                continue
        if refusal:
            raise refusal

    def _calibration_decoders(self) -> Decoders:
        decoders: Decoders = {}
        for topic in self._topics(TF_MESSAGE):
            if topic.endswith((TF_TOPIC, TF_STATIC_TOPIC)):
                decoders[topic] = partial(_transforms, topic.endswith(TF_STATIC_TOPIC))
        siblings = {sensor: info_topic(name) for sensor, name in self.sources.names.items()}
        for sensor, topic in siblings.items():
            # Two sensors in one namespace would both take the CameraInfo of one of them.
            if topic in self._topics(CAMERA_INFO) and list(siblings.values()).count(topic) == 1:
                decoders[topic] = partial(_info, sensor)
        return decoders

    def _latched_before_start(self, decoders: Decoders) -> Iterator[Item]:
        """Static TF and CameraInfo may have been sent only once."""
        for topic in sorted(topic for topic in decoders if not topic.endswith(TF_TOPIC)):
            count = None if topic.endswith(TF_STATIC_TOPIC) else 1
            for message in islice(self._messages([topic], range(self._span_ns.start)), count):
                yield _decoded(message, decoders)

    def _messages(self, topics: Collection[str], span_ns: range) -> Iterator[Message]:
        for connection, logged_ns, data in self._bag.messages(self._connections(topics), span_ns):
            yield Message(connection.topic, connection.msgtype, logged_ns, data)

    def _read_again(self, topics: Collection[str]) -> Iterator[Message]:
        return self._messages(topics, self._span_ns)

    def _logged(self, messages: Iterator[Message], decoders: Decoders) -> Iterator[Logged]:
        first_ns, end_ns = self._bag.first_ns, self._bag.last_ns + 1
        chosen_ns = min(self._span_ns.stop, end_ns) - max(self._span_ns.start, first_ns)
        total = sum(c.msgcount for c in self._connections(decoders))
        step = (end_ns - first_ns) / max(total * chosen_ns, 1)
        for message in messages:
            self.share_read = min(self.share_read + step, 1.0)
            yield message.logged_ns, _decoded(message, decoders)


def _decoded(message: Message, decoders: Decoders) -> Item:
    try:
        return decoders[message.topic](message.data, message.msgtype)
    except InputError as error:
        return Damage(message.topic, str(error))


def _events(side: Side, data: bytes, msgtype: str) -> Item:
    return Events(side, decode_event_message(data, msgtype))


def _info(sensor: SensorName, data: bytes, _: str) -> Item:
    return SensorInfo(sensor, _without_slash(deserialize(data, CAMERA_INFO)))


def _image(sensor: SensorName, data: bytes, msgtype: str) -> Item:
    return SensorImage(sensor, _without_slash(decode_image(data, msgtype)))


def _transforms(static: bool, data: bytes, _: str) -> Item:
    message = deserialize(data, TF_MESSAGE)
    for stamped in message.transforms:
        _without_slash(stamped).child_frame_id = stamped.child_frame_id.lstrip('/')
    return Transforms(static, message)


def _without_slash(message: Any) -> Any:
    """The message may be passed on, and ROS 2 refuses the frame names that ROS 1 allowed."""
    message.header.frame_id = frame_of(message)
    return message
