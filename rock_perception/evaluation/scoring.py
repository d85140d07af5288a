"""Models against a data set's labels: image by image, area by area, and pooled."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rock_perception.config import Config
from rock_perception.datasets.folder import Sample
from rock_perception.datasets.masks import Masks
from rock_perception.evaluation.tallies import DepthTally, Figures, MaskTally
from rock_perception.evaluation.tasks import (
    Predictor,
    Task,
    configured_model,
    load_predictor,
    truth_of,
)
from rock_perception.replay.ordered_pool import run_in_order


@dataclass(frozen=True)
class Scores:
    """Areas and the pool add up pixels, and do not average the images' figures."""

    images: dict[str, Figures]  # by the sample's name; one without a label is left out
    areas: dict[str, Figures]
    pooled: Figures


def score_model(
    task: Task,
    samples: Sequence[Sample],
    masks: Masks | None = None,
    *,
    model: str | Path | Predictor | None = None,
    config: Config | None = None,
    progress: Callable[[float], object] = lambda share: None,
) -> Scores:
    """Run a model as the product does, and score it. Stereo is scored against the L515's depth.

    `model` is an ONNX file, '' for the shipped one, or None for the one that `config` names.
    It may also be any function from a sample to its prediction, which threads can share.
    """
    config = config or Config()
    if not callable(model):
        chosen = configured_model(task, config) if model is None else str(model)
        model = load_predictor(task, chosen, config)
    return score_predictors(task, samples, masks or Masks(), [model], progress)[0]


def score_predictors(
    task: Task, samples: Sequence[Sample], masks: Masks, predictors: Sequence[Predictor],
    progress: Callable[[float], object],
) -> list[Scores]:  # fmt: skip
    """Several models on the very same pixels."""
    sheets = [_Sheet(DepthTally if task == 'stereo' else MaskTally) for _ in predictors]

    def tallies(sample: Sample) -> list[DepthTally | MaskTally]:
        truth = truth_of(task, sample, masks)
        return [] if truth is None else [_tally(task, sample, p(sample), truth) for p in predictors]

    with closing(run_in_order(partial(tallies, sample) for sample in samples)) as finished:
        for index, (sample, found) in enumerate(zip(samples, finished, strict=True), 1):
            for sheet, tally in zip(sheets, found, strict=False):
                sheet.add(sample, tally)
            progress(index / len(samples))
    return [sheet.scores() for sheet in sheets]


def _tally(
    task: Task, sample: Sample, predicted: np.ndarray, truth: np.ndarray
) -> DepthTally | MaskTally:
    if task == 'stereo':
        depths = DepthTally()
        depths.add(predicted, truth, sample.focal_px * sample.baseline_m)
        return depths
    masks = MaskTally()
    masks.add_classes(predicted, truth)
    return masks


class _Sheet:
    def __init__(self, new_tally: Callable[[], Any]) -> None:
        self._images: dict[str, Figures] = {}
        self._areas: dict[str, Any] = defaultdict(new_tally)
        self._pooled = new_tally()

    def add(self, sample: Sample, tally: DepthTally | MaskTally) -> None:
        self._images[sample.name] = tally.figures()
        self._areas[sample.area].include(tally)
        self._pooled.include(tally)

    def scores(self) -> Scores:
        areas = {name: tally.figures() for name, tally in self._areas.items()}
        return Scores(self._images, areas, self._pooled.figures())
