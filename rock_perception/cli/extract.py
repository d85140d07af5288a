"""`rock-perception extract`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.options import OverwriteOption


def extract(
    bag: Annotated[Path, typer.Argument(help='A rosbag2 folder, or an .mcap, .db3 or .bag file.')],
    out: Annotated[Path, typer.Option(help='A new folder, which gets one folder for each topic.')],
    topic: Annotated[
        list[str] | None, typer.Option(help='An image topic. All of them, if none is given.')
    ] = None,
    every: Annotated[
        float, typer.Option(min=0, help='The least number of seconds between two images.')
    ] = 0.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Save a bag's images as PNG files, to look at or to label."""
    from rock_perception.output_folder import output_folder
    from rock_perception.recordings.bag_storage import open_reader
    from rock_perception.recordings.extraction import save_images

    with open_reader(bag) as source, output_folder(out, 'extract', overwrite, [bag]) as folder:
        counts, warnings = save_images(source, topic or [], every, folder)
    for warning in warnings:
        typer.echo(f'Warning: {warning}', err=True)
    for name, count in counts.items():
        typer.echo(f'{count:,} images in {typer.format_filename(out / name)}')
