"""Masks and depth on simulated roofs that no recipe trains on, beside SGBM on the same events."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from peers import sgbm_disparity, sgbm_image

from rock_perception.config import Config
from rock_perception.evaluation.tallies import DepthTally, MaskTally
from rock_perception.events.packet import SIDES
from rock_perception.pipeline import Pipeline
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, random_scenario
from rock_perception.simulation.world import World

ROOFS = 60
RANGES_M = ((1, 2.2), (2.2, 4), (4, 10))
SCORED_TICKS = (10, 14, 17)


def look_at(seed):
    """One moving rig's results at a few ticks, each with SGBM's depth and the truth."""
    world = World(random_scenario(seed).model_copy(update={'duration_s': 0.62, 'pause_s': 0}))
    pipeline, pair = Pipeline(Config(), world.rectification), world.rectification
    frames = [f for _, side, p in world.packets() for f in pipeline.accumulator.add(side, p)]
    focal_baseline, views = pair.left.camera.fx * pair.baseline_m, []
    for tick in SCORED_TICKS:
        images = [
            sgbm_image([getattr(f, side).change for f in frames[: tick + 1]]) for side in SIDES
        ]
        sgbm_m = focal_baseline / sgbm_disparity(*images, 64)
        views.append((pipeline.perceive(frames[tick]), sgbm_m, world.truth(frames[tick].stamp_ns)))
    return world.scenario.range_m, focal_baseline, views


def table(title, rows, names):
    print(
        f'\n| {title} | {" | ".join(f"`{name}`" for name in names)} |\n|{"---|" * (len(names) + 1)}'
    )
    for label, tally in rows:
        figures = tally.figures()
        cells = (f'{figures[name]:.{1 if name.endswith("mm") else 3}f}' for name in names)
        print(f'| {label} | {" | ".join(cells)} |')


if __name__ == '__main__':
    masks, ours, sgbm = defaultdict(MaskTally), defaultdict(DepthTally), defaultdict(DepthTally)
    roofs = dict.fromkeys(RANGES_M, 0)
    with ThreadPoolExecutor(2) as pool:
        for range_m, focal_baseline, views in pool.map(
            look_at, range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + ROOFS)
        ):
            band = next(band for band in RANGES_M if range_m <= band[1])
            roofs[band] += 1
            for result, sgbm_m, truth in views:
                true_m = np.where(truth.seen_by_both, truth.depth_m, np.nan)
                masks[band].add(result.segmentation.rock_mask, truth.surface)
                ours[band].add(result.depth.depth_m, true_m, focal_baseline)
                sgbm[band].add(sgbm_m, true_m, focal_baseline)
    labels = {band: f'{band[0]} to {band[1]} m' for band in RANGES_M}
    table(
        'Masks', [(f'{labels[band]}, {roofs[band]} roofs', masks[band]) for band in RANGES_M],
        ('accuracy_1px', 'recall', 'not_rock_called_rock', 'strap_called_rock', 'mesh_called_rock'),
    )  # fmt: skip
    methods = {'ours': ours, 'SGBM': sgbm}
    rows = [(f'{labels[b]}, {name}', methods[name][b]) for b in RANGES_M for name in methods]
    table('Depth', rows, ('median_mm', 'within_1px', 'gross', 'coverage'))
