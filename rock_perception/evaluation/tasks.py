"""For each network: how the product runs it, and what it is scored against."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from rock_perception.config import Config
from rock_perception.datasets.folder import Sample
from rock_perception.datasets.masks import Masks
from rock_perception.inference.color import ColorSegmenter
from rock_perception.inference.segmentation import Segmenter
from rock_perception.inference.stereo import StereoMatcher

Task = Literal['color', 'segmentation', 'stereo']
Predictor = Callable[[Sample], np.ndarray]  # `Surface` codes, or depth in metres with NaN


def configured_model(task: Task, config: Config) -> str:
    """Empty for the shipped one."""
    if task == 'stereo':
        return config.stereo.model
    return config.segmentation.color_model if task == 'color' else config.segmentation.model


def load_predictor(task: Task, model: str, config: Config) -> Predictor:
    if task == 'color':
        color_segmenter = ColorSegmenter(model, config.segmentation.color_threshold)
        return lambda sample: color_segmenter(sample.color()).classes
    if task == 'segmentation':
        segmenter = Segmenter(config.segmentation.model_copy(update={'model': model}))
        return lambda sample: segmenter(sample.stack('left')).classes
    matcher = StereoMatcher(config.stereo.model_copy(update={'model': model}))

    def depth_m(sample: Sample) -> np.ndarray:
        stacks = sample.stack('left'), sample.stack('right')
        return matcher(*stacks, sample.focal_px, sample.baseline_m).depth_m

    return depth_m


def truth_of(task: Task, sample: Sample, masks: Masks) -> np.ndarray | None:
    """None where not one pixel is known."""
    if task == 'stereo':
        true_m = _depth_seen_by_both(sample) if sample.has_lidar and sample.has_right else None
        return true_m if true_m is not None and np.isfinite(true_m).any() else None
    surface = masks.of_color(sample) if task == 'color' else masks.of_left(sample)
    return surface if surface is not None and surface.any() else None


def _depth_seen_by_both(sample: Sample) -> np.ndarray:
    """No model can match what lies outside the right camera's view."""
    true_m, in_right_view = sample.lidar_depth_m('left'), np.isfinite(sample.lidar_depth_m('right'))
    rows, columns = np.indices(true_m.shape)
    disparity_px = np.nan_to_num(sample.focal_px * sample.baseline_m / true_m)
    columns = np.rint(columns - disparity_px).astype(int)
    seen = (columns >= 0) & in_right_view[rows, np.maximum(columns, 0)]
    return np.where(seen, true_m, np.float32(np.nan))
