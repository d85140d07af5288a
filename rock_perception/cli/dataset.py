"""`rock-perception dataset`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rock_perception.cli.options import RECORDING_HELP, ConfigOption, OverwriteOption, in_panel
from rock_perception.cli.progress import progress_bar
from rock_perception.errors import InputError

if TYPE_CHECKING:
    from rock_perception.datasets.index import Description

AREAS, MOMENTS = 'Areas and splits', 'Which moments are kept'

Forced = Annotated[
    list[str] | None, in_panel(AREAS, 'Put this area in that split.', metavar='AREA')
]


def dataset(
    recordings: Annotated[list[Path], typer.Argument(help=f'{RECORDING_HELP} Or several.')],
    out: Annotated[Path, typer.Option(help='A new folder for the data set.')],
    calibration: Annotated[
        Path | None, typer.Option(help="A rig file. It wins over the recordings' calibration.")
    ] = None,
    config: ConfigOption = None,
    areas: Annotated[
        Path | None, in_panel(AREAS, 'A YAML file that groups recordings, or spans, into areas.')
    ] = None,
    train: Forced = None,
    validation: Forced = None,
    test: Forced = None,
    shares: Annotated[
        tuple[float, float, float], in_panel(AREAS, 'Of the areas: train, validation and test.')
    ] = (75, 15, 10),
    seed: Annotated[int, in_panel(AREAS, 'Decides which areas go where.')] = 0,
    interval: Annotated[float, in_panel(MOMENTS, 'The least time between samples, in s.')] = 0.2,
    min_shift: Annotated[
        float, in_panel(MOMENTS, 'How far the view must have moved, as a share of its width.')
    ] = 0.03,
    max_blur: Annotated[
        float, in_panel(MOMENTS, 'Of the colour picture, in pixels of the event camera.')
    ] = 3.0,
    max_gap: Annotated[
        float, in_panel(MOMENTS, 'From an L515 frame to its tick where TF has no poses, in s.')
    ] = 0.005,
    lidar_offset: Annotated[
        float, in_panel(MOMENTS, "How far the L515's clock is ahead of the events', in s.")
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
