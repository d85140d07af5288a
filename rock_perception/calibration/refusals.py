"""What makes a calibration untrustworthy, and what to do differently."""

from collections.abc import Iterator, Mapping

import numpy as np

from rock_perception.calibration.adjustment import Fit
from rock_perception.calibration.board import Board
from rock_perception.calibration.views import Survey, Views, distinct, seen_by
from rock_perception.errors import InputError
from rock_perception.geometry.calibration_files.pairs import BASELINE_IN_M, is_mirrored
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import check_pair
from rock_perception.geometry.rig import SensorName

LEAST_VIEWS = 10
LEAST_SHARED_VIEWS = 6
LEAST_TILT_DEG = 25.0  # between the two boards that differ most
CELLS = (8, 6)
LEAST_COVERAGE, GOOD_COVERAGE = 0.4, 0.8
MAX_FOCAL_SIGMA, GOOD_FOCAL_SIGMA = 0.01, 0.0015
MAX_RMS_PX, GOOD_RMS_PX = 1.0, 0.3  # in a picture of up to 640 columns
MAX_WORSENING = 2.0  # of a camera's error, once it has to agree with the others

_REGIONS = (
    ('top left', 'top', 'top right'),
    ('left', 'middle', 'right'),
    ('bottom left', 'bottom', 'bottom right'),
)


def check_views(sensor: SensorName, survey: Survey, board: Board) -> None:
    own = seen_by(survey.board, sensor)
    if len(own) < LEAST_VIEWS:
        found = f'{len(own)} of {survey.looked_at[sensor]} pictures from the {sensor} camera'
        if not survey.looked_at[sensor]:
            advice = "Its frames must come 4 times a second or more, along with the left camera's."
        elif survey.too_fast[sensor] > len(own):
            advice = 'It mostly moved too fast. Hold it still for a second in each place.'
        elif len(own) > survey.looked_at[sensor] / 2:
            advice = 'Show it in about 40 places and tilts.'
        else:
            advice = (
                f'Check that it is a {board.pattern} pattern of {board.squares[0]}x'
                f'{board.squares[1]} squares, or give --pattern and --corners. Light it well, and '
                "bring it near enough to fill half of the picture's width."
            )
        raise InputError(f'The board is usable in {found}, and {LEAST_VIEWS} are needed. {advice}')
    if (count := len(distinct(own, survey))) < LEAST_VIEWS:
        raise InputError(
            f"The {sensor} camera's {len(own)} views are too similar: {count} differ, and "
            f'{LEAST_VIEWS} must. Move and tilt the board between them.'
        )
    covered = coverage(own, sensor, survey.sizes[sensor])
    if covered.mean() < LEAST_COVERAGE:
        raise InputError(_poor_coverage(sensor, covered))


def check_lens(sensor: SensorName, fit: Fit, left: Fit) -> None:
    normals = np.array([pose[:3, 2] for pose in fit.first_from_board.values()])
    tilt_deg = np.degrees(np.arccos(np.clip((normals @ normals.T).min(), -1, 1)))
    if not fit.rms_px(sensor) <= MAX_RMS_PX * _scale(fit, sensor):
        raise InputError(_poor_fit(sensor, fit))
    if tilt_deg < LEAST_TILT_DEG or not _focal_sigma(fit, sensor) < MAX_FOCAL_SIGMA:
        raise InputError(
            f"The {sensor} camera's views are too similar to show its focal length: their tilts "
            f'differ by {tilt_deg:.0f} degrees. Bring the board near, and tilt it by about 30 '
            'degrees to the left, to the right, up and down.'
        )
    if (shared := len(fit.views.keys() & left.views.keys())) < LEAST_SHARED_VIEWS:
        raise InputError(
            f'The left and {sensor} cameras saw the board together {shared} times, and '
            f'{LEAST_SHARED_VIEWS} are needed. Hold it where both can see it.'
        )


def check_agreement(fit: Fit, alone: Mapping[SensorName, Fit]) -> None:
    for sensor, own in list(alone.items())[1:]:
        offered = len(own.views.keys() & alone['left'].views.keys())
        agreed = len(seen_by(fit.views, 'left', sensor))
        limit_px = MAX_WORSENING * own.rms_px(sensor) + 0.1 * _scale(fit, sensor)
        if agreed < max(LEAST_SHARED_VIEWS, 0.6 * offered) or not fit.rms_px(sensor) < limit_px:
            raise InputError(
                f'The left and {sensor} cameras disagree about where the board was. Check that '
                'their pictures are of the same moments, that the mounts are tight and, for a '
                f'checkerboard, that both are the same way up. `--{sensor} none` leaves it out.'
            )
    if 'right' in fit.cameras:
        _check_mounts(np.linalg.inv(fit.cameras['right'].camera_from_first))


def _check_mounts(left_from_right: np.ndarray) -> None:
    baseline_m = np.linalg.norm(left_from_right[:3, 3])
    if not BASELINE_IN_M[0] <= baseline_m <= BASELINE_IN_M[1]:
        raise InputError(
            f'The cameras come out {1000 * baseline_m:.0f} mm apart. Check that --square-mm is the '
            "side of one square in millimetres, and that the pictures are two cameras'."
        )
    if is_mirrored(left_from_right):
        raise InputError(
            'The cameras are swapped: the one called right is on the left, as seen from behind '
            'them. Exchange their serials or folders, or give --left and --right.'
        )
    check_pair(left_from_right)


def folds(camera: Camera) -> bool:
    """Where no corner held it, a lens's polynomial may turn back on itself inside the picture."""
    extremes = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * np.subtract(camera.size, 1)
    return not np.allclose(camera.project(camera.rays_at(extremes)), extremes, atol=1)


def check_whole_picture(sensor: SensorName, fit: Fit) -> None:
    if folds(fit.cameras[sensor].camera):
        raise InputError(
            f"The {sensor} camera's lens is not known in the corners of its picture. Show the "
            'board in all four, or use --lens equidistant for a very wide lens.'
        )


def doubts(fit: Fit) -> Iterator[str]:
    """What is good enough to use, but could be better."""
    for sensor, mounted in fit.cameras.items():
        covered = coverage(fit.views, sensor, mounted.camera.size)
        if covered.mean() < GOOD_COVERAGE:
            yield _poor_coverage(sensor, covered)
        elif mounted.is_plain:
            yield (
                f"The {sensor} camera's lens has only k1 and k2, since more would not hold in the "
                'corners of its picture. Show the board in all four.'
            )
        if fit.rms_px(sensor) > GOOD_RMS_PX * _scale(fit, sensor):
            yield _poor_fit(sensor, fit)
        if (sigma := _focal_sigma(fit, sensor)) > GOOD_FOCAL_SIGMA:
            yield (
                f"The {sensor} camera's focal length is uncertain by {sigma:.2%}. Add near views, "
                'with more tilt.'
            )


def coverage(views: Views, sensor: SensorName, size: tuple[int, ...]) -> np.ndarray:
    """Which cells of the picture hold a corner, as rows."""
    x, y = np.vstack([view[sensor].pixels for view in seen_by(views, sensor).values()]).T
    return np.histogram2d(y, x, CELLS[::-1], [(0, size[1]), (0, size[0])])[0] > 0


def _poor_coverage(sensor: SensorName, covered: np.ndarray) -> str:
    shares = {
        name: cells.mean()
        for names, band in zip(_REGIONS, np.array_split(covered, 3), strict=True)
        for name, cells in zip(names, np.array_split(band, 3, axis=1), strict=True)
    }
    emptiest = [name for name in sorted(shares, key=shares.__getitem__)[:4] if shares[name] < 0.7]
    return (
        f"The board covered {covered.mean():.0%} of the {sensor} camera's picture, and the lens is "
        f'a guess elsewhere. Show it in these parts too: {", ".join(emptiest) or "the edges"}.'
    )


def _poor_fit(sensor: SensorName, fit: Fit) -> str:
    return (
        f'The {sensor} camera fits its corners only to {fit.rms_px(sensor):.2f} px. Check that the '
        'board is flat and sharp, and that the lens was not touched, or try the other --lens.'
    )


def _focal_sigma(fit: Fit, sensor: SensorName) -> float:
    return float(fit.sigmas(sensor)[0] / abs(fit.cameras[sensor].camera.fx))


def _scale(fit: Fit, sensor: SensorName) -> float:
    return max(1.0, fit.cameras[sensor].camera.width / 640)
