"""The moments worth looking at, from a recording or from folders of images."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.calibration_files.pairs import SENSOR_WORDS, sensor_in
from rock_perception.geometry.rig import Sensor, SensorName
from rock_perception.image_files import files_by_stem, read_grey
from rock_perception.recordings.bag_files.folder import bag_files
from rock_perception.recordings.frames import Frame, FrameSource, choose_sensors, open_frames

MAX_MOMENTS = 150
MAX_IMAGES = 500  # of one camera
LEAST_SPACING_S = 0.4
MAX_FRAME_GAP_S = 0.25
MAX_DELAY_S = 0.1  # a camera whose frames are logged this much later has a clock of its own
THUMBNAIL_PX = (80, 60)

_SENSOR_WORD = re.compile('|'.join(w for words in SENSOR_WORDS.values() for w in words), re.I)


@dataclass(frozen=True, eq=False)
class Shot:
    """What one camera saw at about one moment."""

    sensor: SensorName
    moment: str
    grey: np.ndarray
    early_s: float = 0.0  # how long before the moment it was taken
    neighbours: Mapping[float, np.ndarray] = field(default_factory=dict)  # by seconds after it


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
    if path.is_dir() and not _holds_a_bag(path):
        yield _from_images(path, wanted)
    else:
        with open_frames(path, wanted) as source:
            yield _from_frames(source)


def _holds_a_bag(folder: Path) -> bool:
    with suppress(InputError):
        return bool(bag_files(folder))
    return False


def _from_images(folder: Path, wanted: Mapping[SensorName, str]) -> Footage:
    """left/07.png goes with right/07.png, and left07.png with right07.png."""
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for inner in sorted(path for path in folder.iterdir() if path.is_dir()):
        for stem, path in files_by_stem(inner).items():
            groups[inner.name][_SENSOR_WORD.sub('', stem)] = path
    for stem, path in files_by_stem(folder).items():
        groups[sensor_in(stem) or 'images'][_SENSOR_WORD.sub('', stem)] = path
    if not any(groups.values()):
        raise InputError(
            f'{folder} holds no bag and no images. Name one bag, one aedat4 file, or a folder with '
            'images in left/ and right/.'
        )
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
    """Each camera's nearest frame, where the moment lies on it or between it and a neighbour."""
    labels = [f'{(moment_ns - moments_ns[0]) / SECOND_NS:.3f} s' for moment_ns in moments_ns]
    for frame, around in _with_those_around(source.frames()):
        by_step_s = {(other.stamp_ns - frame.stamp_ns) / SECOND_NS: other for other in around}
        steps_s = [step_s for step_s in by_step_s if abs(step_s) <= MAX_FRAME_GAP_S]
        early_s = (moments_ns - shifts_ns[frame.sensor] - frame.stamp_ns) / SECOND_NS
        for index in np.flatnonzero((min(steps_s) / 2 <= early_s) & (early_s <= max(steps_s) / 2)):
            neighbours = {step_s: by_step_s[step_s].grey() for step_s in steps_s if step_s}
            yield Shot(frame.sensor, labels[index], frame.grey(), early_s[index], neighbours)


def _with_those_around(frames: Iterator[Frame]) -> Iterator[tuple[Frame, list[Frame]]]:
    """Each frame, and its camera's frames from the one before it to the one after."""
    latest: dict[SensorName, list[Frame]] = {}
    for frame in frames:
        own = latest[frame.sensor] = [*latest.get(frame.sensor, [])[-2:], frame]
        if len(own) > 1:
            yield own[-2], own
    yield from ((own[-1], own[-2:]) for own in latest.values())
