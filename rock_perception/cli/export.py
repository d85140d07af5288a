"""`rock-perception export`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.options import OverwriteOption

Serials = Annotated[
    str, typer.Option(help="The left and right cameras', such as 0466,0499, for dv-ros2's file.")
]


def export(
    calibration: Annotated[Path, typer.Argument(help='A rig file, or any other calibration.')],
    out: Annotated[Path, typer.Option(help='A new folder for the files.')],
    serials: Serials = '',
    baseline_mm: Annotated[
        float | None,
        typer.Option(min=10, max=2000, help='The true baseline, for a file in an unknown unit.'),
    ] = None,
    swap: Annotated[
        bool, typer.Option('--swap', help="The file's left camera is the right one.")
    ] = False,
    invert: Annotated[
        bool, typer.Option('--invert', help="The file's transform points the other way.")
    ] = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a calibration as a rig file, as ROS camera_info, and as dv-ros2's JSON."""
    from rock_perception.geometry.calibration_files.pairs import Corrections
    from rock_perception.geometry.exports import with_serials, write_exports
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.output_folder import output_folder

    corrections = Corrections(baseline_mm and baseline_mm / 1000, swap, invert)
    rig = with_serials(load_rig(calibration, corrections), serials)
    with output_folder(out, 'export', overwrite, [calibration]) as folder:
        left_out = write_exports(rig, folder)
    for note in *rig.notes, *left_out:
        typer.echo(f'Note: {note}', err=True)
    typer.echo(f'Rig file: {typer.format_filename(out / "rig.yaml")}')
