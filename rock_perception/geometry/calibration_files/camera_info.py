"""ROS's camera_info files, in and out. Only R and P say how a pair's cameras sit."""

from typing import Annotated, Any

import numpy as np
from pydantic import AliasChoices, Field

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.documents import Document
from rock_perception.geometry.calibration_files.fields import (
    CameraMatrix,
    Coefficients,
    Entry,
    Numbers,
    Rotation,
    camera_in,
    count,
)
from rock_perception.geometry.calibration_files.pairs import Listed, Listing
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.geometry.transforms import rigid_motion
from rock_perception.yaml_files import checked_as_typed, yaml_text


class _Region(Entry):
    x_offset: float = 0
    y_offset: float = 0


class _CameraInfo(Entry):
    image_width: float
    image_height: float
    camera_name: str | None = None
    camera_matrix: CameraMatrix
    distortion_model: str = Field(
        'plumb_bob', validation_alias=AliasChoices('distortion_model', 'camera_model')
    )
    distortion_coefficients: Coefficients
    binning_x: float = 0
    binning_y: float = 0
    roi: _Region = _Region()


class _Rectified(Entry):
    rectification_matrix: Rotation
    projection_matrix: Annotated[Numbers, count(12)]


def read_camera_infos(documents: list[Document]) -> Listing:
    """Of two, the first is the left one."""
    cameras = []
    for document, side in zip(documents, ('left', 'right'), strict=False):
        where = str(document.path)
        info = checked_as_typed(document.content, _CameraInfo, where)
        if max(info.binning_x, info.binning_y) > 1 or info.roi.x_offset or info.roi.y_offset:
            raise InputError(f'{where} is for a binned or cropped image. Calibrate the whole one.')
        lens = info.camera_matrix, info.distortion_model, info.distortion_coefficients
        camera = camera_in(where, (info.image_width, info.image_height), *lens)
        if len(documents) == 2:
            cameras.append(Listed(camera, _camera_from_rectified(document), side))
        elif document.has('projection_matrix') and _camera_from_rectified(document)[:3, 3].any():
            raise InputError(
                f'{where} is half of a pair. Give both files, as LEFT.yaml,RIGHT.yaml.'
            )
        else:
            cameras.append(Listed(camera, np.eye(4), f'{document.path.name} {info.camera_name}'))
    return Listing(' with '.join(str(document.path) for document in documents), cameras)


def _camera_from_rectified(document: Document) -> np.ndarray:
    """From the frame that both P matrices project from."""
    stated = checked_as_typed(document.content, _Rectified, str(document.path))
    projection = np.reshape(stated.projection_matrix, (3, 4))
    if abs(np.linalg.det(projection[:, :3])) < 1:
        raise InputError(
            f'{document.path}: projection_matrix has no focal length. Calibrate again.'
        )
    turn = np.reshape(stated.rectification_matrix, (3, 3)).T
    return rigid_motion(turn, turn @ np.linalg.solve(projection[:, :3], projection[:, 3]))


def camera_info_texts(rig: Rig) -> dict[SensorName, str]:
    """One file for each sensor. The pair's are rectified as ours are, but keep the raw size."""
    views = {n: (np.eye(3), np.c_[s.camera.matrix, np.zeros(3)]) for n, s in rig.sensors.items()}
    if 'right' in rig.sensors:
        left, right = rig.sensors['left'].camera, rig.sensors['right'].camera
        pair = rectify_pair(left, right, rig.transform('left', 'right'))
        assert pair.right
        matrix = pair.left.camera.matrix
        matrix[0, 2] -= (pair.left.camera.width - left.width) / 2
        shift = matrix @ (-pair.baseline_m, 0, 0)
        views['left'] = pair.left.rectified_from_optical, np.c_[matrix, np.zeros(3)]
        views['right'] = pair.right.rectified_from_optical, np.c_[matrix, shift]
    return {name: _text(rig, name, *view) for name, view in views.items()}


def _text(rig: Rig, name: SensorName, rotation: np.ndarray, projection: np.ndarray) -> str:
    camera = rig.sensors[name].camera
    content = {
        'image_width': camera.width,
        'image_height': camera.height,
        'camera_name': name,
        'camera_matrix': _matrix(camera.matrix),
        'distortion_model': camera.model,
        'distortion_coefficients': _matrix(np.array([camera.distortion], float)),
        'rectification_matrix': _matrix(rotation),
        'projection_matrix': _matrix(projection),
    }
    return yaml_text(content, short_lists=True)


def _matrix(values: np.ndarray) -> dict[str, Any]:
    return {'rows': len(values), 'cols': values.shape[1], 'data': (values + 0.0).ravel().tolist()}
