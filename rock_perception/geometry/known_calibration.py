"""From what is known of the rig so far to a rectification, or to the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rock_perception.config import FramesConfig
from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import Rectification, rectify_pair, rectify_single
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.transforms import Link

Lookup = Callable[[str, str], np.ndarray | None]  # (target, source) to the 4x4 target_from_source

_REMEDY = 'Calibrate the rig, and give its rig file as the calibration.'


@dataclass(frozen=True)
class StereoGeometry:
    rectification: Rectification | None  # of the left camera alone, where that is all there is
    why_no_depth: str  # empty for a usable pair


class KnownCalibration:
    """Gathers lenses and transforms in any order. A rig file wins over both."""

    def __init__(self, frames: FramesConfig, lookup: Lookup, rig: Rig | None = None) -> None:
        self._frames, self._lookup, self._rig = frames, lookup, rig and rig.with_frames(frames)
        self._cameras: dict[SensorName, Camera] = {}
        self._rejections: dict[SensorName, str] = {}
        self._stated_frames: dict[SensorName, str] = {}
        self._sizes: dict[SensorName, tuple[int, int]] = {}
        self._basis: tuple[object, ...] = ()
        self._stereo = StereoGeometry(None, '')

    def set_camera(self, sensor: SensorName, camera: Camera) -> None:
        self._cameras[sensor] = camera
        self._rejections.pop(sensor, None)

    def reject_camera(self, sensor: SensorName, reason: str) -> None:
        """Note why a CameraInfo is of no use. A good one, earlier or later, still counts."""
        self._rejections[sensor] = reason

    def set_frame(self, sensor: SensorName, frame: str) -> None:
        self._stated_frames[sensor] = frame

    def set_size(self, sensor: SensorName, size: tuple[int, int]) -> None:
        """The width and height of what the sensor really sends."""
        self._sizes[sensor] = size

    @property
    def rectified_frame(self) -> str:
        return self._frames.prefix + self._frames.rectified

    @property
    def rig_links(self) -> list[Link]:
        """The rig file's part of the TF tree."""
        if self._rig is None:
            return []
        parent, sensors = self._frames.prefix + self._rig.frame, self._rig.sensors
        links = [Link(parent, self.frame(name), s.rig_from_optical) for name, s in sensors.items()]
        return [link for link in links if link.child != parent]

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed in reading the rig file, and each CameraInfo that has gone bad."""
        notes, filed = (self._rig.notes, self._rig.sensors) if self._rig else ((), {})
        return notes + tuple(
            f'The {sensor} camera keeps its earlier lens, since {reason}. Check its driver.'
            for sensor, reason in self._rejections.items()
            if sensor in self._cameras and sensor not in filed
        )

    def rectified_link(self, rectification: Rectification) -> Link:
        left_from_rectified = rectification.left.optical_from_rectified
        return Link(self.frame('left'), self.rectified_frame, left_from_rectified)

    def frame(self, sensor: SensorName) -> str:
        """A sensor's optical frame; empty where nothing names it."""
        if self._rig and sensor in self._rig.sensors:
            return self._frames.prefix + self._rig.sensors[sensor].frame
        stated = self._stated_frames
        if sensor not in ('left', 'right'):
            return stated.get(sensor, '')
        # Drivers leave the name empty, or give both cameras the same one.
        if stated.get(sensor) and stated.get('left') != stated.get('right'):
            return stated[sensor]
        return self._frames.prefix + getattr(self._frames, sensor)

    def camera(self, sensor: SensorName) -> Camera:
        if self._rig and sensor in self._rig.sensors:
            camera = self._rig.sensors[sensor].camera
        elif sensor in self._cameras:
            camera = self._cameras[sensor]
        else:
            reason = self._rejections.get(sensor, 'it has no CameraInfo')
            raise InputError(f'The {sensor} camera is not calibrated: {reason}. {_REMEDY}')
        width, height = self._sizes.get(sensor, camera.size)
        if (width, height) != camera.size:
            raise InputError(
                f'The {sensor} camera sends {width}x{height} pixels, but its calibration is for '
                f'{camera.width}x{camera.height}. {_REMEDY}'
            )
        return camera

    def transform(self, target: SensorName, source: SensorName) -> np.ndarray:
        """The 4x4 matrix from one sensor's optical frame into another's."""
        if self._rig and target in self._rig.sensors and source in self._rig.sensors:
            return self._rig.transform(target, source)
        frames = self.frame(target), self.frame(source)
        target_from_source = self._lookup(*frames) if all(frames) else None
        if target_from_source is None:
            raise InputError(
                f'TF does not join the {target} camera (frame {frames[0]!r}) to the {source} '
                f'camera (frame {frames[1]!r}). Publish their poses, or give a rig file.'
            )
        return target_from_source

    def view_from(self, source: SensorName, side: SensorName) -> tuple[Camera, np.ndarray]:
        """The left or right rectified camera, and the 4x4 matrix into it from a sensor's frame."""
        stereo = self.stereo()
        pair = stereo.rectification
        if pair is None or (view := getattr(pair, side)) is None:
            raise InputError(stereo.why_no_depth)
        view_from_left = pair.view_from_left(side) @ np.linalg.inv(pair.left.optical_from_rectified)
        return view.camera, view_from_left @ self.transform('left', source)

    def stereo(self) -> StereoGeometry:
        """Cheap to ask often. The rectification stays the same object until its basis changes."""
        left = right = left_from_right = None
        why_no_depth = ''
        try:
            left = self.camera('left')
            self._check_no_lone_camera()
            right = self.camera('right')
            left_from_right = self.transform('left', 'right')
        except InputError as error:
            why_no_depth = str(error)
        # A lookup may go through moving frames, which leave their rounding errors in it.
        pose = None if left_from_right is None else left_from_right.round(9).tolist()
        basis = left, pose and (right, pose)
        if basis != self._basis:
            self._basis, self._stereo = basis, _rectify(left, right, left_from_right)
        return StereoGeometry(self._stereo.rectification, why_no_depth or self._stereo.why_no_depth)

    def _check_no_lone_camera(self) -> None:
        """A lens that is placed nowhere may be the other camera's, so it is paired with none."""
        rig = self._rig
        if rig and not rig.has_centre and not {'left', 'right'} <= rig.sensors.keys():
            raise InputError('The calibration holds one event camera. Give one that holds both.')


def _rectify(
    left: Camera | None, right: Camera | None, left_from_right: np.ndarray | None
) -> StereoGeometry:
    why_no_depth = ''
    if left and right and left_from_right is not None:
        try:
            return StereoGeometry(rectify_pair(left, right, left_from_right), '')
        except InputError as error:
            why_no_depth = str(error)
    return StereoGeometry(rectify_single(left) if left else None, why_no_depth)
