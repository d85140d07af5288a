"""What a reader must know before trusting the figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from rock_perception.datasets.folder import Sample
from rock_perception.datasets.masks import Masks
from rock_perception.evaluation.results import ModelResult
from rock_perception.evaluation.tasks import Task
from rock_perception.labelling.origin import Origin, read_origins

Origins = Sequence[Origin | None]

_SOURCES = {
    'hints': 'were matted from hints',
    'simulator': "are the simulator's exact truth, so these figures are simulated",
    'unknown': 'have no record of where they came from',
}


def origins_of(task: Task, samples: Sequence[Sample], masks: Masks) -> Origins:
    """One for each sample's mask, and none for stereo, which needs no masks."""
    if task == 'stereo':
        return []
    in_folder = cache(read_origins)
    paths = map(masks.color_file if task == 'color' else masks.left_file, samples)
    return [in_folder(path.parent).get(path.stem) for path in paths if path]


def kinds_of(origins: Origins) -> dict[str, int]:
    return dict(Counter(origin.kind if origin else 'unknown' for origin in origins))


def cautions(
    samples: Sequence[Sample], origins: Origins, models: Sequence[ModelResult]
) -> Iterator[str]:
    if teachers := [origin for origin in origins if origin and origin.kind == 'model']:
        names = ', '.join(sorted({teacher.model_name or 'unnamed' for teacher in teachers}))
        yield (
            f"{len(teachers)} of the {len(origins)} labels are a model's predictions ({names}). "
            'The figures show agreement with that model, and not with the truth.'
        )
    for model in models:
        if any(teacher.model_sha256 == model.sha256 for teacher in teachers):
            yield f'The model {model.name} is scored against its own predictions.'
    splits = Counter(sample.split for sample in samples)
    if splits['train']:
        yield (
            f'{splits["train"]} of the {len(samples)} samples are in the train split. A model that '
            'was trained on them will do worse elsewhere.'
        )
    if splits['validation']:
        yield (
            f'{splits["validation"]} of the {len(samples)} samples are in the validation split. '
            'Training keeps the model that does best on them, so they flatter it.'
        )
    if len(models) > 1 and models[0].sha256 == models[1].sha256:
        yield 'The two models are the same. Name the new one with --model.'


def notes(
    task: Task, samples: Sequence[Sample], left_out: int, origins: Origins, masks: Masks
) -> Iterator[str]:
    if task == 'stereo':
        yield (
            "The truth is the L515's depth, where both event cameras look. Its noise, and any "
            'error in the calibration, count against the model.'
        )
    for kind, count in kinds_of(origins).items():
        if kind in _SOURCES:
            yield f'{count} of the {len(origins)} labels {_SOURCES[kind]}.'
    carried = sum(sample.name not in masks.event_files for sample in samples)
    if task == 'segmentation' and carried:
        yield (
            f"{carried} of the {len(samples)} labels are colour masks, carried over by the L515's "
            'depth. Any error in the calibration counts against the model.'
        )
    if left_out:
        lack = 'no right view or no L515 depth' if task == 'stereo' else 'no label'
        yield f'Left out, since they have {lack}: {left_out} of {left_out + len(samples)} samples.'
