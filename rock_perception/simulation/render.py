"""Ray casting through a scene's layers, under one lamp that casts shadows and glints."""

from dataclasses import dataclass

import numba
import numpy as np

from rock_perception.geometry.camera import Camera
from rock_perception.simulation.scene import Scene

STEPS_TO_SETTLE = 8
f32 = np.float32


@dataclass(frozen=True)
class Lamp:
    position_m: np.ndarray  # in the rig's frame
    fill: float  # the share of light that bounces off the walls into the shadows
    beam: float  # how quickly the light falls away from the lamp's axis
    sharpness: float  # of glints


class Viewer:
    """One camera. It remembers where each ray met each layer, so a small move needs one step."""

    def __init__(self, scene: Scene, camera: Camera, rig_from_optical: np.ndarray) -> None:
        self.scene, self.camera, self.rig_from_optical = scene, camera, rig_from_optical
        self._hit_m = np.empty((camera.height, camera.width, len(scene.height_m)), f32)

    def aim(self, odom_from_rig: np.ndarray, nearby: bool = False) -> None:
        """Move the camera; `nearby` says that it is within a pixel or two of where it was."""
        self._odom_from_rig = odom_from_rig
        self._pose = f32(odom_from_rig @ self.rig_from_optical)
        scene = self.scene
        if not nearby:
            self._hit_m[:] = scene.height_m[:, ::16, ::16].mean(axis=(1, 2))
        for _ in range(1 if nearby else STEPS_TO_SETTLE):
            _step(self.camera.rays, self._pose, scene.height_m, f32(1 / scene.cell_m), self._hit_m)

    def brightness(self, lamp: Lamp, material: np.ndarray | None = None) -> np.ndarray:
        """About the albedo, for a surface that faces the lamp from a metre away."""
        scene, rig = self.scene, self._odom_from_rig
        light = f32([*rig[:3] @ [*lamp.position_m, 1], *rig[:3, 0], lamp.fill, lamp.beam, lamp.sharpness])
        image = np.empty(self._hit_m.shape[:2], f32)
        _shade(
            self.camera.rays, self._pose, self._hit_m, scene.cover,
            scene.material if material is None else material, f32(1 / scene.cell_m), light, image,
        )  # fmt: skip
        return image

    def truth(self) -> tuple[np.ndarray, np.ndarray]:
        """The depth in metres, and the `Surface`, at the centre of each pixel."""
        depth_m = np.empty(self._hit_m.shape[:2], f32)
        surface = np.empty(depth_m.shape, np.uint8)
        scale = f32(1 / self.scene.cell_m)
        _identify(self.camera.rays, self._pose, self._hit_m, self.scene.surface, scale, depth_m, surface)
        return depth_m, surface


@numba.njit(inline='always')
def _direction(rays: np.ndarray, pose: np.ndarray, v: int, u: int) -> tuple[float, float, float]:
    """A ray's run along x and y of odom, and its depth, for each metre that it rises."""
    x, y = rays[v, u, 0], rays[v, u, 1]
    per_rise = f32(1) / max(pose[2, 0] * x + pose[2, 1] * y + pose[2, 2], f32(0.02))
    run_x = (pose[0, 0] * x + pose[0, 1] * y + pose[0, 2]) * per_rise
    return run_x, (pose[1, 0] * x + pose[1, 1] * y + pose[1, 2]) * per_rise, per_rise


@numba.njit(inline='always')
def _texel(place_m: float, scale: float, size: int) -> tuple[int, float]:
    """A texel's index and the fraction beyond it, mirrored at the canvas's edges."""
    last = f32(size - 1.001)
    at = place_m * scale + f32(size / 2)
    if not f32(0) <= at <= last:
        at = min(abs(at - f32(2) * last * np.rint(at / (f32(2) * last))), last)
    index = np.uint32(at)
    return index, at - f32(index)


@numba.njit(inline='always')
def _between(a: float, b: float, c: float, d: float, right: float, down: float) -> float:
    upper = a + right * (b - a)
    return upper + down * (c + right * (d - c) - upper)


@numba.njit(inline='always')
def _sample(fields: np.ndarray, k: int, x_m: float, y_m: float, scale: float) -> float:
    (i, right), (j, down) = _texel(x_m, scale, fields.shape[2]), _texel(y_m, scale, fields.shape[1])
    i1, j1 = i + np.uint32(1), j + np.uint32(1)
    return _between(fields[k, j, i], fields[k, j, i1], fields[k, j1, i], fields[k, j1, i1], right, down)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _step(rays: np.ndarray, pose: np.ndarray, height_m: np.ndarray, scale: float, hit_m: np.ndarray) -> None:
    for v in range(hit_m.shape[0]):
        for u in range(hit_m.shape[1]):
            run_x, run_y, _ = _direction(rays, pose, v, u)
            for k in range(hit_m.shape[2]):
                rise = hit_m[v, u, k] - pose[2, 3]
                hit_m[v, u, k] = _sample(height_m, k, pose[0, 3] + rise * run_x, pose[1, 3] + rise * run_y, scale)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _identify(
    rays: np.ndarray, pose: np.ndarray, hit_m: np.ndarray, surfaces: np.ndarray, scale: float,
    depth_m: np.ndarray, surface: np.ndarray,
) -> None:  # fmt: skip
    size = surfaces.shape[1]
    for v in range(hit_m.shape[0]):
        for u in range(hit_m.shape[1]):
            run_x, run_y, per_rise = _direction(rays, pose, v, u)
            for k in range(hit_m.shape[2]):
                rise = hit_m[v, u, k] - pose[2, 3]
                i, right = _texel(pose[0, 3] + rise * run_x, scale, size)
                j, down = _texel(pose[1, 3] + rise * run_y, scale, size)
                surface[v, u] = surfaces[k, j + (down > 0.5), i + (right > 0.5)]
                depth_m[v, u] = rise * per_rise
                if surface[v, u]:
                    break


@numba.njit(inline='always')
def _reflected(
    material: np.ndarray, k: int, x: float, y: float, z: float, run_x: float, run_y: float,
    scale: float, light: np.ndarray, unshaded: float,
) -> float:  # fmt: skip
    """What a point of layer `k` sends back along a ray."""
    (i, right), (j, down) = _texel(x, scale, material.shape[2]), _texel(y, scale, material.shape[1])
    i1, j1, m = i + np.uint32(1), j + np.uint32(1), material
    albedo = _between(m[k, j, i, 0], m[k, j, i1, 0], m[k, j1, i, 0], m[k, j1, i1, 0], right, down)
    gloss = _between(m[k, j, i, 1], m[k, j, i1, 1], m[k, j1, i, 1], m[k, j1, i1, 1], right, down)
    nx = _between(m[k, j, i, 2], m[k, j, i1, 2], m[k, j1, i, 2], m[k, j1, i1, 2], right, down)
    ny = _between(m[k, j, i, 3], m[k, j, i1, 3], m[k, j1, i, 3], m[k, j1, i1, 3], right, down)
    lx, ly, lz = light[0] - x, light[1] - y, light[2] - z
    nearness = f32(1) / (lx * lx + ly * ly + lz * lz)
    normal = f32(1) / (nx * nx + ny * ny + f32(1))
    facing = max((nx * lx + ny * ly - lz) * np.sqrt(nearness * normal), f32(0))
    # A glint is where the surface's slope is halfway between the slopes of the two rays.
    off_x, off_y = nx + f32(0.5) * (run_x + lx / lz), ny + f32(0.5) * (run_y + ly / lz)
    glint = f32(1) / (f32(1) + light[8] * (off_x * off_x + off_y * off_y))
    off_axis = f32(1) - (lx * light[3] + ly * light[4] + lz * light[5]) ** 2 * nearness
    direct = unshaded * (albedo * facing + gloss * glint * glint)
    fill = light[6]
    return nearness / (f32(1) + light[7] * off_axis) * (fill * albedo + (f32(1) - fill) * direct)


@numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _shade(
    rays: np.ndarray, pose: np.ndarray, hit_m: np.ndarray, covers: np.ndarray,
    material: np.ndarray, scale: float, light: np.ndarray, image: np.ndarray,
) -> None:  # fmt: skip
    layers = hit_m.shape[2]
    for v in range(hit_m.shape[0]):
        for u in range(hit_m.shape[1]):
            run_x, run_y, _ = _direction(rays, pose, v, u)
            total, clear = f32(0), f32(1)
            for k in range(layers):
                z = hit_m[v, u, k]
                x, y = pose[0, 3] + (z - pose[2, 3]) * run_x, pose[1, 3] + (z - pose[2, 3]) * run_y
                cover = f32(1) if k == layers - 1 else _sample(covers, k, x, y, scale)
                if cover < f32(1e-3):
                    continue
                unshaded = f32(1)
                for below in range(k):
                    share = (z - hit_m[v, u, below]) / (z - light[2])
                    at_x, at_y = x + share * (light[0] - x), y + share * (light[1] - y)
                    unshaded *= f32(1) - _sample(covers, below, at_x, at_y, scale)
                total += clear * cover * _reflected(material, k, x, y, z, run_x, run_y, scale, light, unshaded)
                clear *= f32(1) - cover
                if clear < f32(1e-3):
                    break
            image[v, u] = total
