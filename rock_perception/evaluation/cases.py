"""The images on which a model did worst, as pictures in OpenCV's blue, green, red order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.datasets.folder import Sample
from rock_perception.datasets.masks import Masks
from rock_perception.evaluation.measures import measures_of
from rock_perception.evaluation.results import Evaluation
from rock_perception.evaluation.tallies import GROSS_SHARE, within_one_pixel
from rock_perception.evaluation.tasks import Predictor, Task, truth_of
from rock_perception.image_files import read_grey
from rock_perception.report.pictures import class_overlay, depth_picture, depth_span_m

CASES_A_GROUP = 4
WIDEST_PX = 640

# In the order of the kinds in `_mask_errors` and `_depth_errors`.
MASK_KEY = {
    'Unlabelled': '#202020', 'Rock, right': '#e4e8eb', 'Not rock, right': '#9aa4ad',
    'Rock, left unknown': '#56b4e9', 'Rock, called not rock': '#7b3294',
    'Not rock, called rock': '#d55e00',
}  # fmt: skip
DEPTH_KEY = {
    'No truth': '#202020', 'Within a pixel': '#e4e8eb', 'No depth': '#56b4e9',
    'Over a pixel off': '#e69f00', 'Over 10% off': '#b3190b',
}  # fmt: skip


@dataclass(frozen=True)
class Case:
    sample: Sample
    seen: np.ndarray
    truth: np.ndarray
    errors: list[np.ndarray]  # one for each model
    span_m: tuple[float, float] | None  # of the colours of `truth`, where that is depth


def worst_cases(
    evaluation: Evaluation, masks: Masks, predictors: Sequence[Predictor]
) -> dict[str, list[Case]]:
    """Groups by their titles. No image is shown twice."""
    groups, rest = {}, evaluation.samples
    for title, fault in _faults(evaluation):
        worst = sorted(filter(fault, rest), key=fault, reverse=True)[:CASES_A_GROUP]
        rest = [sample for sample in rest if sample not in worst]
        if worst:
            groups[title] = [_case(evaluation.task, sample, masks, predictors) for sample in worst]
    return groups


def _faults(evaluation: Evaluation) -> Iterator[tuple[str, Callable[[Sample], float]]]:
    """Each is 0 where there is nothing to show."""
    images, lead = evaluation.models[0].scores.images, measures_of(evaluation.task)[0]
    yield f'Lowest {lead.name.lower()}', lambda sample: 1 - images[sample.name][lead.key]
    if evaluation.task == 'stereo':
        yield 'Of the rest, most gross errors', lambda s: np.nan_to_num(images[s.name]['gross'])
    else:
        yield 'Of the rest, most wrongly called rock', lambda s: images[s.name]['false_positives']
    if len(evaluation.models) > 1:
        gains = evaluation.gains()
        yield 'Of the rest, farthest behind the other model', lambda s: max(0, -gains[s.name])


def _case(task: Task, sample: Sample, masks: Masks, predictors: Sequence[Predictor]) -> Case:
    truth, predictions = truth_of(task, sample, masks), [p(sample) for p in predictors]
    assert truth is not None
    if task == 'color':
        seen = cv2.cvtColor(sample.color(), cv2.COLOR_RGB2BGR)
    else:
        seen = cv2.cvtColor(read_grey(sample.file('left/events')), cv2.COLOR_GRAY2BGR)
    if task == 'stereo':
        span_m = depth_span_m(truth)
        errors = [_depth_errors(sample, depth_m, truth) for depth_m in predictions]
        return Case(sample, seen, depth_picture(truth, *span_m), errors, span_m)
    label = class_overlay(cv2.cvtColor(seen, cv2.COLOR_BGR2GRAY), truth)
    errors = [_small(_mask_errors(classes, truth)) for classes in predictions]
    return Case(sample, _small(seen), _small(label), errors, None)


def _mask_errors(classes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    called, rock = classes == Surface.ROCK, truth == Surface.ROCK
    kinds = [truth == Surface.UNKNOWN, rock & called, ~(rock | called), classes == 0, rock, called]
    return _painted(kinds, MASK_KEY)


def _depth_errors(sample: Sample, depth_m: np.ndarray, true_m: np.ndarray) -> np.ndarray:
    close = within_one_pixel(depth_m, true_m, sample.focal_px * sample.baseline_m)
    gross = np.abs(depth_m - true_m) > GROSS_SHARE * true_m
    return _painted([np.isnan(true_m), close, np.isnan(depth_m), ~gross, gross], DEPTH_KEY)


def _painted(kinds: Sequence[np.ndarray], key: dict[str, str]) -> np.ndarray:
    """Each pixel in the colour of the first kind that holds there."""
    palette = np.array([list(bytes.fromhex(color[1:]))[::-1] for color in key.values()], np.uint8)
    return palette[np.argmax(kinds, axis=0)]


def _small(picture: np.ndarray) -> np.ndarray:
    scale = min(1, WIDEST_PX / picture.shape[1])
    return cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
