"""A recording's calibration and TF tree, and their way into the output bag."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from rock_perception.config import FramesConfig
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rectification import Rectification
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.transforms import FrameTree, Link
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.conversions import frame_of, learn_camera_info, link_of, stamp_ns_of
from rock_perception.recordings.message_types import (
    TF_MESSAGE,
    TF_STATIC_TOPIC,
    TF_TOPIC,
    serialize,
)
from rock_perception.recordings.messages import tf_message
from rock_perception.recordings.recording import Recording, SensorInfo, Transforms

GREATEST_DISAGREEMENT = 0.02

_DEVICE_NAME = re.compile(r'(DAVIS|DVX)\w*_\w+')


class RecordedCalibration:
    """The rig file's links win over static ones, and those over ones on /tf."""

    def __init__(self, recording: Recording, frames: FramesConfig, rig: Rig | None) -> None:
        rig, self._sources = rig and rig.with_frames(frames), recording.sources.names
        if rig:
            _refuse_swapped_names(rig, self._sources)
        if recording.sources.right_stands_in:
            frames, rig = frames.model_copy(update={'left': frames.right}), _right_as_left(rig)
        self._odom, self._tree = frames.odom, FrameTree()
        self.lookup = self._tree.lookup  # within the rig, which is rigid
        self.known = KnownCalibration(frames, self.lookup, rig)
        self._rig, self._own_tree = rig, FrameTree()
        self._own = KnownCalibration(frames, self._own_tree.lookup)  # as if there were no rig file
        self._static: dict[str, Link] = {}
        self._ours = {self.known.rectified_frame, *(link.child for link in self.known.rig_links)}
        self._written: tuple[Rectification | None] | None = None
        for link in self.known.rig_links:
            self._add_static(link)
        self._look_ahead(recording)

    def learn(self, item: SensorInfo | Transforms) -> None:
        if isinstance(item, SensorInfo):
            learn_camera_info(self.known, item.sensor, item.message)
            learn_camera_info(self._own, item.sensor, item.message)
            return
        for stamped in item.message.transforms:
            child = _child_of(stamped)
            if self._rig and (item.static or self._is_first_pose(stamped, self._own_tree)):
                with suppress(InputError):  # it matters only if it is used, below
                    self._own_tree.add(link_of(stamped))
            if item.static and child not in self._ours:
                self._add_static(link_of(stamped))
            elif self._is_first_pose(stamped, self._tree):
                self._tree.add(link_of(stamped))

    def disagreements(self) -> Iterator[str]:
        """Where the rig file contradicts the recording, and what was assumed in reading it."""
        yield from self.known.notes
        yield from self._other_devices()
        yield from self._swapped_lenses()
        used, recorded = _figures(self.known), _figures(self._own)
        for name in used if self._rig else ():
            value, unit = used[name]
            own, _ = recorded.get(name, used[name])
            if abs(value - own) > GREATEST_DISAGREEMENT * own:
                yield (
                    f'The rig file gives {name} as {value:.1f} {unit}, but the recording gives '
                    f"{own:.1f} {unit}. The rig file was used: check that it is this rig's."
                )

    def write_static(self, bag: BagWriter, pair: Rectification | None, stamp_ns: int) -> None:
        """The whole static tree in one message, whenever it has changed."""
        if self._written == (pair,):
            return
        self._written = (pair,)
        if links := [*self._static.values(), *([self.known.rectified_link(pair)] if pair else [])]:
            bag.write(TF_STATIC_TOPIC, TF_MESSAGE, stamp_ns, tf_message(links, stamp_ns))

    def write_moving(self, bag: BagWriter, message: Any) -> None:
        """Pass a /tf message on, less any link that would give a frame a second parent."""
        fixed = self._ours | self._static.keys()
        if kept := [stamped for stamped in message.transforms if _child_of(stamped) not in fixed]:
            data = serialize(replace(message, transforms=kept))
            bag.write(TF_TOPIC, TF_MESSAGE, stamp_ns_of(kept[0]), data)

    def _other_devices(self) -> Iterator[str]:
        for side, sensor in self._rig.sensors.items() if self._rig else ():
            names = sensor.name, self._sources.get(side, '')
            if names[0] != names[1] and all(map(_DEVICE_NAME.fullmatch, names)):
                yield (
                    f"The calibration's {side} camera is {names[0]}, but the recording's is "
                    f"{names[1]}. The calibration was used: check that it is this rig's."
                )

    def _swapped_lenses(self) -> Iterator[str]:
        with suppress(InputError):
            used, recorded = (
                np.array([source.camera(side).matrix for side in SIDES])
                for source in (self.known, self._own)
            )
            if np.abs(used - recorded[::-1]).max() < np.abs(used - recorded).max() / 4:
                yield (
                    "The calibration's left lens is the right one of the recording's CameraInfo, "
                    'and its right the left. The calibration was used: check for swapped cameras.'
                )

    def _is_first_pose(self, stamped: Any, tree: FrameTree) -> bool:
        """The rig is rigid, so one value will do. Its pose in odom is no part of it."""
        return _child_of(stamped) not in tree.links and frame_of(stamped) != self._odom

    def _add_static(self, link: Link) -> None:
        self._static[link.child], self._written = link, None
        self._tree.add(link)

    def _look_ahead(self, recording: Recording) -> None:
        """CameraInfo and TF may be recorded after the first events, which need them too."""
        for item in recording.calibration_items():
            try:
                if isinstance(item, SensorInfo | Transforms):
                    self.learn(item)
                for sensor in recording.sources.names:
                    self.known.camera(sensor)
                    self.known.transform('left', sensor)
            except InputError:
                continue  # whatever stays wrong is reported when the replay meets it
            return


def _figures(calibration: KnownCalibration) -> dict[str, tuple[float, str]]:
    """What scales the depth, as far as it is known, with its unit."""
    figures = {}
    with suppress(InputError):
        baseline_m = float(np.linalg.norm(calibration.transform('left', 'right')[:3, 3]))
        figures['the baseline'] = 1000 * baseline_m, 'mm'
    for sensor in get_args(SensorName):
        with suppress(InputError):
            camera = calibration.camera(sensor)
            figures[f"the {sensor} camera's focal length"] = (camera.fx + camera.fy) / 2, 'px'
    return figures


def _child_of(stamped: Any) -> str:
    return stamped.child_frame_id.lstrip('/')


def _refuse_swapped_names(rig: Rig, sources: dict[SensorName, str]) -> None:
    def is_called(side: SensorName, source: str) -> bool:
        name = rig.sensors[side].name if side in rig.sensors else ''
        return bool(name) and f'{source}/'.startswith(f'{name}/')

    left, right = sources['left'], sources.get('right', '')
    if is_called('right', left) and is_called('left', right) and not is_called('left', left):
        raise InputError(
            f'The cameras are swapped: {left} is taken as the left one, but the calibration has it '
            f'on the right. Set topics.left_events to {right} in a configuration file.'
        )


def _right_as_left(rig: Rig | None) -> Rig | None:
    if rig is None:
        return None
    sensors = dict(rig.sensors)
    sensors.pop('left', None)
    if 'right' in sensors:
        sensors['left'] = sensors.pop('right')
    return replace(rig, sensors=sensors)
