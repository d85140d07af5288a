"""The probability of rock, averaged with that of the last ticks along the picture's motion.

A small network errs differently as the roof moves over its grid, so successive views vote. Unknown
stays unknown, and the newest view refuses by itself what it takes for steel.
"""

from dataclasses import replace

import numpy as np

from rock_perception.inference.past import Past
from rock_perception.inference.segmentation import Chances

KEPT = 0.7  # of the past's weight, each tick
MOST_RISE = 0.3  # over the newest view's probability


class MaskMemory:
    def __init__(self) -> None:
        self._past = Past(stride=1)

    def add(self, chances: Chances, left_stack: np.ndarray, stamp_ns: int) -> Chances:
        """Take each tick's chances in turn. After a gap, it starts again."""
        past, past_weight = self._past.recall(left_stack, stamp_ns)
        weight = 1 + KEPT * past_weight
        rock = past + (chances.rock - past) / weight
        self._past.keep(np.fmax(rock, 0), weight * np.isfinite(rock), stamp_ns)
        return replace(chances, rock=np.minimum(rock, chances.rock + MOST_RISE))
