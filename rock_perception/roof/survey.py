"""Where a bit may go, and why it may not go elsewhere.

The network calls some steel rock, and makes the same mistake in view after view. So rock has to
be all but certain over a wide margin, and its cell has to pass each of `rules.py`.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rock_perception.config import RoofConfig
from rock_perception.roof.layers import CELL_M, DOT_M, Layers
from rock_perception.roof.plans import as_dots, distance_to, mean_around, most_in_cells
from rock_perception.roof.rules import Ground
from rock_perception.roof.seats import Seats
from rock_perception.roof.verdicts import Verdict
from rock_perception.roof.wires import NO_LATTICE, Lattice, distance_to_wires_m, find_lattice

MOST_DOUBT = 0.08  # where a pixel is SHARP_PIXEL_M or smaller; a larger one hides more, by its area
SHARP_PIXEL_M = 0.006
MOST_DOUBT_IN_OPENING = 0.14
AMPLE_DETAIL_EVENTS = 0.3  # where rock shows so much, a cable would show too
SAG_SIGMAS = 3.5  # of the height: mesh hangs under the rock, and so is mapped along the sightline


@dataclass(frozen=True, eq=False)
class Survey:
    layers: Layers
    seats: Seats
    now_ns: int
    pose_sigma_m: float
    hole_ground: np.ndarray  # for each dot, whether a hole there may be drilled
    risk: np.ndarray  # for each cell; it only ranks them
    verdicts: np.ndarray  # for each dot
    clearance_m: np.ndarray  # for each dot, from the side of the bit

    @cached_property
    def drillable_m(self) -> np.ndarray:
        """The x and y of every dot of open rock."""
        return self.layers.corner_m + (np.argwhere(self.verdicts == 0)[:, ::-1] + 0.5) * DOT_M

    def dot_at(self, place_m: np.ndarray) -> tuple[int, int]:
        x_m, y_m = place_m - self.layers.corner_m
        return int(y_m // DOT_M), int(x_m // DOT_M)

    def verdict_at(self, place_m: np.ndarray) -> Verdict:
        (row, column), (rows, columns) = self.dot_at(place_m), self.verdicts.shape
        inside = 0 <= row < rows and 0 <= column < columns
        return Verdict(self.verdicts[row, column]) if inside else Verdict.UNSEEN

    def on_roof(self, place_m: np.ndarray) -> np.ndarray:
        """From x and y to x, y and z."""
        at = (place_m - self.layers.corner_m) / CELL_M - 0.5
        return np.append(place_m, cv2.getRectSubPix(self.seats.height_m, (1, 1), tuple(at)))


def survey(
    layers: Layers, config: RoofConfig, now_ns: int, pose_sigma_m: float, fused: bool = True
) -> Survey:
    """One view alone is not `fused`."""
    ground = Ground(layers, config, now_ns, pose_sigma_m, fused)
    by_cell, suits_holes = _first_of(ground.rules_for_rock()), ground.suits_holes()
    matters = suits_holes.any() or not by_cell.all()  # the search is the dearest step
    lattice = find_lattice(layers.picture, as_dots(ground.bare)) if matters else NO_LATTICE
    if lattice.is_mesh and fused:
        wires_m = _distance_to_wires_m(ground, lattice)
        wired = wires_m < ground.bit_m + config.wire_clearance_m
        at_bit, room_m = _in_mesh(ground, wires_m)
    else:  # wires that cannot be placed may be anywhere
        wired = as_dots(lattice.may_be_mesh | ground.shows_mesh())
        at_bit, room_m = _open(ground, wired)
    verdicts = as_dots(by_cell)
    return Survey(
        layers, ground.seats, now_ns, pose_sigma_m,
        hole_ground=as_dots(suits_holes) & ~wired,
        risk=_risk(ground),
        verdicts=np.where(verdicts > 0, verdicts, _first_of(at_bit)),
        clearance_m=room_m - np.float32(config.bit_diameter_m / 2),
    )  # fmt: skip


def _open(ground: Ground, wired: np.ndarray) -> tuple[dict[Verdict, np.ndarray], np.ndarray]:
    """The rules for each dot, and its distance from all that is not surely rock."""
    most_doubt = MOST_DOUBT * ground.share / np.maximum(ground.pixel_m / SHARP_PIXEL_M, 1) ** 2
    doubtful = (ground.layers.doubt > as_dots(most_doubt)) | ~as_dots(ground.bare)
    room_m = DOT_M * distance_to(doubtful)
    too_close = room_m < ground.bit_m + ground.config.clearance_m / ground.share
    return {
        Verdict.NOT_ROCK: doubtful,
        Verdict.MESH: wired,
        Verdict.TOO_CLOSE: too_close,
    }, room_m


def _in_mesh(ground: Ground, wires_m: np.ndarray) -> tuple[dict[Verdict, np.ndarray], np.ndarray]:
    """Likewise, where the lattice says where the wires are."""
    doubt, rock, config = ground.layers.doubt, as_dots(ground.bare), ground.config
    doubtful, solid_m = doubt > MOST_DOUBT_IN_OPENING, DOT_M * distance_to(~rock)
    wires_m = np.minimum(wires_m, DOT_M * distance_to(doubtful) + DOT_M)
    return {
        Verdict.NOT_ROCK: doubtful | ~rock,
        Verdict.MESH: wires_m < ground.bit_m + config.wire_clearance_m,
        Verdict.TOO_CLOSE: solid_m < ground.bit_m + config.clearance_m,
    }, np.minimum(wires_m, solid_m)


def _distance_to_wires_m(ground: Ground, lattice: Lattice) -> np.ndarray:
    aside_m = SAG_SIGMAS * ground.seats.sigma_m[..., None] * ground.layers.sightline[..., :2]
    return distance_to_wires_m(lattice, ground.layers.doubt, as_dots(ground.bare), aside_m)


def _risk(ground: Ground) -> np.ndarray:
    seats, seen = ground.seats, ground.seen
    doubt = mean_around(most_in_cells(ground.layers.doubt), seen, 13)
    cables = mean_around(ground.cable_share, seen, 21)  # one goes on where the network loses it
    unseen_steel = np.sqrt(doubt / np.clip(ground.detail_events, 0.01, AMPLE_DETAIL_EVENTS))
    wrong_axis = seats.axis_sigma_deg**2 * (1 + seats.step_m / 0.01)
    return unseen_steel * (1 + cables / 0.005) * (1 + ground.run) * wrong_axis


def _first_of(rules: dict[Verdict, np.ndarray]) -> np.ndarray:
    verdicts = np.zeros(next(iter(rules.values())).shape, np.uint8)
    for verdict in sorted(rules, reverse=True):
        np.copyto(verdicts, np.uint8(verdict), where=rules[verdict])
    return verdicts
