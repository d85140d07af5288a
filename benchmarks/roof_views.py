"""What the pipeline, and SGBM on the same filtered events, make of a simulated roof."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from peers import sgbm_disparity, sgbm_image

from rock_perception.config import Config
from rock_perception.events.checks import Checks
from rock_perception.events.packet import SIDES
from rock_perception.pipeline import Pipeline, Result
from rock_perception.simulation.world import Truth

SCORED_TICKS = (10, 14, 17)
DURATION_S = 0.62


@dataclass(frozen=True)
class View:
    result: Result
    truth: Truth
    sgbm_m: np.ndarray
    focal_baseline: float

    @property
    def true_m(self):
        return np.where(self.truth.seen_by_both, self.truth.depth_m, np.nan)

    @property
    def error_px(self):
        return np.abs(self.result.depth.disparity_px - self.focal_baseline / self.true_m)


def views_of(world, ticks=SCORED_TICKS, config=None):
    """The rig is taken to be checked, as it is after its first second of motion."""
    pair = world.rectification
    pipeline, frames = Pipeline(config or Config(), pair, Checks()), deque(maxlen=2)
    focal_baseline, views = pair.left.camera.fx * pair.baseline_m, []
    results = (r for _, side, packet in world.packets() for r in pipeline.add(side, packet))
    for tick, result in enumerate(results):
        frames.append(result.frame)
        if tick in ticks:
            images = [sgbm_image([getattr(f, side).change for f in frames]) for side in SIDES]
            sgbm_m = focal_baseline / sgbm_disparity(*images, 64)
            views.append(View(result, world.truth(result.frame.stamp_ns), sgbm_m, focal_baseline))
    return views
