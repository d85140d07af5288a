"""The rock: rough, blocky, jointed, banded, wet or dusty."""

import cv2
import numpy as np

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Canvas, Layer
from rock_perception.simulation.photos import Photos, photo_field
from rock_perception.simulation.scenario import log_uniform


def rock_layer(canvas: Canvas, height_m: float, photos: Photos) -> Layer:
    rng = canvas.rng
    rock = Layer.empty(_undulation(canvas) + np.float32(height_m))
    rock.cover[:], rock.surface[:] = 1, Surface.ROCK
    rock.relief_m = log_uniform(rng, 0.0002, 0.004) * canvas.noise(0.05, 0, rng.uniform(0.45, 0.7))
    rock.warmth = rng.uniform(-0.05, 0.25) + 0.1 * canvas.noise(0.8, 0.1)
    tone = _mottling(canvas, photos)
    for chance, feature in ((0.3, _blocks), (0.45, _bands), (0.65, _cracks), (0.35, _joints)):
        if rng.random() < chance:
            tone += feature(canvas, rock)
    if rng.random() < 0.25:
        dusted = np.clip(canvas.noise(0.7, 0.05) + rng.uniform(-0.5, 0.8), 0, 0.75)
        tone += dusted * (0.3 - tone)
    if rng.random() < 0.25:
        wet = np.clip(2 * canvas.noise(0.6, 0.02) + rng.uniform(-2, 1), 0, 1)
        rock.gloss, tone = wet * log_uniform(rng, 0.1, 1), tone - 0.4 * wet
    rock.albedo = np.minimum(log_uniform(rng, 0.14, 0.45) * np.exp(tone), 1)
    return rock


def _undulation(canvas: Canvas) -> np.ndarray:
    rng = canvas.rng
    swell = canvas.noise(log_uniform(rng, 0.4, 1.2), 0.02, rng.uniform(0.38, 0.58))
    return log_uniform(rng, 0.012, 0.06) * swell


def _mottling(canvas: Canvas, photos: Photos) -> np.ndarray:
    """Log albedo, from broad stains down to grains."""
    rng = canvas.rng
    tone = canvas.noise(log_uniform(rng, 0.1, 0.8), 0, rng.uniform(0.65, 1.05))
    if rng.random() < 0.35:
        tone = canvas.stretched(tone, rng.uniform(1.5, 4))
    if rng.random() < 0.2:
        tone = 0.6 * tone + np.tanh(4 * canvas.noise(log_uniform(rng, 0.05, 0.4)))
    if photos.rock and rng.random() < 0.4:
        tone = 0.4 * tone + photo_field(canvas, photos.rock)
    return log_uniform(rng, 0.13, 0.5) * tone


def _blocks(canvas: Canvas, rock: Layer) -> np.ndarray:
    """Blasted rock breaks into facets, each with its own depth and shade."""
    rng = canvas.rng
    count = int(np.clip((2 * canvas.half_m / log_uniform(rng, 0.12, 0.6)) ** 2, 4, 3000))
    seeds = np.ones((canvas.size, canvas.size), np.uint8)
    seeds.ravel()[rng.integers(seeds.size, size=count)] = 0
    _, block = cv2.distanceTransformWithLabels(seeds, cv2.DIST_L2, 5)
    depth, shade = rng.standard_normal((2, count + 1), np.float32)
    rows, columns = np.indices(block.shape, np.float32)
    wobble = canvas.noise(0.15, 0.01, 0.6) * (rng.uniform(0.003, 0.02) / canvas.cell_m)
    facets = cv2.remap(
        np.dstack([depth[block], shade[block]]), columns + wobble, rows + wobble.T,
        cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT,
    )  # fmt: skip
    rise_m = log_uniform(rng, 0.004, 0.018)
    rock.height_m += rise_m * canvas.blurred(facets[..., 0], max(2.5 * rise_m, 2 * canvas.cell_m))
    return rng.uniform(0, 0.25) * facets[..., 1]


def _bands(canvas: Canvas, rock: Layer) -> np.ndarray:
    rng = canvas.rng
    across_m = canvas.patch(np.zeros(2), rng.uniform(0, np.pi)).across_m.reshape(canvas.size, -1)
    folded_m = across_m + log_uniform(rng, 0.015, 0.12) * canvas.noise(0.6, 0.02, 0.5)
    bands = canvas.filled(0)
    for _ in range(rng.integers(1, 5)):
        period_m = max(log_uniform(rng, 0.03, 0.4), 5 * canvas.cell_m)
        bands += np.sin(folded_m * (2 * np.pi / period_m) + rng.uniform(0, 7))
    bands = np.tanh(bands * log_uniform(rng, 0.5, 2.5))
    rock.relief_m += rng.uniform(0, 0.002) * bands
    return log_uniform(rng, 0.06, 0.35) * bands


def _cracks(canvas: Canvas, rock: Layer) -> np.ndarray:
    """Wandering dark cracks, or pale veins: thin lines that are not wires."""
    rng = canvas.rng
    size_m, width_m = log_uniform(rng, 0.25, 1.2), log_uniform(rng, 0.003, 0.015)
    field = canvas.noise(size_m, 0.015, rng.uniform(0.45, 0.62))
    slope = canvas.blurred(np.hypot(*np.gradient(field, canvas.cell_m)), 0.03)
    line = canvas.cover(width_m / 2 - abs(field) / (slope + 1e-3), width_m)
    line *= np.clip(canvas.noise(0.4, 0.1) + rng.uniform(0, 1.2), 0, 1)
    rock.relief_m -= rng.uniform(0, 0.4) * width_m * line
    return line * (rng.uniform(0.3, 0.8) if rng.random() < 0.2 else -rng.uniform(0.4, 1.4))


def _joints(canvas: Canvas, rock: Layer) -> np.ndarray:
    """A set of nearly straight, nearly parallel fractures."""
    rng = canvas.rng
    tone, angle = canvas.filled(0), rng.uniform(0, np.pi)
    jag_m = rng.uniform(0.005, 0.02) * canvas.noise(0.25, 0.01, 0.6)
    for _ in range(rng.integers(2, 9)):
        length_m, width_m = rng.uniform(0.2, 1.5), log_uniform(rng, 0.003, 0.014)
        patch = canvas.patch(canvas.somewhere(), angle + rng.normal(0, 0.15), (length_m, 0.08))
        line = canvas.cover(width_m / 2 - abs(patch.across_m + patch.of(jag_m)), width_m)
        line *= np.clip(3 * (1 - abs(patch.along_m) / length_m), 0, 1)
        tone.ravel()[patch.texels] -= rng.uniform(0.4, 1.3) * line
        rock.relief_m.ravel()[patch.texels] -= 0.3 * width_m * line
    return tone
