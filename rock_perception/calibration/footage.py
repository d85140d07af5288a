"""The moments worth looking at, from a recording or from folders of images."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.calibration_files.pairs import SENSOR_WORDS, sensor_in
from rock_perception.geometry.rig import Sensor, SensorName
from rock_perception.image_files import files_by_stem, read_grey
from rock_perception.recordings.frames import Frame, FrameSource, choose_sensors, open_frames

MAX_MOMENTS = 150
MAX_IMAGES = 500  # of one camera
LEAST_SPACING_S = 0.4
MAX_FRAME_GAP_S = 0.25
MAX_DELAY_S = (
    0.1  # a camera whose frames are logged this much later than the left's has its own clock
)
THUMBNAIL_PX = (80, 60)

_SENSOR_WORD = re.compile('|'.join(w for words in SENSOR_WORDS.values() for w in words), re.I)


@dataclass(frozen=True, eq=False)
class Shot:
    """What one camera saw at about one moment."""

    sensor: SensorName
    moment: str
    grey: np.ndarray
    early_s: float = 0.0  # how long before the moment it was taken
    neighbour: tuple[np.ndarray, float] | None = None  # another frame, and how much later it is


@dataclass(eq=False)
class Footage:
    sensors: list[SensorName]
    shots: Iterator[Shot]
    count: int  # of shots, at most
    devices: dict[SensorName, str] = field(default_factory=dict)
    depth_camera: Sensor | None = None  # placed in the colour camera's frame


@contextmanager
def open_footage(path: Path, wanted: Mapping[SensorName, str]) -> Iterator[Footage]:
    if not path.exists():
        raise InputError(f'There is no recording or folder at {path}.')
    if path.is_dir() and not any(file.suffix in ('.mcap', '.db3') for file in path.iterdir()):
        yield _from_images(path, wanted)
    else:
        with open_frames(path, wanted) as source:
            yield _from_frames(source)


def _from_images(folder: Path, wanted: Mapping[SensorName, str]) -> Footage:
    """left/07.png goes with right/07.png, and left07.png with right07.png."""
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
        for stem, path in files_by_stem(inner).items():
            groups[inner.name][_SENSOR_WORD.sub('', stem)] = path
    for stem, path in files_by_stem(folder).items():
        groups[sensor_in(stem) or 'images'][_SENSOR_WORD.sub('', stem)] = path
    if not any(groups.values()):
        raise InputError(f'{folder} holds no recording, and no images. See docs/calibrating.md.')
    images = {sensor: groups[name] for sensor, name in choose_sensors(list(groups), wanted).items()}
    for sensor, paths in images.items():
        if len(paths) > MAX_IMAGES:
            raise InputError(f'The {sensor} camera has over {MAX_IMAGES} images. Keep about 50.')
        if not paths.keys() & images['left'].keys():
            raise InputError(
                f'No {sensor} image is named like a left one. Give those of one moment one name.'
            )
    shots = (
        Shot(sensor, moment, read_grey(path))
        for sensor, paths in images.items()
        for moment, path in paths.items()
    )
    return Footage(list(images), shots, sum(map(len, images.values())))


def _from_frames(source: FrameSource) -> Footage:
    moments_ns, shifts_ns = _survey(source)
    devices = {sensor: name for sensor, name in source.names.items() if '/' not in name}
    shots, count = _shots(source, moments_ns, shifts_ns), len(moments_ns) * len(source.names)
    return Footage(list(source.names), shots, count, devices, source.depth_camera())


def _survey(source: FrameSource) -> tuple[np.ndarray, dict[SensorName, int]]:
    """The left camera's calmest frames, and what brings each camera's stamps near its clock."""
    delays_ns: dict[SensorName, list[int]] = defaultdict(list)
    stamps_ns, changes, before = [], [], None
    for frame in source.frames():
        delays_ns[frame.sensor].append(frame.logged_ns - frame.stamp_ns)
        if frame.sensor == 'left':
            thumbnail = cv2.resize(frame.grey(), THUMBNAIL_PX, interpolation=cv2.INTER_AREA)
            stamps_ns.append(frame.stamp_ns)
            changes.append(np.inf if before is None else cv2.norm(thumbnail, before, cv2.NORM_L1))
            before = thumbnail
    if not stamps_ns:
        raise InputError(f'{source.names["left"]} holds no frame that can be read. Record again.')
    stamps, by_change = np.array(stamps_ns), np.argsort(changes)
    slots = np.unique(stamps // round(LEAST_SPACING_S * SECOND_NS), return_inverse=True)[1]
    slots //= 1 + slots.max() // MAX_MOMENTS
    moments_ns = stamps[by_change[np.unique(slots[by_change], return_index=True)[1]]]
    left_ns = int(np.median(delays_ns['left']))
    shifts_ns = {sensor: int(np.median(delays)) - left_ns for sensor, delays in delays_ns.items()}
    return moments_ns, {s: ns * (abs(ns) > MAX_DELAY_S * SECOND_NS) for s, ns in shifts_ns.items()}


def _shots(
    source: FrameSource, moments_ns: np.ndarray, shifts_ns: Mapping[SensorName, int]
) -> Iterator[Shot]:
    """No two cameras expose together, so each gives the frames on both sides of a moment."""
    labels = [f'{(moment_ns - moments_ns[0]) / SECOND_NS:.3f} s' for moment_ns in moments_ns]
    previous: dict[SensorName, Frame] = {}
    for frame in source.frames():
        earlier, previous[frame.sensor] = previous.get(frame.sensor, frame), frame
        own_ns = moments_ns - shifts_ns[frame.sensor]
        if not 0 < frame.stamp_ns - earlier.stamp_ns <= MAX_FRAME_GAP_S * SECOND_NS:
            for index in np.flatnonzero(own_ns == frame.stamp_ns):  # a still needs no neighbour
                yield Shot(frame.sensor, labels[index], frame.grey())
            continue
        for index in np.flatnonzero((earlier.stamp_ns < own_ns) & (own_ns <= frame.stamp_ns)):
            near, far = sorted((earlier, frame), key=lambda f: abs(f.stamp_ns - own_ns[index]))
            early_s, step_s = (np.array([own_ns[index], far.stamp_ns]) - near.stamp_ns) / SECOND_NS
            yield Shot(frame.sensor, labels[index], near.grey(), early_s, (far.grey(), step_s))
