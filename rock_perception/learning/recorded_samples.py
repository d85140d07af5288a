"""Samples from a user's data set and masks."""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from rock_perception.datasets.folder import Dataset, Sample
from rock_perception.datasets.index import Split
from rock_perception.datasets.masks import Masks
from rock_perception.errors import InputError
from rock_perception.inference.activity import recently_active
from rock_perception.inference.color import at_working_size
from rock_perception.inference.segmentation import WIDEST_GAP_PX
from rock_perception.learning.samples import JUST_VISIBLE, ColorSample, EventSample, LazySample

NEEDS = {
    'color': 'a colour mask. Give the folder from `label` to --masks',
    'segmentation': 'an event mask, or a colour mask and L515 depth. Give --masks or --event-masks',
    'joint': 'a mask. Give --masks and --event-masks',
    'stereo': 'both event cameras and L515 depth. Record with the laser on',
}


@dataclass(frozen=True)
class LabelledData:
    dataset: Dataset
    masks: Masks

    def samples(self, task: str, split: Split) -> list[LazySample]:
        found: list[LazySample] = []
        for sample in self.dataset.samples(split):
            if task in ('color', 'joint') and self.masks.color_file(sample):
                found.append(partial(self._color, sample))
            if task in ('segmentation', 'joint') and self.masks.left_file(sample):
                found.append(partial(self._events, sample))
            if task == 'stereo' and sample.has_right and sample.has_lidar:
                found.append(partial(_stereo, sample))
        if not found:
            raise InputError(f'No sample in the {split} areas has {NEEDS[task]}.')
        return found

    def _color(self, sample: Sample) -> ColorSample:
        picture, surface = at_working_size(sample.color()), self.masks.of_color(sample)
        assert surface is not None
        size = picture.shape[1::-1]
        return ColorSample(
            picture, cv2.resize(surface, size, interpolation=cv2.INTER_NEAREST_EXACT)
        )

    def _events(self, sample: Sample) -> EventSample:
        stack, surface = sample.stack('left'), self.masks.of_left(sample)
        assert surface is not None
        return EventSample(stack, surface, _signal(stack), simulated=False)


def _stereo(sample: Sample) -> EventSample:
    left, right = sample.stack('left'), sample.stack('right')
    disparity_px = np.float32(sample.focal_px * sample.baseline_m) / sample.lidar_depth_m()
    unlabelled, measured = np.zeros(disparity_px.shape, np.uint8), np.isfinite(disparity_px)
    return EventSample(left, unlabelled, _signal(left), right, disparity_px, measured, False)


def _signal(stack: np.ndarray) -> np.ndarray:
    """`dataset` keeps only moments of motion, so wherever there are events, they show the roof."""
    return recently_active(stack, WIDEST_GAP_PX) * np.uint8(JUST_VISIBLE)
