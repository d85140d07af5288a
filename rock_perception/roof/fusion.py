"""Adding one view to the map.

Depth is dropped into the cells. Each dot then looks up its own pixel through the fused height,
which is far steadier than one view's depth, so wires and rims stay sharp over many views.
"""

import cv2
import numba
import numpy as np

from rock_perception.classes import Surface
from rock_perception.events.stack import STEPS_PER_EVENT
from rock_perception.roof.layers import CELL_M, DOTS, Layers, box_around
from rock_perception.roof.relief import misfit_of
from rock_perception.roof.view import Sight

REMEMBERED_VIEWS = 16  # two views of steel among so many of rock still raise enough doubt
LEAST_RISE = 0.35  # of a ray, for each metre of depth: flatter ones meet the ribs
GATE_M, GATE_SIGMAS = 0.03, 3.0  # a height that differs by more is of something else
CONFLICTS_TO_FORGET = 3
NEAREST_SHARE = 0.8  # of a cell's depth; whatever is nearer hides it, and says nothing of it
# The present picture less a blurred past. Slower channels keep a ghost of where the rig last stood.
PICTURE_CHANNEL = 3
UNSEEN = -1e30  # so low that it survives interpolation
THREE = np.ones(3, np.float32)  # cells each way, over which a dot's height is averaged
KINDS = len(Surface)
# What one view says of a cell: sums over its pixels, followed by their count in each class.
WEIGHT, HEIGHT, PIXELS, U, V, RUN_X, RUN_Y, DEPTH, MISFIT, MISFIT_WEIGHT, CLASSES = range(11)


def fuse(layers: Layers, sight: Sight, map_from_camera: np.ndarray, worth: float) -> None:
    """`worth` runs from 1 down to 0 for a still rig, which may report changes but not rock."""
    camera, pose = sight.camera, map_from_camera.copy()
    pose[:2, 3] -= layers.corner_m
    sums = np.zeros((*layers.views.shape, CLASSES + KINDS), np.float32)
    pictures = sight.depth_m, sight.sigma_m, sight.classes, *misfit_of(sight)
    hit = _drop(*pictures, camera.rays, np.float32(pose), sums)
    if box := box_around(hit):
        seen = layers.part(box)
        _update_cells(
            sums[box], worth, sight.stamp_ns, camera.fx, seen.views, seen.height_m,
            seen.variance_m2, seen.misfit, seen.conflicts, seen.seen_ns, seen.classes,
            seen.sightline, seen.track_px, seen.looks,
        )  # fmt: skip
        rock, picture = as_seen(seen, sight, map_from_camera)
        _update_dots(rock, picture, worth, seen.looks, seen.doubt, seen.picture)


def as_seen(
    layers: Layers, sight: Sight, map_from_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of rock and the picture that a view shows at each dot.

    The probability is negative where the dot is out of sight, and NaN where it is unknown.
    """
    camera, pose = sight.camera, map_from_camera.copy()
    pose[:2, 3] -= layers.corner_m
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy])
    weights, weighted_m = (
        cv2.sepFilter2D(plan, -1, THREE, THREE, borderType=cv2.BORDER_CONSTANT)
        for plan in (layers.views, layers.views * layers.height_m)
    )
    pixels = _pixels(weights, weighted_m, pose, lens, sight.depth_m)
    u, v = (cv2.resize(each, None, fx=DOTS, fy=DOTS) for each in pixels)
    picture = sight.stack[PICTURE_CHANNEL] * np.float32(1 / STEPS_PER_EVENT)
    return (
        cv2.remap(sight.rock_probability, u, v, cv2.INTER_LINEAR, borderValue=UNSEEN),
        cv2.remap(picture, u, v, cv2.INTER_LINEAR),
    )


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _drop(
    depth_m: np.ndarray, sigma_m: np.ndarray, classes: np.ndarray, misfit: np.ndarray,
    misfit_weight: np.ndarray, rays: np.ndarray, pose: np.ndarray, sums: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Gives the cells that got a pixel."""
    hit = np.zeros(sums.shape[:2], np.bool_)
    one, per_cell = np.float32(1), np.float32(1 / CELL_M)
    (xx, xy, xz, x_m), (yx, yy, yz, y_m), (zx, zy, zz, z_m) = pose[0], pose[1], pose[2]
    for v in range(depth_m.shape[0]):
        for u in range(v & 1, depth_m.shape[1], 2):
            depth, sigma, a, b = depth_m[v, u], sigma_m[v, u], rays[v, u, 0], rays[v, u, 1]
            dx, dy, dz = xx * a + xy * b + xz, yx * a + yy * b + yz, zx * a + zy * b + zz
            column, row = (x_m + depth * dx) * per_cell, (y_m + depth * dy) * per_cell
            inside = 0 <= column < sums.shape[1] and 0 <= row < sums.shape[0]
            if not (inside and depth > 0 and 0 < sigma < depth and dz > LEAST_RISE):
                continue
            i, j = np.uint64(row), np.uint64(column)
            weight, per_rise = one / (sigma * sigma), one / (depth * dz)
            sums[i, j, WEIGHT] += weight
            sums[i, j, HEIGHT] += weight * (z_m + depth * dz)
            sums[i, j, PIXELS] += one
            sums[i, j, U] += np.float32(u)
            sums[i, j, V] += np.float32(v)
            sums[i, j, RUN_X] += depth * dx * per_rise
            sums[i, j, RUN_Y] += depth * dy * per_rise
            sums[i, j, DEPTH] += depth
            sums[i, j, MISFIT] += misfit[v >> 1, u] * per_rise
            sums[i, j, MISFIT_WEIGHT] += misfit_weight[v >> 1, u] * per_rise * per_rise
            sums[i, j, CLASSES + min(classes[v, u], KINDS - 1)] += one
            hit[i, j] = True
    return hit


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _update_cells(
    sums: np.ndarray, worth: float, stamp_ns: int, focal_px: float, views: np.ndarray,
    height_m: np.ndarray, variance_m2: np.ndarray, misfit: np.ndarray, conflicts: np.ndarray,
    seen_ns: np.ndarray, classes: np.ndarray, sightline: np.ndarray, track_px: np.ndarray,
    looks: np.ndarray,
) -> None:  # fmt: skip
    for i in range(views.shape[0]):
        for j in range(views.shape[1]):
            pixels = sums[i, j, PIXELS]
            if pixels == sums[i, j, CLASSES + Surface.UNKNOWN.value] and not (pixels and worth):
                continue
            # Neighbouring pixels share their errors, so many are no surer than one.
            height, variance = sums[i, j, HEIGHT] / sums[i, j, WEIGHT], pixels / sums[i, j, WEIGHT]
            gate_m = GATE_M + GATE_SIGMAS * np.sqrt(variance + variance_m2[i, j])
            if views[i, j] and abs(height - height_m[i, j]) > gate_m:
                conflicts[i, j] += 1
                if conflicts[i, j] < CONFLICTS_TO_FORGET:
                    continue
                views[i, j] = 0
                looks[i * DOTS : (i + 1) * DOTS, j * DOTS : (j + 1) * DOTS] = 0
            conflicts[i, j] = 0
            if not worth:
                continue
            past, first = views[i, j], views[i, j] == 0
            views[i, j], seen_ns[i, j] = min(past + worth, REMEMBERED_VIEWS), stamp_ns
            share = worth / (past + worth)
            gain = 1.0 if first else worth / (worth + past * variance / variance_m2[i, j])
            height_m[i, j] += gain * (height - height_m[i, j])
            variance_m2[i, j] += gain * (variance - variance_m2[i, j])
            for k in range(2):
                misfit[i, j, k] += share * (sums[i, j, MISFIT + k] - misfit[i, j, k])
            for k in range(KINDS):
                classes[i, j, k] += share * (sums[i, j, CLASSES + k] / pixels - classes[i, j, k])
            line = sums[i, j, RUN_X], sums[i, j, RUN_Y], np.float32(sums[i, j, DEPTH] / focal_px)
            for k in range(3):
                sightline[i, j, k] += share * (line[k] / pixels - sightline[i, j, k])
            u, v = sums[i, j, U] / pixels, sums[i, j, V] / pixels
            for k, moment in enumerate((u, v, u * u, u * v, v * v)):
                track_px[i, j, k] += share * (moment - track_px[i, j, k])


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _pixels(
    weights: np.ndarray, weighted_m: np.ndarray, pose: np.ndarray, lens: np.ndarray,
    depth_m: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Where each cell is in the picture; far outside it if the cell is unknown or hidden."""
    rows, columns = weights.shape
    pixels = np.full((2, rows, columns), -1e6, np.float32)
    for i in range(rows):
        for j in range(columns):
            if not weights[i, j]:
                continue
            x, y = (j + 0.5) * CELL_M - pose[0, 3], (i + 0.5) * CELL_M - pose[1, 3]
            z = weighted_m[i, j] / weights[i, j] - pose[2, 3]
            depth = pose[0, 2] * x + pose[1, 2] * y + pose[2, 2] * z
            if depth <= 0:
                continue
            u = lens[0] * (pose[0, 0] * x + pose[1, 0] * y + pose[2, 0] * z) / depth + lens[2]
            v = lens[1] * (pose[0, 1] * x + pose[1, 1] * y + pose[2, 1] * z) / depth + lens[3]
            inside = 0 <= u < depth_m.shape[1] and 0 <= v < depth_m.shape[0]
            if inside and not depth_m[int(v), int(u)] < NEAREST_SHARE * depth:
                pixels[0, i, j], pixels[1, i, j] = u, v
    return pixels


@numba.njit(cache=True, nogil=True, error_model='numpy')
def _update_dots(
    rock: np.ndarray, shown: np.ndarray, worth: float, looks: np.ndarray, doubt: np.ndarray,
    picture: np.ndarray,
) -> None:  # fmt: skip
    weight = np.float32(worth)
    for i in range(looks.shape[0]):
        for j in range(looks.shape[1]):
            new = np.float32(1) - rock[i, j]
            if new > 1:  # out of sight
                continue
            if np.isnan(new):  # in view, and no longer known: it may be smooth steel
                looks[i, j] *= 1 - weight / 3
            elif weight:
                share = weight / (looks[i, j] + weight)
                steel_share = max(share, np.float32(new > 0.5) / (looks[i, j] + 1))
                looks[i, j] = min(looks[i, j] + weight, np.float32(REMEMBERED_VIEWS))
                doubt[i, j] += steel_share * (new - doubt[i, j])
                picture[i, j] += share * (shown[i, j] - picture[i, j])
            elif new > 0.5:
                doubt[i, j] += max(new - doubt[i, j], 0) / (looks[i, j] + 1)
