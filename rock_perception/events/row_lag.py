"""The offset between the cameras' clocks, finely but only if it is small, from their pictures.

A late camera sees the roof where it was, so its rows are off in proportion to the picture's
vertical speed. A knock puts them off at any speed, so only a change of speed tells the two apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rock_perception.events.windows import SECOND_NS

ROW_NOISE_PX = 0.035  # what averaging does not remove
SLACK_PX = 0.1  # the camera with the higher threshold trails by about this, at any speed
LEAST_SAMPLES = 6
SAMPLES_ALIKE = 4  # this many in a row share their errors


class RowSample(NamedTuple):
    down_px_s: float
    heading: float  # the downward share of the picture's speed
    rows_px: float


class RowLag(NamedTuple):
    """The offset that is still in the pictures."""

    offset_ns: float
    sigma_ns: float
    is_smooth: bool  # it shows from tick to tick too, which a knock at a change of speed does not


def fit_row_lag(history: Sequence[RowSample]) -> RowLag | None:
    if len(history) < LEAST_SAMPLES:
        return None
    samples = np.array(history)
    centred = samples - samples.mean(axis=0)
    causes, rows_px = centred[:, :2], centred[:, 2]
    alike, noise_px = max(SAMPLES_ALIKE, len(samples) / 8), ROW_NOISE_PX
    for _ in range(2):
        prior = np.diag([1e-6, alike * (noise_px / SLACK_PX) ** 2])
        spread = np.linalg.inv(causes.T @ causes + prior)
        factors = spread @ causes.T @ rows_px
        noise_px = max(np.std(rows_px - causes @ factors), ROW_NOISE_PX)
    steps = samples[2:] - samples[:-2]
    closer = abs(steps[:, 2] - steps[:, :2] @ factors) < abs(steps[:, 2])
    is_smooth = abs(steps[:, 0]) @ closer > 0.65 * abs(steps[:, 0]).sum()
    sigma_s = noise_px * np.sqrt(alike * spread[0, 0])
    return RowLag(-SECOND_NS * factors[0], SECOND_NS * sigma_s, bool(is_smooth))
