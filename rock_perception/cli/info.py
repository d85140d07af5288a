"""`rock-perception info`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.options import ConfigOption, RecordingArgument, RightOption
from rock_perception.cli.progress import progress_bar


def info(
    recording: RecordingArgument,
    calibration: Annotated[Path | None, typer.Option(help='A rig file to try it with.')] = None,
    config: ConfigOption = None,
    right: RightOption = None,
) -> None:
    """Say what a recording holds, and what `process` can make of it."""
    from rock_perception.config import Config, load_config
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.recordings.opening import open_storage, recording_in
    from rock_perception.recordings.selection import Selection
    from rock_perception.replay.description import describe_recording, describe_storage

    settings, selection = load_config(config) if config else Config(), Selection(right=right)
    rig = load_rig(calibration) if calibration else None
    with open_storage(recording, selection) as storage:
        _show(describe_storage(storage))  # first, since it helps to mend any error below
        source = recording_in(storage, settings.topics, selection)
        with progress_bar('Reading') as progress:
            lines = describe_recording(source, settings, rig, progress)
        _show(lines)


def _show(lines: list[str]) -> None:
    """A name in a damaged recording may hold anything, and must not steer the terminal."""
    for line in lines:
        typer.echo(''.join(c if c.isprintable() else '\ufffd' for c in line))
