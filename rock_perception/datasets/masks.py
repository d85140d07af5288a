"""A data set's labels: folders of masks that are named after its samples."""

import hashlib
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.datasets.folder import Sample
from rock_perception.image_files import as_mask, files_by_stem, read_rgba, write_image

UNLABELLED_GREY = 128
GREY_TOLERANCE = 8  # editors differ on what half of white is


class Masks:
    """Masks of the colour pictures, of the left event view, or both.

    They are given as `Surface` codes: ROCK, OTHER for not rock, and UNKNOWN for unlabelled.
    The folders are listed once, when this is made.
    """

    def __init__(self, color: Path | None = None, events: Path | None = None) -> None:
        self.color_files, self.event_files = _files_in(color), _files_in(events)

    def of_color(self, sample: Sample) -> np.ndarray | None:
        path = self.color_files.get(sample.name)
        return _read(path, sample.color_camera.size) if path and sample.color_camera else None

    def of_left(self, sample: Sample) -> np.ndarray | None:
        """The event mask, or else the colour mask, carried over by the L515's depth."""
        if path := self.event_files.get(sample.name):
            return _read(path, sample.left_camera.size)
        surface = self.of_color(sample) if sample.has_lidar else None
        if surface is None:
            return None
        rock = np.where(surface == Surface.UNKNOWN, np.float32(np.nan), surface == Surface.ROCK)
        carried = sample.to_left(rock, sample.lidar_depth_m())
        return _surface(carried > 0.5, np.isnan(carried))

    def color_file(self, sample: Sample) -> Path | None:
        """What `of_color` would read."""
        return self.color_files.get(sample.name) if sample.has_color else None

    def left_file(self, sample: Sample) -> Path | None:
        """What `of_left` would read."""
        carried = self.color_file(sample) if sample.has_lidar else None
        return self.event_files.get(sample.name, carried)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for view, files in enumerate([self.color_files, self.event_files]):
            for name, path in files.items():
                digest.update(ascii((view, name, path.stat().st_size)).encode() + path.read_bytes())
        return digest.hexdigest()


def write_event_mask(path: Path, surface: np.ndarray) -> None:
    """White for rock, mid-grey for unknown, and black for every other `Surface`."""
    levels = np.zeros(len(Surface), np.uint8)
    levels[[Surface.ROCK, Surface.UNKNOWN]] = 255, UNLABELLED_GREY
    write_image(path, levels[surface])


def _files_in(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    return files_by_stem(folder / 'masks' if (folder / 'masks').is_dir() else folder)


def _read(path: Path, size: tuple[int, int]) -> np.ndarray:
    rgba = read_rgba(path, size)
    low, high = UNLABELLED_GREY - GREY_TOLERANCE, UNLABELLED_GREY + GREY_TOLERANCE
    unlabelled = cv2.inRange(rgba, (low, low, low, 255), (high, high, high, 255)) > 0
    rgba[unlabelled, :3] = 0
    return _surface(as_mask(rgba, path), unlabelled)


def _surface(rock: np.ndarray, unlabelled: np.ndarray) -> np.ndarray:
    surface = np.where(rock, np.uint8(Surface.ROCK), np.uint8(Surface.OTHER))
    surface[unlabelled] = Surface.UNKNOWN
    return surface
