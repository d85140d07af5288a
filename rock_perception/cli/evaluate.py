"""`rock-perception evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from rock_perception.cli.progress import progress_bar

if TYPE_CHECKING:
    from rock_perception.evaluation.results import Evaluation


def evaluate(
    task: Annotated[
        Literal['color', 'segmentation', 'stereo'],
        typer.Argument(help='The network: rock in colour, rock in events, or depth.'),
    ],
    dataset: Annotated[Path, typer.Argument(help='A folder from `rock-perception dataset`.')],
    out: Annotated[Path, typer.Option(help='A new folder for the figures and the report.')],
    masks: Annotated[
        Path | None, typer.Option(help='Masks of the colour pictures, as `label` writes them.')
    ] = None,
    event_masks: Annotated[
        Path | None, typer.Option(help='Masks of the left event view. They win over --masks.')
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar='FILE', help='An ONNX file. By default, the one that would be run.'),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar='FILE|shipped', help='A second model to compare it with.')
    ] = None,
    split: Annotated[
        Literal['train', 'validation', 'test', 'all'], typer.Option(help='The samples to score.')
    ] = 'test',
    config: Annotated[Path | None, typer.Option(help='A YAML file of parameters.')] = None,
    overwrite: Annotated[
        bool, typer.Option('--overwrite', help='Replace an earlier evaluation in that folder.')
    ] = False,
) -> None:
    """Score a model on a data set, or compare two."""
    from rock_perception.config import load_config
    from rock_perception.datasets.folder import Dataset
    from rock_perception.datasets.masks import Masks
    from rock_perception.evaluation.evaluating import evaluate_dataset

    with progress_bar('Scoring') as progress:
        evaluation = evaluate_dataset(
            task,
            Dataset(dataset),
            out,
            masks=Masks(masks, event_masks),
            model=model,
            against=against,
            split=None if split == 'all' else split,
            config=load_config(config) if config else None,
            overwrite=overwrite,
            progress=progress,
        )
    _report(evaluation)
    typer.echo(f'Report: {typer.format_filename(out / "report.html")}')


def _report(evaluation: 'Evaluation') -> None:
    from rock_perception.evaluation.measures import measures_of

    for caution in evaluation.cautions:
        typer.echo(f'Warning: {caution}', err=True)
    for note in evaluation.notes:
        typer.echo(note)
    models = evaluation.models
    rows = [[f'Images: {len(evaluation.samples)}', *(model.name for model in models)]]
    for measure in measures_of(evaluation.task):
        rows.append([measure.name, *(measure.text(m.scores.pooled[measure.key]) for m in models)])
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    for name, *values in rows:
        typer.echo(name.ljust(widths[0]) + ''.join(map(str.rjust, values, widths[1:])))
