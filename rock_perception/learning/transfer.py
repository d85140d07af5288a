"""The colour network's opinion, carried through the calibration onto the event images."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import StereoConfig
from rock_perception.datasets.folder import Dataset, Sample
from rock_perception.datasets.index import Split
from rock_perception.datasets.masks import write_event_mask
from rock_perception.errors import InputError
from rock_perception.inference.color import ColorSegmenter
from rock_perception.inference.stereo import StereoMatcher
from rock_perception.labelling.origin import Origin, read_origins, write_origins

SURE = 0.75  # a pixel that is less surely rock, and less surely not, is left unlabelled
LEAST_SURE_SHARE = 0.8  # of the pixels that the colour camera saw
LEAST_SEEN_SHARE = 0.1  # of the event image


def transfer_labels(
    dataset: Dataset, teacher: Path, stereo: StereoConfig, out: Path,
    progress: Callable[[float], object],
) -> None:  # fmt: skip
    """Write an event mask in `out/masks` for each sample that the teacher is confident about."""
    folder, origin = out / 'masks', Origin.of_model(teacher)
    if read_origins(folder):  # which are written last
        return
    segmenter, matcher = ColorSegmenter(str(teacher)), StereoMatcher(stereo)
    samples = teachable_samples(dataset)
    folder.mkdir(parents=True, exist_ok=True)
    chosen = []
    for done, sample in enumerate(samples, 1):
        chance = segmenter(sample.color()).rock_probability
        surface = confident_surface(sample.to_left(chance, _depth_m(sample, matcher)))
        if surface is not None:
            write_event_mask(folder / f'{sample.name}.png', surface)
            chosen.append(sample)
        progress(done / len(samples))
    for split in 'train', 'validation':
        if not any(sample.split == split for sample in chosen):
            tried = sum(sample.split == split for sample in samples)
            raise InputError(
                f'The colour network is confident about none of the {tried} samples in the {split} '
                'areas. Label some, run `train color`, and give its model to --color-model.'
            )
    write_origins(folder, {sample.name: origin for sample in chosen})


def teachable_samples(dataset: Dataset, split: Split | None = None) -> list[Sample]:
    samples = dataset.needed_samples(split)
    if found := [s for s in samples if s.has_color and (s.has_lidar or s.has_right)]:
        return found
    raise InputError(
        f'No {split or "usable"} sample has a colour picture, and depth from the L515 or from both '
        'event cameras. Record those areas with the L515 and both cameras on.'
    )


def confident_surface(rock_chance: np.ndarray) -> np.ndarray | None:
    """`Surface` codes, or None for a view with too much doubt. NaN is a pixel that was not seen."""
    surface = np.zeros(rock_chance.shape, np.uint8)
    surface[rock_chance >= SURE] = Surface.ROCK
    surface[rock_chance <= 1 - SURE] = Surface.OTHER
    seen = np.isfinite(rock_chance)
    if seen.mean() < LEAST_SEEN_SHARE or surface[seen].astype(bool).mean() < LEAST_SURE_SHARE:
        return None
    return surface


def _depth_m(sample: Sample, matcher: StereoMatcher) -> np.ndarray:
    if sample.has_lidar:
        return sample.lidar_depth_m()
    stacks = sample.stack('left'), sample.stack('right')
    return matcher(*stacks, sample.focal_px, sample.baseline_m).depth_m
