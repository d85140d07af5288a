"""What an evaluation found, and its two files of numbers."""

import csv
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rock_perception import __version__
from rock_perception.config import Config
from rock_perception.datasets.areas import as_text
from rock_perception.datasets.folder import Dataset, Sample
from rock_perception.evaluation.measures import keys_of, measures_of
from rock_perception.evaluation.scoring import Scores
from rock_perception.evaluation.tallies import Figures
from rock_perception.evaluation.tasks import Task

FORMAT_VERSION = 1
_STARTS_A_FORMULA = ('=', '+', '-', '@', '\t', '\r', '\n')


@dataclass(frozen=True)
class ModelResult:
    name: str
    sha256: str
    scores: Scores


@dataclass(frozen=True)
class Evaluation:
    task: Task
    dataset: Dataset
    split: str
    samples: list[Sample]  # those that were scored
    labels: dict[str, int]  # how many came from each kind of origin
    cautions: list[str]  # why the figures may mislead
    notes: list[str]
    models: list[ModelResult]  # one, or that one and the one that it is compared against
    config: Config

    def gains(self) -> dict[str, float]:
        """For each image, how much better the first model is by the figure that ranks them."""
        lead = measures_of(self.task)[0]
        ours, theirs = (model.scores.images for model in self.models)
        return {name: lead.gain(ours[name][lead.key], theirs[name][lead.key]) for name in ours}

    def outcomes(self) -> dict[str, int]:
        """On how many images the first model is better, the same and worse."""
        gains = self.gains().values()
        better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        return {'better': better, 'same': len(gains) - better - worse, 'worse': worse}


def write_json(path: Path, evaluation: Evaluation) -> None:
    keys, models = keys_of(evaluation.task), evaluation.models

    def stored(figures: Figures) -> dict[str, float | None]:
        return {key: _number(figures[key]) for key in keys}

    comparison = None
    if len(models) > 1:
        ours, theirs = (model.scores.pooled for model in models)
        comparison = {
            'difference': stored({key: ours[key] - theirs[key] for key in keys}),
            'ranked_by': measures_of(evaluation.task)[0].key,
            'images': evaluation.outcomes(),
        }
    content = {
        'format_version': FORMAT_VERSION,
        'software_version': __version__,
        'task': evaluation.task,
        'dataset': as_text(evaluation.dataset.folder.resolve()),
        'dataset_fingerprint': evaluation.dataset.fingerprint,
        'split': evaluation.split,
        'labels': evaluation.labels,
        'cautions': evaluation.cautions,
        'notes': evaluation.notes,
        'comparison': comparison,
        'models': [
            {
                'name': model.name,
                'sha256': model.sha256,
                'pooled': stored(model.scores.pooled),
                'areas': {name: stored(figures) for name, figures in model.scores.areas.items()},
                'images': {name: stored(figures) for name, figures in model.scores.images.items()},
            }
            for model in models
        ],
        'config': evaluation.config.model_dump(mode='json'),
    }
    path.write_text(json.dumps(content, indent=2, allow_nan=False), 'utf-8')


def write_csv(path: Path, evaluation: Evaluation) -> None:
    keys = keys_of(evaluation.task)
    with path.open('w', encoding='utf-8', newline='') as file:
        table = csv.writer(file)
        table.writerow(['model', 'scope', 'area', 'sample', *keys])
        for *texts, figures in _rows(evaluation):
            table.writerow([*map(_as_text_cell, texts), *(_number(figures[key]) for key in keys)])


def _rows(evaluation: Evaluation) -> Iterator[tuple[str, str, str, str, Figures]]:
    for model in evaluation.models:
        yield model.name, 'pooled', '', '', model.scores.pooled
        for area, figures in model.scores.areas.items():
            yield model.name, 'area', area, '', figures
        for sample in evaluation.samples:
            yield model.name, 'image', sample.area, sample.name, model.scores.images[sample.name]


def _number(value: float) -> float | None:
    return round(value, 6) if math.isfinite(value) else None


def _as_text_cell(text: str) -> str:
    return f"'{text}" if text.lstrip(' ').startswith(_STARTS_A_FORMULA) else text
