"""report.html: one file, with its pictures inside, and no scripts."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rock_perception import __version__
from rock_perception.calibration.accuracy import MATCHING_PX
from rock_perception.calibration.adjustment import rms
from rock_perception.calibration.refusals import coverage
from rock_perception.calibration.run import Calibration
from rock_perception.geometry.camera import COEFFICIENTS, Camera
from rock_perception.geometry.rig import SensorName
from rock_perception.geometry.rig_file import rpy_from_rotation
from rock_perception.pages.rendering import render_page

PICTURE_WIDTH_PX = 692
CLOUD_SIDE_PX = 300
PAPER_BGR, EMPTY_BGR, CORNER_BGR = (250, 248, 247), (200, 221, 250), (178, 114, 0)
_FRACTION_BITS = 4


@dataclass(frozen=True)
class CameraPanel:
    sensor: SensorName
    camera: Camera
    looked_at: int
    rms_px: float
    rms_by_view_px: dict[str, float]
    scale_px: float  # of the coverage picture's colours and the cloud's ring
    covered: float
    coverage_bgr: np.ndarray
    cloud_bgr: np.ndarray
    sigmas: np.ndarray


def write_report(path: Path, calibration: Calibration, source: str) -> None:
    poses = {
        name: (1000 * pose[:3, 3], np.degrees(rpy_from_rotation(pose[:3, :3])))
        for name, sensor in calibration.rig.sensors.items()
        for pose in [sensor.rig_from_optical]
    }
    render_page(
        Path(__file__).with_name('report.html.jinja'),
        path,
        source=source,
        warnings=calibration.warnings,
        stereo=calibration.stereo,
        fit=calibration.fit,
        panels=[_panel(calibration, sensor) for sensor in calibration.fit.cameras],
        rig=calibration.rig,
        poses=poses,
        unevenness_m=np.ptp(calibration.fit.board.points_m[:, 2]),
        coefficients=COEFFICIENTS,
        matching_px=MATCHING_PX,
        version=__version__,
    )


def _panel(calibration: Calibration, sensor: SensorName) -> CameraPanel:
    fit = calibration.fit
    mounted, by_view = fit.cameras[sensor], fit.errors_px(sensor)
    errors_px = np.vstack(list(by_view.values()))
    pixels = np.vstack([fit.views[moment][sensor].pixels for moment in by_view])
    covered = coverage(fit.views, sensor, mounted.camera.size)
    scale_px = float(np.ceil(40 * fit.rms_px(sensor)) / 20)
    shares = np.linalg.norm(errors_px, axis=1) / scale_px
    return CameraPanel(
        sensor, mounted.camera, calibration.survey.looked_at[sensor], fit.rms_px(sensor),
        {moment: rms(np.linalg.norm(errors, axis=1)) for moment, errors in by_view.items()},
        scale_px, float(covered.mean()),
        _coverage_picture(mounted.camera, covered, pixels, shares),
        _cloud(errors_px / scale_px), fit.sigmas(sensor),
    )  # fmt: skip


def _coverage_picture(
    camera: Camera, covered: np.ndarray, pixels: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    zoom = PICTURE_WIDTH_PX / camera.width
    cells = np.where(covered[..., None], PAPER_BGR, EMPTY_BGR).astype(np.uint8)
    size = PICTURE_WIDTH_PX, round(zoom * camera.height)
    picture = cv2.resize(cells, size, interpolation=cv2.INTER_NEAREST)
    levels = (255 * np.clip(shares, 0, 1)).astype(np.uint8)[None]
    colors = cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[0]
    return _dotted(picture, zoom * (pixels + 0.5), colors, radius_px=3)


def _cloud(errors: np.ndarray) -> np.ndarray:
    """The ring is at 1."""
    middle, ring_px = CLOUD_SIDE_PX // 2, CLOUD_SIDE_PX // 3
    picture = np.full((CLOUD_SIDE_PX, CLOUD_SIDE_PX, 3), PAPER_BGR, np.uint8)
    cv2.circle(picture, (middle, middle), ring_px, (150, 150, 150), 1, cv2.LINE_AA)
    return _dotted(picture, middle + ring_px * errors, np.tile(CORNER_BGR, (len(errors), 1)), 1)


def _dotted(
    picture: np.ndarray, places: np.ndarray, colors: np.ndarray, radius_px: int
) -> np.ndarray:
    fine = np.rint(places * 2**_FRACTION_BITS).astype(int).tolist()
    for place, color in zip(fine, colors.tolist(), strict=True):
        radius = radius_px << _FRACTION_BITS
        cv2.circle(picture, place, radius, color, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    return picture
