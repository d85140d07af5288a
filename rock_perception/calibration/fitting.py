"""From views to a fit: each lens alone, then the mounts, then all together."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from rock_perception.calibration.adjustment import Fit, Mounted, adjust, pose_matrix, rms
from rock_perception.calibration.board import Board
from rock_perception.calibration.detection import Sighting, spans_a_plane
from rock_perception.calibration.refusals import check_agreement, check_whole_picture, folds
from rock_perception.calibration.views import View, Views, seen_by
from rock_perception.geometry.camera import COEFFICIENTS, Camera, LensModel
from rock_perception.geometry.rig import SensorName

OUTLIER = 4.0  # times the median error
LEAST_OUTLIER_PX = 0.2
LEAST_NOISE_PX = 0.01
LEAST_MISFIT = 0.01  # of the picture's width: a view that far off is of another moment


def fit_lens(
    board: Board, views: Views, sensor: SensorName, size: tuple[int, ...], model: LensModel
) -> Fit:
    (width, height), views = size, seen_by(views, sensor)
    no_distortion = (0.0,) * len(COEFFICIENTS[model])
    guess = Camera(width, height, width, width, width / 2, height / 2, model, no_distortion)
    mounted = Mounted(guess)
    for _ in range(2):  # through a wrong lens, a board may seem to tilt the other way
        camera = mounted.camera
        poses = {m: camera_from_board(camera, view[sensor], board) for m, view in views.items()}
        cameras: dict[SensorName, Mounted] = {sensor: mounted}
        fit = adjust(board, views, cameras, poses)
        mounted = fit.cameras[sensor]
    return _without_outliers(fit)


def fit_together(alone: Mapping[SensorName, Fit]) -> Fit:
    """The left camera comes first."""
    left = alone['left']
    if len(alone) == 1:
        return _unfolded(left)
    cameras, poses = dict(left.cameras), dict(left.first_from_board)
    views = {moment: dict(view) for moment, view in left.views.items()}
    for sensor, own in list(alone.items())[1:]:
        cameras[sensor], misfits = _mounted(sensor, own, left)
        left_from_camera = np.linalg.inv(cameras[sensor].camera_from_first)
        for moment in (moment for moment in own.views if moment not in misfits):
            views.setdefault(moment, {})[sensor] = own.views[moment][sensor]
            poses.setdefault(moment, left_from_camera @ own.first_from_board[moment])
    fit = _without_outliers(adjust(left.board, views, cameras, poses))
    check_agreement(fit, alone)
    return _unfolded(fit)


def camera_from_board(camera: Camera, sighting: Sighting, board: Board) -> np.ndarray:
    points_m, rays = board.points_m[sighting.ids], camera.rays_at(sighting.pixels)[:, :2].copy()
    _, turn, shift = cv2.solvePnP(points_m, rays, np.eye(3), np.zeros(5), flags=cv2.SOLVEPNP_SQPNP)
    return pose_matrix(np.append(turn, shift))


def _mounted(sensor: SensorName, own: Fit, left: Fit) -> tuple[Mounted, set[str]]:
    """At the pose that most shared views agree on, and the views that do not."""
    shared = [moment for moment in own.views if moment in left.views]
    poses = own.first_from_board, left.first_from_board
    options = [
        replace(own.cameras[sensor], camera_from_first=poses[0][m] @ np.linalg.inv(poses[1][m]))
        for m in shared[:: 1 + len(shared) // 12]
    ]
    errors_px = np.array([
        [rms(option.errors_px(own.views[m][sensor], own.board, poses[1][m])) for m in shared]
        for option in options
    ])  # fmt: skip
    best = int(np.median(errors_px, axis=1).argmin())
    least_px = LEAST_MISFIT * options[best].camera.width
    limit_px = max(least_px, OUTLIER * np.median(errors_px[best]))
    return options[best], {
        m for m, px in zip(shared, errors_px[best], strict=True) if px > limit_px
    }


def _unfolded(fit: Fit) -> Fit:
    """A lens with fewer terms strays less. Colour's corners lie outside the event cameras' view."""
    folded = [s for s, mounted in fit.cameras.items() if s != 'color' and folds(mounted.camera)]
    if folded:
        cameras = fit.cameras | {s: _plain(fit.cameras[s]) for s in folded}
        fit = adjust(fit.board, fit.views, cameras, fit.first_from_board)
    for sensor in folded:
        check_whole_picture(sensor, fit)
    return fit


def _plain(mounted: Mounted) -> Mounted:
    k1, k2, *rest = mounted.camera.distortion
    camera = replace(mounted.camera, distortion=(k1, k2, *[0.0] * len(rest)))
    return replace(mounted, camera=camera, is_plain=True)


def _without_outliers(fit: Fit) -> Fit:
    """Also weighs each camera by its own noise."""
    for _ in range(2):
        views: dict[str, View] = {moment: {} for moment in fit.views}
        cameras = {}
        for sensor, mounted in fit.cameras.items():
            errors_px = {m: np.linalg.norm(e, axis=1) for m, e in fit.errors_px(sensor).items()}
            median_px = float(np.median(np.concatenate(list(errors_px.values()))))
            cameras[sensor] = replace(mounted, noise_px=max(median_px, LEAST_NOISE_PX))
            for moment, error_px in errors_px.items():
                good = error_px < max(OUTLIER * median_px, LEAST_OUTLIER_PX)
                kept = fit.views[moment][sensor].only(good)
                if good.mean() > 0.5 and spans_a_plane(fit.board.grid[kept.ids]):
                    views[moment][sensor] = kept
        if not all(seen_by(views, sensor) for sensor in cameras):
            break  # nothing fits, which the checks will say
        fit = adjust(
            fit.board, {m: v for m, v in views.items() if v}, cameras, fit.first_from_board
        )
    return fit
