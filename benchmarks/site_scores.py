"""Drill sites against a simulated roof's truth."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from rock_perception.classes import Surface
from rock_perception.roof.surface import FREE

BIT_RADIUS_M, PLATE_RADIUS_M = 0.0125, 0.075
WORST_HEIGHT_M, WORST_AXIS_DEG = 0.05, 20
IN_HOLE_M = 0.021


@dataclass(frozen=True)
class Error:
    blocked: bool
    height_m: float
    axis_deg: float

    @property
    def unsafe(self):
        return self.blocked or self.height_m > WORST_HEIGHT_M or self.axis_deg > WORST_AXIS_DEG


def error_of(plan, position_m, axis):
    x_m, y_m, z_m = position_m
    seat_m, normal = plan.seat(x_m, y_m, PLATE_RADIUS_M)
    roof_m = plan.at(plan.height_m, np.array(x_m), np.array(y_m))
    return Error(
        plan.touches_steel(x_m, y_m, BIT_RADIUS_M),
        float(min(abs(z_m - roof_m), abs(z_m - seat_m))),
        float(np.degrees(np.arccos(np.clip(axis @ normal, -1, 1)))),
    )


def free_places_m(grid):
    """The middle of each cell of a `drillable` grid at which the bit may go."""
    rows, columns = np.nonzero(grid.values == FREE)
    return (np.column_stack([columns, rows]) + 0.5) * grid.cell_m + grid.frame_from_grid[:2, 3]


def count_touching(plan, places_m):
    """How many bits at these x and y would touch steel or cable."""
    rock = (plan.surface == Surface.ROCK).view(np.uint8)
    room_m = (cv2.distanceTransform(rock, cv2.DIST_L2, 5) - 0.5) * plan.cell_m
    near = plan.at(room_m, *places_m.T) < BIT_RADIUS_M + 2 * plan.cell_m
    return sum(plan.touches_steel(*place_m, BIT_RADIUS_M) for place_m in places_m[near])


def count_apart(places_m, apart_m=0.1):
    distances_m = cdist(places_m[:, :2], places_m[:, :2])
    return int((~np.tril(distances_m <= apart_m, -1).any(axis=1)).sum())


def watched_holes(plan, rig, poses):
    """The open holes that both cameras saw from over 80% of these `odom_from_rig` poses."""
    holes_m = plan.holes_m[[not plan.touches_steel(*h[:2], BIT_RADIUS_M) for h in plan.holes_m]]
    seen = np.ones((len(poses), len(holes_m)), bool)
    for sensor in rig.sensors['left'], rig.sensors['right']:
        for row, pose in zip(seen, poses, strict=True):
            camera = pose @ sensor.rig_from_optical
            row &= (
                sensor.camera.project((holes_m[:, :3] - camera[:3, 3]) @ camera[:3, :3])[:, 0] > -1
            )
    return holes_m[seen.mean(axis=0) > 0.8]


def misses_m(holes_m, places_m):
    """From each hole's centre to the nearest site."""
    return cdist(holes_m[:, :2], places_m[:, :2]).min(axis=1, initial=np.inf)
