"""A recording's ordinary pictures: the DAVIS's own frames, and the L515's colour."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.pairs import SENSOR_WORDS, sensor_in
from rock_perception.geometry.rig import Sensor, SensorName
from rock_perception.geometry.transforms import FrameTree
from rock_perception.recordings.aedat4 import Aedat4File, frame_in
from rock_perception.recordings.bag_storage import Bag, open_reader
from rock_perception.recordings.compressed_images import IMAGE_TYPES, decode_image
from rock_perception.recordings.conversions import camera_of, frame_of, link_of, rgb_of, stamp_ns_of
from rock_perception.recordings.message_types import CAMERA_INFO, TF_MESSAGE, deserialize

LEFT_OUT = 'none'
NO_FRAMES = 'Record with frames:=true, since the launch file turns them off.'

_NOT_A_FRAME = re.compile('depth|infra|confidence|rock_perception|_rect')


@dataclass(frozen=True)
class Frame:
    sensor: SensorName
    stamp_ns: int
    logged_ns: int  # by the recorder's clock
    grey: Callable[[], np.ndarray]  # most frames are never looked at


class FrameSource(Protocol):
    names: dict[SensorName, str]  # topics or devices

    def frames(self) -> Iterator[Frame]:
        """From the start, with each camera's in order. Damaged ones are left out."""

    def depth_camera(self) -> Sensor | None:
        """The L515's as its driver gives it, with its pose in the colour camera's frame."""


@contextmanager
def open_frames(path: Path, wanted: Mapping[SensorName, str]) -> Iterator[FrameSource]:
    """`wanted` names the sensors that the user has chosen."""
    if path.suffix.lower() == '.aedat4':
        yield _Aedat4Frames(path, wanted)
    else:
        with open_reader(path) as bag:
            yield _BagFrames(bag, wanted)


def choose_sensors(
    names: list[str], wanted: Mapping[SensorName, str], *, in_order: bool = False
) -> dict[SensorName, str]:
    """By the user's choice, then by name. `in_order` says that a pair's left camera comes first."""
    chosen = {sensor: name for sensor, name in wanted.items() if name}
    for sensor, name in chosen.items():
        if name != LEFT_OUT and (name not in names or list(chosen.values()).count(name) > 1):
            raise InputError(f'--{sensor} is {name}. Give each its own of: {", ".join(names)}.')
    free = [name for name in names if name not in chosen.values() and not _NOT_A_FRAME.search(name)]
    for sensor in SENSOR_WORDS:
        named = [name for name in free if sensor_in(name) == sensor]
        if sensor not in chosen and len(named) > 1:
            raise InputError(f'Choose one of {", ".join(named)} with --{sensor}.')
        if named:
            chosen.setdefault(sensor, named[0])
    rest = [name for name in free if not sensor_in(name)]
    sides = [side for side in SENSOR_WORDS if side != 'color' and side not in chosen]
    if (len(rest), len(sides)) == (1, 2) or (in_order and len(rest) == len(sides)):
        chosen |= dict(zip(sides, rest, strict=False))
    if chosen.get('left', LEFT_OUT) == LEFT_OUT:
        raise InputError(
            f"It is not clear which pictures are the left camera's: {', '.join(names)}. Give "
            '--left and --right. The launch file records frames only with frames:=true.'
        )
    return {s: chosen[s] for s in SENSOR_WORDS if chosen.get(s, LEFT_OUT) != LEFT_OUT}


class _Aedat4Frames:
    def __init__(self, path: Path, wanted: Mapping[SensorName, str]) -> None:
        self._file = Aedat4File(path, 'FRME')
        if not self._file.streams:
            raise InputError(f"{path} has no frames. Record the cameras' frame streams in DV.")
        self.names = choose_sensors(list(self._file.streams), wanted, in_order=True)

    def frames(self) -> Iterator[Frame]:
        for sensor, name in self.names.items():
            with suppress(EOFError):
                for stamp_ns, pixels in filter(None, self._file.decoded(name, frame_in)):
                    yield Frame(sensor, stamp_ns, stamp_ns, partial(_grey_of_bgr, pixels))

    def depth_camera(self) -> None:
        return None


class _BagFrames:
    def __init__(self, bag: Bag, wanted: Mapping[SensorName, str]) -> None:
        self._bag = bag
        if not (topics := self._topics(*IMAGE_TYPES)):
            raise InputError(f"{bag.path} has no images, so not the cameras' frames. {NO_FRAMES}")
        copies = {f'{topic}/compressed' for topic in topics} - set(wanted.values())
        self.names = choose_sensors([topic for topic in topics if topic not in copies], wanted)

    def frames(self) -> Iterator[Frame]:
        sensors = {topic: sensor for sensor, topic in self.names.items()}
        for topic, logged_ns, data, message in self._messages(sensors):
            grey = partial(_grey_of_message, data, message.__msgtype__)
            yield Frame(sensors[topic], stamp_ns_of(message) or logged_ns, logged_ns, grey)

    def depth_camera(self) -> Sensor | None:
        infos = [topic for topic in self._topics(CAMERA_INFO) if '/depth/' in topic]
        if 'color' not in self.names or len(infos) != 1:
            return None
        # Each topic by itself, since the driver's tree and an old rig file's both place the two.
        trees: dict[str, FrameTree] = defaultdict(FrameTree)
        with suppress(InputError, StopIteration):
            info, image = (next(self._messages([t]))[-1] for t in (infos[0], self.names['color']))
            static = [topic for topic in self._topics(TF_MESSAGE) if topic.endswith('tf_static')]
            for topic, *_, message in self._messages(static):
                for stamped in message.transforms:
                    trees[topic].add(link_of(stamped))
            for tree in trees.values() if frame_of(info) and frame_of(image) else ():
                if (color_from_depth := tree.lookup(frame_of(image), frame_of(info))) is not None:
                    return Sensor('', camera_of(info), color_from_depth)
        return None

    def _topics(self, *msgtypes: str) -> list[str]:
        return sorted({c.topic for c in self._bag.connections if c.msgtype in msgtypes})

    def _messages(self, topics: Collection[str]) -> Iterator[tuple[str, int, bytes, Any]]:
        """Past any damage: the other views are as good as ever, if they are enough."""
        connections = [c for c in self._bag.connections if c.topic in topics]
        for (topic, msgtype, _), logged_ns, data in self._bag.messages(connections):
            with suppress(InputError):
                yield topic, logged_ns, data, deserialize(data, msgtype)


def _grey_of_message(data: bytes, msgtype: str) -> np.ndarray:
    rgb = rgb_of(decode_image(data, msgtype))
    return cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY)


def _grey_of_bgr(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
