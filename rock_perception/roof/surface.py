"""The roof as others draw it: a coloured mesh, and a grid of where a bit may go."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rock_perception.classes import SURFACE_COLORS, Surface
from rock_perception.roof.layers import DOT_M, Layers
from rock_perception.roof.verdicts import UNDECIDED, Verdict

TALLEST_FACE_M = 0.15  # a greater drop is the edge of something that hangs, and has no face
LEAST_SHARE = 0.25  # of a cell, for what is not rock to give it its class
FREE, BLOCKED, UNKNOWN = 0, 100, -1
UNMAPPED = len(Surface)
PALETTE = np.array([list(bytes.fromhex(SURFACE_COLORS[each][1][1:])) for each in Surface], np.uint8)


@dataclass(frozen=True, eq=False)
class Mesh:
    frame_id: str
    vertices_m: np.ndarray  # (n, 3)
    classes: np.ndarray  # the Surface at each vertex
    faces: np.ndarray  # (m, 3) indices, anticlockwise from below

    @property
    def colors(self) -> np.ndarray:
        """(n, 3) rgb8."""
        return PALETTE[self.classes]

    def write_ply(self, path: Path) -> None:
        import trimesh  # it takes a third of a second, and a node never needs it

        mesh = trimesh.Trimesh(
            self.vertices_m, self.faces, vertex_colors=self.colors, process=False
        )
        mesh.export(path, file_type='ply')


@dataclass(frozen=True, eq=False)
class Grid:
    """As in an OccupancyGrid: rows go with y and columns with x, from the corner of the first."""

    frame_id: str
    frame_from_grid: np.ndarray  # 4x4; the grid lies at the roof's median height
    cell_m: float
    values: np.ndarray  # int8: FREE where the bit's centre may go, BLOCKED or UNKNOWN
    classes: np.ndarray  # the Surface of each of the map's cells, which are DOTS wide, or UNMAPPED


def surface_mesh(layers: Layers, frame_id: str, frame_from_map: np.ndarray, stride: int) -> Mesh:
    """With a vertex in every `stride`th cell each way."""
    known = layers.views[::stride, ::stride] > 0
    plans = np.broadcast_arrays(*layers.axes_m(), layers.height_m)
    points_m = np.column_stack([plan[::stride, ::stride][known] for plan in plans])
    classes = _classes_of(layers.classes[::stride, ::stride][known])
    index = np.where(known, np.cumsum(known).reshape(known.shape) - 1, -1)
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
    faces = faces[(faces >= 0).all(axis=1)]
    faces = faces[np.ptp(points_m[faces, 2], axis=1) <= TALLEST_FACE_M * stride]
    vertices_m = points_m @ frame_from_map[:3, :3].T + frame_from_map[:3, 3]
    return Mesh(frame_id, vertices_m, classes, faces)


def drillable_grid(
    layers: Layers, verdicts: np.ndarray, frame_id: str, frame_from_map: np.ndarray
) -> Grid:
    values = np.full(len(Verdict), BLOCKED, np.int8)
    values[list(UNDECIDED)], values[Verdict.DRILLABLE] = UNKNOWN, FREE
    heights_m, map_from_grid = layers.height_m[layers.views > 0], np.eye(4)
    map_from_grid[:3, 3] = *layers.corner_m, np.median(heights_m) if len(heights_m) else 0
    classes = np.where(layers.views > 0, _classes_of(layers.classes), UNMAPPED)
    return Grid(frame_id, frame_from_map @ map_from_grid, DOT_M, values[verdicts], classes)


def _classes_of(shares: np.ndarray) -> np.ndarray:
    not_rock = shares[..., Surface.STRAP :]
    return np.where(
        not_rock.sum(axis=-1) >= LEAST_SHARE,
        not_rock.argmax(axis=-1) + Surface.STRAP.value,
        shares[..., : Surface.STRAP].argmax(axis=-1),
    ).astype(np.uint8)
