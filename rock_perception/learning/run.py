"""A training run's folder: scenes, checkpoints, logs and models. It resumes after a kill."""

import json
import os
import zlib
from collections.abc import Callable
from pathlib import Path

import torch

from rock_perception.errors import InputError
from rock_perception.learning.export import export
from rock_perception.learning.recipe import Recipe
from rock_perception.learning.samples import Sample, load_scene, scene_path, simulate_scenes
from rock_perception.learning.segmentation import SegmentationNetwork
from rock_perception.learning.stereo import StereoNetwork
from rock_perception.learning.training import fit
from rock_perception.simulation.photos import Photos

Progress = Callable[[float], object]

SCENE_BYTES, RIGHT_EYE_BYTES = 1_700_000, 2_400_000  # every sample is held in memory


class TrainingRun:
    def __init__(self, folder: Path, recipe: Recipe, photos: Photos) -> None:
        self.folder, self.recipe, self.photos = folder, recipe, photos
        needed = recipe.scenes * SCENE_BYTES + recipe.stereo_scenes * RIGHT_EYE_BYTES
        if needed > os.sysconf('SC_PAGE_SIZE') * os.sysconf('SC_PHYS_PAGES'):
            raise InputError(f'These scenes need {needed / 1e9:.0f} GB of memory. Ask for fewer.')
        if any(folder.glob('*')) and not (folder / 'scenes.json').is_file():
            raise InputError(f'{folder} holds something else. Choose a new folder.')
        folder.mkdir(parents=True, exist_ok=True)
        self._textures = [zlib.crc32(photo.tobytes()) for photo in (*photos.rock, *photos.steel)]
        self._claim('scenes', {'stereo_scenes': recipe.stereo_scenes, 'textures': self._textures})

    def simulate(self, task: str, progress: Progress) -> None:
        stereo_by_seed = {seed: seed < self.recipe.stereo_scenes for seed in self._seeds(task)}
        written = simulate_scenes(
            self.folder / 'scenes', stereo_by_seed, self.photos, torch.get_num_threads()
        )
        for count, _ in enumerate(written, 1):
            progress(count / len(stereo_by_seed))

    def train(self, task: str, progress: Progress) -> Path:
        provenance = self._claim(task, {**self.recipe.of(task), 'textures': self._textures})
        torch.manual_seed(self.recipe.seed)
        network = StereoNetwork() if task == StereoNetwork.task else SegmentationNetwork()
        schedule, seeds, held_out = (
            getattr(self.recipe, task),
            self._seeds(task),
            self.recipe.validation_scenes,
        )
        validation, training = self._samples(seeds[:held_out]), self._samples(seeds[held_out:])
        for step in fit(network, training, validation, schedule, self.recipe.seed, self.folder):
            progress(step / schedule.steps)
        model = self.folder / f'{task}.onnx'
        export(network, validation, provenance, model)
        return model

    def _claim(self, part: str, settings: dict[str, object]) -> str:
        """Record how a part of the folder is made, so that two recipes never mix in it."""
        record, text = self.folder / f'{part}.json', json.dumps(settings)
        if not record.exists():
            record.write_text(text)
        elif record.read_text() != text:
            raise InputError(f'{record} shows another recipe or other textures. Use a new folder.')
        return text

    def _seeds(self, task: str) -> range:
        return range(
            self.recipe.stereo_scenes if task == StereoNetwork.task else self.recipe.scenes
        )

    def _samples(self, seeds: range) -> list[Sample]:
        paths = (scene_path(self.folder / 'scenes', seed) for seed in seeds)
        return [sample for path in paths for sample in load_scene(path)]
