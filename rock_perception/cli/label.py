"""`rock-perception label`."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.progress import progress_bar

ERRORS_SHOWN = 10


def label(
    images: Annotated[Path, typer.Argument(help='A folder of colour images.')],
    out: Annotated[Path, typer.Option(help='The folder for masks/. Name it again to resume.')],
    trimaps: Annotated[
        Path | None, typer.Option(help='Trimaps: white is rock, black is not, grey is undecided.')
    ] = None,
    rock: Annotated[
        Path | None, typer.Option(help='Copies with only rock left in, or masks of sure rock.')
    ] = None,
    not_rock: Annotated[
        Path | None, typer.Option(help='Copies with all rock removed, or masks of sure not-rock.')
    ] = None,
    labelme: Annotated[Path | None, typer.Option(help="LabelMe's JSON files.")] = None,
    propose: Annotated[
        bool, typer.Option('--propose', help='Let the model label the images without hints.')
    ] = False,
    model: Annotated[
        str, typer.Option(help='A colour model to propose with, instead of the shipped one.')
    ] = '',
    threshold: Annotated[
        float, typer.Option(help='The alpha above which a pixel is rock. Higher is warier.')
    ] = 0.5,
    workers: Annotated[
        int | None, typer.Option(min=1, help='Images at once; by default one for each core.')
    ] = None,
) -> None:
    """Make rock masks from rough hints, or from a model's proposals, by alpha matting."""
    with _quick_imports():
        from rock_perception.labelling.folder import label_folder
        from rock_perception.labelling.outcome import Status

    with progress_bar('Labelling') as progress:
        labelled = label_folder(
            images,
            out,
            trimaps=trimaps,
            rock=rock,
            not_rock=not_rock,
            labelme=labelme,
            model=model,
            propose=propose,
            threshold=threshold,
            workers=workers,
            progress=progress,
        )
    failed = labelled.with_status(Status.FAILED)
    for outcome in failed[:ERRORS_SHOWN]:
        typer.echo(f'Error: {outcome.problem}', err=True)
    for warning in labelled.warnings:
        typer.echo(f'Warning: {warning}', err=True)
    counts = [
        f'{n} {status.value}' for status in Status if (n := len(labelled.with_status(status)))
    ]
    typer.echo(
        f'Masks in {typer.format_filename(labelled.masks)}: {"; ".join(counts)}.\n'
        f'Contact sheet: {typer.format_filename(labelled.contact_sheet)}'
    )
    if failed:
        raise typer.Exit(1)


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Starting takes longer than a few images do, and the collector would add a fifth to it."""
    os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')  # each core has an image of its own
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
