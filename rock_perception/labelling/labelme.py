"""Hints from the shapes that LabelMe saves."""

import re
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, ValidationError

from rock_perception.errors import InputError
from rock_perception.image_files import check_size
from rock_perception.labelling.hints import Hints, core

MAX_BYTES = 64 * 2**20  # LabelMe puts a copy of the image inside
MAX_SHAPES = 5000
MAX_POINTS = 5000  # of one shape
POINT_RADIUS_PX = 1

UNDRAWN, ROCK, NOT_ROCK, UNSURE = range(4)
_STEEL = 'not rock', 'strap', 'mesh', 'wire', 'plate', 'bolt', 'steel', 'cable', 'hose', 'other'
MEANINGS = {'rock': ROCK, 'hole': ROCK, **dict.fromkeys(_STEEL, NOT_ROCK), 'unsure': UNSURE}
LEAST_POINTS = {'polygon': 3, 'rectangle': 2, 'circle': 2, 'line': 2, 'linestrip': 2}

Coordinate = Annotated[float, Field(ge=-100_000, le=100_000)]
ShapeType = Literal[
    'polygon', 'rectangle', 'oriented_rectangle', 'circle', 'line', 'linestrip', 'point', 'points'
]


class _Shape(BaseModel):
    label: str
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=MAX_POINTS)
    shape_type: ShapeType | None = None  # the oldest files have only polygons


class _Drawing(BaseModel):
    shapes: list[_Shape] = Field(max_length=MAX_SHAPES)
    width: int | None = Field(None, alias='imageWidth')
    height: int | None = Field(None, alias='imageHeight')


def read_labelme(path: Path, rgb: np.ndarray) -> Hints:
    """Small shapes lie on top of large ones. If only one side is drawn, the rest is the other."""
    drawing = _read(path)
    if drawing.width and drawing.height:
        check_size(path, (drawing.width, drawing.height), rgb.shape[1::-1])
    canvas, outlined = np.zeros((2, *rgb.shape[:2]), np.uint8)
    for shape in sorted(drawing.shapes, key=_area_px, reverse=True):
        meaning = _meaning(shape.label, path)
        _draw(canvas, shape, meaning)
        if meaning == NOT_ROCK:
            _draw(outlined, shape, 1)
    rock, not_rock, undrawn = canvas == ROCK, canvas == NOT_ROCK, canvas == UNDRAWN
    if not (rock.any() or not_rock.any()):
        raise InputError(f'{path} marks nothing in the image. Draw a shape, or remove the file.')
    if not not_rock.any():
        not_rock = undrawn
    elif _only_holes(rock, outlined):
        rock |= undrawn
    return Hints(core(rock), core(not_rock))


def _only_holes(rock: np.ndarray, outlined: np.ndarray) -> bool:
    """Whether each piece of rock is mostly inside something else, as a strap's holes are."""
    _, pieces = cv2.connectedComponents(rock.view(np.uint8))
    inside, areas = (np.bincount(pieces[rock], weights) for weights in (outlined[rock], None))
    return bool(np.all(2 * inside >= areas))


def _read(path: Path) -> _Drawing:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f'{path} is larger than {MAX_BYTES // 2**20} MiB. Save it without image.')
    try:
        drawing = _Drawing.model_validate_json(path.read_text('utf-8-sig'))
    except UnicodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it again from LabelMe.') from error
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ': '.join(filter(None, ['.'.join(map(str, fault['loc'])), fault['msg']]))
        raise InputError(f'{path}: {cause}. Correct it in LabelMe.') from error
    for number, shape in enumerate(drawing.shapes):
        if len(shape.points) < LEAST_POINTS.get(shape.shape_type or 'polygon', 1):
            raise InputError(f'{path}: shapes.{number} has too few points. Draw it again.')
    return drawing


def _meaning(label: str, path: Path) -> int:
    """A label is never guessed at: a misspelt `rock` would turn the mask inside out."""
    word = ' '.join(re.findall(r'[^\W\d_]+', label.casefold()))
    if meaning := MEANINGS.get(word) or MEANINGS.get(word.removesuffix('s')):
        return meaning
    raise InputError(f'{path}: unknown label {label[:40]!r}. Use one of: {", ".join(MEANINGS)}.')


def _outline(shape: _Shape) -> np.ndarray:
    points = np.array(shape.points)
    if shape.shape_type == 'circle':
        turn = np.linspace(0, 2 * np.pi, 90)
        radius_px = np.linalg.norm(points[1] - points[0])
        return points[0] + radius_px * np.column_stack([np.cos(turn), np.sin(turn)])
    if shape.shape_type == 'rectangle':
        (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return points


def _area_px(shape: _Shape) -> float:
    if shape.shape_type in ('line', 'linestrip', 'point', 'points'):
        return 0.0
    return cv2.contourArea(_outline(shape).astype(np.float32))


def _draw(canvas: np.ndarray, shape: _Shape, value: int) -> None:
    pixels = np.floor(_outline(shape)).astype(np.int32)  # LabelMe counts from a pixel's corner
    if shape.shape_type in ('line', 'linestrip'):
        cv2.polylines(canvas, [pixels], False, [value])
    elif shape.shape_type in ('point', 'points'):
        for pixel in pixels.tolist():
            cv2.circle(canvas, pixel, POINT_RADIUS_PX, [value], cv2.FILLED)
    else:
        cv2.fillPoly(canvas, [pixels], [value])
