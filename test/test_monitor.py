"""The monitor's verdicts, on sightings that follow a script."""

from itertools import groupby

import cv2
import numpy as np
import pytest

from rock_perception.config import EventsConfig
from rock_perception.events import monitor as monitor_module
from rock_perception.events.checks import Checks, Clocks, Withheld
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.patches import GRID, Matches
from rock_perception.events.planes import Plane
from rock_perception.events.sightings import Sighter, Sighting
from rock_perception.events.stack import CHANNELS
from rock_perception.events.windows import RATE_HZ, SECOND_NS, tick_stamp_ns
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.geometry.transforms import rigid_motion

LENS = Camera(346, 260, 300, 300, 172.5, 129.5)
PAIR = rectify_pair(LENS, LENS, rigid_motion(np.eye(3), np.array([0.1, 0, 0])))
FOCAL_BASELINE, RANGE_M = PAIR.left.camera.fx * PAIR.baseline_m, 1.5
UNCHECKED, MISALIGNED = Withheld.UNCHECKED, Withheld.MISALIGNED


def seen(tick, rows_px=0.0, motion_px=(0, 3), doubt_px=0.1, range_m=RANGE_M):
    """With no `rows_px`, the views were not matched."""
    ones = np.ones((np.prod(GRID), 2))
    pair = Matches(ones, ones * (-FOCAL_BASELINE / range_m, 0), ones, ones[:, 0])
    rows = None if rows_px is None else Plane(rows_px, 0, abs(rows_px), len(ones), doubt_px)
    return Sighting(tick, pair, rows, False, False, np.array(motion_px) if rows else None)


@pytest.fixture
def play(monkeypatch):
    """Gives each verdict with the tick at which it began."""

    def play(script, ticks=range(120), known=None, shot=None):
        monkeypatch.setattr(monitor_module, 'Sighter', lambda *_: lambda tick, *_: script(tick))
        monitor, stack, checks = RigMonitor(known), np.empty(0), {}
        for tick in ticks:
            if shot and tick % 6 == 0:
                monitor.add_lidar(*shot(tick))
            checks[tick] = monitor.tick(tick, stack, stack, PAIR, EventsConfig())
            assert monitor.sync.offset_ns == 0
        play.last = monitor.checks
        return [(why, next(run)) for why, run in groupby(checks, lambda t: checks[t].withheld)]

    return play


def test_with_no_evidence_depth_waits_for_half_a_second(play):
    assert play(lambda tick: seen(tick, None)) == [(UNCHECKED, 0), (None, 14)]
    assert not (play.last.sync_is_proven or play.last.alignment)


def test_a_rig_that_starts_parked_is_checked_when_it_moves(play):
    verdicts = play(lambda tick: seen(tick, None if tick < 60 else 0.0, motion_px=(3, 0)))
    assert verdicts[2:] == [(UNCHECKED, 60), (None, 75)]


def test_a_node_that_skips_ahead_does_not_wait_again(play):
    ticks = [*range(60), *range(100, 120), *range(1000, 1020)]
    verdicts = play(lambda tick: seen(tick, motion_px=(3, 0)), ticks)
    assert verdicts[2:] == [(UNCHECKED, 1000), (None, 1015)]


@pytest.mark.parametrize('knock_tick', range(130, 146))
def test_a_knock_at_a_change_of_speed_is_not_taken_for_a_clock(play, knock_tick):
    def script(tick):
        down_px = np.clip(knock_tick - 8 - tick, -12, 3) * 0.7
        return seen(tick, -2.0 * (tick >= knock_tick), (0.5, down_px))

    *_, (verdict, tick) = verdicts = play(script, range(200))
    assert verdict is MISALIGNED and tick - knock_tick < RATE_HZ / 2 and len(verdicts) == 3


def test_a_knock_in_steady_travel_withholds_at_once_and_is_named_within_two_seconds(play):
    verdicts = play(lambda tick: seen(tick, 1.6 * (tick >= 30), motion_px=(3, 0)))
    assert verdicts[2:] == [(UNCHECKED, 32), (MISALIGNED, 61)]


@pytest.mark.parametrize(('rows_px', 'verdict'), [(2, None), (5, MISALIGNED)])
def test_a_few_edges_show_only_a_large_knock(play, rows_px, verdict):
    verdicts = play(lambda tick: seen(tick, rows_px, doubt_px=2), known=Checks())
    assert verdicts[-1][0] is verdict


@pytest.mark.parametrize(
    ('roof_m', 'near_m', 'near_share', 'verdict'),
    [
        (RANGE_M, 0.4, 0.05, None),  # echoes from dust
        (RANGE_M, 0.4, 0.6, None),
        (RANGE_M + 0.12, RANGE_M, 0.15, None),  # mesh that hangs below plain rock
        (RANGE_M + 0.12, 0.4, 0, Withheld.LIDAR),
        (RANGE_M - 0.12, 0.4, 0.05, Withheld.LIDAR),
    ],
)
def test_only_the_roof_itself_contradicts_stereo(play, roof_m, near_m, near_share, verdict):
    is_near = np.random.default_rng(0).random(PAIR.left.camera.size[::-1]) < near_share
    depth_m = np.where(is_near, near_m, roof_m)
    verdicts = play(seen, range(45), Checks(), lambda tick: (tick_stamp_ns(tick), depth_m))
    assert verdicts[-1][0] is verdict


def test_an_l515_on_an_unknown_clock_contradicts_nothing(play):
    def range_m(tick):
        return RANGE_M + 0.005 * tick

    def shot(tick):
        depth_m = np.full(PAIR.left.camera.size[::-1], range_m(tick))
        return tick_stamp_ns(tick) - 2 * SECOND_NS, depth_m

    assert play(lambda t: seen(t, range_m=range_m(t)), known=Checks(), shot=shot) == [(None, 0)]


def test_an_offset_on_trial_is_not_cleared_because_the_right_camera_ends_first():
    monitor = RigMonitor(Checks(UNCHECKED, Clocks(SECOND_NS)))
    for tick in range(RATE_HZ):
        monitor.tick(tick, np.empty(0), None, PAIR, EventsConfig())
    assert monitor.conclude().withheld is Withheld.CLOCKS


def test_mesh_does_not_hold_the_aim_a_square_off_once_a_knock_is_mended():
    random, square_px = np.random.default_rng(0), 16
    mesh = np.tile(random.normal(size=(square_px, 400)), (32, 1))
    roof = cv2.GaussianBlur(mesh + 0.5 * random.normal(size=mesh.shape), None, 1.5)
    stack = np.broadcast_to(np.clip(150 * roof, -127, 127).astype(np.int8), (CHANNELS, 512, 400))
    sighter, rows_px = Sighter(PAIR), []
    for tick in range(10 + RATE_HZ):
        top, knock_px = 40 + 2 * tick, square_px * (tick < 5)
        left, right = stack[:, top:], stack[:, top - knock_px :, 20:]
        rows = sighter(tick, left[:, :260, :346], right[:, :260, :346]).rows
        rows_px.append(rows and round(rows.centre_px))
    assert (rows_px[4], rows_px[-1]) == (square_px, 0)
