"""Where a bit may go, and why it may not go elsewhere.

The network calls some steel rock, and makes the same mistake in view after view. So rock has to
be all but certain over a wide margin, and each way of being fooled has a rule of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import RoofConfig
from rock_perception.roof.layers import CELL_M, DOT_M, Layers
from rock_perception.roof.plans import as_dots, distance_to, mean_around, most_in_cells, most_within
from rock_perception.roof.seats import Seats
from rock_perception.roof.verdicts import Verdict
from rock_perception.roof.wires import distance_to_wires_m, find_lattice

LEAST_VIEWS = 7
LEAST_SWAY_PX = 1.0  # across the motion, since an edge along it makes no events
GREATEST_RUN = 0.75  # of a sightline for each metre of rise: 37 degrees
GREATEST_HOLE_RUN = 1.0
ASIDE_SIGMAS = 0.5
BORDER_M = 0.05  # the networks are least sure where their picture ends
LEAST_DETAIL_EVENTS = 0.03  # with less, depth is carried in from whatever is near
GREATEST_STEP_M = 0.03
MOST_DOUBT = 0.08  # where a pixel is SHARP_PIXEL_M or smaller; a larger one hides more
SHARP_PIXEL_M = 0.006
UNFUSED_SHARE = 0.4  # of that doubt, which is all that one view may have
MOST_DOUBT_IN_OPENING = 0.2
MOST_MESH_SHARE = 0.012  # of the pixels within a quarter of a metre
SURE_MESH_SHARE, MESH_REACH_M = 0.08, 0.6  # a sheet goes on where the network loses it
MOST_CABLE_SHARE = 0.15
POSE_SIGMAS = 3.0
SOLID = [Surface.STRAP, Surface.PLATE, Surface.CABLE, Surface.OTHER]


@dataclass(frozen=True, eq=False)
class Survey:
    layers: Layers
    seats: Seats
    now_ns: int
    pose_sigma_m: float
    hole_ground: np.ndarray  # for each cell, whether a hole there may be drilled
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
    seats, margin_m = Seats.of(layers, config.plate_size_m), POSE_SIGMAS * pose_sigma_m
    seen = (layers.views > 0) & (most_in_cells((layers.looks == 0).view(np.uint8)) == 0)
    bare = seen & (layers.classes[..., SOLID].sum(axis=-1) < 0.3)
    lattice, rock = find_lattice(layers.picture, as_dots(bare)), as_dots(bare)
    meshed, run = lattice.is_mesh | _shows_mesh(layers, bare), _run(layers)
    bit_m, inside_m = (
        config.bit_diameter_m / 2,
        distance_to(~seen) * CELL_M - config.plate_size_m / 2,
    )

    rules = _poorly_seen(layers, seen, config, now_ns, fused) | _no_seat(seats, config)
    # A hole vouches for itself by its shape. But under mesh a wire may cross it unseen.
    no_hole = meshed | (inside_m < 0) | (run > GREATEST_HOLE_RUN)
    no_hole |= _under_cable(layers, bit_m + config.wire_clearance_m + margin_m, config)
    no_hole |= np.any([rule for why, rule in rules.items() if why is not Verdict.UNEVEN], axis=0)
    rules[Verdict.GLIMPSED] |= (inside_m < BORDER_M) | (run > GREATEST_RUN)
    rules[Verdict.CABLE] = _under_cable(layers, bit_m + config.clearance_m + margin_m, config)
    rules[Verdict.FAINT] = bare & _faint(layers, bare)

    if lattice.is_mesh and fused:
        doubtful = layers.doubt > MOST_DOUBT_IN_OPENING
        wires_m = np.minimum(
            distance_to_wires_m(lattice, layers.doubt, rock), DOT_M * distance_to(doubtful) + DOT_M
        )
        solid_m = DOT_M * distance_to(~rock) - bit_m
        clearance_m = np.minimum(wires_m - bit_m, solid_m)
        aside_m = as_dots(ASIDE_SIGMAS * seats.sigma_m * run)  # a wrong height moves the wires
        on_wire = wires_m < bit_m + config.wire_clearance_m + margin_m + aside_m
    else:
        pixel_m = np.maximum(mean_around(layers.sightline[..., 2], seen, 5), SHARP_PIXEL_M)
        most_doubt = MOST_DOUBT * (1 if fused else UNFUSED_SHARE) * SHARP_PIXEL_M / pixel_m
        doubtful = layers.doubt > as_dots(most_doubt)
        clearance_m = solid_m = DOT_M * distance_to(doubtful | ~rock) - bit_m
        on_wire = as_dots(meshed)
    too_close = solid_m < config.clearance_m + margin_m
    bit = {Verdict.NOT_ROCK: doubtful | ~rock, Verdict.MESH: on_wire, Verdict.TOO_CLOSE: too_close}
    ground = as_dots(_first_of(rules))
    verdicts = np.where(ground > 0, ground, _first_of(bit))
    nearby_doubt = mean_around(most_in_cells(layers.doubt), seen, 13)
    risk = np.sqrt(nearby_doubt) * seats.sigma_m * (1 + run) * (1 + seats.step_m / 0.01)
    return Survey(layers, seats, now_ns, pose_sigma_m, ~no_hole, risk, verdicts, clearance_m)


def _shows_mesh(layers: Layers, bare: np.ndarray) -> np.ndarray:
    share = mean_around(layers.classes[..., Surface.MESH], bare, 21)
    from_sheet = cv2.distanceTransform((share < SURE_MESH_SHARE).view(np.uint8), cv2.DIST_L2, 3)
    return (share > MOST_MESH_SHARE) | (from_sheet < MESH_REACH_M / CELL_M)


def _first_of(rules: dict[Verdict, np.ndarray]) -> np.ndarray:
    verdicts = np.zeros(next(iter(rules.values())).shape, np.uint8)
    for verdict in sorted(rules, reverse=True):
        np.copyto(verdicts, np.uint8(verdict), where=rules[verdict])
    return verdicts


def _run(layers: Layers) -> np.ndarray:
    return np.hypot(layers.sightline[..., 0], layers.sightline[..., 1])


def _poorly_seen(
    layers: Layers, seen: np.ndarray, config: RoofConfig, now_ns: int, fused: bool
) -> dict[Verdict, np.ndarray]:
    u, v, uu, uv, vv = np.moveaxis(layers.track_px, -1, 0)
    uu, uv, vv = uu - u * u, uv - u * v, vv - v * v
    least_variance_px2 = (uu + vv) / 2 - np.hypot((uu - vv) / 2, uv)
    plate = config.plate_size_m / 2 / CELL_M
    few_looks = -most_in_cells(-layers.looks) < (LEAST_VIEWS if fused else 1)
    return {
        Verdict.UNSEEN: ~seen,
        Verdict.STALE: abs(now_ns - layers.seen_ns) > config.max_age_s * 1e9,
        Verdict.CHANGING: most_within(layers.conflicts, plate) > 1,
        Verdict.GLIMPSED: few_looks,
        Verdict.ONE_WAY: fused & (least_variance_px2 < LEAST_SWAY_PX**2),
    }


def _faint(layers: Layers, bare: np.ndarray) -> np.ndarray:
    detail = abs(cv2.blur(layers.picture, (3, 3)) - cv2.blur(layers.picture, (11, 11)))
    detail = cv2.resize(detail, bare.shape[::-1], interpolation=cv2.INTER_AREA)
    return mean_around(detail, distance_to(~bare) > 2.5, 13) < LEAST_DETAIL_EVENTS


def _no_seat(seats: Seats, config: RoofConfig) -> dict[Verdict, np.ndarray]:
    steepest = np.tan(np.radians(config.max_slope_deg))
    return {
        Verdict.TOO_FAR: seats.sigma_m > config.max_height_sigma_m,
        Verdict.STEEP: np.hypot(seats.rise[..., 0], seats.rise[..., 1]) > steepest,
        Verdict.UNEVEN: seats.step_m > GREATEST_STEP_M,
    }


def _under_cable(layers: Layers, reach_m: float, config: RoofConfig) -> np.ndarray:
    """A thin cable takes the roof's depth, so it is mapped farther along the sightline."""
    cables = layers.classes[..., Surface.CABLE] + layers.classes[..., Surface.OTHER]
    cables = most_within((cables > MOST_CABLE_SHARE).view(np.uint8), reach_m / CELL_M)
    places = np.dstack(np.indices(cables.shape, np.float32)[::-1])
    shift, under = layers.sightline[..., :2] * np.float32(1 / CELL_M), cables.copy()
    for drop_m in np.arange(config.hanging_depth_m, 0, -0.1, dtype=np.float32):
        under |= cv2.remap(cables, places + drop_m * shift, None, cv2.INTER_NEAREST)
    return under > 0
