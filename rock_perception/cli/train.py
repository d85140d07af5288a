"""`rock-perception train`."""

from enum import Enum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.progress import progress_bar
from rock_perception.cli.simulate import Textures
from rock_perception.errors import InputError


class Task(str, Enum):
    SEGMENTATION = 'segmentation'
    STEREO = 'stereo'


def train(
    out: Annotated[Path, typer.Option(help='A new folder, or that of a run to carry on with.')],
    recipe: Annotated[
        Path | None, typer.Option(help='A YAML file; by default, that of the shipped networks.')
    ] = None,
    network: Annotated[Task | None, typer.Option(help='Train only this one.')] = None,
    textures: Textures = None,
) -> None:
    """Simulate scenes, train the networks on them, and write ONNX models."""
    if not (find_spec('torch') and find_spec('onnx')):
        raise InputError(
            "Training needs torch and onnx. In the checkout, run: pip install '.[train]'"
        )
    from rock_perception.learning.recipe import SHIPPED_RECIPE, Recipe
    from rock_perception.learning.run import TrainingRun
    from rock_perception.simulation.photos import load_photos
    from rock_perception.yaml_files import load_yaml_model

    run = TrainingRun(out, load_yaml_model(recipe or SHIPPED_RECIPE, Recipe), load_photos(textures))
    for task in [network] if network else Task:
        with progress_bar('Simulating scenes') as progress:
            run.simulate(task.value, progress)
        with progress_bar(f'Training {task.value}') as progress:
            model = run.train(task.value, progress)
        typer.echo(f'To use it, set {task.value}.model to {model.resolve()}')
