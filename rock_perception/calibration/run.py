"""A calibration, from the pictures to the rig."""

from collections.abc import Callable
from dataclasses import dataclass

from rock_perception.calibration.accuracy import StereoAccuracy, stereo_accuracy
from rock_perception.calibration.adjustment import Fit
from rock_perception.calibration.board import Board
from rock_perception.calibration.fitting import fit_lens, fit_together
from rock_perception.calibration.footage import Footage
from rock_perception.calibration.marker import Marker
from rock_perception.calibration.placing import placed_rig
from rock_perception.calibration.refusals import check_lens, check_views, doubts
from rock_perception.calibration.views import Survey, distinct, survey_footage
from rock_perception.errors import InputError
from rock_perception.geometry.camera import LensModel
from rock_perception.geometry.rig import Rig, SensorName

ONE_CAMERA = 'Only one event camera was calibrated, and depth needs the pair.'


@dataclass(frozen=True, eq=False)
class Calibration:
    rig: Rig
    fit: Fit
    survey: Survey
    stereo: StereoAccuracy | None
    warnings: list[str]


def calibrate_rig(
    footage: Footage, board: Board, *, lens: LensModel = 'plumb_bob', marker: Marker | None = None,
    previous: Rig | None = None, progress: Callable[[float], object] = lambda _: None,
) -> Calibration:  # fmt: skip
    """`lens` is the event cameras' model. `previous` gives what refocusing does not change."""
    survey = survey_footage(footage, board, marker.board if marker else None, progress)
    alone, warnings = _fit_each_lens(footage.sensors, survey, board, lens)
    fit = fit_together(alone)
    rig = placed_rig(fit, footage, marker, survey.marker, previous)
    stereo = stereo_accuracy(fit) if 'right' in fit.cameras else None
    warnings += [*doubts(fit), *rig.notes, *([] if stereo else [ONE_CAMERA])]
    return Calibration(rig, fit, survey, stereo, warnings)


def _fit_each_lens(
    sensors: list[SensorName], survey: Survey, board: Board, lens: LensModel
) -> tuple[dict[SensorName, Fit], list[str]]:
    """Depth does not need colour, so poor views of that only leave it out, with a warning."""
    fits: dict[SensorName, Fit] = {}
    views, warnings = distinct(survey.board, survey), []
    for sensor in sensors:
        try:
            check_views(sensor, survey, board)
            model: LensModel = 'plumb_bob' if sensor == 'color' else lens
            fit = fit_lens(board, views, sensor, survey.sizes[sensor], model)
            check_lens(sensor, fit, fits.get('left', fit))
            fits[sensor] = fit
        except InputError as error:
            if sensor != 'color':
                raise
            warnings.append(f'The L515 is not in the rig file. {error}')
    return fits, warnings
