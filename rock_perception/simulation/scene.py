"""A whole roof: rock, the steel under it, and what hangs under that."""

from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.simulation import conglomerate
from rock_perception.simulation.canvas import Canvas, Layer
from rock_perception.simulation.clutter import add_cable, add_object
from rock_perception.simulation.photos import Photos
from rock_perception.simulation.rock import rock_layer
from rock_perception.simulation.room import room_layers
from rock_perception.simulation.scenario import Scenario, log_uniform
from rock_perception.simulation.steel import Weathering, add_mesh, add_plate, add_straps

TEXEL_PX = 0.6  # fine enough for thin wires, and coarse enough not to alias
LARGEST_CANVAS = 2048
GREY, RED, BLUE = 0, 1, -1  # how much of a layer's warmth each band of light takes


@dataclass(frozen=True)
class Scene:
    """The layers, from the lowest up to the rock, packed for the renderer."""

    cell_m: float
    height_m: np.ndarray  # (layer, y, x)
    cover: np.ndarray
    surface: np.ndarray
    warmth: np.ndarray
    material: np.ndarray  # (layer, y, x, 4): albedo, gloss, and the slope along x and y


def build_scene(scenario: Scenario, photos: Photos) -> Scene:
    """The roof above the origin of `odom`, with its middle `range_m` from the rig's start."""
    rng = np.random.default_rng([scenario.seed, 1])
    span_px = (
        np.hypot(scenario.width, scenario.height) + scenario.speed_px_s * scenario.duration_s / 2
    )
    size = min(int(span_px * (1.1 + scenario.tilt_deg / 100) / TEXEL_PX), LARGEST_CANVAS)
    canvas = Canvas(size, TEXEL_PX * scenario.range_m / scenario.focal_px, rng)
    height_m = scenario.range_m * np.cos(np.radians(scenario.tilt_deg))
    if scenario.mine == 'room':
        return _pack(room_layers(canvas, scenario, height_m), canvas.cell_m)
    if scenario.mine == 'conglomerate':
        rock = conglomerate.pebbly_rock(canvas, height_m)
    else:
        rock = rock_layer(canvas, height_m, photos)
    support = _support(canvas, rock, scenario, photos)
    on_support = rng.binomial(scenario.cables, 0.5)
    for _ in range(on_support):
        add_cable(canvas, support)
    layers = [support, rock]
    if scenario.step_m:
        layers = _ledge(canvas, layers, scenario.step_m) + layers
    if scenario.objects or scenario.cables > on_support:
        drop_m = log_uniform(rng, 0.02, 0.18) * scenario.range_m
        hanging = Layer.empty(_draped(canvas, layers[0].height_m, 0.8) - np.float32(drop_m))
        grime = canvas.noise(0.2)
        for _ in range(scenario.objects):
            add_object(canvas, hanging, grime)
        for _ in range(scenario.cables - on_support):
            add_cable(canvas, hanging)
        layers.insert(0, hanging)
    return _pack(layers, canvas.cell_m)


def _support(canvas: Canvas, rock: Layer, scenario: Scenario, photos: Photos) -> Layer:
    rng = canvas.rng
    stiffness_m = log_uniform(rng, 0.03, 0.35)
    layer = Layer.empty(_draped(canvas, rock.height_m, stiffness_m) - log_uniform(rng, 0.001, 0.02))
    if scenario.mine == 'conglomerate':
        angle = np.radians(scenario.strap_angle_deg) if scenario.straps else None
        conglomerate.add_support(canvas, layer, angle, scenario.mesh)
        return layer
    steel = Weathering(canvas, photos)
    if scenario.mesh:
        add_mesh(canvas, layer, steel if rng.random() < 0.5 else Weathering(canvas, photos))
    if scenario.straps:
        add_straps(canvas, layer, steel, np.radians(scenario.strap_angle_deg))
    for _ in range(rng.poisson(0.6)):
        add_plate(canvas, layer, steel, canvas.somewhere(), rng.uniform(0, np.pi))
    return layer


def _draped(canvas: Canvas, height_m: np.ndarray, stiffness_m: float) -> np.ndarray:
    """A sheet pressed up against a surface: it touches the low points and bridges the hollows."""
    reach = min(int(stiffness_m / canvas.cell_m), canvas.size // 4) | 1
    lowest = cv2.erode(height_m, np.ones((reach, reach), np.uint8))
    return np.minimum(canvas.blurred(lowest, stiffness_m), height_m)


def _ledge(canvas: Canvas, layers: list[Layer], step_m: float) -> list[Layer]:
    """A lower bed of rock, with its own steel, that ends in a ragged edge."""
    side = canvas.patch(canvas.somewhere(0.3), canvas.rng.uniform(0, 2 * np.pi))
    kept = canvas.cover(
        side.across_m.reshape(canvas.size, -1) + 0.04 * canvas.noise(0.5, 0.02, 0.5)
    )
    ledge = [layer.lowered(step_m, kept) for layer in layers]
    # The turned copy may rise above the first bed, so it takes its broad shape from that bed.
    rock_m, turned_m = layers[-1].height_m, ledge[-1].height_m
    shift_m = canvas.blurred(rock_m - turned_m, 0.1) - np.float32(step_m)
    for layer in ledge:
        layer.height_m = np.minimum(
            layer.height_m + shift_m, layers[0].height_m - np.float32(0.001)
        )
    return ledge


def _pack(layers: list[Layer], cell_m: float) -> Scene:
    materials = []
    for layer in layers:
        face_m = layer.height_m - layer.relief_m
        slopes = (cv2.Sobel(face_m, -1, *d, scale=1 / (8 * cell_m)) for d in ((1, 0), (0, 1)))
        materials.append(
            cv2.merge([f.astype(np.float32) for f in (layer.albedo, layer.gloss, *slopes)])
        )
    return Scene(
        cell_m,
        height_m=np.stack([layer.height_m for layer in layers], dtype=np.float32),
        cover=np.stack([layer.cover for layer in layers], dtype=np.float32),
        surface=np.stack([layer.surface for layer in layers]),
        warmth=np.stack([layer.warmth for layer in layers], dtype=np.float32),
        material=np.stack(materials),
    )
