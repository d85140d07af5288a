from functools import cache

import numpy as np
import pytest

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.sync import OffsetFinder
from rock_perception.simulation.scenario import Scenario
from rock_perception.simulation.world import World


@cache
def recording():
    world = World(
        Scenario(seed=3, width=200, height=100, focal_px=200, vibration_px=0.1, duration_s=2.5)
    )
    return world.rectification, [(side, packet) for _, side, packet in world.packets()]


def last_frame(offset_ms):
    rectification, packets = recording()
    accumulator, frames = EventAccumulator(EventsConfig(), rectification), []
    for side, packet in packets:
        frames += accumulator.add(side, packet.earlier(-offset_ms * 10**6 * (side == 'right')))
    return frames[60]


@pytest.mark.parametrize('offset_ms', [9, -20, 50, -120])
def test_an_offset_clock_is_found_and_corrected(offset_ms):
    frame, in_step = last_frame(offset_ms), last_frame(0)
    assert in_step.right_offset_ns == 0
    assert frame.right_offset_ns / 1e6 == pytest.approx(offset_ms, abs=3)
    assert np.corrcoef(frame.right.stack[2].ravel(), in_step.right.stack[2].ravel())[0, 1] > 0.95


@pytest.mark.parametrize('seed', range(10))
def test_noise_flicker_and_steady_vibration_prove_no_offset(seed):
    rng, time_s = np.random.default_rng(seed), np.arange(120 * 32) / 960
    hertz = rng.choice([0, 100, 120, rng.uniform(10, 40)])
    rates = [rng.poisson(500 + 400 * np.sin(2 * np.pi * hertz * time_s)) for _ in range(2)]
    finder = OffsetFinder()
    assert not any(finder.add(*window) for window in np.reshape(rates, (2, -1, 32)).swapaxes(0, 1))
