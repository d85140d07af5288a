"""Reading rosbag2, in MCAP or sqlite3. Message definitions in the bag are not needed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rosbags.rosbag2 import Reader

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES, Side
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import EVENT_ARRAY_TYPES, decode_events
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.bag_storage import open_reader
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    IMAGE,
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
from rock_perception.recordings.sources import choose_cameras, choose_images

Decoders = dict[str, Callable[[bytes], Item]]  # by topic


@contextmanager
def open_bag(path: Path, config: TopicsConfig) -> Iterator['BagRecording']:
    with open_reader(path) as reader:
        yield BagRecording(path, reader, config)


class BagRecording:
    def __init__(self, path: Path, reader: Reader, config: TopicsConfig) -> None:
        self._path, self._reader = path, reader
        self._cut: Cut | None = None
        self._connections = [c for c in reader.connections if c.msgcount]
        self.sources = choose_cameras(self._event_topics(), config)
        choose_images(self.sources, self._topics(IMAGE), config)
        self.share_read = 0.0

    def calibration_items(self) -> Iterator[Item]:
        decoders = self._calibration_decoders()
        return (item for _, item in self._decoded(self._messages(self._reader, decoders), decoders))

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        decoders, names = self._calibration_decoders(), self.sources.names
        decoders |= {names[side]: partial(_events, side) for side in SIDES if side in names}
        decoders |= {names[sensor]: partial(_image, sensor) for sensor in images & set(names)}
        self.share_read, self._cut, right = 0.0, None, names.get('right', '')
        lanes = Lanes(self._messages(self._reader, decoders), right)
        pairing = Pairing(self.sources.right_offset_ns)
        rest = lanes.lane(False, partial(self._read_again, decoders.keys() - {right}))
        rights = lanes.lane(True, partial(self._read_again, {right})) if right else iter(())
        yield from pairing.merge(self._decoded(rest, decoders), self._decoded(rights, decoders))
        if self._cut:
            yield self._cut
        if pairing.greatest_lag_ns > DOUBTFUL_LAG_NS:
            self.sources.warnings.append(
                f'The two cameras were logged up to {pairing.greatest_lag_ns / SECOND_NS:.1f} s '
                "apart, and were paired by their events' stamps. Unless their clocks were "
                'synchronised, depth cannot be trusted.'
            )

    def _topics(self, *msgtypes: str) -> list[str]:
        return sorted({c.topic for c in self._connections if c.msgtype in msgtypes})

    def _event_topics(self) -> list[str]:
        if topics := self._topics(*EVENT_ARRAY_TYPES):
            return topics
        needed = ' or '.join(EVENT_ARRAY_TYPES)
        for c in self._connections:
            if c.msgtype.endswith(('/EventArray', '/EventPacket')):
                raise InputError(f'{c.topic} has the unsupported type {c.msgtype}. Use {needed}.')
        present = ', '.join(sorted({c.topic for c in self._connections})) or 'nothing'
        raise InputError(f'The recording has no messages of type {needed}. It holds {present}.')

    def _calibration_decoders(self) -> Decoders:
        decoders: Decoders = {}
        for topic in self._topics(TF_MESSAGE):
            if topic.endswith((TF_TOPIC, TF_STATIC_TOPIC)):
                decoders[topic] = partial(_transforms, topic.endswith(TF_STATIC_TOPIC))
        siblings = {
            sensor: name.rpartition('/')[0] + '/camera_info'
            for sensor, name in self.sources.names.items()
        }
        for sensor, topic in siblings.items():
            # Two sensors in one namespace would both take the CameraInfo of one of them.
            if topic in self._topics(CAMERA_INFO) and list(siblings.values()).count(topic) == 1:
                decoders[topic] = partial(_info, sensor)
        return decoders

    def _messages(self, reader: Reader, topics: Collection[str]) -> Iterator[Message]:
        connections = [c for c in reader.connections if c.topic in topics]
        if not connections:  # rosbags would take that to mean all of them
            return
        try:
            for connection, logged_ns, data in reader.messages(connections):
                yield Message(connection.topic, logged_ns, data)
        except Exception as error:  # a damaged file can fail anywhere in rosbags
            self._cut = Cut(str(error))

    def _read_again(self, topics: Collection[str]) -> Iterator[Message]:
        with open_reader(self._path) as reader:
            yield from self._messages(reader, topics)

    def _decoded(self, messages: Iterator[Message], decoders: Decoders) -> Iterator[Logged]:
        total = sum(c.msgcount for c in self._connections if c.topic in decoders)
        for topic, logged_ns, data in messages:
            self.share_read += 1 / (total or 1)
            try:
                yield logged_ns, decoders[topic](data)
            except InputError as error:
                yield logged_ns, Damage(topic, str(error))


def _events(side: Side, data: bytes) -> Item:
    return Events(side, decode_events(data))


def _info(sensor: SensorName, data: bytes) -> Item:
    return SensorInfo(sensor, deserialize(data, CAMERA_INFO))


def _image(sensor: SensorName, data: bytes) -> Item:
    return SensorImage(sensor, deserialize(data, IMAGE))


def _transforms(static: bool, data: bytes) -> Item:
    return Transforms(static, deserialize(data, TF_MESSAGE))
