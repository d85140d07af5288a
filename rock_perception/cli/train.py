"""`rock-perception train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import typer

from rock_perception.cli.progress import progress_bar
from rock_perception.cli.simulate import Textures
from rock_perception.errors import InputError

RunFolder = Annotated[Path, typer.Option(help='A new folder, or that of a run to carry on with.')]
ColorMasks = Annotated[Path | None, typer.Option(help='The folder from `label`, of its pictures.')]
Preset = Annotated[
    str | None,
    typer.Option(help='new-mine, shipped, refined, published-batch-4 or published-batch-16.'),
]
RecipeFile = Annotated[Path | None, typer.Option(help='A YAML file of changes to the preset.')]
Start = Annotated[str | None, typer.Option(help='shipped, scratch, or a model from `train`.')]
Steps = Annotated[int | None, typer.Option(min=1, help='How many batches to train on, at most.')]
Seed = Annotated[
    int | None, typer.Option(min=0, help='Decides the order, crops and first weights.')
]

PARAMETERS = {
    'color': 'segmentation.color_model',
    'segmentation': 'segmentation.model',
    'stereo': 'stereo.model',
}


def train(
    task: Annotated[
        Literal['color', 'segmentation', 'joint', 'stereo'],
        typer.Argument(
            help="`segmentation` reads events; `joint` is the papers' network for both."
        ),
    ],
    out: RunFolder,
    data: Annotated[
        Path | None, typer.Option(help='The folder from `dataset`; by default, simulated roofs.')
    ] = None,
    masks: ColorMasks = None,
    event_masks: Annotated[
        Path | None, typer.Option(help='Masks of its left event images.')
    ] = None,
    preset: Preset = None,
    recipe: RecipeFile = None,
    start: Start = None,
    steps: Steps = None,
    seed: Seed = None,
    textures: Textures = None,
) -> None:
    """Train a network on your data set or on simulated roofs, and write its ONNX model."""
    require_training_libraries()
    from rock_perception.datasets.folder import Dataset
    from rock_perception.datasets.masks import Masks
    from rock_perception.learning.ranks import joined_ranks
    from rock_perception.learning.recipe import make_recipe
    from rock_perception.learning.recorded_samples import LabelledData
    from rock_perception.learning.run import TrainingRun
    from rock_perception.simulation.photos import load_photos

    if (masks or event_masks) and not data:
        raise InputError('Masks belong to a data set. Give its folder to --data.')
    usual = 'published-batch-4' if task == 'joint' else 'new-mine' if data else 'shipped'
    chosen = make_recipe(task, preset or usual, recipe, start=start, steps=steps, seed=seed)
    labelled = LabelledData(Dataset(data), Masks(masks, event_masks)) if data else None
    with joined_ranks() as ranks, progress_bar(f'Training {task}') as progress:
        run = TrainingRun(out, task, chosen, labelled, load_photos(textures), ranks)
        models = run.train(progress if ranks.leads else lambda share: None)
    announce(models)


def require_training_libraries() -> None:
    if not (find_spec('torch') and find_spec('onnx')):
        raise InputError(
            "Training needs torch and onnx. In the checkout, run: pip install '.[train]'"
        )


def announce(models: dict[str, Path]) -> None:
    for task, model in models.items():
        typer.echo(f'To use it, set {PARAMETERS[task]} to {typer.format_filename(model.resolve())}')
