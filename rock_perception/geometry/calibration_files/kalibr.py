"""Kalibr's camchain."""

import re
from posixpath import dirname
from typing import Annotated

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.documents import Document
from rock_perception.geometry.calibration_files.fields import (
    Entry,
    Motion,
    Numbers,
    TwoNumbers,
    camera_in,
    count,
)
from rock_perception.geometry.calibration_files.pairs import Listed, Listing
from rock_perception.geometry.stated_lens import camera_matrix
from rock_perception.yaml_files import checked_as_typed


class _Camera(Entry):
    camera_model: str
    intrinsics: Annotated[Numbers, count(4, 5, 6)]
    distortion_model: str
    distortion_coeffs: Annotated[Numbers, count(0, 1, 4)]
    resolution: TwoNumbers
    rostopic: str = ''
    T_cn_cnm1: Motion | None = None


def read_kalibr(document: Document) -> Listing:
    """Each transform leads from the camera before, not from the first."""
    total = sum(bool(re.fullmatch(r'cam\d+', str(key))) for key in document.content)
    cameras, camera_from_first = [], np.eye(4)
    for index in range(total):
        where = f'{document.path}: cam{index}'
        if not document.has(f'cam{index}'):
            raise InputError(f'{where} is missing, which breaks the chain. Give the whole file.')
        entry = checked_as_typed(document.content[f'cam{index}'], _Camera, where)
        if entry.camera_model.lower() != 'pinhole' or len(entry.intrinsics) != 4:
            raise InputError(
                f'{where} has the camera model {entry.camera_model!r} with {len(entry.intrinsics)} '
                'intrinsics. Calibrate it as pinhole-radtan or pinhole-equi.'
            )
        if index:
            if entry.T_cn_cnm1 is None:
                raise InputError(f'{where} has no T_cn_cnm1. Calibrate the cameras together.')
            camera_from_first = np.reshape(entry.T_cn_cnm1, (4, 4)) @ camera_from_first
        lens = camera_matrix(*entry.intrinsics), entry.distortion_model, entry.distortion_coeffs
        camera, namespace = camera_in(where, entry.resolution, *lens), dirname(entry.rostopic)
        cameras.append(Listed(camera, camera_from_first, entry.rostopic, namespace))
    return Listing(str(document.path), cameras)
