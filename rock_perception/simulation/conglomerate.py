"""A mine that the shipped networks have never seen: pebbly rock under corrugated, galvanised steel.

It is there to try teaching on, so `random_scenario` never picks it.
"""

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Canvas, Finish, Layer, Patch, Shape, paint

STRAP_WIDTH_M = 0.17
SLOT_PITCH_M = 0.3
HEXAGON_M = 0.12
WIRE_M = 0.007


def pebbly_rock(canvas: Canvas, height_m: float) -> Layer:
    rng = canvas.rng
    rock = Layer.empty(0.03 * canvas.noise(0.8, 0.02, 0.48) + np.float32(height_m))
    rock.cover[:], rock.surface[:] = 1, Surface.ROCK
    rock.warmth = 0.22 + 0.05 * canvas.noise(0.5, 0.1)
    tone = 0.14 * canvas.noise(0.2, 0, 0.95)
    for size_m in (0.045, 0.11):
        inside_m, shade, tint = _cells(canvas, size_m, roundness=0.42)
        pebble = canvas.cover(inside_m)
        tone += pebble * (rng.uniform(0.1, 0.3) + 0.45 * shade - 0.7 * tone)
        rock.warmth += pebble * (0.12 + 0.14 * tint - rock.warmth)
        rock.relief_m += 0.25 * np.clip(inside_m, 0, size_m / 4)
    rock.albedo = np.minimum(0.24 * np.exp(tone), 1)
    return rock


def add_support(canvas: Canvas, layer: Layer, strap_angle: float | None, mesh: bool) -> None:
    rng = canvas.rng
    _, spangle, _ = _cells(canvas, 0.02, roundness=0.5)
    albedo = rng.uniform(0.32, 0.5) * np.exp(0.16 * spangle + 0.12 * canvas.noise(0.3, 0.03))
    stain = np.clip(canvas.noise(0.25, 0, 0.7) - 0.8, 0, 0.6)
    steel = np.dstack([albedo + stain * (0.2 - albedo), 0.45 * stain - 0.04, 0.2 * (1 - stain)])
    if mesh:
        _add_hexagonal_mesh(canvas, layer, steel)
    if strap_angle is not None:
        spacing_m, reach_m = rng.uniform(0.65, 0.95), 1.3 * canvas.half_m
        normal = np.array([-np.sin(strap_angle), np.cos(strap_angle)])
        for offset_m in np.arange(-reach_m - rng.random(), reach_m, spacing_m):
            centre_m = offset_m * normal + canvas.somewhere(0.08)
            _add_corrugated_strap(canvas, layer, steel, centre_m, strap_angle + rng.normal(0, 0.05))


def _cells(canvas: Canvas, size_m: float, roundness: float) -> tuple[np.ndarray, ...]:
    """Scattered blobs: the distance inside the nearest, and two random numbers of its own."""
    count = min(int((2 * canvas.half_m / size_m) ** 2 * 0.7), canvas.size**2 // 8) + 1
    seeds = np.ones((canvas.size, canvas.size), np.uint8)
    seeds.ravel()[canvas.rng.integers(seeds.size, size=count)] = 0
    distance, cell = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    shade, tint, size = canvas.rng.standard_normal((3, count + 1), np.float32)[:, cell.astype(int)]
    radius_m = roundness * size_m * (1 + 0.25 * size + 0.12 * canvas.noise(size_m, size_m / 2))
    return radius_m - distance * np.float32(canvas.cell_m), shade, tint


def _finish(steel: np.ndarray, patch: Patch) -> Finish:
    return Finish(*steel.reshape(-1, 3)[patch.texels].T)


def _add_hexagonal_mesh(canvas: Canvas, layer: Layer, steel: np.ndarray) -> None:
    sheet = canvas.patch(canvas.somewhere(), canvas.rng.uniform(0, np.pi))
    # A honeycomb is two rectangular lattices of centres, and a wire lies between any two centres.
    period_m = HEXAGON_M * np.array([[1], [3**0.5]], np.float32)
    place_m = np.stack([sheet.along_m, sheet.across_m])
    u, v = np.stack([abs((place_m + s * period_m) % period_m - period_m / 2) for s in (0, 0.5)], 1)
    off_m = HEXAGON_M / 2 - np.maximum(u, u / 2 + v * 3**0.5 / 2).min(axis=0)
    near = off_m < WIRE_M / 2 + 1.6 * canvas.cell_m
    wires = sheet.where(near)
    shape = Shape(Surface.MESH, WIRE_M / 2 - off_m[near], thickness_m=WIRE_M)
    paint(canvas, layer, wires, shape, _finish(steel, wires))


def _add_corrugated_strap(
    canvas: Canvas, layer: Layer, steel: np.ndarray, centre_m: np.ndarray, angle: float
) -> None:
    """Ribbed across its length, with square slots, and a triangular plate on every fourth."""
    patch = canvas.patch(centre_m, angle, (2 * canvas.half_m, STRAP_WIDTH_M / 2))
    side_m = abs(patch.across_m)
    from_slot_m = abs((patch.along_m + SLOT_PITCH_M / 2) % SLOT_PITCH_M - SLOT_PITCH_M / 2)
    inside_m = np.minimum(STRAP_WIDTH_M / 2 - side_m, np.maximum(from_slot_m - 0.03, side_m - 0.02))
    ribs_m = 0.003 * np.sin(patch.along_m * (2 * np.pi / 0.05))
    strap = Shape(Surface.STRAP, inside_m, ribs_m, drop_m=0.003)
    paint(canvas, layer, patch, strap, _finish(steel, patch))
    bolts = int(canvas.half_m / (2 * SLOT_PITCH_M)) + 1
    for at_m in 4 * SLOT_PITCH_M * np.arange(-bolts, bolts):
        place_m = centre_m + at_m * np.array([np.cos(angle), np.sin(angle)])
        patch = canvas.patch(place_m, canvas.rng.uniform(0, 7), (0.14, 0.14))
        along_m, radius_m = patch.along_m, np.hypot(patch.along_m, patch.across_m)
        outline_m = np.maximum(along_m, abs(patch.across_m) * 3**0.5 / 2 - along_m / 2)
        plate = Shape(Surface.PLATE, 0.065 - outline_m, 0.012 * (radius_m < 0.02), drop_m=0.006)
        paint(canvas, layer, patch, plate, _finish(steel, patch))
