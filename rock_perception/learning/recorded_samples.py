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
    'color': 'a colour mask. Label some, and give the folder from `label` to --masks',
    'segmentation': 'an event mask, or a colour mask and L515 depth. Give --masks or --event-masks',
    'stereo': 'both event cameras and L515 depth. Record with the laser on',
}


@dataclass(frozen=True)
class LabelledData:
    dataset: Dataset
    masks: Masks

    def samples(self, task: str, split: Split) -> list[LazySample]:
        """Each mask is read once here, so that a bad one is found before the run and not in it."""
        if task == 'joint':
            return self.samples('color', split) + self.samples('segmentation', split)
        samples = self.dataset.needed_samples(split)
        found: list[LazySample]
        if task == 'stereo':
            found = [partial(_stereo, s) for s in samples if s.has_right and s.has_lidar]
        elif task == 'color':
            found = [partial(self._color, s) for s in samples if self.masks.of_color(s) is not None]
        else:
            found = [partial(self._events, s) for s in samples if self.masks.of_left(s) is not None]
        if not found:
            raise InputError(
                f'None of the {len(samples)} samples in the {split} areas, such as '
                f'{samples[0].name}, has {NEEDS[task]}.'
            )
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
