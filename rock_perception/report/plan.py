"""The roof as a plan, seen from above, with its sites on it."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.geometry.transforms import moved
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.plans import as_dots
from rock_perception.roof.sites import Site
from rock_perception.roof.surface import FREE, PALETTE

BLANK = 242  # the page's light grey
DIMMED = 0.62  # where no bit may go


@dataclass(frozen=True, eq=False)
class Plan:
    """Places are in metres from the picture's top left corner, across and down."""

    picture: np.ndarray  # blue, green, red
    size_m: tuple[float, float]
    sites: list[tuple[Site, list[float]]]
    bolts: list[list[float]]
    gaps: list[list[float]]


def plan_of(mapper: RoofMapper) -> Plan | None:
    grid, listed = mapper.grid(), mapper.sites()
    if not grid.values.size:
        return None
    grid_from_frame = np.linalg.inv(grid.frame_from_grid)
    rows, columns = grid.values.shape
    colors = np.vstack([DIMMED * PALETTE[:, ::-1], [BLANK] * 3]).astype(np.uint8)
    picture = as_dots(colors[grid.classes])
    picture[grid.values == FREE] = 150, 220, 70

    def place(point_m: np.ndarray) -> list[float]:
        x_m, y_m, _ = moved(point_m, grid_from_frame)
        return [round(x_m, 4), round(rows * grid.cell_m - y_m, 4)]

    return Plan(
        cv2.flip(picture, 0),
        (columns * grid.cell_m, rows * grid.cell_m),
        [(site, place(site.position_m)) for site in listed.sites],
        [place(bolt_m) for bolt_m in listed.bolts_m],
        [place(gap_m) for gap_m in listed.gaps_m],
    )
