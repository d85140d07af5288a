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
    assert not offsets_in(rng.poisson(250 + 200 * np.sin(2 * np.pi * hertz * time_s), (2, 2, 3840)))


@pytest.mark.parametrize('seed', range(10))
def test_steady_travel_along_the_baseline_is_not_taken_for_an_offset(seed):
    rng = np.random.default_rng(seed)
    roof = np.cumsum(rng.lognormal(0, 2, 9000))  # the events that each strip of it makes, summed
    half, delay = rng.integers(300, 1200), rng.integers(30, 250)
    starts = np.arange(3840) + np.array([[0, half], [delay, delay + half]])[..., None]
    assert not offsets_in(roof[starts + half] - roof[starts])


def offsets_in(rates):
    """From events by camera, half of the picture and bin."""
    finder = OffsetFinder()
    return [lead for part in np.split(rates, 120, axis=-1) if (lead := finder.add(*part))]
