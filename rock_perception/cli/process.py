"""`rock-perception process`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.progress import progress_bar


def process(
    recording: Annotated[
        Path, typer.Argument(help='A rosbag2 folder, or an .mcap, .db3 or .aedat4 file.')
    ],
    out: Annotated[Path, typer.Option(help='A new folder for the results.')],
    calibration: Annotated[
        Path | None, typer.Option(help="A rig file. It wins over the recording's calibration.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help='A YAML file of parameters.')] = None,
    topics: Annotated[
        list[str] | None,
        typer.Option(help='More topics to write, such as left/classes,points; or all.'),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option('--overwrite', help='Replace earlier results in that folder.')
    ] = False,
) -> None:
    """Turn a recording into rock masks, roof depth and a report."""
    from rock_perception.config import load_config
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.replay import process_recording

    with progress_bar('Processing') as progress:
        summary = process_recording(
            recording,
            out,
            config=load_config(config) if config else None,
            rig=load_rig(calibration) if calibration else None,
            topics=','.join(topics or []).split(','),
            overwrite=overwrite,
            progress=progress,
        )
    for warning in summary.warnings:
        typer.echo(f'Warning: {warning}', err=True)
    typer.echo(
        f'{summary.ticks} results, {summary.depth_ticks} with depth, from '
        f'{summary.duration_s:.1f} s of events in {summary.processing_s:.1f} s.\n'
        f'Report: {typer.format_filename(out / "report.html")}'
    )
