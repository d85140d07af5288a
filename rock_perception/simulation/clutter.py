"""Things that hang under a roof: cables, hoses, and objects of no known kind."""

import numpy as np

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Canvas, Finish, Layer, Patch, Shape, paint
from rock_perception.simulation.scenario import log_uniform


def add_cable(canvas: Canvas, layer: Layer) -> None:
    """A round line that wanders across the roof; the thick ones are hoses, some of them ribbed."""
    rng = canvas.rng
    radius_m = (
        log_uniform(rng, 0.004, 0.018) if rng.random() < 0.75 else log_uniform(rng, 0.018, 0.06)
    )
    swings_m, waves = rng.uniform(0, (0.18, 0.03)), rng.uniform((0.8, 3), (3, 7))
    patch = canvas.patch(canvas.somewhere(0.45), rng.uniform(0, np.pi), (1e3, 0.25 + radius_m))
    phases = np.float32(waves[:, None]) * patch.along_m + np.float32(rng.uniform(0, 7, (2, 1)))
    slope = np.float32(swings_m * waves) @ np.cos(phases)
    off_m = abs(patch.across_m - np.float32(swings_m) @ np.sin(phases)) / np.hypot(1, slope)
    near = off_m < radius_m + 2 * canvas.cell_m
    patch, off_m = patch.where(near), off_m[near]
    round_m = rng.uniform(0.3, 1) * np.sqrt(np.maximum(radius_m**2 - off_m**2, 0))
    ribs = np.sin(patch.along_m * (3 / max(radius_m, 2 * canvas.cell_m))) * (rng.random() < 0.15)
    albedo = log_uniform(rng, 0.03, 0.8) * np.exp(0.3 * ribs)
    shape = Shape(Surface.CABLE, radius_m - off_m, round_m, thickness_m=2 * radius_m)
    paint(
        canvas,
        layer,
        patch,
        shape,
        Finish(albedo, rng.normal(0.1, 0.4), log_uniform(rng, 0.02, 0.5)),
    )


def add_object(canvas: Canvas, layer: Layer, grime: np.ndarray) -> None:
    """A few boxes, discs and bars stuck together, each with its own paint."""
    rng = canvas.rng
    centre_m, angle = canvas.somewhere(0.55), rng.uniform(0, np.pi)
    size_m = log_uniform(rng, 0.04, 0.3) * canvas.half_m
    for _ in range(rng.integers(1, 6)):
        length_m, width_m = size_m, size_m * log_uniform(rng, 0.2, 1)
        patch = canvas.patch(centre_m, angle, (length_m, width_m))
        power = rng.choice([1.0, 2.0, 4.0, 12.0, 12.0])  # from a diamond through a disc to a box
        u, v = abs(patch.along_m / length_m), abs(patch.across_m / width_m)
        inside_m = (1 - (u**power + v**power) ** (1 / power)) * width_m
        bulge_m = rng.uniform(0, 0.5) * np.sqrt(np.maximum(inside_m, 0) * width_m)
        tone = _pattern(canvas, patch, size_m) + log_uniform(rng, 0.01, 0.15) * patch.of(grime)
        finish = Finish(
            log_uniform(rng, 0.05, 0.8) * np.exp(tone), rng.normal(0, 0.4), rng.random() ** 3
        )
        paint(canvas, layer, patch, Shape(Surface.OTHER, inside_m, bulge_m), finish)
        centre_m = centre_m + rng.normal(0, 0.5 * size_m, 2)
        angle += rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
        size_m *= rng.uniform(0.4, 0.95)


def _pattern(canvas: Canvas, patch: Patch, size_m: float) -> np.ndarray:
    """Log albedo: plain, striped, or in blocks like print and panels."""
    rng = canvas.rng
    cell_m = max(size_m * log_uniform(rng, 0.08, 0.8), 3 * canvas.cell_m)
    rows = 16 if rng.random() < 0.6 else 1
    blocks = rng.normal(0, 0.6, (rows, 16)) * (rng.random((rows, 16)) < rng.uniform(-0.7, 1))
    row, column = ((place // cell_m).astype(int) for place in (patch.across_m, patch.along_m))
    return blocks[row % rows, column % 16]
