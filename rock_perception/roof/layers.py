"""The map: a square of named layers over the x and y of its frame, which slides with the rig."""

from dataclasses import dataclass, replace

import numpy as np

from rock_perception.classes import Surface

CELL_M = 0.025  # depth resolves no finer
DOTS = 4  # along each side of a cell
DOT_M = CELL_M / DOTS  # about a pixel, for wires and the rims of holes
Box = tuple[slice, slice]  # rows and columns of cells


@dataclass(eq=False)
class Layers:
    """Rows go with y and columns with x. Means run over the latest views, and so forget."""

    corner: np.ndarray  # x and y of the first cell, counted in cells
    # For each cell:
    views: np.ndarray  # how many gave it a height; 0 where it is unknown
    height_m: np.ndarray
    variance_m2: np.ndarray  # of one view's height
    misfit: np.ndarray  # the mean weighted step up that the pictures ask for, and the mean weight
    conflicts: np.ndarray  # views in a row that gave quite another height
    seen_ns: np.ndarray
    classes: np.ndarray  # the share of its pixels that showed each Surface
    sightline: np.ndarray  # the mean run along x and y for each metre of rise, and a pixel's size
    track_px: np.ndarray  # means of u, v, uu, uv and vv: where in the picture it was seen
    # For each dot:
    looks: np.ndarray  # how many views gave it a class; those of a slow rig count for less
    doubt: np.ndarray  # the mean probability that it is not rock
    picture: np.ndarray  # log brightness, in events, less its surroundings

    @classmethod
    def empty(cls, cells: int) -> 'Layers':
        def plan(*depth: int, side: int = cells, dtype: type = np.float32) -> np.ndarray:
            return np.zeros((side, side, *depth), dtype)

        dots = cells * DOTS
        return cls(
            corner=np.full(2, -cells // 2, np.int64),
            views=plan(),
            height_m=plan(),
            variance_m2=plan(),
            misfit=plan(2),
            conflicts=plan(dtype=np.uint8),
            seen_ns=plan(dtype=np.int64),
            classes=plan(len(Surface)),
            sightline=plan(3),
            track_px=plan(5),
            looks=plan(side=dots),
            doubt=plan(side=dots),
            picture=plan(side=dots),
        )

    @property
    def corner_m(self) -> np.ndarray:
        return self.corner * CELL_M

    def plans(self) -> dict[str, np.ndarray]:
        return {name: plan for name, plan in vars(self).items() if name != 'corner'}

    def part(self, box: Box) -> 'Layers':
        """Some of the map. It shares its memory with the whole."""
        in_dots = tuple(slice(each.start * DOTS, each.stop * DOTS) for each in box)
        parts = {
            name: plan[box if len(plan) == len(self.views) else in_dots]
            for name, plan in self.plans().items()
        }
        return Layers(self.corner + np.array([box[1].start, box[0].start]), **parts)

    def centred_on(self, place_m: np.ndarray) -> 'Layers':
        """This map if the place is near its middle; otherwise a copy that has slid there."""
        cells = len(self.views)
        shift = np.rint(place_m / CELL_M - cells / 2 - self.corner).astype(np.int64)
        if abs(shift).max() <= cells // 10:
            return self
        slid = replace(Layers.empty(cells), corner=self.corner + shift)
        if abs(shift).max() < cells:
            old, new = (
                (slice(max(y, 0), cells + min(y, 0)), slice(max(x, 0), cells + min(x, 0)))
                for x, y in (shift, -shift)
            )
            for name, plan in slid.part(new).plans().items():
                plan[:] = getattr(self.part(old), name)
        return slid

    def axes_m(self) -> tuple[np.ndarray, np.ndarray]:
        """The x of each column's middle and the y of each row's, shaped to broadcast."""
        rows, columns = (np.arange(count) + 0.5 for count in self.views.shape)
        return (self.corner[0] + columns)[None] * CELL_M, (self.corner[1] + rows)[:, None] * CELL_M


def box_around(chosen: np.ndarray) -> Box | None:
    """The least box that holds every chosen cell."""
    rows, columns = (np.flatnonzero(chosen.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return None
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
