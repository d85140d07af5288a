"""`rock-perception calibrate`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.export import Serials
from rock_perception.cli.options import OverwriteOption, in_panel
from rock_perception.cli.progress import progress_bar
from rock_perception.cli.target import Corners, Pattern

Three = tuple[float, float, float] | None


class Lens(str, Enum):
    RADIAL_TANGENTIAL = 'radial-tangential'
    EQUIDISTANT = 'equidistant'


_CAMERAS, _CODES, _CENTRE = 'Where names do not tell', "Another maker's ChArUco", "The rig's centre"


def calibrate(
    recording: Annotated[
        Path, typer.Argument(help='A bag or aedat4 file with frames, or a folder of images.')
    ],
    out: Annotated[Path, typer.Option(help='A new folder for the rig file and the report.')],
    square_mm: Annotated[float, typer.Option(help="A square's side, as measured on the print.")],
    corners: Corners = '9x6',
    pattern: Pattern = 'charuco',
    lens: Annotated[Lens, typer.Option(help="The event cameras' model.")] = Lens.RADIAL_TANGENTIAL,
    previous: Annotated[
        Path | None,
        typer.Option(help='The rig file from before refocusing, for its centre and depth camera.'),
    ] = None,
    serials: Serials = '',
    overwrite: OverwriteOption = False,
    marker_xyz_m: Annotated[Three, in_panel(_CENTRE, "The marker's middle, in rig_link.")] = None,
    marker_rpy_deg: Annotated[Three, in_panel(_CENTRE, 'Its roll, pitch and yaw there.')] = None,
    marker_square_mm: Annotated[float | None, in_panel(_CENTRE, "Its squares' side.")] = None,
    left: Annotated[str, in_panel(_CAMERAS, 'A topic, an aedat4 camera or a subfolder.')] = '',
    right: Annotated[str, in_panel(_CAMERAS, 'The same, or none to leave it out.')] = '',
    color: Annotated[str, in_panel(_CAMERAS, 'The same, or none to leave it out.')] = '',
    dictionary: Annotated[str, in_panel(_CODES, "Its codes, by OpenCV's name.")] = '4X4_250',
    code_share: Annotated[
        float, in_panel(_CODES, "A code's side over a square's.", min=0.4, max=0.9)
    ] = 0.75,
) -> None:
    """Find the lenses and poses of the rig's cameras from pictures of a board."""
    from rock_perception.calibration.board import stated_board
    from rock_perception.calibration.footage import open_footage
    from rock_perception.calibration.marker import stated_marker
    from rock_perception.calibration.report import write_report
    from rock_perception.calibration.run import calibrate_rig
    from rock_perception.geometry.exports import with_serials, write_exports
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.output_folder import output_folder

    board = stated_board(corners, square_mm, pattern, dictionary, code_share)
    marker = stated_marker(marker_xyz_m, marker_rpy_deg, marker_square_mm)
    old_rig = load_rig(previous) if previous else None
    with (
        open_footage(recording, {'left': left, 'right': right, 'color': color}) as footage,
        output_folder(out, 'calibrate', overwrite, filter(None, [recording, previous])) as folder,
        progress_bar('Calibrating') as progress,
    ):
        result = calibrate_rig(
            footage, board, lens='equidistant' if lens is Lens.EQUIDISTANT else 'plumb_bob',
            marker=marker, previous=old_rig, progress=progress,
        )  # fmt: skip
        notes = write_exports(with_serials(result.rig, serials), folder)
        write_report(folder / 'report.html', result, typer.format_filename(recording))
    for warning in *result.warnings, *notes:
        typer.echo(f'Warning: {warning}', err=True)
    for sensor, mounted in result.fit.cameras.items():
        rms_px = result.fit.rms_px(sensor)
        typer.echo(f'{sensor}: focal length {mounted.camera.fx:.1f} px, residual {rms_px:.2f} px.')
    if stereo := result.stereo:
        baseline_mm = 1000 * stereo.baseline_m
        typer.echo(f'Baseline {baseline_mm:.1f} mm, epipolar error {stereo.epipolar_px:.2f} px.')
    for label, name in ('Rig file', 'rig.yaml'), ('Report', 'report.html'):
        typer.echo(f'{label}: {typer.format_filename(out / name)}')
