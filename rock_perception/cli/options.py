"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

RECORDING_HELP = 'A rosbag2 folder, or an .mcap, .db3, .bag or .aedat4 file.'

RecordingArgument = Annotated[Path, typer.Argument(help=RECORDING_HELP)]
ConfigOption = Annotated[Path | None, typer.Option(help='A YAML file of parameters.')]
StartOption = Annotated[float, typer.Option(help='Seconds to leave out at the beginning.')]
DurationOption = Annotated[float | None, typer.Option(help='Seconds to read from there.')]
RightOption = Annotated[
    Path | None, typer.Option(help="The right camera's .aedat4 file, where each has its own.")
]
OverwriteOption = Annotated[
    bool, typer.Option('--overwrite', help='Replace earlier results in that folder.')
]


def in_panel(panel: str, text: str, **settings: Any) -> Any:
    """An option that `--help` shows under a heading."""
    return typer.Option(help=text, rich_help_panel=panel, **settings)
