"""How to train one network: a preset, with whatever the user changes."""

from pathlib import Path
from typing import Literal

from pydantic import Field, RootModel, model_validator

from rock_perception.config import Section
from rock_perception.errors import InputError
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED
from rock_perception.yaml_files import checked, load_yaml_model

PRESETS = Path(__file__).parent / 'presets.yaml'
Task = Literal['color', 'segmentation', 'joint', 'stereo']


class Recipe(Section):
    version: Literal[1] = 1
    seed: int = Field(0, ge=0)
    network: Literal['slim', 'classic'] = 'slim'
    classic_width: int = Field(64, ge=1, le=256, description='Channels of its finest level.')
    start: str = Field('scratch', description='`scratch`, `shipped`, or an ONNX file from `train`.')
    start_share: float = Field(0.0, ge=0, lt=1, description='Of the start, in the final weights.')

    steps: int = Field(0, ge=0, le=10**8, description='0 lets `epochs` decide.')
    epochs: int = Field(15, ge=1, le=10**6)
    batch: int = Field(16, ge=1, le=4096)
    optimiser: Literal['muon', 'adam'] = 'muon'
    learning_rate: float = Field(0.004, gt=0, le=1)
    weight_decay: float = Field(0.0, ge=0, le=1)
    decay_share: float = Field(0.7, ge=0, le=1, description='Of the run, as the rate falls to 0.')
    check_steps: int = Field(0, ge=0, description='Between validations; 0 is once an epoch.')
    patience: int = Field(0, ge=0, description='Validations with no gain that end a run; 0 never.')

    scenes: int = Field(0, ge=0, description='Simulated roofs.')
    first_scene: int = Field(0, ge=0, description='The seed of the first of them.')
    simulated_share: float = Field(
        0.0, ge=0, le=0.9, description='Of each batch, beside a data set.'
    )

    @model_validator(mode='after')
    def _has_a_start_to_keep(self) -> 'Recipe':
        if self.start_share and self.start == 'scratch':
            raise ValueError('give a start, or set start_share to 0')
        return self

    @model_validator(mode='after')
    def _has_fitting_scenes(self) -> 'Recipe':
        if self.first_scene + self.scenes > FIRST_UNSEEN_SEED:
            raise ValueError(f'scenes from {FIRST_UNSEEN_SEED} on are kept for scoring')
        if self.simulated_share and not self.scenes:
            raise ValueError('give some scenes, or set simulated_share to 0')
        return self


def make_recipe(
    task: Task, preset: str, file: Path | None = None, **changes: int | str | None
) -> Recipe:
    presets = load_yaml_model(PRESETS, RootModel[dict[str, dict[Task, Recipe]]]).root
    if task not in presets.get(preset, {}):
        choices = ', '.join(name for name, recipes in presets.items() if task in recipes)
        raise InputError(f'There is no preset {preset!r} for {task}. Choose one of: {choices}.')
    stated = presets[preset][task].model_dump()
    if file:
        in_file = load_yaml_model(file, RootModel[dict[str, object]]).root
        # A preset's steps would otherwise overrule the epochs that the user asked for.
        stated |= {'steps': 0} if 'epochs' in in_file else {}
        stated |= in_file
    stated |= {key: value for key, value in changes.items() if value is not None}
    return checked(stated, Recipe, str(file or 'The recipe'))
