"""`rock-perception dataset`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rock_perception.cli.options import RECORDING_HELP, ConfigOption, OverwriteOption
from rock_perception.cli.progress import progress_bar
from rock_perception.errors import InputError

if TYPE_CHECKING:
    from rock_perception.datasets.index import Description

AREAS, MOMENTS = 'Areas and splits', 'Which moments are kept'


def _option(text: str, panel: str) -> typer.models.OptionInfo:
    return typer.Option(help=text, rich_help_panel=panel)


Forced = Annotated[
    list[str] | None,
    typer.Option(metavar='AREA', help='Put this area in that split.', rich_help_panel=AREAS),
]


def dataset(
    recordings: Annotated[list[Path], typer.Argument(help=f'{RECORDING_HELP} Or several.')],
    out: Annotated[Path, typer.Option(help='A new folder for the data set.')],
    calibration: Annotated[
        Path | None, typer.Option(help="A rig file. It wins over the recordings' calibration.")
    ] = None,
    config: ConfigOption = None,
    areas: Annotated[
        Path | None, _option('A YAML file that groups recordings, or spans, into areas.', AREAS)
    ] = None,
    train: Forced = None,
    validation: Forced = None,
    test: Forced = None,
    shares: Annotated[
        tuple[float, float, float], _option('Of the areas: train, validation and test.', AREAS)
    ] = (75, 15, 10),
    seed: Annotated[int, _option('Decides which areas go where.', AREAS)] = 0,
    interval: Annotated[float, _option('The least time between samples, in s.', MOMENTS)] = 0.2,
    min_shift: Annotated[
        float, _option('How far the view must have moved, as a share of its width.', MOMENTS)
    ] = 0.03,
    max_blur: Annotated[
        float, _option('Of the colour picture, in pixels of the event camera.', MOMENTS)
    ] = 3.0,
    max_gap: Annotated[
        float, _option('From an L515 frame to its tick where TF has no poses, in s.', MOMENTS)
    ] = 0.005,
    lidar_offset: Annotated[
        float, _option("How far the L515's clock is ahead of the events', in s.", MOMENTS)
    ] = 0.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Cut recordings into samples for labelling, training and evaluation."""
    from rock_perception.config import load_config
    from rock_perception.datasets.areas import Areas
    from rock_perception.datasets.cutting import cut_dataset
    from rock_perception.datasets.index import SPLITS, CutOptions, Split
    from rock_perception.geometry.rig_file import load_rig
    from rock_perception.yaml_files import checked, load_yaml_model

    stated = {
        'interval_s': interval, 'min_shift': min_shift, 'max_blur_px': max_blur,
        'max_gap_s': max_gap, 'lidar_offset_s': lidar_offset, 'shares': shares, 'seed': seed,
    }  # fmt: skip
    forced: dict[str, Split] = {}
    for split, names in zip(SPLITS, (train, validation, test), strict=True):
        for name in names or ():
            if forced.setdefault(name, split) != split:
                raise InputError(f'The area {name} is put in two splits. Choose one.')
    with progress_bar('Cutting') as progress:
        description = cut_dataset(
            recordings,
            out,
            config=load_config(config) if config else None,
            rig=load_rig(calibration) if calibration else None,
            options=checked(stated, CutOptions, 'The options'),
            areas=load_yaml_model(areas, Areas).areas if areas else (),
            splits=forced,
            overwrite=overwrite,
            progress=progress,
        )
    _report(description)
    typer.echo(f'Data set: {typer.format_filename(out)}')


def _report(description: 'Description') -> None:
    from rock_perception.datasets.index import SPLITS

    for warning in description.warnings:
        typer.echo(f'Warning: {warning}', err=True)
    for split in SPLITS:
        areas = {name: a.samples for name, a in description.areas.items() if a.split == split}
        typer.echo(f'{split:<10} {sum(areas.values()):>6} samples  {", ".join(areas)}'.rstrip())
    if skipped := sum((Counter(notes.skipped) for notes in description.recordings), Counter()):
        counts = (f'{count} {reason}' for reason, count in skipped.most_common())
        typer.echo(f'Skipped: {", ".join(counts)}.')
