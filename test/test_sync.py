"""The right camera's clock: found, corrected, and left alone when it is right."""

import numpy as np
import pytest
from watched_rig import MS, watch

from rock_perception.events.checks import Withheld
from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.rates import RateLog, match_rates


@pytest.mark.parametrize('offset_ms', [7, -20, 120, 2000, -2000, 3_600_000])
def test_an_offset_clock_is_found_and_corrected(offset_ms):
    frames, in_step = watch(offset_ms=offset_ms), watch()
    assert frames[-1].checks.clocks.right_offset_ns / MS == pytest.approx(offset_ms, abs=1.5)
    assert frames[-1].checks.withheld is None
    stacks = (each[65].right.stack[2].ravel() for each in (frames, in_step))
    assert np.corrcoef(*stacks)[0, 1] > 0.95
    assert not any(frame.checks.lost_calibration for frame in frames)


@pytest.mark.parametrize('offset_ms', [-20, 120, 2000])
def test_depth_waits_until_the_offset_is_known(offset_ms):
    given = [frame for frame in watch(offset_ms=offset_ms) if not frame.checks.withheld]
    assert max(abs(frame.right_offset_ns / MS - offset_ms) for frame in given) < 4


def test_cameras_that_are_in_step_are_left_alone():
    frames = watch()
    assert {frame.right_offset_ns for frame in frames} == {0}
    assert {frame.checks.withheld for frame in frames} == {Withheld.UNCHECKED, None}
    assert frames[-1].checks.sync_is_proven


@pytest.mark.parametrize('seed', range(10))
def test_noise_flicker_and_steady_vibration_prove_no_offset(seed):
    rng, time_s = np.random.default_rng(seed), np.arange(3000) / 1000
    hertz = rng.choice([0, 100, 120, rng.uniform(10, 40)])
    rates = rng.poisson(60 + 50 * np.sin(2 * np.pi * hertz * time_s), (2, 2, 3000))
    assert not clear_offsets(rates)


@pytest.mark.parametrize('seed', range(10))
def test_steady_travel_along_the_baseline_is_not_taken_for_an_offset(seed):
    rng = np.random.default_rng(seed)
    roof = np.cumsum(rng.lognormal(-4, 2, 9000))  # the events that each strip of it makes, summed
    half, delay = rng.integers(300, 1200), rng.integers(30, 250)
    starts = np.arange(3000) + np.array([[0, half], [delay, delay + half]])[..., None]
    assert not clear_offsets(np.rint(roof[starts + half] - roof[starts]).astype(int))


def test_uneven_shaking_alone_gives_the_offset():
    shaking = np.convolve(np.random.default_rng(0).normal(size=3200), np.hanning(80), 'valid')
    rate = np.rint(60 * np.exp(shaking / 15)).astype(int)
    offsets_ms = clear_offsets(np.array([[rate[40:3040]] * 2, [rate[:3000]] * 2]))
    assert len(offsets_ms) > 20
    np.testing.assert_allclose(offsets_ms, 40, atol=1)


def clear_offsets(rates):
    """In ms, from events by camera, half of the picture and millisecond."""
    logs, found = (RateLog(), RateLog()), []
    for start in range(0, rates.shape[-1], 100):
        for log, counts in zip(logs, rates[..., start : start + 100], strict=True):
            cells = np.arange(200).repeat(counts.T.ravel())
            events = np.zeros(len(cells), EVENT)
            events['stamp_ns'], events['x'] = (start + cells // 2) * MS, cells % 2
            log.add(EventPacket(events, 2, 1))
        if (match := match_rates(*logs, 0)) and match.is_clear and match.gain > 2:
            found.append(match.offset_ns / MS)
    return found
