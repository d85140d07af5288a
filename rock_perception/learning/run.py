"""A training run's folder: what it was given, its scenes, checkpoint, curves and model."""

import hashlib
import json
import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch

from rock_perception.errors import InputError
from rock_perception.inference.model import model_path
from rock_perception.learning.batches import Lessons
from rock_perception.learning.model_files import export, load_weights
from rock_perception.learning.networks import Network
from rock_perception.learning.networks.classic import ClassicNetwork
from rock_perception.learning.networks.color import ColorNetwork
from rock_perception.learning.networks.segmentation import SegmentationNetwork
from rock_perception.learning.networks.stereo import StereoNetwork
from rock_perception.learning.quantising import Inputs
from rock_perception.learning.ranks import Ranks
from rock_perception.learning.recipe import Recipe, Task
from rock_perception.learning.recorded_samples import LabelledData
from rock_perception.learning.simulated_samples import SimulatedScenes
from rock_perception.learning.training import Trainer
from rock_perception.simulation.photos import Photos

RUN_VERSION = 1
VALIDATION_SCENES = 50  # the first ones, or the first tenth where there are few
RANGING_EXAMPLES = 64  # that set the ranges of the int8 layers
SLIM = {'color': ColorNetwork, 'segmentation': SegmentationNetwork, 'stereo': StereoNetwork}

Progress = Callable[[float], object]


@dataclass(frozen=True)
class TrainingRun:
    """With no data, it trains on simulated roofs alone. It carries on after a kill."""

    folder: Path
    task: Task
    recipe: Recipe
    data: LabelledData | None = None
    photos: Photos = field(default_factory=Photos)
    ranks: Ranks = field(default_factory=Ranks)
    scenes_folder: Path | None = None  # for runs that share their simulated roofs

    def train(self, progress: Progress = lambda share: None) -> dict[str, Path]:
        """Gives the models that it wrote, by task."""
        network, lessons, provenance = self.network(), self._lessons(), self.provenance
        trainer = Trainer(network, lessons, self.recipe, self.ranks)
        if self.ranks.leads:
            claim_folder(self.folder, provenance)
            self._scenes.write(self._seeds, torch.get_num_threads(), lambda s: progress(s / 5))
        self.ranks.wait()
        for step in trainer.fit(self.folder):
            progress((1 + 4 * step / trainer.steps) / 5)
        if self.recipe.start_share:
            _blend(network, self.network(), self.recipe.start_share)
        written = {}
        for task, model in network.models(self.task).items() if self.ranks.leads else ():
            written[task] = self.folder / f'{task}.onnx'
            examples = _ranging_examples(network, lessons)
            export(model, task, provenance, written[task], network.integer_layers, examples)
        return written

    @property
    def provenance(self) -> str:
        """All that decides the model. It names no paths, since the model carries it."""
        recipe, textures = self.recipe.model_dump(), (*self.photos.rock, *self.photos.steel)
        if self._start:
            recipe['start'] = fingerprint(self._start)
        stated: dict = {'version': RUN_VERSION, 'task': self.task, 'recipe': recipe}
        if self.data:
            stated |= {'data': self.data.dataset.fingerprint, 'masks': self.data.masks.fingerprint}
        return json.dumps({**stated, 'textures': [zlib.crc32(t.tobytes()) for t in textures]})

    @property
    def _start(self) -> Path | None:
        start = self.recipe.start
        return (
            None
            if start == 'scratch'
            else model_path(self.task, '' if start == 'shipped' else start)
        )

    @property
    def _scenes(self) -> SimulatedScenes:
        return SimulatedScenes(self.scenes_folder or self.folder / 'scenes', self.task, self.photos)

    @property
    def _seeds(self) -> range:
        count = self.recipe.scenes if self.recipe.simulated_share or not self.data else 0
        return range(self.recipe.first_scene, self.recipe.first_scene + count)

    def network(self) -> Network:
        """With the weights that the run starts from."""
        torch.manual_seed(self.recipe.seed)
        classic = self.recipe.network == 'classic'
        if self.task == ('stereo' if classic else 'joint'):
            raise InputError(f'The {self.recipe.network} network cannot learn {self.task}.')
        if classic and self.recipe.optimiser == 'muon':
            raise InputError('The classic network needs `optimiser: adam`.')
        network = ClassicNetwork(self.recipe.classic_width) if classic else SLIM[self.task]()
        if self._start:
            load_weights(network, self._start)
        return network

    def _lessons(self) -> Lessons:
        seeds, scenes = self._seeds, self._scenes
        if self.task == 'joint' and (seeds or not self.data):
            raise InputError('`joint` learns from a data set alone. Give --data, and no scenes.')
        if self.data:
            training, validation = (
                self.data.samples(self.task, s) for s in ('train', 'validation')
            )
            return Lessons(training, validation, scenes.samples(seeds) if seeds else ())
        if len(seeds) < 2:
            raise InputError('There is nothing to learn from. Give --data, or at least 2 scenes.')
        held_out = min(VALIDATION_SCENES, math.ceil(len(seeds) / 10))
        return Lessons(scenes.samples(seeds[held_out:]), scenes.samples(seeds[:held_out]))


def _ranging_examples(network: Network, lessons: Lessons) -> Iterator[Inputs]:
    samples, rng = [*lessons.training, *lessons.rehearsal], np.random.default_rng(0)
    for index in rng.integers(len(samples), size=RANGING_EXAMPLES):
        example = network.example(samples[index](), rng)
        yield {name: example[name][None].astype(np.float32) for name in network.input_names}


def _blend(network: Network, start: Network, share: float) -> None:
    """A short run on few scenes forgets. Part of the way back, it has most of both."""
    for name, weight in network.state_dict().items():
        if weight.is_floating_point():
            weight.lerp_(start.state_dict()[name].to(weight.device), share)


def claim_folder(folder: Path, provenance: str) -> None:
    """Record how a folder's contents are made, so that two runs never mix in it."""
    record = folder / 'run.json'
    if not any(folder.glob('*')):
        folder.mkdir(parents=True, exist_ok=True)
        record.write_text(provenance)
    elif not record.is_file():
        raise InputError(f'{folder} holds something else. Choose a new folder.')
    elif record.read_bytes() != provenance.encode():
        raise InputError(f'{folder} holds a run with other settings or data. Choose a new folder.')


def fingerprint(model: Path) -> str:
    return hashlib.sha256(model.read_bytes()).hexdigest()[:16]
