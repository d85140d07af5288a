"""`rock-perception adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.progress import progress_bar
from rock_perception.cli.simulate import Textures
from rock_perception.cli.train import (
    Preset,
    RecipeFile,
    RunFolder,
    Seed,
    Start,
    Steps,
    announce,
    require_training_libraries,
)


def adapt(
    data: Annotated[Path, typer.Argument(help='The folder from `dataset`.')],
    out: RunFolder,
    color_model: Annotated[
        str, typer.Option(help='The teacher, from `train color`; by default, the one in use.')
    ] = '',
    joint_masks: Annotated[
        Path | None,
        typer.Option(help="The folder from `label`: retrain the papers' network on both domains."),
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help='It stops sooner once it levels off.')] = 5,
    preset: Preset = None,
    recipe: RecipeFile = None,
    start: Start = None,
    steps: Steps = None,
    seed: Seed = None,
    config: Annotated[
        Path | None, typer.Option(help='Parameters, such as the stereo model that gives depth.')
    ] = None,
    textures: Textures = None,
) -> None:
    """Teach the event network your mine, with labels that the colour network makes."""
    require_training_libraries()
    from rock_perception.config import Config, load_config
    from rock_perception.datasets.folder import Dataset
    from rock_perception.inference.model import model_path
    from rock_perception.learning.adaptation import Adaptation
    from rock_perception.learning.recipe import Task, make_recipe
    from rock_perception.simulation.photos import load_photos

    task: Task = 'joint' if joint_masks else 'segmentation'
    usual = 'published-batch-4' if joint_masks else 'new-mine'
    stated = load_config(config) if config else Config()
    adaptation = Adaptation(
        out, Dataset(data), model_path('color', color_model or stated.segmentation.color_model),
        make_recipe(task, preset or usual, recipe, start=start, steps=steps, seed=seed),
        joint_masks, stated, load_photos(textures),
    )  # fmt: skip
    with progress_bar('Adapting') as progress:
        for done in adaptation.rounds(rounds, progress):
            name = f'Round {done.number}, {done.samples} samples' if done.number else 'Before'
            typer.echo(
                f'{name}: accuracy {done.accuracy:.2%}, not rock called rock '
                f'{done.not_rock_called_rock:.2%}{"" if done.kept else "; no better, so discarded"}'
            )
    typer.echo("These figures are against the colour network's predictions, not the truth.")
    announce({'segmentation': adaptation.model})
