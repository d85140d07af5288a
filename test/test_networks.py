"""The shipped networks, on simulated roofs that they were not trained on."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from rock_perception.classes import Surface
from rock_perception.config import Config, SegmentationConfig, StereoConfig
from rock_perception.errors import InputError
from rock_perception.evaluation.tallies import DepthTally, MaskTally
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.checks import Checks
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.stack import CHANNELS
from rock_perception.events.windows import tick_stamp_ns
from rock_perception.inference.model import WEIGHTS
from rock_perception.inference.segmentation import Segmenter
from rock_perception.inference.stereo import StereoMatcher
from rock_perception.pipeline import Pipeline
from rock_perception.simulation.scenario import (
    FIRST_UNSEEN_SEED,
    Scenario,
    random_room,
    random_scenario,
)
from rock_perception.simulation.world import World

SMALL = {'seed': FIRST_UNSEEN_SEED, 'width': 240, 'height': 176}


@cache
def frames_and_truth(**changes):
    world = World(Scenario(**{'seed': FIRST_UNSEEN_SEED, 'duration_s': 0.45, **changes}))
    accumulator = EventAccumulator(Config().events, world.rectification, RigMonitor(Checks()))
    frames = [f for _, side, packet in world.packets() for f in accumulator.add(side, packet)]
    return frames, world.truth(frames[-1].stamp_ns)


def last_result(ticks=1, **changes):
    frames, truth = frames_and_truth(**changes)
    *_, result = map(Pipeline(Config()).perceive, frames[-ticks:])
    return result, truth


def match(frame, left, right, config=None):
    pair = frame.rectification
    return StereoMatcher(config or StereoConfig())(
        left, right, pair.left.camera.fx, pair.baseline_m
    )


@pytest.mark.parametrize(
    'changes',
    [
        {},
        {'mesh': True, 'strap_angle_deg': 60, 'range_m': 2.2},
        {'flicker': 0.3, 'dust': 0.4, 'noise_hz': 3},
        {'width': 240, 'height': 180, 'focal_px': 200, 'baseline_m': 0.08},
        {'width': 500, 'height': 301, 'focal_px': 600, 'baseline_m': 0.2, 'range_m': 1.3},
    ],
)
def test_one_set_of_weights_serves_any_roof_and_rig(changes):
    result, truth = last_result(ticks=8, **changes)
    masks, depths, depth = MaskTally(), DepthTally(), result.depth
    masks.add(result.segmentation.rock_mask, truth.surface)
    true_m = np.where(truth.seen_by_both, truth.depth_m, np.nan)
    depths.add(depth.depth_m, true_m, depth.focal_px * depth.baseline_m)
    assert masks.figures()['accuracy_1px'] > 0.85 and masks.figures()['not_rock_called_rock'] < 0.13
    assert depths.figures()['within_1px'] > 0.9 and depths.figures()['gross'] < 0.01


def test_it_says_what_the_steel_is():
    result, truth = last_result(mesh=True, strap_angle_deg=60, range_m=2.2)
    for kind in (Surface.STRAP, Surface.MESH):
        assert (result.segmentation.classes[truth.surface == kind] == kind).mean() > 0.6


@pytest.mark.parametrize('shift_px', [-7, 1, 12])
def test_shifting_the_right_image_shifts_the_disparity(shift_px):
    result, _ = last_result()
    frame = result.frame
    shifted = match(frame, frame.left.stack, np.roll(frame.right.stack, -shift_px, axis=2))
    change_px = (shifted.disparity_px - result.depth.disparity_px)[:, 60:-20]
    assert (np.abs(change_px - shift_px) < 0.1).mean() > 0.9


def test_one_eye_or_two_that_do_not_match_give_no_depth():
    frame = last_result()[0].frame
    left, right = frame.left.stack, frame.right.stack
    assert np.isnan(match(frame, left, 0 * right).depth_m).all()
    assert np.isfinite(match(frame, left, right[:, ::-1].copy()).depth_m).mean() < 0.01
    assert np.isfinite(match(frame, right, left).depth_m).mean() < 0.01


def test_the_lone_edges_of_a_plain_thing_get_a_rough_depth_and_nothing_else_does():
    rng, left, right = np.random.default_rng(0), *np.zeros((2, CHANNELS, 176, 240), np.int8)
    for stack, x in (left, 100), (right, 85):
        for edge, sign in (x, 1), (x + 50, -1):
            stack[:6, 40:130, edge : edge + 4] = 15 * sign * (rng.random((90, 4)) < 0.5)
    rough, strict = (
        StereoMatcher(StereoConfig(max_sigma_px=0.01, **changes))(left, right, 250, 0.12)
        for changes in ({}, {'sparse_sigma_px': 0})
    )
    assert (abs(rough.disparity_px[left[0] != 0] - 15) < 1.5).mean() > 0.9
    assert np.isnan(rough.depth_m[:, 106:148]).all() and np.isnan(strict.depth_m).all()


@pytest.mark.parametrize('speed_px_s', [10, 30])
def test_a_slow_roof_gets_no_rough_depth(speed_px_s):
    result, _ = last_result(**SMALL, speed_px_s=speed_px_s, threshold=0.35)
    assert np.nanmax(result.depth.disparity_sigma_px) <= StereoConfig().max_sigma_px


def test_a_roof_nearer_than_the_search_is_unknown():
    frame = last_result()[0].frame
    depth = match(frame, frame.left.stack, frame.right.stack, StereoConfig(min_range_m=3))
    assert np.isfinite(depth.depth_m).mean() < 0.01


def test_sigma_is_about_the_size_of_the_error():
    result, truth = last_result()
    errors = np.abs(result.depth.depth_m - truth.depth_m) / result.depth.sigma_m
    assert 0.55 < (errors[np.isfinite(errors)] < 1).mean() < 0.9


@pytest.mark.parametrize(
    'nuisance',
    [{'noise_hz': 10}, {'flicker': 0.4}, {'flicker': 0.2, 'flicker_hz': 100}, {'dust': 0.8}],
)
def test_a_parked_rig_sees_no_rock_whatever_else_makes_events(nuisance):
    result, _ = last_result(pause_s=9, **nuisance)
    assert result.frame.left.health.events > 1000
    assert not result.segmentation.rock_mask.any()
    assert np.isfinite(result.depth.depth_m).mean() < 0.01


def test_a_covered_part_of_the_lens_is_unknown():
    frame = last_result()[0].frame
    left = frame.left.stack.copy()
    left[:, :, 200:] = 0
    segmentation = Segmenter(SegmentationConfig())(left)
    assert (
        np.isnan(segmentation.rock_probability[:, 210:]).all()
        and not segmentation.classes[:, 210:].any()
    )
    assert segmentation.rock_mask[:, :180].mean() > 128
    assert np.isnan(match(frame, left, frame.right.stack).depth_m[:, 225:]).all()


@pytest.mark.parametrize('tick', [1, 2, 3])
def test_the_mirrored_ticks_are_turned_back_to_the_pixel(tick):
    left, segmenter = last_result(mesh=True)[0].frame.left.stack, Segmenter(SegmentationConfig())
    plain, mirrored = (segmenter.chances(left, tick_stamp_ns(t)).rock for t in (0, tick))
    gaps = {
        shift: np.nanmean(abs(np.roll(mirrored, shift, (0, 1)) - plain))
        for shift in product((-1, 0, 1), repeat=2)
    }
    assert min(gaps, key=gaps.get) == (0, 0) and gaps[0, 0] > 0


def test_a_wrong_model_file_is_named(tmp_path):
    (tmp_path / 'text.onnx').write_text('not a model')
    for path in (tmp_path / 'missing.onnx', tmp_path / 'text.onnx', WEIGHTS / 'stereo.onnx'):
        with pytest.raises(InputError, match=path.name):
            Segmenter(SegmentationConfig(model=str(path)))


def results_of(world, edit=lambda events: events):
    pipeline = Pipeline(Config(), world.rectification)
    for _, side, packet in world.packets():
        yield from pipeline.add(side, replace(packet, events=edit(packet.events)))


def test_flicker_puts_nothing_under_the_mud_on_a_lens():
    world = World(Scenario(**SMALL, duration_s=0.3, flicker=0.4, flicker_hz=100))
    results = list(results_of(world, lambda events: events[events['x'] < 180]))
    assert results[-1].segmentation.rock_mask[:, :170].any()
    assert not any(result.segmentation.classes[:, 205:].any() for result in results)


def test_as_the_rig_parks_steel_fades_to_unknown_and_not_to_rock():
    world = World(
        Scenario(seed=FIRST_UNSEEN_SEED + 1, pause_start_s=0.5, pause_s=9, noise_hz=2, duration_s=1)
    )
    results = list(results_of(world))
    strap = world.truth(results[-1].frame.stamp_ns).surface == Surface.STRAP
    shares = [(result.segmentation.rock_mask[strap] > 0).mean() for result in results[15:]]
    assert max(shares) < 0.1 and results[10].segmentation.rock_mask.mean() > 100
    assert not any(result.segmentation.classes.any() for result in results[19:])


@pytest.mark.parametrize('seed', [300001, 300030, 300031, 300037])
def test_flicker_on_a_parked_rig_is_not_rock_though_it_lights_the_roof_unevenly(seed):
    parked = {'width': 200, 'height': 140, 'duration_s': 0.6, 'pause_start_s': 0, 'pause_s': 9}
    world = World(random_scenario(seed).model_copy(update={**parked, 'flicker': 0.4}))
    assert max((result.segmentation.rock_mask > 0).mean() for result in results_of(world)) < 0.01


@pytest.mark.parametrize('seed', range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + 3))
def test_a_room_has_no_rock(seed):
    world = World(random_room(seed).model_copy(update={**SMALL, 'seed': seed, 'duration_s': 0.4}))
    assert max((result.segmentation.rock_mask > 0).mean() for result in results_of(world)) < 0.005
