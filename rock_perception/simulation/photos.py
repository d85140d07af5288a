"""Users' photographs of surfaces, as textures."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.simulation.canvas import Canvas
from rock_perception.simulation.scenario import log_uniform

SUFFIXES = {'.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp'}
STEEL_NAME = re.compile('metal|steel|rust|strap', re.IGNORECASE)
PHOTO_PX = 1024


@dataclass(frozen=True)
class Photos:
    """Each as log brightness of unit variance."""

    rock: list[np.ndarray] = field(default_factory=list)
    steel: list[np.ndarray] = field(default_factory=list)


def load_photos(folder: Path | None) -> Photos:
    """A photo is of steel if its name says so, and of rock otherwise."""
    photos = Photos()
    if folder is None:
        return photos
    paths = sorted(p for p in folder.glob('[!.]*') if p.suffix.lower() in SUFFIXES)
    if not paths:
        raise InputError(f'{folder} holds no photos. Give a folder of JPEG or PNG files.')
    for path in paths:
        data = np.fromfile(path, np.uint8)
        grey = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if len(data) else None
        if grey is None:
            raise InputError(f'{path} is not a readable image. Replace it or take it out.')
        side = min(grey.shape)
        square = cv2.resize(grey[:side, :side], (PHOTO_PX, PHOTO_PX), interpolation=cv2.INTER_AREA)
        log = np.log(square.astype(np.float32) + 8)
        kind = photos.steel if STEEL_NAME.search(path.name) else photos.rock
        kind.append((log - log.mean()) / (log.std() + np.float32(1e-3)))
    return photos


def photo_field(canvas: Canvas, photos: list[np.ndarray]) -> np.ndarray:
    """One of the photos over the whole canvas, at some scale and angle."""
    rng = canvas.rng
    photo = photos[rng.integers(len(photos))]
    side = int(np.clip(log_uniform(rng, 0.7, 4) / canvas.cell_m, 64, 2 * PHOTO_PX))
    photo = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
    turn = cv2.getRotationMatrix2D(rng.uniform(0, side, 2).tolist(), rng.uniform(0, 360), 1)
    return cv2.warpAffine(photo, turn, (canvas.size, canvas.size), borderMode=cv2.BORDER_REFLECT)
