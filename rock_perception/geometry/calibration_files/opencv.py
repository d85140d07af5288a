"""What people save from OpenCV's stereoCalibrate. Nobody fixed its keys, so they have aliases."""

import re
from typing import Annotated, Any

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.documents import Document
from rock_perception.geometry.calibration_files.fields import (
    CameraMatrix,
    Coefficients,
    Entry,
    Numbers,
    Rotation,
    TwoNumbers,
    camera_in,
    count,
)
from rock_perception.geometry.calibration_files.pairs import Listed, Listing
from rock_perception.geometry.transforms import rigid_motion
from rock_perception.yaml_files import checked_as_typed

DAVIS346_SIZE = (346, 260)
NEAR_CENTRE = 0.08  # of the image's side

_MATRIX = '(m|k|cm|mtx|cameramatrix|intrinsics?)'
_DISTORTION = '(d|dist|distcoeffs?|distortion(coefficients|coeffs)?)'
# In lower case, with only letters and digits.
_ALIASES = {
    'M1': f'{_MATRIX}(1|l|left)|left{_MATRIX}',
    'M2': f'{_MATRIX}(2|r|right)|right{_MATRIX}',
    'D1': f'{_DISTORTION}(1|l|left)|left{_DISTORTION}',
    'D2': f'{_DISTORTION}(2|r|right)|right{_DISTORTION}',
    'R': 'r|rot|rotation(matrix)?',
    'T': 't|trans|translation(vector)?',
    'image_size': '(image|img)?size|resolution',
    'image_width': '(image|img)?width',
    'image_height': '(image|img)?height',
    'distortion_model': 'distortionmodel',
    'fisheye': '(use)?fisheye(model)?',
    'square_size': 'squaresize',
}


class _Stereo(Entry):
    M1: CameraMatrix
    D1: Coefficients
    M2: CameraMatrix
    D2: Coefficients
    R: Rotation
    T: Annotated[Numbers, count(3)]
    image_size: TwoNumbers | None = None
    image_width: float | None = None
    image_height: float | None = None
    distortion_model: str = ''
    fisheye: bool | None = None
    square_size: float | None = None


def is_opencv_stereo(document: Document) -> bool:
    keys = document.content if isinstance(document.content, dict) else ()
    return any(_usual_key(key) in ('M1', 'M2', 'R', 'T') for key in keys)


def read_opencv(documents: list[Document]) -> Listing:
    """OpenCV's own sample writes the lenses into one file, and R and T into another."""
    source = ' with '.join(str(document.path) for document in documents)
    stated: dict[str, Any] = {}
    for document in filter(is_opencv_stereo, documents):
        for key, value in document.content.items():
            if (usual := _usual_key(key)) and stated.setdefault(usual, value) != value:
                raise InputError(f'{source}: {key} gives {usual} again. Keep one of the two.')
    content = checked_as_typed(stated, _Stereo, source)
    (size, notes), model = _size(content, source), _model(content, source)
    left = camera_in(f'{source}: camera 1', size, content.M1, model, content.D1)
    right = camera_in(f'{source}: camera 2', size, content.M2, model, content.D2)
    right_from_left = rigid_motion(np.reshape(content.R, (3, 3)), np.array(content.T))
    cameras = [Listed(left, np.eye(4)), Listed(right, right_from_left)]
    return Listing(source, cameras, content.square_size, notes)


def _usual_key(key: Any) -> str | None:
    letters = re.sub('[^a-z0-9]', '', str(key).lower())
    return next((usual for usual, rule in _ALIASES.items() if re.fullmatch(rule, letters)), None)


def _size(content: _Stereo, source: str) -> tuple[list[float], tuple[str, ...]]:
    if content.image_width and content.image_height:
        return [content.image_width, content.image_height], ()
    if content.image_size:
        return content.image_size, ()
    centres_px = np.array([content.M1, content.M2])[:, [2, 5]]
    if np.abs(centres_px / DAVIS346_SIZE - 0.5).max() > NEAR_CENTRE:
        raise InputError(
            f"{source} gives no image size, and its optical centres do not fit a DAVIS346's "
            'resolution. Add image_width and image_height.'
        )
    return [*DAVIS346_SIZE], (f'{source} gives no image size. It was taken to be for 346x260.',)


def _model(content: _Stereo, source: str) -> str:
    if content.distortion_model or content.fisheye is not None:
        return content.distortion_model or ('equidistant' if content.fisheye else 'plumb_bob')
    if len(content.D1) == 4:
        raise InputError(
            f'{source} has four distortion coefficients, which fit two lens models. Add '
            '"distortion_model: equidistant" if cv::fisheye made it, or else "plumb_bob".'
        )
    return 'plumb_bob'
