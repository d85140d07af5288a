"""The rig file: every sensor's lens, and its pose on the rig. See docs/rig-file.md."""

import os
from math import atan2, hypot, pi
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from rock_perception.config import FramesConfig, Section
from rock_perception.errors import InputError
from rock_perception.files import write_whole
from rock_perception.geometry.calibration_files.documents import read_documents
from rock_perception.geometry.calibration_files.formats import foreign_rig
from rock_perception.geometry.calibration_files.pairs import AS_STATED, Corrections
from rock_perception.geometry.camera import COEFFICIENTS, Camera, LensModel
from rock_perception.geometry.rig import Rig, Sensor
from rock_perception.geometry.stated_lens import camera_matrix, stated_camera
from rock_perception.geometry.transforms import rigid_motion
from rock_perception.yaml_files import checked, checked_as_typed, yaml_text

VERSION = 1
MAX_OFFSET_M = 10.0
FRAME_NAME = r'^[A-Za-z0-9_][A-Za-z0-9_./-]*$'
HEADER = """\
# A rock_perception rig file. Each pose is that of the sensor's optical frame (x right, y down,
# z forward) in the rig's frame, as a URDF origin gives it. Intrinsics are in pixels.
"""


class _SensorEntry(Section):
    frame: str = Field(pattern=FRAME_NAME)
    name: str | None = None
    xyz_m: tuple[float, ...]
    rpy_rad: tuple[float, ...]
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: LensModel
    distortion: tuple[float, ...]

    @field_validator('xyz_m', 'rpy_rad')
    @classmethod
    def _three_in_their_unit(cls, values: tuple[float, ...], info: ValidationInfo) -> Any:
        limit, unit = (
            (MAX_OFFSET_M, 'metres') if info.field_name == 'xyz_m' else (2 * pi, 'radians')
        )
        if len(values) != 3:
            raise ValueError(f'has {len(values)} numbers. Give 3, with decimal points.')
        if max(map(abs, values)) > limit:
            raise ValueError(f'{list(values)} goes beyond {limit:.3g}. Give it in {unit}.')
        return values

    @field_validator('distortion')
    @classmethod
    def _fits_the_model(cls, values: tuple[float, ...], info: ValidationInfo) -> Any:
        model = info.data.get('distortion_model')
        if model and len(values) != len(names := COEFFICIENTS[model]):
            raise ValueError(
                f'has {len(values)} numbers. Give {len(names)} for {model}: {", ".join(names)}.'
            )
        return values

    @property
    def camera(self) -> Camera:
        matrix = camera_matrix(self.fx, self.fy, self.cx, self.cy)
        size = self.width, self.height
        return stated_camera(size, matrix, self.distortion_model, self.distortion)

    @model_validator(mode='after')
    def _could_be_true(self) -> '_SensorEntry':
        try:
            _ = self.camera
        except InputError as error:
            raise ValueError(f'{error}. Correct it, or calibrate the camera.') from error
        return self


class _Sensors(Section):
    left: _SensorEntry
    right: _SensorEntry | None = None
    color: _SensorEntry | None = None
    depth: _SensorEntry | None = None


class _RigFile(Section):
    version: int = Field(ge=1)
    frame: str = Field(pattern=FRAME_NAME)
    sensors: _Sensors

    @model_validator(mode='before')
    @classmethod
    def _not_newer(cls, content: Any) -> Any:
        """Checked first, since a newer file's other keys would only give misleading errors."""
        version = str(content.get('version')) if isinstance(content, dict) else ''
        if version.replace('.', '', 1).isdecimal() and float(version) > VERSION:
            raise ValueError(
                f'version: {version} is newer than this release reads ({VERSION}). '
                'Upgrade rock_perception.'
            )
        return content

    @model_validator(mode='after')
    def _frames_differ(self) -> '_RigFile':
        owners = {self.frame: 'the rig'}
        for name, entry in self.sensors:
            # With no known centre, poses are given in the left camera's frame.
            is_origin = name == 'left' and not any(entry.xyz_m + entry.rpy_rad)
            if is_origin and entry.frame == self.frame:
                continue
            # Depth that is aligned to colour rightly shares that camera's frame, and its pose.
            if entry and name == 'depth' and _same_place(entry, self.sensors.color):
                continue
            if entry and owners.setdefault(entry.frame, name) != name:
                raise ValueError(
                    f'sensors.{name}.frame: {entry.frame} is already the frame of '
                    f'{owners[entry.frame]}. Give each its own name.'
                )
        return self


def load_rig(path: Path, corrections: Corrections = AS_STATED) -> Rig:
    """Read a rig file, or any other calibration that docs/rig-file.md lists."""
    documents = read_documents(Path(path))
    if rig := foreign_rig(documents, corrections):
        return rig
    if corrections != AS_STATED:
        raise InputError(f'{path} is a rig file, which needs no corrections. Edit it instead.')
    content = checked_as_typed(documents[0].content, _RigFile, str(documents[0].path))
    sensors: dict[Any, Sensor] = {name: _sensor(entry) for name, entry in content.sensors if entry}
    return Rig(content.frame, sensors)


def save_rig(rig: Rig, path: Path) -> None:
    """Write a new file that `load_rig` accepts, or raise an error and write nothing."""
    rig = rig.with_frames(FramesConfig())
    sensors = {name: _entry(name, sensor) for name, sensor in rig.sensors.items()}
    stated = {'version': VERSION, 'frame': rig.frame, 'sensors': sensors}
    content = checked(stated, _RigFile, f'Cannot save {path}')
    text = yaml_text(content.model_dump(mode='json', exclude_none=True), short_lists=True)
    if os.path.lexists(path):
        raise InputError(f'Cannot save {path}: it exists. Choose another path.')
    write_whole(Path(path), (HEADER + text).encode())


def rotation_from_rpy(roll: float, pitch: float, yaw: float) -> np.ndarray:
    """URDF's angles: about the fixed x, y and z axes, in that order."""
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag(np.array([roll, pitch, yaw], float)))
    return z @ y @ x


def rpy_from_rotation(rotation: np.ndarray) -> tuple[float, float, float]:
    """At a pitch of 90 degrees yaw is arbitrary, so roll is found from what yaw leaves over."""
    x, y = rotation[:2, 0]
    yaw = atan2(y, x) if hypot(x, y) > 1e-14 else 0.0
    rest = rotation_from_rpy(0, 0, -yaw) @ rotation
    return atan2(-rest[1, 2], rest[1, 1]), atan2(-rest[2, 0], rest[0, 0]), yaw


def _same_place(a: _SensorEntry, b: _SensorEntry | None) -> bool:
    if b is None or a.frame != b.frame:
        return False
    return np.allclose(_sensor(a).rig_from_optical, _sensor(b).rig_from_optical, 0, 1e-9)


def _sensor(entry: _SensorEntry) -> Sensor:
    rig_from_optical = rigid_motion(rotation_from_rpy(*entry.rpy_rad), np.array(entry.xyz_m))
    return Sensor(entry.frame, entry.camera, rig_from_optical, entry.name or '')


def _entry(name: str, sensor: Sensor) -> dict[str, Any]:
    camera, rotation = sensor.camera, sensor.rig_from_optical[:3, :3]
    rpy_rad = rpy_from_rotation(rotation)
    if not np.allclose(rotation_from_rpy(*rpy_rad), rotation, atol=1e-4):
        raise InputError(
            f'The pose of the {name} sensor is not a rigid motion. Calibrate it again.'
        )
    return {
        'frame': sensor.frame,
        'name': sensor.name or None,
        'xyz_m': _tidy(sensor.rig_from_optical[:3, 3]),
        'rpy_rad': _tidy(rpy_rad),
        **{key: getattr(camera, key) for key in ('width', 'height', 'fx', 'fy', 'cx', 'cy')},
        'distortion_model': camera.model,
        'distortion': camera.distortion,
    }


def _tidy(values: Any) -> list[float]:
    """Without the dust of arithmetic, such as 6e-17 and -0.0."""
    return [round(float(value), 14) + 0.0 for value in values]
