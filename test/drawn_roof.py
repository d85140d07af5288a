"""A roof whose every measure is known, and the views that flawless networks would give of it."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from small_recordings import START_NS

from rock_perception.classes import Surface
from rock_perception.events.stack import CHANNELS
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.transforms import rigid_motion
from rock_perception.roof.mapper import RoofMapper
from rock_perception.roof.view import View

CAMERA = Camera(300, 240, 240.0, 240.0, 149.5, 119.5)
BASELINE_M, WAVELENGTH_M = 0.1, 0.4
TICK_NS = 100_000_000  # every third one, which is all that the map takes
HEIGHT_M, STRAP_Y_M, HALF_WIDTH_M, HOLE_RADIUS_M = 1.2, 0.2, 0.06, 0.02
HOLES_M = np.array([[-0.2513, STRAP_Y_M], [0.1021, STRAP_Y_M]])
RIG_FROM_CAMERA = rigid_motion(
    Rotation.from_quat([-0.5, 0.5, -0.5, 0.5]).as_matrix(), np.array([0.02, 0.06, 0.04])
)
_TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).normal(0, 4, (512, 512)).astype(np.float32), (0, 0), 2
)


def strap(x_m, y_m):
    from_hole_m = np.min([np.hypot(x_m - x, y_m - y) for x, y in HOLES_M], axis=0)
    return np.minimum(HALF_WIDTH_M - abs(y_m - STRAP_Y_M), from_hole_m - HOLE_RADIUS_M)


def square(middle_m, half_m):
    return lambda x_m, y_m: half_m - np.maximum(abs(x_m - middle_m[0]), abs(y_m - middle_m[1]))


def wires(x_m, y_m):
    """At every multiple of 0.1 m."""
    return 0.003 - np.minimum(*(abs((m + 0.05) % 0.1 - 0.05) for m in (x_m, y_m)))


def swaying(tick):
    return np.array([0.05 * np.cos(0.45 * tick), 0.05 * np.sin(0.45 * tick), 0.0])


@dataclass
class DrawnRoof:
    """Each piece of steel is a function of x and y that says how far inside it they are."""

    steel: dict = field(default_factory=lambda: {strap: Surface.STRAP})
    curvature: float = 0.0  # of the arch across y
    ripple_m: float = 0.0  # of waves across y that the pictures show, and depth smooths away
    sag_m: float = 0.0  # of the steel under the rock, which depth does not show either
    tilt_deg: float = 0.0
    path: object = swaying
    tick: int = 0

    def height_m(self, y_m):
        return HEIGHT_M - self.curvature * y_m**2 / 2

    def ripples_m(self, y_m):
        return self.ripple_m * np.sin(2 * np.pi * y_m / WAVELENGTH_M)

    def view(self, **changes):
        """The next one."""
        self.tick += 1
        turn = Rotation.from_euler('x', self.tilt_deg, degrees=True).as_matrix()
        pose = rigid_motion(turn, self.path(self.tick))
        rays, depth_m = CAMERA.rays @ np.float32(turn.T), np.float32(HEIGHT_M)
        eye_x, eye_y, eye_z = np.float32(pose[:3, 3])
        for _ in range(8 if self.curvature else 1):
            depth_m = (self.height_m(eye_y + depth_m * rays[..., 1]) - eye_z) / rays[..., 2]
        x_m, y_m = eye_x + depth_m * rays[..., 0], eye_y + depth_m * rays[..., 1]
        picture = cv2.remap(_TEXTURE, 200 * x_m, 200 * y_m, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        x_m, y_m = x_m - self.sag_m * rays[..., 0], y_m - self.sag_m * rays[..., 1]
        rock, classes = np.ones_like(x_m), np.full(x_m.shape, Surface.ROCK, np.uint8)
        for inside_m, surface in self.steel.items():
            cover = np.clip(0.5 + inside_m(x_m, y_m) / 0.006, 0, 1).astype(np.float32)
            rock, picture = rock * (1 - cover), picture + cover * (4 - picture)
            classes[cover > 0.3] = surface
        stacks = (
            np.repeat(np.int8(10 * each)[None], CHANNELS, axis=0)
            for each in (picture, from_the_right(picture, depth_m + self.ripples_m(y_m)))
        )
        view = View(
            START_NS + self.tick * TICK_NS, True, CAMERA, RIG_FROM_CAMERA, pose, depth_m,
            np.full_like(depth_m, 0.006), 0.995 * rock, classes, *stacks, BASELINE_M,
        )  # fmt: skip
        return replace(view, **changes)

    def show(self, mapper=None, views=20, **changes):
        mapper = mapper or RoofMapper()
        for _ in range(views):
            mapper.add(self.view(**changes))
        return mapper

    def parked(self, **changes):
        """The next view of a rig that stands where it last was, and so sees nothing."""
        here = self.path(self.tick)
        self.path = lambda _: here
        return self.view(**unseen() | changes)


def from_the_right(picture, depth_m):
    rows, columns = np.indices(picture.shape, np.float32)
    disparity_px = np.float32(CAMERA.fx * BASELINE_M) / depth_m
    at_px = cv2.remap(disparity_px, columns + disparity_px, rows, cv2.INTER_LINEAR)
    return cv2.remap(picture, columns + at_px, rows, cv2.INTER_LINEAR)


def unseen():
    blank = np.full(CAMERA.size[::-1], np.nan, np.float32)
    classes = np.zeros(blank.shape, np.uint8)
    return {'depth_m': blank, 'sigma_m': blank, 'rock_probability': blank, 'classes': classes}
