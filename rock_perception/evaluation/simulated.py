"""Scoring the bag that `process` made from a simulated recording."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

from rock_perception.evaluation.tallies import DepthTally, MaskTally
from rock_perception.recordings.conversions import pixels_of
from rock_perception.recordings.message_types import IMAGE, deserialize
from rock_perception.recordings.outputs import NAMESPACE
from rock_perception.report.summary import Score
from rock_perception.simulation.recording import TRUE_CLASSES, TRUE_DEPTH
from rock_perception.simulation.world import START_NS, World

WARM_UP_NS = 300_000_000  # the event stack needs this long to fill


def score_results(world: World, truth: Path, results: Path) -> list[Score]:
    masks, depths, pair = MaskTally(), DepthTally(), world.rectification
    for mask, classes in _paired(results, NAMESPACE + 'left/rock_mask', truth, TRUE_CLASSES):
        masks.add(mask, classes)
    for depth_m, true_m in _paired(results, NAMESPACE + 'left/depth', truth, TRUE_DEPTH):
        depths.add(depth_m, true_m, pair.left.camera.fx * pair.baseline_m)
    figures = masks.figures() | depths.figures()
    rows = (
        (
            'Mask accuracy',
            '{accuracy_1px:.1%}',
            'Pixels rightly called rock or not rock. Rock that touches steel may be either.',
        ),
        (
            'Not rock, called rock',
            '{not_rock_called_rock:.1%}',
            'The dangerous error: the share of steel and cable that was taken for rock.',
        ),
        ('Depth error', '{median_mm:.1f} mm', 'The median, against the simulated roof.'),
        (
            'Roof measured',
            '{within_1px:.1%}',
            'Of what both cameras see, the share with a depth that is right to a pixel.',
        ),
    )
    return [
        Score(name=name, value=value.format(**figures), meaning=meaning)
        for name, value, meaning in rows
    ]


def _paired(
    results: Path, topic: str, truth: Path, true_topic: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    true_images = _images(truth, true_topic)
    for stamp_ns, image in _images(results, topic):
        yield image, next(true for true_ns, true in true_images if true_ns == stamp_ns)


def _images(bag: Path, topic: str) -> Iterator[tuple[int, np.ndarray]]:
    with Reader(bag) as reader:
        for connection in (c for c in reader.connections if c.topic == topic):
            for _, stamp_ns, data in reader.messages([connection], start=START_NS + WARM_UP_NS):
                yield stamp_ns, pixels_of(deserialize(data, IMAGE))
