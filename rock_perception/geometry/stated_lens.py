"""A lens as a file states it. Each error is a clause, for the caller to finish."""

from collections.abc import Sequence

import numpy as np

from rock_perception.errors import InputError
from rock_perception.geometry.camera import COEFFICIENTS, Camera, LensModel

MAX_SIDE_PX = 4096
MAX_OFF_CENTRE = 0.25  # of the image's side; a calibration for VGA is 0.42 off on a DAVIS346
MAX_SKEW = 0.002  # of the focal length, which is a quarter of a pixel in a DAVIS346's top row

_DRIVER_DEFAULT = Camera(346, 260, 346, 346, 173, 130).matrix
_MODELS: dict[str, LensModel] = {
    'plumb_bob': 'plumb_bob', 'radtan': 'plumb_bob', 'radialtangential': 'plumb_bob',
    'none': 'plumb_bob', 'rational_polynomial': 'rational_polynomial',
    'equidistant': 'equidistant', 'equi': 'equidistant', 'fisheye': 'equidistant',
}  # fmt: skip


def camera_matrix(fx: float, fy: float, cx: float, cy: float) -> list[float]:
    return [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def stated_camera(
    size: Sequence[float], matrix: Sequence[float], model_name: str, distortion: Sequence[float]
) -> Camera:
    """`size` is width and height, and `matrix` has nine numbers, row by row."""
    (width, height), (fx, skew, cx, _, fy, cy, *last_row) = size, matrix
    if not all(2 <= side <= MAX_SIDE_PX and side == int(side) for side in size):
        raise InputError(f'is for an image of {width:g}x{height:g} pixels')
    if last_row != [0, 0, 1] or matrix[3] or abs(skew) > MAX_SKEW * abs(fx):
        raise InputError('has a camera matrix that is not [fx, 0, cx, 0, fy, cy, 0, 0, 1]')
    if not (width / 10 <= fx <= width * 100 and 0.8 < fy / fx < 1.25):
        raise InputError(f'has the focal lengths {fx:g} and {fy:g}, which no lens has in pixels')
    if max(abs(cx / width - 0.5), abs(cy / height - 0.5)) > MAX_OFF_CENTRE:
        raise InputError(
            f'puts the optical centre at ({cx:.0f}, {cy:.0f}), so it was made for another '
            f'resolution than {width:g}x{height:g}'
        )
    camera = Camera(int(width), int(height), fx, fy, cx, cy, *_lens(model_name, distortion))
    if is_driver_default(camera):
        raise InputError('is the calibration that the driver invents when it has none')
    return camera


def is_driver_default(camera: Camera) -> bool:
    """dv-ros2 states this lens where it has no calibration."""
    return camera.is_pinhole and np.array_equal(camera.matrix, _DRIVER_DEFAULT)


def _lens(name: str, distortion: Sequence[float]) -> tuple[LensModel, tuple[float, ...]]:
    """Programs pad with zeros, and leave off a k3 of zero."""
    model = _MODELS.get(name.strip().lower())
    if model is None:
        raise InputError(f'has the lens model {name!r}, not radial-tangential or equidistant')
    if model == 'plumb_bob' and len(distortion) in (8, 12, 14) and any(distortion[5:]):
        model = 'rational_polynomial'
    count = 0 if name.lower() == 'none' else len(COEFFICIENTS[model])
    if any(distortion[count:]) or len(distortion) < min(count, 4):
        raise InputError(f'has {len(distortion)} coefficients, which do not fit the model {name}')
    return model, (*distortion, *[0.0] * 8)[: len(COEFFICIENTS[model])]
