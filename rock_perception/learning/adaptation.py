"""Domain transfer: colour labels the events, and the network learns them, round after round."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from torch import distributed

from rock_perception.config import Config
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.masks import Masks
from rock_perception.errors import InputError
from rock_perception.evaluation.tallies import MaskTally
from rock_perception.image_files import write_whole
from rock_perception.inference.model import model_path, open_model
from rock_perception.inference.segmentation import Segmenter
from rock_perception.learning.recipe import Recipe
from rock_perception.learning.recorded_samples import LabelledData
from rock_perception.learning.run import Progress, TrainingRun, claim_folder, fingerprint
from rock_perception.learning.transfer import teachable_samples, transfer_labels
from rock_perception.simulation.photos import Photos

ROUNDS_VERSION = 1
LEAST_GAIN = 0.03  # a round that removes a smaller share of the error has levelled off


@dataclass(frozen=True)
class Round:
    """Scored on the validation areas, against the first teacher's predictions."""

    number: int  # 0 is the model that it started from
    samples: int
    accuracy: float
    not_rock_called_rock: float
    kept: bool


@dataclass(frozen=True)
class Adaptation:
    """With `color_masks`, one network learns both domains, and teaches the next round itself."""

    folder: Path
    dataset: Dataset
    teacher: Path
    recipe: Recipe
    color_masks: Path | None = None
    config: Config = field(default_factory=Config)
    photos: Photos = field(default_factory=Photos)

    @property
    def model(self) -> Path:
        """The event network of the best round, once the rounds have ended."""
        return self.folder / 'segmentation.onnx'

    def rounds(self, most: int, progress: Progress = lambda share: None) -> Iterator[Round]:
        """Run again, it passes quickly through the rounds that it has finished."""
        student, teacher = self._start(), self.teacher
        reference = Masks(events=self._labels(teacher, progress))
        best = Round(0, 0, *self._score(student, reference), kept=True)
        history = [best]
        yield best
        for number in range(1, most + 1):
            data = LabelledData(
                self.dataset, Masks(self.color_masks, self._labels(teacher, progress))
            )
            models = self._run(number, student, data).train(progress)
            accuracy, mistaken = self._score(models['segmentation'], reference)
            gain = accuracy - best.accuracy
            levelled_off = gain <= LEAST_GAIN * (1 - best.accuracy)
            history.append(Round(number, self._labelled(data), accuracy, mistaken, kept=gain > 0))
            if history[-1].kept:
                best, student = history[-1], models['segmentation']
                teacher = models['color'] if self.color_masks else teacher
            yield history[-1]
            if levelled_off:
                break
        record = {'version': ROUNDS_VERSION, 'rounds': [asdict(past) for past in history]}
        write_whole(self.folder / 'rounds.json', json.dumps(record, indent=1).encode())
        write_whole(self.model, student.read_bytes())

    def _start(self) -> Path:
        """A mistake in the command is found before the folder is tied to it."""
        if distributed.is_torchelastic_launched():
            raise InputError('`adapt` uses one device. Run it without torchrun.')
        start = self.recipe.start
        if start == 'scratch':
            raise InputError('Adapting improves an event model. Give one to --start.')
        student = model_path('segmentation', '' if start == 'shipped' else start)
        models = {
            'color': self.teacher,
            'segmentation': student,
            'stereo': self.config.stereo.model,
        }
        for task, model in models.items():
            open_model(task, str(model))
        data = LabelledData(self.dataset, Masks(self.color_masks))
        for split in 'train', 'validation':
            teachable_samples(self.dataset, split)
            if self.color_masks:
                data.samples('color', split)
        first_run = self._run(1, student, data)
        first_run.network()
        stated = {
            'teacher': fingerprint(self.teacher),
            'stereo': self.config.stereo.model_dump(),
            'rock_threshold': self.config.segmentation.rock_threshold,
            'run': first_run.provenance,
        }
        claim_folder(self.folder, json.dumps(stated))
        return student

    def _labels(self, teacher: Path, progress: Progress) -> Path:
        out = self.folder / (
            'labels' if teacher == self.teacher else f'{teacher.parent.name}_labels'
        )
        transfer_labels(self.dataset, teacher, self.config.stereo, out, progress)
        return out

    def _run(self, number: int, student: Path, data: LabelledData) -> TrainingRun:
        changes = {'start': str(student), 'seed': self.recipe.seed + number}
        return TrainingRun(
            self.folder / f'round_{number}', 'joint' if self.color_masks else 'segmentation',
            self.recipe.model_copy(update=changes), data, self.photos,
            scenes_folder=self.folder / 'scenes',
        )  # fmt: skip

    def _labelled(self, data: LabelledData) -> int:
        return sum(s.name in data.masks.event_files for s in self.dataset.samples('train'))

    def _score(self, model: Path, reference: Masks) -> tuple[float, float]:
        config = self.config.segmentation.model_copy(update={'model': str(model)})
        segmenter, tally = Segmenter(config), MaskTally()
        for sample in self.dataset.samples('validation'):
            if (surface := reference.of_left(sample)) is not None:
                tally.add(segmenter(sample.stack()).rock_mask, surface)
        figures = tally.figures()
        return figures['accuracy'], figures['not_rock_called_rock']
