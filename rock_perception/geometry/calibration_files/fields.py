"""What the formats' entries have in common: lists of numbers, lenses and rigid motions."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.stated_lens import stated_camera
from rock_perception.geometry.transforms import rigid_motion

LARGEST_NUMBER = 1e12
ROUNDING = 2e-3  # of a rotation that was typed with three decimals


class Entry(BaseModel):
    """Other programs keep more in their files than we need."""

    model_config = ConfigDict(extra='ignore', allow_inf_nan=False, coerce_numbers_to_str=True)


def _flat(value: Any) -> list[Any]:
    """A matrix comes as rows, as a mapping with `data`, or as the words of an XML element."""
    if isinstance(value, dict) and 'data' in value:
        numbers, shape = _flat(value['data']), [str(value.get(key)) for key in ('rows', 'cols')]
        if all(map(str.isdecimal, shape)) and int(shape[0]) * int(shape[1]) != len(numbers):
            raise ValueError(
                f'has {len(numbers)} numbers, not {"x".join(shape)}. Check its commas.'
            )
        return numbers
    if isinstance(value, list):
        return [number for part in value for number in _flat(part)]
    return str(value).split() if isinstance(value, str | bool) else [value]


def _counted(counts: tuple[int, ...], values: list[float]) -> list[float]:
    if counts and len(values) not in counts:
        wanted = ' or '.join(map(str, counts))
        raise ValueError(f'has {len(values)} numbers. Give {wanted}, with decimal points.')
    if any(abs(value) > LARGEST_NUMBER for value in values):
        raise ValueError(f'goes beyond {LARGEST_NUMBER:g}. Check its decimal points.')
    return values


def count(*allowed: int) -> AfterValidator:
    return AfterValidator(partial(_counted, allowed))


def _proper_rotation(values: list[float]) -> list[float]:
    if len(values) == 3:
        return cv2.Rodrigues(np.array(values))[0].ravel().tolist()
    stated = np.reshape(values, (3, 3))
    u, _, v = np.linalg.svd(stated)
    if np.abs(u @ v - stated).max() > ROUNDING or np.linalg.det(stated) < 0:
        raise ValueError('is not a rotation. Check it for a missing sign or digit.')
    return (u @ v).ravel().tolist()


def _proper_motion(values: list[float]) -> list[float]:
    if values[12:] != [0, 0, 0, 1]:
        raise ValueError('does not end in 0, 0, 0, 1. Give the 4x4 matrix row by row.')
    stated = np.reshape(values, (4, 4))
    rotation = np.reshape(_proper_rotation(stated[:3, :3].ravel().tolist()), (3, 3))
    return rigid_motion(rotation, stated[:3, 3]).ravel().tolist()


Numbers = Annotated[list[float], BeforeValidator(_flat), count()]
TwoNumbers = Annotated[Numbers, count(2)]
CameraMatrix = Annotated[Numbers, count(9)]
Coefficients = Annotated[Numbers, count(0, 1, 4, 5, 8, 12, 14)]
Rotation = Annotated[Numbers, count(9, 3), AfterValidator(_proper_rotation)]
Motion = Annotated[Numbers, count(16), AfterValidator(_proper_motion)]


def camera_in(
    where: str, size: Sequence[float], matrix: Sequence[float], model: str,
    distortion: Sequence[float],
) -> Camera:  # fmt: skip
    try:
        return stated_camera(size, matrix, model, distortion)
    except InputError as error:
        raise InputError(f'{where} {error}. Correct it, or calibrate the rig.') from error
