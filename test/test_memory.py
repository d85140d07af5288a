"""The steady picture and the memories of masks and depth, on a texture whose motion is known."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from rock_perception.classes import Surface
from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.checks import Checks
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.stack import (
    CHANNELS,
    FADING_CHANNELS,
    PICTURE_CHANNELS,
    STEADIED_CHANNEL,
    STEPS_PER_PX,
    EventMemory,
)
from rock_perception.events.windows import tick_stamp_ns
from rock_perception.inference.depth_memory import DepthMemory
from rock_perception.inference.mask_memory import MaskMemory
from rock_perception.inference.segmentation import Chances
from rock_perception.inference.stereo import Depth
from rock_perception.pipeline import Perceiver
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import World

WIDTH, HEIGHT = 160, 120
MIDDLE = np.s_[30:-30, 40:-40]


def texture(seed, blur_px):
    field = np.random.default_rng(seed).standard_normal((400, 400), np.float32)
    field = cv2.GaussianBlur(field, (0, 0), blur_px)
    return field / field.std()


def seen(field, moved_px):
    shift = np.array([[1, 0, moved_px[0] - 120], [0, 1, moved_px[1] - 140]], np.float32)
    return cv2.warpAffine(field, shift, (WIDTH, HEIGHT))


def last_stack(step_px, mismatch):
    roof, memory = 1.5 * texture(0, 2), EventMemory(WIDTH, HEIGHT)
    gain = 1 + mismatch * np.random.default_rng(1).standard_normal((HEIGHT, WIDTH), np.float32)
    for tick in range(20):
        pictures = [seen(roof, np.multiply(step_px, tick + part)) for part in (0, 0.5, 1)]
        stack = memory.add(np.diff(pictures, axis=0) * gain)
    return stack


@pytest.mark.parametrize('step_px', [(3, 0), (-2, 4), (1.5, -1), (-5, -5)])
def test_the_steady_picture_follows_the_roof_and_averages_its_pixels_out(step_px):
    ideal, stack = last_stack(step_px, 0)[STEADIED_CHANNEL][MIDDLE], last_stack(step_px, 0.5)
    to_the_past_px = [np.median(plane[MIDDLE]) / STEPS_PER_PX for plane in stack[PICTURE_CHANNELS:]]
    assert to_the_past_px == pytest.approx(np.negative(step_px), abs=0.5)
    steady, single = (
        1 - np.corrcoef(ideal.flat, stack[channel][MIDDLE].flat)[0, 1]
        for channel in (FADING_CHANNELS, STEADIED_CHANNEL)
    )
    assert steady < 0.5 * single


def moving_right():
    stack = np.zeros((CHANNELS, HEIGHT, WIDTH), np.int8)
    stack[PICTURE_CHANNELS] = -4 * STEPS_PER_PX
    return stack


def remembered(views_px, ticks=None):
    """The last of these views of a roof that moves 4 px to the right at each tick."""
    stack, memory = moving_right(), DepthMemory()
    for tick, view_px in zip(ticks or range(len(views_px)), views_px, strict=True):
        depth = Depth(view_px, 0 * view_px + 0.15, 300, 0.1, 60)
        depth = memory.add(depth, stack, tick_stamp_ns(10**9 + tick))
    return depth.disparity_px


def nearing_roof(ticks=12):
    true_px = [20 + 0.3 * tick + seen(texture(0, 8), (4 * tick, 0)) for tick in range(ticks)]
    return true_px[-1], [t + 0.15 * seen(texture(i + 1, 3), (0, 0)) for i, t in enumerate(true_px)]


def test_depth_is_averaged_without_lagging_behind_a_rig_that_rises():
    true_px, views_px = nearing_roof()
    error_px = (remembered(views_px) - true_px)[MIDDLE]
    assert error_px.std() < 0.09 and abs(error_px.mean()) < 0.03


def test_a_thing_that_appears_has_its_own_depth_at_once_and_unknown_stays_unknown():
    true_px, views_px = nearing_roof()
    views_px[-1][40:60, 60:80] += 5
    views_px[-1][80:100] = np.nan
    result_px = remembered(views_px)
    assert np.abs(result_px - views_px[-1])[42:58, 62:78].max() < 0.01
    assert (np.isnan(result_px) == np.isnan(views_px[-1])).all()
    assert np.abs(result_px - true_px)[:35].max() < 0.7


@pytest.mark.parametrize('ticks', [(0, 1, 3), (4, 5, 0), (0, 1, 1)])
def test_nothing_is_carried_over_a_gap_or_back_in_time(ticks):
    _, views_px = nearing_roof(3)
    assert (remembered(views_px, ticks) == views_px[-1]).all()


def test_a_wire_that_one_view_misses_is_remembered_and_new_steel_or_mud_shows_at_once():
    views = np.full((8, HEIGHT, WIDTH), 0.99, np.float32)
    for tick, view in enumerate(views[:-1]):
        view[:, 60 + 4 * tick] = 0.3
    views[-1, :20], views[-1, 100:] = 0.45, np.nan
    memory, mesh = MaskMemory(), np.full((HEIGHT, WIDTH), Surface.MESH, np.uint8)
    for tick, view in enumerate(views):
        chances = memory.add(Chances(view, mesh), moving_right(), tick_stamp_ns(10**9 + tick))
    expected = np.full_like(mesh, Surface.ROCK)
    expected[:20] = expected[:, 88] = Surface.MESH
    expected[100:] = Surface.UNKNOWN
    assert (chances.decided(Config().segmentation.rock_threshold).classes == expected).all()


def test_threads_give_the_same_results_as_one_frame_after_another():
    world = World(Scenario(seed=FIRST_UNSEEN_SEED, width=WIDTH, height=HEIGHT, duration_s=0.3))
    accumulator = EventAccumulator(Config().events, world.rectification, RigMonitor(Checks()))
    frames = [f for _, side, packet in world.packets() for f in accumulator.add(side, packet)]
    *_, in_turn = map(Perceiver(Config()).perceive, frames)
    jobs = list(map(Perceiver(Config()).begin, frames))
    with ThreadPoolExecutor(len(jobs)) as pool:
        at_once, *_ = pool.map(lambda job: job(), reversed(jobs))
    assert np.isfinite(in_turn.depth.depth_m).mean() > 0.3
    np.testing.assert_array_equal(at_once.depth.depth_m, in_turn.depth.depth_m)
    np.testing.assert_array_equal(at_once.segmentation.classes, in_turn.segmentation.classes)
