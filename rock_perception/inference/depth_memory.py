"""Depth, averaged with that of the last ticks along the picture's motion.

A view's error comes mostly from its pixels' unequal thresholds, and changes as the roof moves over
them. The memory only refines: a pixel has a depth if the newest view gives it one.
"""

from dataclasses import replace

import cv2
import numpy as np

from rock_perception.inference.past import Past
from rock_perception.inference.stereo import Depth

KEPT = 0.8  # of the past's weight, each tick
GATE_SIGMAS = 2.5  # a past that disagrees by more shows something else
BROAD_PX = 61  # at half size; a change this wide is the rig's own motion, and is followed at once
STRAY_PX = 0.5


class DepthMemory:
    def __init__(self) -> None:
        self._past = Past(stride=2)

    def add(self, depth: Depth, left_stack: np.ndarray, stamp_ns: int) -> Depth:
        """Take each tick's depth in turn. After a gap, it starts again."""
        half_sigma_px = depth.disparity_sigma_px[::2, ::2]
        known = np.isfinite(half_sigma_px)
        sigma_px = np.where(known, half_sigma_px, np.float32(1))
        new_px = np.where(known, depth.disparity_px[::2, ::2], np.float32(0))
        weight = known / sigma_px**2
        past_px, past_weight = self._past.recall(left_stack, stamp_ns)
        surprise_px = _local_part(new_px - past_px, np.minimum(weight, past_weight))
        disagreement = np.square(np.square(surprise_px / (GATE_SIGMAS * sigma_px)))
        past_weight *= known * (KEPT / (1 + disagreement))
        weight += past_weight
        step_px = -surprise_px * past_weight / (weight + 1e-9)
        self._past.keep(new_px + step_px, weight, stamp_ns)
        return _stepped(depth, step_px)


def _local_part(change_px: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """What is left of a change without that of its wide surroundings."""
    sampled = change_px[::4, ::4][weight[::4, ::4] > 0]
    change_px = change_px - (np.median(sampled) if len(sampled) else 0)
    weight = weight / np.square(1 + np.square(change_px / STRAY_PX))
    weighted, total = (cv2.blur(image, (BROAD_PX,) * 2) for image in (weight * change_px, weight))
    return change_px - weighted / (total + 1e-6)


def _stepped(depth: Depth, half_step_px: np.ndarray) -> Depth:
    height, width = depth.disparity_px.shape
    step_px = cv2.resize(half_step_px, None, fx=2, fy=2)[:height, :width]
    # A far, uncertain pixel must never be pushed past infinity.
    step_px = np.maximum(step_px, -0.5 * depth.disparity_px)
    return replace(depth, disparity_px=depth.disparity_px + step_px)
