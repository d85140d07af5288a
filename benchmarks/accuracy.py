"""Masks, depth and confidence on simulated roofs that no recipe trains on, beside SGBM.

Give it a folder, and it also draws the confidence plot and the worst views there.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from confidence import ConfidenceTally
from roof_views import DURATION_S, views_of
from tables import chosen, print_table

from rock_perception.evaluation.tallies import DepthTally, MaskTally
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, random_scenario
from rock_perception.simulation.world import World

ROOFS = 60
RANGES_M = ((1, 2.2), (2.2, 4), (4, 10))
MASK_FIGURES = (
    'accuracy_1px', 'recall', 'not_rock_called_rock',
    'strap_called_rock', 'mesh_called_rock', 'cable_called_rock',
)  # fmt: skip
DEPTH_FIGURES = 'median_mm', 'within_1px', 'gross', 'coverage'
WORST_VIEWS = 6


def mistakes(view):
    """The steady picture, with steel that was called rock in red, and missed rock in blue."""
    grey = np.clip(128 + 4.0 * view.result.frame.left.stack[6], 0, 255).astype(np.uint8)
    called, surface = view.result.segmentation.rock_mask > 0, view.truth.surface
    marked = np.dstack([grey] * 3)
    marked[called & (surface > 1)] = 0, 0, 255
    marked[~called & (surface == 1)] //= np.uint8([1, 2, 2])
    picture = cv2.resize(np.vstack([np.dstack([grey] * 3), marked]), (346, 520))
    return np.mean(called & (surface > 1)), picture


if __name__ == '__main__':
    masks, ours, sgbm = defaultdict(MaskTally), defaultdict(DepthTally), defaultdict(DepthTally)
    roofs, confidence, pictures = dict.fromkeys(RANGES_M, 0), ConfidenceTally(), []
    for seed in range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + ROOFS):
        scenario = random_scenario(seed).model_copy(update={'duration_s': DURATION_S, 'pause_s': 0})
        band = next(band for band in RANGES_M if scenario.range_m <= band[1])
        roofs[band] += 1
        for view in views_of(World(scenario)):
            masks[band].add(view.result.segmentation.rock_mask, view.truth.surface)
            ours[band].add(view.result.depth.depth_m, view.true_m, view.focal_baseline)
            sgbm[band].add(view.sgbm_m, view.true_m, view.focal_baseline)
            confidence.add(view)
        pictures.append(mistakes(view))
    labels = {band: f'{band[0]} to {band[1]} m' for band in RANGES_M}
    print_table(
        'Masks',
        [(f'{labels[b]}, {roofs[b]} roofs', chosen(masks[b], *MASK_FIGURES)) for b in RANGES_M],
    )
    print_table(
        'Depth',
        [
            (f'{labels[band]}, {name}', chosen(tallies[band], *DEPTH_FIGURES))
            for band in RANGES_M
            for name, tallies in (('ours', ours), ('SGBM', sgbm))
        ],
    )
    for folder in map(Path, sys.argv[1:]):
        confidence.plot(folder / 'confidence.png')
        worst = sorted(pictures, key=lambda pair: -pair[0])[:WORST_VIEWS]
        cv2.imwrite(str(folder / 'worst.jpg'), np.hstack([picture for _, picture in worst]))
