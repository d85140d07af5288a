"""Each moment's sightings, in all the cameras."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from rock_perception.calibration.board import Board
from rock_perception.calibration.detection import Sighting, find_board
from rock_perception.calibration.footage import Footage
from rock_perception.calibration.tracking import at_its_moment
from rock_perception.errors import InputError
from rock_perception.geometry.rig import SensorName

LEAST_CHANGE = 0.02  # of the picture's width, between two views

View = dict[SensorName, Sighting]
Views = dict[str, View]  # by moment


@dataclass(eq=False)
class Survey:
    board: Views = field(default_factory=lambda: defaultdict(dict))
    marker: Views = field(default_factory=lambda: defaultdict(dict))
    sizes: dict[SensorName, tuple[int, ...]] = field(default_factory=dict)  # width and height
    looked_at: Counter[SensorName] = field(default_factory=Counter)
    too_fast: Counter[SensorName] = field(default_factory=Counter)


def survey_footage(
    footage: Footage, board: Board, marker: Board | None, progress: Callable[[float], object]
) -> Survey:
    survey = Survey()
    for shot in footage.shots:
        size = survey.sizes.setdefault(shot.sensor, shot.grey.shape[::-1])
        if any(picture.shape[::-1] != size for picture in (shot.grey, *shot.neighbours.values())):
            raise InputError(
                f"The {shot.sensor} camera's pictures change their size at {shot.moment}. "
                'Use only those of one size.'
            )
        survey.looked_at[shot.sensor] += 1
        for pattern, views in (marker, survey.marker), (board, survey.board):
            if pattern and (sighting := find_board(shot.grey, pattern)):
                if at_moment := at_its_moment(sighting, pattern, shot):
                    views[shot.moment][shot.sensor] = at_moment
                else:
                    survey.too_fast[shot.sensor] += 1
                if board.could_be_part_of(pattern):
                    break
        progress(survey.looked_at.total() / footage.count)
    if not board.has_codes:
        survey.board = {moment: _numbered_alike(v, board) for moment, v in survey.board.items()}
    return survey


def distinct(views: Views, survey: Survey) -> Views:
    """The same view again adds no knowledge, but would make the result look more certain."""
    kept: Views = {}
    for moment, view in views.items():
        if not any(_repeats(view, other, survey) for other in kept.values()):
            kept[moment] = view
    return kept


def seen_by(views: Views, *sensors: SensorName) -> Views:
    """The views that all these cameras share, without any other camera's sightings."""
    shared = {moment: view for moment, view in views.items() if view.keys() >= set(sensors)}
    return {moment: {s: view[s] for s in sensors} for moment, view in shared.items()}


def shared_pixels(a: Sighting, b: Sighting) -> tuple[np.ndarray, np.ndarray]:
    _, in_a, in_b = np.intersect1d(a.ids, b.ids, assume_unique=True, return_indices=True)
    return a.pixels[in_a], b.pixels[in_b]


def _repeats(view: View, other: View, survey: Survey) -> bool:
    """By outline, since a checkerboard may be numbered from either end."""
    for sensor, sighting in view.items():
        if sensor not in other:
            return False
        change_px = np.abs(_outline(sighting) - _outline(other[sensor])).max()
        if change_px > LEAST_CHANGE * survey.sizes[sensor][0]:
            return False
    return True


def _outline(sighting: Sighting) -> np.ndarray:
    reach = sighting.pixels @ np.array([[1, 0, 0.7, 0.7], [0, 1, 0.7, -0.7]])
    return np.concatenate([reach.min(axis=0), reach.max(axis=0)])


def _numbered_alike(view: View, board: Board) -> View:
    """A checkerboard has no first corner, so the cameras are taken to be the same way up."""
    rows = np.arange(len(board.grid)).reshape(board.corners[::-1])
    turns = [turned.ravel() for k in range(4) if (turned := np.rot90(rows, k)).shape == rows.shape]

    def across(ids: np.ndarray, sighting: Sighting) -> np.ndarray:
        places = np.c_[board.grid[ids], np.ones(len(ids))]
        return np.linalg.lstsq(places, sighting.pixels, rcond=None)[0][0]

    first = next(iter(view.values()))
    wanted = across(first.ids, first)
    return {
        sensor: replace(s, ids=max((t[s.ids] for t in turns), key=lambda i: across(i, s) @ wanted))
        for sensor, s in view.items()
    }
