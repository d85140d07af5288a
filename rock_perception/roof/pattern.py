"""The bolts that are in the roof, and where the next ones belong."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from rock_perception.classes import Surface
from rock_perception.roof.layers import CELL_M, Layers

PLATE_AREAS_M2 = (0.004, 0.08)
TOLERANCE = 0.15  # of the spacing: how near a site must be to its place in the pattern


def find_bolts(layers: Layers) -> np.ndarray:
    """The x and y of each plate's middle."""
    plates = (layers.classes[..., Surface.PLATE] > 0.35) & (layers.views > 0)
    whole = cv2.morphologyEx(plates.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats(whole)
    areas_m2 = stats[1:, cv2.CC_STAT_AREA] * CELL_M**2
    chosen = (areas_m2 >= PLATE_AREAS_M2[0]) & (areas_m2 <= PLATE_AREAS_M2[1])
    return layers.corner_m + (centres[1:][chosen] + 0.5) * CELL_M


def wanted_places(layers: Layers, bolts_m: np.ndarray, spacing_m: float) -> np.ndarray:
    """The unbolted places that are one step from a bolt, along or across the rows.

    The step is short by the tolerance, so that no site on the pattern exceeds the spacing.
    """
    angle = _row_angle(layers, bolts_m, spacing_m)
    if angle is None:
        return np.empty((0, 2))
    angles = angle + np.arange(4) * np.pi / 2
    steps_m = (1 - TOLERANCE) * spacing_m * np.column_stack([np.cos(angles), np.sin(angles)])
    taken_m = bolts_m
    for place_m in (bolts_m[:, None] + steps_m).reshape(-1, 2):
        if cdist([place_m], taken_m).min() > spacing_m / 2:
            taken_m = np.vstack([taken_m, place_m])
    return taken_m[len(bolts_m) :]


def _row_angle(layers: Layers, bolts_m: np.ndarray, spacing_m: float) -> float | None:
    """Up to a quarter turn: from neighbouring bolts or, where there are none, from the straps."""
    places = bolts_m @ (1, 1j)
    directions = (places - places[:, None]).ravel()
    directions = directions[abs(abs(directions) / spacing_m - 0.9) < 0.3]
    if not len(directions):
        straps = cv2.GaussianBlur(layers.classes[..., Surface.STRAP], (0, 0), 1.5)
        directions = cv2.Scharr(straps, -1, 1, 0) + 1j * cv2.Scharr(straps, -1, 0, 1)
    agreed = (directions**4).sum()
    return float(np.angle(agreed) / 4) if agreed else None
