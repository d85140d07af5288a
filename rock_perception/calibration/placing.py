"""From the fitted cameras to a rig: its centre and its depth camera, where something shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from rock_perception.calibration.adjustment import Fit, pose_matrix, pose_vector, rms
from rock_perception.calibration.board import Board, marker_board
from rock_perception.calibration.fitting import camera_from_board
from rock_perception.calibration.footage import Footage
from rock_perception.calibration.views import View, Views
from rock_perception.config import FramesConfig
from rock_perception.errors import InputError
from rock_perception.geometry.rig import Rig, Sensor, SensorName
from rock_perception.geometry.rig_file import MAX_OFFSET_M, rotation_from_rpy
from rock_perception.geometry.transforms import rigid_motion

MAX_FROM_CENTRE_M = 0.5
MAX_MARKER_ERROR_PX = 1.0
MAX_CANDIDATES = 20
# The sheet's printed axes have y up and z out of the paper.
MARKER_FROM_BOARD = np.diag([1.0, -1.0, -1.0, 1.0])

NO_CENTRE = (
    "No marker was given, so the rig's centre is unknown: the rig file has no rig_link, and gives "
    "poses in the left camera's frame."
)
NO_DEPTH_CAMERA = (
    "The L515's depth camera is not in the rig file. That needs its CameraInfo and its driver's TF "
    'in the recording, or --previous.'
)
CENTRE_BY_LEFT = (
    "The rig's centre was kept from the previous file, by the left camera. Refocusing turns that "
    "camera's axis a little, so show the marker or use the colour camera where it matters."
)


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


def placed_rig(
    fit: Fit, footage: Footage, marker: Marker | None, marker_views: Views, previous: Rig | None
) -> Rig:
    """Its notes say what is left unknown."""
    sensors: dict[SensorName, Sensor] = {
        name: Sensor(
            '', m.camera, np.linalg.inv(m.camera_from_first), footage.devices.get(name, '')
        )
        for name, m in fit.cameras.items()
    }
    sensors['left'], notes = replace(sensors['left'], rig_from_optical=np.eye(4)), []
    if 'color' in sensors:
        if depth := footage.depth_camera or _depth_camera_of(previous):
            sensors['depth'] = _moved(depth, sensors['color'].rig_from_optical)
        else:
            notes.append(NO_DEPTH_CAMERA)
    for name, old in previous.sensors.items() if previous else ():
        if new := sensors.get(name):
            sensors[name] = replace(new, frame=old.frame, name=new.name or old.name)
    frame = previous.frame if previous and previous.has_centre else FramesConfig().rig
    if marker:
        rig_from_left = _by_marker(fit, marker, marker_views)
    elif previous and previous.has_centre:
        anchor: SensorName = 'color' if 'color' in sensors.keys() & previous.sensors else 'left'
        notes += [CENTRE_BY_LEFT] * (anchor == 'left')
        left_from_anchor = sensors[anchor].rig_from_optical
        rig_from_left = previous.sensors[anchor].rig_from_optical @ np.linalg.inv(left_from_anchor)
    else:
        frame, rig_from_left, notes = '', np.eye(4), [*notes, NO_CENTRE]
    sensors = {name: _moved(sensor, rig_from_left) for name, sensor in sensors.items()}
    return Rig(frame, sensors, tuple(notes)).with_frames(FramesConfig())


def _moved(sensor: Sensor, new_from_old: np.ndarray) -> Sensor:
    return replace(sensor, rig_from_optical=new_from_old @ sensor.rig_from_optical)


def _depth_camera_of(rig: Rig | None) -> Sensor | None:
    """In the colour camera's frame. The two share one case, which refocusing does not open."""
    if rig is None or not rig.sensors.keys() >= {'color', 'depth'}:
        return None
    return replace(rig.sensors['depth'], rig_from_optical=rig.transform('color', 'depth'))


def _by_marker(fit: Fit, marker: Marker, views: Views) -> np.ndarray:
    seen = [{s: view[s] for s in fit.cameras if s in view} for view in views.values()]
    left_from_board = _resting_place(fit, marker.board, [view for view in seen if view])
    rig_from_left = marker.rig_from_marker @ MARKER_FROM_BOARD @ np.linalg.inv(left_from_board)
    if (away_m := np.linalg.norm(rig_from_left[:3, 3])) > MAX_FROM_CENTRE_M:
        raise InputError(
            f"The marker's stated place puts the left camera {away_m:.2f} m from the rig's centre. "
            f'That camera sees it {np.linalg.norm(left_from_board[:3, 3]):.2f} m away. Check '
            "--marker-xyz-m, and that with --marker-rpy-deg the marker's z axis points at the rig."
        )
    return rig_from_left


def _resting_place(fit: Fit, board: Board, views: list[View]) -> np.ndarray:
    """Where most views have it. The others may show it being carried there."""
    if not views:
        raise InputError(
            'The marker was not found. Leave it in its place for a few seconds, well lit and near '
            "enough to fill a third of the picture's width."
        )

    def errors_px(pose: np.ndarray, views: list[View]) -> np.ndarray:
        left_from_board = pose_matrix(pose)
        sightings = [entry for view in views for entry in view.items()]
        errors = [fit.cameras[s].errors_px(seen, board, left_from_board) for s, seen in sightings]
        return np.vstack(errors).ravel()

    def best_pose(views: list[View]) -> np.ndarray:
        sensor, sighting = max(views[0].items(), key=lambda entry: len(entry[1].ids))
        mounted = fit.cameras[sensor]
        start = camera_from_board(mounted.camera, sighting, board)
        start = pose_vector(np.linalg.inv(mounted.camera_from_first) @ start)
        return least_squares(errors_px, start, args=(views,), method='lm').x

    poses = [best_pose([view]) for view in views[:: 1 + len(views) // MAX_CANDIDATES]]
    groups = [[v for v in views if rms(errors_px(p, [v])) < MAX_MARKER_ERROR_PX] for p in poses]
    agreeing = max(groups, key=len)
    if len(agreeing) <= len(views) / 2:
        raise InputError(
            f'Only {len(agreeing)} of {len(views)} views of the marker agree on its place. Keep '
            'the marker and the rig still for longer, and check --marker-square-mm.'
        )
    return pose_matrix(best_pose(agreeing))
