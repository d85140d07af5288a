"""An ordinary room, with no rock in it: a few things in front of a wall that is mostly plain."""

import numpy as np

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Canvas, Layer
from rock_perception.simulation.clutter import add_cable, add_object
from rock_perception.simulation.scenario import Scenario, log_uniform


def room_layers(canvas: Canvas, scenario: Scenario, height_m: float) -> list[Layer]:
    rng, grime = canvas.rng, canvas.noise(0.2)
    wall = Layer.empty(canvas.filled(height_m))
    wall.cover[:], wall.surface[:] = 1, Surface.OTHER
    wall.albedo = log_uniform(rng, 0.1, 0.7) * np.exp(log_uniform(rng, 0.003, 0.05) * grime)
    for _ in range(rng.integers(3, 25) if rng.random() < 0.4 else 0):
        add_object(canvas, wall, grime)
    slant_m = 0.02 * height_m * canvas.noise(2.0, 0.5, 0.4)
    things = Layer.empty(np.float32(height_m * rng.uniform(0.6, 0.9)) + slant_m)
    for _ in range(scenario.objects):
        add_object(canvas, things, grime * np.float32(rng.random() ** 2))
    for _ in range(scenario.cables):
        add_cable(canvas, things)
    return [things, wall]
