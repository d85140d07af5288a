"""How a bolt plate would sit at each cell, and how well that is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.roof.layers import CELL_M, Layers
from rock_perception.roof.plans import disc, mean_around, most_within
from rock_perception.roof.relief import Relief

# Depth smooths away relief that it cannot resolve. That error is the same in every view, so it does
# not average out, and it is greater on a roof that shows more relief.
LASTING_SHARE = 0.7  # of one view's standard deviation, on a roof of the usual relief
USUAL_RELIEF_M = 0.0046
RELIEF_POWER = 0.35
# The axis is off by the relief that stays unresolved, so it too is surer on a smooth roof. Fitted
# on simulated roofs, under a plate of 0.15 m.
AXIS_SIGMA_DEG, USUAL_SIGMA_M, USUAL_ROUGHNESS_M = 4.6, 0.01, 0.002
ROUGHNESS_POWER = 0.42
DOUBLING_STEP_M = 0.06  # a step is steeper than depth shows it


@dataclass(frozen=True)
class Seats:
    height_m: np.ndarray  # carried on a little way into unknown cells
    rise: np.ndarray  # of the plane under the plate, for each metre along x and along y
    step_m: np.ndarray  # the greatest departure from an even roof, within a plate's width
    sigma_m: np.ndarray  # of the height
    axis_sigma_deg: np.ndarray  # the root of the mean square of the axis's error

    @classmethod
    def of(cls, layers: Layers, plate_size_m: float) -> 'Seats':
        """Of no meaning where the plate would reach an unknown cell."""
        known, radius = layers.views > 0, plate_size_m / 2 / CELL_M + 0.1
        coarse_m = np.where(known, layers.height_m, mean_around(layers.height_m, known, 25))
        uneven_m, inner = _unevenness_m(coarse_m, known)
        relief = np.maximum(mean_around(uneven_m, inner, 81) / USUAL_RELIEF_M, 0.3)
        sigma_m = mean_around(np.sqrt(layers.variance_m2), known, 5)
        sigma_m *= LASTING_SHARE * relief**RELIEF_POWER
        fine = Relief.of(layers)
        axis_sigma_deg = AXIS_SIGMA_DEG * np.sqrt(sigma_m / USUAL_SIGMA_M)
        axis_sigma_deg *= (fine.roughness_m / USUAL_ROUGHNESS_M) ** ROUGHNESS_POWER
        height_m, step_m = coarse_m + fine.height_m, most_within(uneven_m * inner, 2 * radius)
        axis_sigma_deg *= 1 + (step_m / DOUBLING_STEP_M) ** 2
        passing = np.sqrt(1 + 1 / np.maximum(layers.views, 1))  # the noise that views average out
        return cls(
            height_m, _rise(height_m, radius), step_m, sigma_m * passing, axis_sigma_deg * passing
        )

    def axis(self, cell: tuple[int, int]) -> np.ndarray:
        """The unit normal, which points into the rock."""
        normal = np.append(-self.rise[cell], 1.0)
        return normal / np.linalg.norm(normal)


def _rise(height_m: np.ndarray, radius: float) -> np.ndarray:
    """Of the least-squares plane through a disc about each cell."""
    under = disc(radius)
    along_m = under * (np.arange(len(under), dtype=np.float32) - len(under) // 2) * CELL_M
    kernel = along_m / (along_m**2).sum()
    return np.dstack([cv2.filter2D(height_m, -1, each) for each in (kernel, kernel.T)])


def _unevenness_m(height_m: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The departure from an even roof, and the cells that are far enough inside to have one."""
    inner = most_within((~known).view(np.uint8), 6) == 0
    inner[:6] = inner[-6:] = inner[:, :6] = inner[:, -6:] = False
    relief_m = cv2.blur(height_m, (3, 3)) - cv2.blur(cv2.blur(height_m, (11, 11)), (11, 11))
    # Two blurs of a slope or an even arch differ by a constant, which the last term removes.
    return abs(relief_m - mean_around(relief_m, inner, 41)), inner
