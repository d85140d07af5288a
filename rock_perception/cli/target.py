"""`rock-perception target`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.errors import InputError

Corners = Annotated[
    str, typer.Option(help='Where four squares meet, across and down: 9x6 for 10x7 squares.')
]
Pattern = Annotated[
    str, typer.Option(help='charuco, checkerboard, or charuco-legacy if made before OpenCV 4.6.')
]


def target(
    out: Annotated[Path, typer.Option(help='A new PDF file.')],
    paper: Annotated[str, typer.Option(help='A4 to A0, letter or tabloid.')] = 'A2',
    corners: Corners = '9x6',
    pattern: Pattern = 'charuco',
) -> None:
    """Write a calibration board, and the marker for the rig's centre, to print."""
    from rock_perception.calibration.target import board_options, pdf_of, target_pages
    from rock_perception.files import write_whole

    if out.exists() or out.suffix.lower() != '.pdf':
        raise InputError(f'{out} exists, or does not end in .pdf. Name a new PDF file.')
    board, marker, pages = target_pages(paper, corners, pattern)
    write_whole(out, pdf_of(pages))
    typer.echo(
        f'Print {typer.format_filename(out)} at 100%, and measure it. Calibrate with:\n'
        f'  {board_options(board)}\n'
        "To find the rig's centre too, add the marker and its place:\n"
        f'  --marker-square-mm {1000 * marker.square_m:g} --marker-xyz-m X Y Z '
        '--marker-rpy-deg ROLL PITCH YAW'
    )
