"""The rig's centre, from a marker whose place on the rig the user has measured."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from rock_perception.calibration.adjustment import Fit, pose_matrix, pose_vector, rms
from rock_perception.calibration.board import Board, marker_board
from rock_perception.calibration.fitting import camera_from_board
from rock_perception.calibration.views import View, Views
from rock_perception.errors import InputError
from rock_perception.geometry.rig_file import MAX_OFFSET_M, rotation_from_rpy
from rock_perception.geometry.transforms import rigid_motion

MAX_FROM_CENTRE_M = 0.5
MAX_ERROR_PX = 1.0
MAX_SIZE_ERROR = 0.01  # "fit to page" shrinks a print by 3% or more
MAX_CANDIDATES = 20
# The sheet's printed axes have y up and z out of the paper.
MARKER_FROM_BOARD = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Marker:
    board: Board
    rig_from_marker: np.ndarray  # as the user states it


def stated_marker(
    xyz_m: Sequence[float] | None, rpy_deg: Sequence[float] | None, square_mm: float | None
) -> Marker | None:
    if not (xyz_m or rpy_deg or square_mm):
        return None
    if not (xyz_m and rpy_deg and square_mm):
        raise InputError('Give --marker-xyz-m, --marker-rpy-deg and --marker-square-mm together.')
    if not (np.abs(xyz_m).max() <= MAX_OFFSET_M and np.abs(rpy_deg).max() <= 360):
        raise InputError("Give the marker's place in metres, and its angles in degrees.")
    rig_from_marker = rigid_motion(rotation_from_rpy(*np.radians(rpy_deg)), np.array(xyz_m))
    return Marker(marker_board(square_mm), rig_from_marker)


def rig_from_left_by(marker: Marker, views: Views, fit: Fit) -> np.ndarray:
    seen = [{s: view[s] for s in fit.cameras if s in view} for view in views.values()]
    resting = _at_rest(fit, marker.board, [view for view in seen if view])
    _check_size(fit, marker.board, resting)
    left_from_board = _best_pose(fit, marker.board, resting)
    rig_from_left = marker.rig_from_marker @ MARKER_FROM_BOARD @ np.linalg.inv(left_from_board)
    if (away_m := np.linalg.norm(rig_from_left[:3, 3])) > MAX_FROM_CENTRE_M:
        raise InputError(
            f"The marker's stated place puts the left camera {away_m:.2f} m from the rig's centre. "
            f'That camera sees it {np.linalg.norm(left_from_board[:3, 3]):.2f} m away. Check '
            "--marker-xyz-m, and that with --marker-rpy-deg the marker's z axis points at the rig."
        )
    return rig_from_left


def _at_rest(fit: Fit, board: Board, views: list[View]) -> list[View]:
    """The views that agree on one place. The others may show it being carried there."""
    if not views:
        raise InputError(
            'The marker was not found. Leave it in its place for a few seconds, well lit and near '
            "enough to fill a third of the picture's width."
        )
    poses = [_best_pose(fit, board, [view]) for view in views[:: 1 + len(views) // MAX_CANDIDATES]]
    groups = [
        [view for view in views if rms(_errors_px(fit, board, [view], pose)) < MAX_ERROR_PX]
        for pose in poses
    ]
    agreeing = max(groups, key=len)
    if len(agreeing) <= len(views) / 2:
        raise InputError(
            f'Only {len(agreeing)} of {len(views)} views of the marker agree on its place. Keep '
            'the marker and the rig still for longer, and check --marker-square-mm.'
        )
    return agreeing


def _check_size(fit: Fit, board: Board, views: list[View]) -> None:
    """To one camera, a smaller marker only looks farther away. The pair can measure it."""
    if not {'left', 'right'} <= {sensor for view in views for sensor in view}:
        return

    def errors_px(values: np.ndarray) -> np.ndarray:
        return _errors_px(fit, replace(board, square_m=values[6]), views, pose_matrix(values[:6]))

    start = np.append(pose_vector(_best_pose(fit, board, views)), board.square_m)
    square_m = least_squares(errors_px, start, method='lm').x[6]
    if abs(square_m / board.square_m - 1) > MAX_SIZE_ERROR:
        raise InputError(
            f"Against the board's, the marker's squares are {1000 * square_m:.1f} mm wide, not "
            f'{1000 * board.square_m:g}. Measure both prints, and check --marker-square-mm and '
            '--square-mm.'
        )


def _best_pose(fit: Fit, board: Board, views: list[View]) -> np.ndarray:
    """In the left camera's frame."""
    sensor, sighting = max(views[0].items(), key=lambda entry: len(entry[1].ids))
    mounted = fit.cameras[sensor]
    start = camera_from_board(mounted.camera, sighting, board)
    start = pose_vector(np.linalg.inv(mounted.camera_from_first) @ start)
    best = least_squares(
        lambda p: _errors_px(fit, board, views, pose_matrix(p)), start, method='lm'
    )
    return pose_matrix(best.x)


def _errors_px(
    fit: Fit, board: Board, views: list[View], left_from_board: np.ndarray
) -> np.ndarray:
    sightings = [entry for view in views for entry in view.items()]
    errors = [fit.cameras[s].errors_px(seen, board, left_from_board) for s, seen in sightings]
    return np.vstack(errors).ravel()
