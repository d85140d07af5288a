"""Reading rosbag2, in MCAP or sqlite3. Message definitions in the bag are not needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rosbags.rosbag2 import Reader

from rock_perception.config import TopicsConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES, Side
from rock_perception.events.wire import EVENT_ARRAY_TYPES, decode_events
from rock_perception.geometry.rig import SensorName
from rock_perception.recordings.message_types import (
    CAMERA_INFO,
    IMAGE,
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    deserialize,
)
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
    try:
        reader = Reader(path)
        reader.open()
    except Exception as error:  # a damaged file can fail anywhere in rosbags
        cause = str(error).partition('\n')[0].rstrip('.')
        raise InputError(
            f'{path} is not a readable recording ({cause}). Give a rosbag2 folder, the .mcap or '
            '.db3 file inside one, or an .aedat4 file.'
        ) from error
    try:
        yield BagRecording(reader, config)
    finally:
        reader.close()


class BagRecording:
    def __init__(self, reader: Reader, config: TopicsConfig) -> None:
        self._reader = reader
        self._connections = [c for c in reader.connections if c.msgcount]
        self.sources = choose_cameras(self._event_topics(), config)
        choose_images(self.sources, self._topics(IMAGE), config)
        self.share_read = 0.0

    def calibration_items(self) -> Iterator[Item]:
        return self._read(self._calibration_decoders())

    def items(self, images: set[SensorName]) -> Iterator[Item]:
        decoders, names = self._calibration_decoders(), self.sources.names
        decoders |= {names[side]: partial(_events, side) for side in SIDES if side in names}
        decoders |= {names[sensor]: partial(_image, sensor) for sensor in images & set(names)}
        return self._read(decoders)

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

    def _read(self, decoders: Decoders) -> Iterator[Item]:
        connections = [c for c in self._connections if c.topic in decoders]
        if not connections:  # rosbags would take that to mean all of them
            return
        total, self.share_read = sum(c.msgcount for c in connections), 0.0
        messages = self._reader.messages(connections)
        while True:
            try:
                connection, _, data = next(messages)
            except StopIteration:
                return
            except Exception as error:  # as above
                yield Cut(str(error))
                return
            self.share_read += 1 / total
            try:
                yield decoders[connection.topic](data)
            except InputError as error:
                yield Damage(connection.topic, str(error))


def _events(side: Side, data: bytes) -> Item:
    return Events(side, decode_events(data))


def _info(sensor: SensorName, data: bytes) -> Item:
    return SensorInfo(sensor, deserialize(data, CAMERA_INFO))


def _image(sensor: SensorName, data: bytes) -> Item:
    return SensorImage(sensor, deserialize(data, IMAGE))


def _transforms(static: bool, data: bytes) -> Item:
    return Transforms(static, deserialize(data, TF_MESSAGE))
