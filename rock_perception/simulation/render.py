"""Ray casting through a scene's layers, under one lamp that casts shadows and glints."""

from dataclasses import dataclass

import cv2
import numba
import numpy as np

from rock_perception.geometry.camera import Camera
from rock_perception.simulation.scene import Scene

STEPS_TO_SETTLE = 6
f32 = np.float32


@dataclass(frozen=True)
class Lamp:
    position_m: np.ndarray  # in the rig's frame
    fill: float  # the share of light that bounces off the walls into the shadows
    beam: float  # how quickly the light falls away from the lamp's axis
    sharpness: float  # of glints


class Viewer:
    """One camera. It remembers where each ray met each layer, so a small move needs one step.

    For each layer, `_plan` holds the x and y of each hit in texels, and `_heights_m` its z.
    """

    def __init__(self, scene: Scene, camera: Camera, rig_from_optical: np.ndarray) -> None:
        self.scene, self.camera, self.rig_from_optical = scene, camera, rig_from_optical
        self._rays = np.ascontiguousarray(camera.rays.transpose(2, 0, 1))
        self._heights_m = np.empty((len(scene.height_m), camera.height, camera.width), f32)
        self._plan = np.empty((len(scene.height_m), 2, camera.height, camera.width), f32)

    def aim(self, odom_from_rig: np.ndarray, nearby: bool = False) -> None:
        """Move the camera; `nearby` says that it is within a pixel or two of where it was."""
        scene, pose = self.scene, (odom_from_rig @ self.rig_from_optical).astype(f32)
        self._odom_from_rig, self._eye_m = odom_from_rig, pose[:3, 3].copy()
        self._runs = _runs(self._rays, pose)
        self._texels = np.array([1 / scene.cell_m, scene.height_m.shape[-1] / 2], f32)
        for field_m, heights_m, plan in zip(
            scene.height_m, self._heights_m, self._plan, strict=True
        ):
            if not nearby:
                heights_m[:] = field_m[::16, ::16].mean()
            for _ in range(1 if nearby else STEPS_TO_SETTLE):
                _follow(self._runs, self._eye_m, heights_m, self._texels, plan)
                heights_m[:] = _look_up(field_m, plan)
            _follow(self._runs, self._eye_m, heights_m, self._texels, plan)

    def brightness(self, lamp: Lamp, materials: np.ndarray | None = None) -> np.ndarray:
        """About the albedo, for a surface that faces the lamp from a metre away."""
        scene, rig = self.scene, self._odom_from_rig
        lamp_m, axis = f32(rig[:3] @ [*lamp.position_m, 1]), f32(rig[:3, 0])
        look = np.array([lamp.fill, lamp.beam, lamp.sharpness], f32)
        image, crossing = np.zeros_like(self._heights_m[0]), np.empty_like(self._plan[0])
        for k, material in reversed(
            list(enumerate(scene.material if materials is None else materials))
        ):
            plan, heights_m, lit = self._plan[k], self._heights_m[k], np.ones_like(image)
            for below in range(k):
                _toward_lamp(
                    plan, heights_m, self._heights_m[below], lamp_m, self._texels, crossing
                )
                lit -= lit * _look_up(scene.cover[below], crossing)
            cover = (
                _look_up(scene.cover[k], plan) if k + 1 < len(scene.cover) else np.ones_like(image)
            )
            _shade(
                self._runs,
                self._eye_m,
                heights_m,
                _look_up(material, plan),
                lit,
                cover,
                lamp_m,
                axis,
                look,
                image,
            )
        return image

    def truth(self) -> tuple[np.ndarray, np.ndarray]:
        """The depth in metres, and the `Surface`, at the centre of each pixel."""
        layers = zip(self.scene.surface, self._plan, strict=True)
        surfaces = np.stack(
            [_look_up(surface, plan, cv2.INTER_NEAREST) for surface, plan in layers]
        )
        lowest = (surfaces > 0).argmax(axis=0)[None]
        height_m, surface = (
            np.take_along_axis(a, lowest, 0)[0] for a in (self._heights_m, surfaces)
        )
        return (height_m - self._eye_m[2]) * self._runs[2], surface


def _look_up(field: np.ndarray, plan: np.ndarray, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.remap(field, plan[0], plan[1], method, borderMode=cv2.BORDER_REFLECT_101)


_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')


@_kernel
def _runs(rays: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Each ray's run along x and y of odom, and its depth, for each metre that it rises."""
    x, y = rays[0].ravel(), rays[1].ravel()
    runs = np.empty((3, len(x)), f32)
    (xx, xy, xz, _), (yx, yy, yz, _), (zx, zy, zz, _) = pose[0], pose[1], pose[2]
    for i in range(len(x)):
        per_rise = f32(1) / max(zx * x[i] + zy * y[i] + zz, f32(0.02))
        runs[0, i] = (xx * x[i] + xy * y[i] + xz) * per_rise
        runs[1, i] = (yx * x[i] + yy * y[i] + yz) * per_rise
        runs[2, i] = per_rise
    return runs.reshape(rays.shape)


@_kernel
def _follow(
    runs: np.ndarray, eye_m: np.ndarray, heights_m: np.ndarray, texels: np.ndarray, plan: np.ndarray
) -> None:
    """Where each ray is on the plan when it has reached its height."""
    (scale, middle), z, eye_z = texels, heights_m.ravel(), eye_m[2]
    for axis in range(2):
        run, place, start = runs[axis].ravel(), plan[axis].ravel(), eye_m[axis]
        for i in range(len(z)):
            place[i] = (start + (z[i] - eye_z) * run[i]) * scale + middle


@_kernel
def _toward_lamp(
    plan: np.ndarray, heights_m: np.ndarray, lower_m: np.ndarray, lamp_m: np.ndarray,
    texels: np.ndarray, crossing: np.ndarray,
) -> None:  # fmt: skip
    """Where the light for each hit passes through a lower layer."""
    z, lower, lamp_z = heights_m.ravel(), lower_m.ravel(), lamp_m[2]
    for axis in range(2):
        hit, place, lamp = (
            plan[axis].ravel(),
            crossing[axis].ravel(),
            lamp_m[axis] * texels[0] + texels[1],
        )
        for i in range(len(z)):
            place[i] = hit[i] + (lamp - hit[i]) * (z[i] - lower[i]) / (z[i] - lamp_z)


@_kernel
def _shade(
    runs: np.ndarray, eye_m: np.ndarray, heights_m: np.ndarray,
    material: np.ndarray, lit: np.ndarray, cover: np.ndarray,
    lamp_m: np.ndarray, axis: np.ndarray, look: np.ndarray, image: np.ndarray,
) -> None:  # fmt: skip
    """Paint one layer over those behind it."""
    run_x, run_y, z, texel = runs[0].ravel(), runs[1].ravel(), heights_m.ravel(), material.ravel()
    unshaded, solid, pixel, one = lit.ravel(), cover.ravel(), image.ravel(), f32(1)
    (from_x, from_y, from_z), eye_z = lamp_m - eye_m, eye_m[2]
    (axis_x, axis_y, axis_z), (fill, beam, sharpness) = axis, look
    for i in range(len(z)):
        albedo, gloss, nx, ny = texel[4 * i], texel[4 * i + 1], texel[4 * i + 2], texel[4 * i + 3]
        rise = z[i] - eye_z
        lx, ly, lz = from_x - rise * run_x[i], from_y - rise * run_y[i], from_z - rise
        nearness = one / (lx * lx + ly * ly + lz * lz)
        facing = max(
            (nx * lx + ny * ly - lz) * np.sqrt(nearness / (nx * nx + ny * ny + one)), f32(0)
        )
        # A glint is where the surface's slope is halfway between the slopes of the two rays.
        off_x, off_y = nx + f32(0.5) * (run_x[i] + lx / lz), ny + f32(0.5) * (run_y[i] + ly / lz)
        glint = one / (one + sharpness * (off_x * off_x + off_y * off_y))
        along = lx * axis_x + ly * axis_y + lz * axis_z
        light = nearness / (one + beam * (one - along * along * nearness))
        direct = unshaded[i] * (albedo * facing + gloss * glint * glint)
        pixel[i] += solid[i] * (light * (fill * albedo + (one - fill) * direct) - pixel[i])
