"""A scene as a drill meets it, straight from below: the truth against which sites are judged."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.classes import Surface

LARGEST_HOLE_M2 = 0.007
LEAST_SYMMETRY = 0.85  # a gap between crossing straps has less


@dataclass(frozen=True)
class RoofPlan:
    """The lowest thing over each texel. Like the scene, it is mirrored beyond its edges."""

    cell_m: float
    height_m: np.ndarray
    surface: np.ndarray
    holes_m: np.ndarray  # x, y, z and least width of each whole strap hole, open or not

    @classmethod
    def of_layers(cls, cell_m: float, heights_m: np.ndarray, surfaces: np.ndarray) -> 'RoofPlan':
        """From the `cell_m`, `height_m` and `surface` of a `Scene`."""
        lowest = (surfaces > 0).argmax(axis=0)[None]
        height_m, surface = (np.take_along_axis(a, lowest, 0)[0] for a in (heights_m, surfaces))
        holes_m = [
            (*(np.array([x, y]) - len(surface) / 2) * cell_m, height_m[row, column], width * cell_m)
            for index, layer in enumerate(surfaces)
            for x, y, width in _holes(layer, LARGEST_HOLE_M2 / cell_m**2)
            if lowest[0, row := round(y), column := round(x)] in (index, index + 1)
        ]
        return cls(cell_m, height_m, surface, np.reshape(holes_m, (-1, 4)))

    def at(self, layer: np.ndarray, x_m: np.ndarray, y_m: np.ndarray) -> np.ndarray:
        """The nearest texel of `height_m` or `surface`."""
        size = len(layer)
        row, column = (
            size - 1 - abs(np.rint(m / self.cell_m + size / 2) % (2 * size - 2) - (size - 1))
            for m in (y_m, x_m)
        )
        return layer[row.astype(int), column.astype(int)]

    def touches_steel(self, x_m: float, y_m: float, radius_m: float) -> bool:
        """Or cable, or anything else that is not rock."""
        dx_m, dy_m = _disc(radius_m)
        return bool((self.at(self.surface, x_m + dx_m, y_m + dy_m) != Surface.ROCK).any())

    def seat(self, x_m: float, y_m: float, radius_m: float) -> tuple[float, np.ndarray]:
        """The median height under a plate, and the unit normal there, which points upwards."""
        dx_m, dy_m = _disc(radius_m)
        heights_m = self.at(self.height_m, x_m + dx_m, y_m + dy_m)
        plane = np.column_stack([dx_m, dy_m, np.ones_like(dx_m)])
        normal = np.append(-np.linalg.lstsq(plane, heights_m, rcond=None)[0][:2], 1)
        return float(np.median(heights_m)), normal / np.linalg.norm(normal)


def _disc(radius_m: float) -> tuple[np.ndarray, np.ndarray]:
    dx_m, dy_m = np.meshgrid(*[np.linspace(-radius_m, radius_m, 21)] * 2)
    inside = np.hypot(dx_m, dy_m) <= radius_m
    return dx_m[inside], dy_m[inside]


def _holes(surface: np.ndarray, most_texels: float) -> list[tuple[float, float, float]]:
    """The centre and least width, in texels, of each opening that has only strap around it."""
    opening = np.isin(surface, (Surface.UNKNOWN, Surface.MESH)).view(np.uint8)
    _, labels, boxes, centres = cv2.connectedComponentsWithStats(opening, connectivity=4)
    holes = []
    for label, (left, top, width, height, area) in enumerate(boxes):
        on_border = not (left and top and max(left + width, top + height) < len(surface))
        if on_border or not 9 <= area <= most_texels:
            continue
        box = np.s_[top - 1 : top + height + 1, left - 1 : left + width + 1]
        inside = (labels[box] == label).view(np.uint8)
        rim = cv2.dilate(inside, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > inside
        symmetric = (inside & inside[::-1, ::-1]).sum() >= LEAST_SYMMETRY * area
        if symmetric and (surface[box][rim] == Surface.STRAP).all():
            # The variance across a disc is a sixteenth of its squared diameter.
            least_variance = np.linalg.eigvalsh(np.cov(np.nonzero(inside)))[0]
            holes.append((*centres[label], 4 * np.sqrt(least_variance)))
    return holes
