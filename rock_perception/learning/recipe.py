"""How to train: the data to simulate, and the schedule of each network."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from rock_perception.config import Section
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED

SHIPPED_RECIPE = Path(__file__).parent / 'recipes' / 'shipped.yaml'


class Schedule(Section):
    steps: int = Field(ge=1)
    batch: int = Field(ge=1, le=4096)
    learning_rate: float = Field(gt=0, le=1)
    weight_decay: float = Field(0.05, ge=0, le=1)


class Recipe(Section):
    version: Literal[1] = 1
    seed: int = Field(0, ge=0)
    scenes: int = Field(ge=2, le=FIRST_UNSEEN_SEED, description='Scene n is `random_scenario(n)`.')
    stereo_scenes: int = Field(ge=2, description='How many of them have a right camera too.')
    validation_scenes: int = Field(ge=1, description='The first ones; never trained on.')
    segmentation: Schedule
    stereo: Schedule

    def of(self, task: str) -> dict[str, object]:
        """All that decides one network."""
        return self.model_dump(exclude={'segmentation', 'stereo'} - {task})

    @model_validator(mode='after')
    def _leaves_scenes_to_train_on(self) -> 'Recipe':
        if not self.validation_scenes < self.stereo_scenes <= self.scenes:
            raise ValueError('keep validation_scenes < stereo_scenes <= scenes')
        return self
