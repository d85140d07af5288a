"""Each way in which the map can be fooled about a cell, as a rule of its own."""

from functools import cached_property

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.config import RoofConfig
from rock_perception.roof.layers import CELL_M, Layers
from rock_perception.roof.plans import (
    distance_to,
    in_cells,
    mean_around,
    most_in_cells,
    most_within,
)
from rock_perception.roof.seats import Seats
from rock_perception.roof.verdicts import Verdict

LEAST_VIEWS = 5
LEAST_SWAY_PX = 1.0  # across the motion, since an edge along it makes no events
GREATEST_RUN = 0.85  # of a sightline for each metre of rise: 40 degrees
GREATEST_HOLE_RUN = 1.0
BORDER_M = 0.05  # beyond the plate; the networks are least sure where their picture ends
LEAST_DETAIL_EVENTS = 0.03  # with less, depth is carried in from whatever is near
GREATEST_STEP_M = 0.04
COARSE_PIXEL_M = 0.0085  # beyond it, relief that would tip a plate goes unseen
MOST_MESH_SHARE = 0.05  # of the pixels within a quarter of a metre
MESH_REACH_M = 0.6  # a sheet goes on where the network loses it
MOST_CABLE_SHARE = 0.08  # of the pixels of nine cells
POSE_SIGMAS = 3.0
UNFUSED_SHARE = 0.65  # one view may have this much of the doubt, and its margins are wider by it
SOLID = [Surface.STRAP, Surface.PLATE, Surface.CABLE, Surface.OTHER]


class Ground:
    """What can be said of each cell, short of what the bit itself would touch."""

    def __init__(
        self, layers: Layers, config: RoofConfig, now_ns: int, pose_sigma_m: float, fused: bool
    ) -> None:
        self.layers, self.config, self.fused = layers, config, fused
        self.seats = Seats.of(layers, config.plate_size_m)
        self.seen = (layers.views > 0) & (most_in_cells((layers.looks == 0).view(np.uint8)) == 0)
        self.bare = self.seen & (layers.classes[..., SOLID].sum(axis=-1) < 0.3)
        self.run = np.hypot(layers.sightline[..., 0], layers.sightline[..., 1])
        self.pixel_m = mean_around(layers.sightline[..., 2], self.seen, 5)
        self.share = 1.0 if fused else UNFUSED_SHARE
        self.bit_m = config.bit_diameter_m / 2 + POSE_SIGMAS * pose_sigma_m  # how far it may reach
        self._plate_m = config.plate_size_m / 2 + POSE_SIGMAS * pose_sigma_m
        self._inside_m = distance_to(~self.seen) * CELL_M - config.plate_size_m / 2
        self._always = self._poorly_seen(now_ns) | self._poorly_seated(pose_sigma_m)

    def rules_for_rock(self) -> dict[Verdict, np.ndarray]:
        glimpsed = (self._inside_m < BORDER_M) | (self.run > GREATEST_RUN)
        # The air under it must have been in view too, or a cable there would be missed.
        glimpsed |= ~self._behind(self._inside_m > BORDER_M, self.config.hanging_depth_m)
        reach_m = max(self.bit_m + self.config.clearance_m / self.share, self._plate_m + CELL_M)
        return self._always | {
            Verdict.GLIMPSED: self._always[Verdict.GLIMPSED] | glimpsed,
            Verdict.CABLE: self._under_cable(reach_m),
            Verdict.FAINT: self.bare & (self.detail_events < LEAST_DETAIL_EVENTS),
            Verdict.UNEVEN: self.seats.step_m > GREATEST_STEP_M,
        }

    def suits_holes(self) -> np.ndarray:
        """A hole vouches for itself by its shape, and a strap is its own seat."""
        glimpsed = (self._inside_m < 0) | (self.run > GREATEST_HOLE_RUN)
        glimpsed |= ~self._behind(self.seen, self.config.hanging_depth_m)
        cable = self._under_cable(self._plate_m)
        return ~np.any([glimpsed, cable, *self._always.values()], axis=0)

    def shows_mesh(self) -> np.ndarray:
        """The fringe of a strap is often called mesh, and so is left out."""
        clear = distance_to(~self.bare) > 1.5
        share = mean_around(self.layers.classes[..., Surface.MESH], clear, 21)
        from_sheet = cv2.distanceTransform((share < MOST_MESH_SHARE).view(np.uint8), cv2.DIST_L2, 3)
        return from_sheet < MESH_REACH_M / CELL_M

    def _poorly_seen(self, now_ns: int) -> dict[Verdict, np.ndarray]:
        layers, config = self.layers, self.config
        u, v, uu, uv, vv = np.moveaxis(layers.track_px, -1, 0)
        uu, uv, vv = uu - u * u, uv - u * v, vv - v * v
        least_variance_px2 = (uu + vv) / 2 - np.hypot((uu - vv) / 2, uv)
        return {
            Verdict.UNSEEN: ~self.seen,
            Verdict.STALE: (layers.seen_ns > now_ns)
            | (now_ns - layers.seen_ns > config.max_age_s * 1e9),
            Verdict.CHANGING: most_within(layers.conflicts, config.plate_size_m / 2 / CELL_M) > 1,
            Verdict.GLIMPSED: -most_in_cells(-layers.looks) < (LEAST_VIEWS if self.fused else 1),
            Verdict.ONE_WAY: self.fused & (least_variance_px2 < LEAST_SWAY_PX**2),
        }

    def _poorly_seated(self, pose_sigma_m: float) -> dict[Verdict, np.ndarray]:
        seats, config = self.seats, self.config
        sigma_m = seats.sigma_m * np.maximum(self.pixel_m / COARSE_PIXEL_M, 1)
        sigma_m = np.hypot(sigma_m, pose_sigma_m)
        slope = np.hypot(seats.rise[..., 0], seats.rise[..., 1])
        return {
            Verdict.TOO_FAR: (sigma_m > config.max_height_sigma_m)
            | (seats.axis_sigma_deg > config.max_axis_sigma_deg),
            Verdict.STEEP: slope > np.tan(np.radians(config.max_slope_deg)),
        }

    @cached_property
    def detail_events(self) -> np.ndarray:
        """The usual contrast of the rock's fine texture."""
        picture = self.layers.picture
        detail = abs(cv2.blur(picture, (3, 3)) - cv2.blur(picture, (11, 11)))
        return mean_around(in_cells(detail), distance_to(~self.bare) > 2.5, 13)

    @cached_property
    def cable_share(self) -> np.ndarray:
        return self.layers.classes[..., Surface.CABLE] + self.layers.classes[..., Surface.OTHER]

    def _under_cable(self, reach_m: float) -> np.ndarray:
        """A thin cable takes the roof's depth, so it is mapped farther along the sightline."""
        share = np.minimum(cv2.blur(self.cable_share, (3, 3)), self.cable_share)
        cables = most_within((share > MOST_CABLE_SHARE).view(np.uint8), reach_m / CELL_M)
        drops_m = np.arange(self.config.hanging_depth_m / self.share, 0, -0.1)
        return np.any([cables, *(self._behind(cables, drop_m) for drop_m in drops_m)], axis=0)

    def _behind(self, chosen: np.ndarray, drop_m: float) -> np.ndarray:
        """What the cameras saw behind the air that is this far under each cell."""
        places, run = self._sightlines
        at = cv2.scaleAdd(run, drop_m / CELL_M, places)
        return cv2.remap(chosen.view(np.uint8), at, None, cv2.INTER_NEAREST) > 0

    @cached_property
    def _sightlines(self) -> tuple[np.ndarray, np.ndarray]:
        run = self.layers.sightline[..., :2].copy()
        if not self.fused and self.seen.any():  # down is not known, so it is square to the roof
            run += np.median(self.seats.rise[self.seen], axis=0)
        return np.dstack([*np.indices(self.seen.shape, np.float32)[::-1]]), run
