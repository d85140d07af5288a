"""iniVation's DV: its XML and JSON in, and the JSON that dv-ros2 loads out."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.documents import Document
from rock_perception.geometry.calibration_files.fields import (
    CameraMatrix,
    Coefficients,
    Entry,
    Motion,
    Numbers,
    Rotation,
    TwoNumbers,
    camera_in,
    count,
)
from rock_perception.geometry.calibration_files.pairs import Listed, Listing
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.stated_lens import camera_matrix
from rock_perception.geometry.transforms import rigid_motion
from rock_perception.yaml_files import checked_as_typed


class _XmlCamera(Entry):
    camera_matrix: CameraMatrix
    distortion_coefficients: Coefficients
    image_width: float
    image_height: float


class _XmlFile(Entry):
    use_fisheye_model: bool
    square_size: float | None = None


class _XmlPair(Entry):
    R: Rotation
    T: Annotated[Numbers, count(3)]


class _Metadata(Entry):
    square_size: float = Field(0, alias='patternSize')  # -1 where it is not known


class _JsonCamera(Entry):
    name: str = ''
    position: str = ''
    resolution: TwoNumbers
    focal_px: TwoNumbers = Field(alias='focalLength')
    centre_px: TwoNumbers = Field(alias='principalPoint')
    model: str = Field('none', alias='distortionModel')
    distortion: Coefficients = Field([], alias='distortionCoefficients')
    camera_from_c0: Motion = Field(alias='transformationToC0')  # despite its name
    metadata: _Metadata | None = None


class _JsonPair(Entry):
    left: str = Field(alias='leftCameraName')
    right: str = Field(alias='rightCameraName')


class _JsonFile(Entry):
    cameras: dict[str, _JsonCamera] = Field(min_length=1)
    stereo: dict[str, _JsonPair] = Field(default_factory=dict)


def read_dv_xml(document: Document) -> Listing:
    """Each camera's element has the camera's name, and the first is the left one."""
    source, content = str(document.path), document.content
    names = [k for k, entry in content.items() if isinstance(entry, dict) and 'data' not in entry]
    if len(names) not in (1, 2):
        raise InputError(f'{source} holds {len(names)} cameras. Give the calibration of a pair.')
    facts, poses = checked_as_typed(content, _XmlFile, source), [np.eye(4)]
    if len(names) == 2:
        pair = checked_as_typed(content, _XmlPair, source)
        poses.append(rigid_motion(np.reshape(pair.R, (3, 3)), np.array(pair.T)))
    cameras, model = [], 'equidistant' if facts.use_fisheye_model else 'plumb_bob'
    for name, pose in zip(names, poses, strict=True):
        where = f'{source}: {name}'
        entry = checked_as_typed(content[name], _XmlCamera, where)
        size = entry.image_width, entry.image_height
        camera = camera_in(where, size, entry.camera_matrix, model, entry.distortion_coefficients)
        cameras.append(Listed(camera, pose, str(name), str(name)))
    return Listing(source, cameras, facts.square_size)


def read_dv_json(document: Document) -> Listing:
    source = str(document.path)
    # An empty section is written as empty text.
    stated = {key: value for key, value in document.content.items() if value != ''}
    content, cameras, square_size = checked_as_typed(stated, _JsonFile, source), [], 0.0
    pairs = list(content.stereo.values())
    sides = {pairs[0].left: 'left', pairs[0].right: 'right'} if len(pairs) == 1 else {}
    for key, entry in sorted(content.cameras.items()):
        lens = camera_matrix(*entry.focal_px, *entry.centre_px), entry.model, entry.distortion
        camera = camera_in(f'{source}: {key}', entry.resolution, *lens)
        label = sides.get(entry.name, entry.position)
        cameras.append(Listed(camera, np.reshape(entry.camera_from_c0, (4, 4)), label, entry.name))
        square_size = max(square_size, entry.metadata.square_size if entry.metadata else 0)
    return Listing(source, cameras, square_size)


def dv_json(rig: Rig) -> str:
    """In metres. The driver looks its camera up by name, so the event cameras need theirs."""
    sides: list[SensorName] = ['left', 'right'] if 'right' in rig.sensors else ['left']
    cameras = {f'C{index}': _json_camera(rig, side) for index, side in enumerate(sides)}
    content: dict[str, Any] = {'version': '2.0', 'cameras': cameras}
    if 'right' in sides:
        left, right = rig.sensors['left'], rig.sensors['right']
        right_from_left = rig.transform('right', 'left')
        essential = np.cross(right_from_left[:3, 3], right_from_left[:3, :3], axis=0)
        inverses = np.linalg.inv([right.camera.matrix, left.camera.matrix])
        content['stereo'] = {
            'C0_C1': {
                'leftCameraName': left.name,
                'rightCameraName': right.name,
                'fundamentalMatrix': _texts(inverses[0].T @ essential @ inverses[1]),
                'essentialMatrix': _texts(essential),
            }
        }
    return json.dumps(content, indent=4) + '\n'


def _json_camera(rig: Rig, side: SensorName) -> dict[str, Any]:
    camera = rig.sensors[side].camera
    return {
        'name': rig.sensors[side].name,
        'position': side,
        'master': str(side == 'left').lower(),
        'resolution': _texts(camera.size),
        'principalPoint': _texts((camera.cx, camera.cy)),
        'focalLength': _texts((camera.fx, camera.fy)),
        'distortionCoefficients': _texts(camera.distortion),
        'distortionModel': 'equidistant' if camera.model == 'equidistant' else 'radialTangential',
        'transformationToC0': _texts(rig.transform(side, 'left').round(12)),
    }


def _texts(values: Any) -> list[str]:
    return [f'{value + 0.0:.12g}' for value in np.ravel(values)]
