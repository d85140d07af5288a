"""`rock-perception doctor`."""

from pathlib import Path
from typing import Annotated

import typer

_COLORS = {'OK': 'green', 'WARN': 'yellow', 'ERROR': 'red'}


def doctor(
    calibration: Annotated[Path | None, typer.Option(help='The rig file, if you use one.')] = None,
    config: Annotated[Path | None, typer.Option(help='The parameters, if you change any.')] = None,
    namespace: Annotated[str, typer.Option(help='As given to the launch file.')] = '',
    frame_prefix: Annotated[str, typer.Option(help='As given to the launch file.')] = '',
    remap: Annotated[
        list[str] | None, typer.Option(help='An input elsewhere: /davis/left/events:=/a/events.')
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, max=600, help='How long to listen.')] = 5,
) -> None:
    """Say what is missing or wrong on the rig, and what to do about it."""
    from rock_perception.nodes.doctor import Visit, examine

    errors = 0
    visit = Visit(calibration, config, namespace, frame_prefix, remap or [], seconds)
    for part, status in examine(visit):
        level = status.level.name
        errors += level == 'ERROR'
        typer.echo(f'{typer.style(level.ljust(5), fg=_COLORS[level])} {part}: {status.message}')
    typer.echo(f'\nErrors to mend, from the top down: {errors}.' if errors else '\nNo errors.')
    raise typer.Exit(1 if errors else 0)
