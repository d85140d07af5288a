"""Reading a data set. Pixels stay on the disk until they are asked for."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import ValidationError

from rock_perception.datasets.index import (
    DEPTH_UNIT_M,
    DESCRIPTION_FILE,
    FORMAT_VERSION,
    SAMPLES_FILE,
    AreaNotes,
    Entry,
    Split,
    sample_file,
)
from rock_perception.errors import InputError
from rock_perception.events.packet import Side
from rock_perception.events.stack import CHANNELS, STACK_LAYOUT
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.reprojection import ColorSampler
from rock_perception.image_files import read_color

MAX_INDEX_BYTES = 256 * 2**20  # about 300,000 samples
_REMEDY = 'Cut the data set again with `rock-perception dataset`.'


@dataclass(frozen=True, eq=False)
class Sample:
    """One tick of the event cameras, and what the L515 saw then."""

    folder: Path
    name: str
    area: str
    split: Split
    recording: str
    stamp_ns: int
    left_camera: Camera
    baseline_m: float
    has_lidar: bool
    color_stamp_ns: int | None
    color_camera: Camera | None
    color_from_left: np.ndarray | None

    @property
    def focal_px(self) -> float:
        return self.left_camera.fx

    @property
    def has_right(self) -> bool:
        return self.baseline_m > 0

    @property
    def has_color(self) -> bool:
        return self.color_camera is not None

    def stack(self, side: Side = 'left') -> np.ndarray:
        """As (CHANNELS, height, width) int8."""
        path = self.file(f'{side}/stack')
        try:
            stack = np.lib.format.open_memmap(path, 'r')  # which never unpickles
        except (OSError, ValueError) as error:
            raise _damaged(path) from error
        if (stack.dtype, stack.shape) != (np.int8, (CHANNELS, *self.left_camera.size[::-1])):
            raise _damaged(path)
        return np.array(stack)

    def color(self) -> np.ndarray:
        """The L515's own picture, as RGB."""
        path = self.file('color')
        picture = read_color(path)
        if not self.color_camera or picture.shape[1::-1] != self.color_camera.size:
            raise _damaged(path)
        return picture

    def lidar_depth_m(self, side: Side = 'left') -> np.ndarray:
        """As that rectified camera would see it at the tick: float32, and NaN where unmeasured."""
        shape, path = self.left_camera.size[::-1], self.file(f'{side}/depth')
        if not self.has_lidar:
            return np.full(shape, np.nan, np.float32)
        try:
            units = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
        except (OSError, cv2.error) as error:
            raise _damaged(path) from error
        if units is None or (units.dtype, units.shape) != (np.uint16, shape):
            raise _damaged(path)
        return np.where(units > 0, units * np.float32(DEPTH_UNIT_M), np.float32(np.nan))

    def to_left(self, plane: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        """Carry a plane of the colour picture's size into the left view, through its depth.

        The result is float32, and NaN where the surface is unseen, hidden or without a depth.
        """
        if self.color_camera is None or self.color_from_left is None:
            raise InputError(f'The sample {self.name} has no colour picture.')
        sampler = ColorSampler(self.color_camera, self.left_camera, self.color_from_left)
        return sampler.carry(plane, depth_m)

    def file(self, kind: str) -> Path:
        return sample_file(self.folder, kind, self.name)


class Dataset:
    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self.description = _read_description(self.folder)
        path = self.folder / SAMPLES_FILE
        try:
            areas = self.description['areas'].items()
            self.splits = {name: AreaNotes.model_validate(area).split for name, area in areas}
            lines = filter(str.strip, _read_text(path).split('\n'))
            entries = [Entry.model_validate_json(line) for line in lines]
            cameras: dict[Camera, Camera] = {}
            self._samples = [self._sample(entry, cameras) for entry in entries]
        except (ValidationError, LookupError, AttributeError) as error:
            raise InputError(
                f'{path} and {DESCRIPTION_FILE} are damaged, or do not belong together. {_REMEDY}'
            ) from error
        digest = hashlib.sha256()
        for entry in entries:
            digest.update(entry.model_dump_json(exclude={'recording'}).encode())
            digest.update(self.splits[entry.area].encode())
        self.fingerprint = digest.hexdigest()

    def samples(self, split: Split | None = None) -> list[Sample]:
        return [sample for sample in self._samples if split in (None, sample.split)]

    def needed_samples(self, split: Split | None, remedy: str = '') -> list[Sample]:
        """The same, for work that cannot be done with none."""
        if samples := self.samples(split):
            return samples
        counts = Counter(sample.split for sample in self._samples)
        others = ', '.join(f'{count} in {name}' for name, count in counts.items()) or 'none'
        raise InputError(
            f'{self.folder} has no {split or "usable"} samples; it has {others}. '
            + (remedy or f'Cut it again with more areas, or with --{split} AREA.')
        )

    def _sample(self, entry: Entry, cameras: dict[Camera, Camera]) -> Sample:
        """Samples share equal cameras, since each camera keeps an image of its rays."""
        color = entry.color
        return Sample(
            self.folder, entry.name, entry.area, self.splits[entry.area], entry.recording,
            entry.stamp_ns, cameras.setdefault(entry.left_camera, entry.left_camera),
            entry.baseline_m,
            has_lidar=entry.lidar_stamp_ns is not None,
            color_stamp_ns=color.stamp_ns if color else None,
            color_camera=color.camera if color else None,
            color_from_left=np.reshape(color.color_from_left, (4, 4)) if color else None,
        )  # fmt: skip


def _read_description(folder: Path) -> dict:
    path = folder / DESCRIPTION_FILE
    if not path.is_file():
        raise InputError(
            f'{folder} is not a data set: it has no {DESCRIPTION_FILE}. '
            'Name a folder that `rock-perception dataset` wrote.'
        )
    try:
        description = json.loads(_read_text(path))
        stated = description['format_version'], description['event_stack']
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise _damaged(path) from error
    if stated != (FORMAT_VERSION, STACK_LAYOUT):
        raise InputError(
            f'{path} has format {stated[0]} and event stacks {stated[1]!r}, but this release '
            f'reads format {FORMAT_VERSION} and {STACK_LAYOUT!r}. {_REMEDY}'
        )
    return description


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_INDEX_BYTES:
            raise InputError(
                f'{path} is larger than {MAX_INDEX_BYTES // 2**20} MiB. Cut fewer samples.'
            )
        return path.read_text('utf-8-sig')
    except (OSError, UnicodeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> InputError:
    return InputError(f'{path} is missing, damaged or changed. {_REMEDY}')
