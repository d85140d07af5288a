"""`rock-perception process`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rock_perception.cli.options import (
    RECORDING_HELP,
    ConfigOption,
    DurationOption,
    OverwriteOption,
    RightOption,
    StartOption,
)
from rock_perception.cli.progress import progress_bar
from rock_perception.errors import InputError
from rock_perception.files import explained
from rock_perception.tuning import forgo_thread_pools

_SUFFIXES = ('.active', '.zstd', '.mcap', '.db3', '.bag', '.aedat4')  # from the end of a name


def process(
    recordings: Annotated[list[Path], typer.Argument(help=f'{RECORDING_HELP} Or several.')],
    out: Annotated[
        Path, typer.Option(help='A new folder for the results; of several, each gets one inside.')
    ],
    calibration: Annotated[
        Path | None,
        typer.Option(
            help="A rig file, or Kalibr's, DV's, ROS's or OpenCV's. It wins over the bag's."
        ),
    ] = None,
    config: ConfigOption = None,
    topics: Annotated[
        list[str] | None,
        typer.Option(help='More topics to write, such as left/classes,points; or all.'),
    ] = None,
    start: StartOption = 0.0,
    duration: DurationOption = None,
    right: RightOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Turn a recording into rock masks, roof depth, drill sites and a report."""
    forgo_thread_pools()
    from rock_perception.config import load_config
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.recordings.selection import Selection

    options: dict[str, Any] = {
        'selection': Selection(start, duration, right),
        'config': load_config(config) if config else None,
        'rig': load_rig(calibration) if calibration else None,
        'topics': ','.join(topics or []).split(','),
        'overwrite': overwrite,
    }
    if len(recordings) == 1:
        _process_one(recordings[0], out, options)
    elif right:
        raise InputError('--right goes with one recording. Put each pair in a folder of its own.')
    else:
        _process_each(recordings, out, options)


def _process_each(recordings: list[Path], out: Path, options: dict[str, Any]) -> None:
    """One bad recording does not cost the results of the others."""
    if [recording.suffix.lower() for recording in recordings] == ['.aedat4'] * 2:
        typer.echo('Note: these are two recordings. For one stereo pair, use --right.', err=True)
    failed = []
    for name, recording in _folder_names(recordings).items():
        typer.echo(f'{typer.format_filename(recording)}:')
        try:
            _process_one(recording, out / name, options)
        except (InputError, OSError) as error:
            cause = explained(error) if isinstance(error, OSError) else error
            typer.echo(f'Error: {cause}', err=True)
            failed.append(name)
    if failed:
        raise InputError(
            f'{len(failed)} of {len(recordings)} gave no results: {", ".join(failed)}.'
        )


def _folder_names(recordings: list[Path]) -> dict[str, Path]:
    names: dict[str, Path] = {}
    for recording in recordings:
        name = (recording.resolve() if recording.name in ('', '..') else recording).name
        for suffix in _SUFFIXES:
            name = name.removesuffix(suffix).rstrip('.') or 'recording'
        if name in names:
            raise InputError(
                f'{names[name]} and {recording} would share the folder {name}. '
                'Rename one, or process them one by one.'
            )
        names[name] = recording
    return names


def _process_one(recording: Path, out: Path, options: dict[str, Any]) -> None:
    from rock_perception.replay import process_recording

    with progress_bar('Processing') as progress:
        summary = process_recording(recording, out, progress=progress, **options)
    for warning in summary.warnings:
        typer.echo(f'Warning: {warning}', err=True)
    typer.echo(
        f'{summary.ticks} results, {summary.depth_ticks} with depth, from '
        f'{summary.duration_s:.1f} s of events in {summary.processing_s:.1f} s.\n'
        f'{summary.roof.sites} drill sites, in {summary.roof.frame}. {summary.roof.reason}\n'
        f'Report: {typer.format_filename(out / "report.html")}'
    )
