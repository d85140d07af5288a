"""Knocks, swapped cameras and other clocks, in the library and in `process`."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from small_recordings import images, info_row, read_bag, stereo_rig, stereo_rows, tf_row, write_bag
from watched_rig import KNOCK_TICK, MENDED_TICK, MS, simulated, watch

from rock_perception.config import Config, TopicsConfig
from rock_perception.events.checks import Checks, Clocks, Withheld
from rock_perception.events.clock_offset import ClockOffset, Fix
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.rig import Rig
from rock_perception.pipeline import Perceiver, Pipeline
from rock_perception.recordings.conversions import pixels_of, stamp_ns_of
from rock_perception.recordings.depth_status import checks_of, depth_status_message
from rock_perception.recordings.message_types import DIAGNOSTIC_ARRAY, IMAGE, deserialize
from rock_perception.recordings.messages import image_message
from rock_perception.recordings.opening import open_recording
from rock_perception.replay import look_ahead, process_recording
from rock_perception.simulation.world import START_NS

SECOND_NS = 1000 * MS
END_NS = START_NS + 1300 * MS


@pytest.mark.parametrize(
    ('knock_deg', 'pitch_deg', 'roll_deg'),
    [((0.3, 0, 0), -0.3, 0), ((-3, 0, 0), 3, 0), ((0, 0, 0.8), 0, 0.8)],
)
def test_a_knock_withholds_depth_until_it_is_mended(knock_deg, pitch_deg, roll_deg):
    frames = watch(knock_deg=knock_deg)
    lost = [tick for tick, frame in enumerate(frames) if frame.checks.lost_calibration]
    assert KNOCK_TICK < lost[0] < KNOCK_TICK + 15 and MENDED_TICK <= lost[-1] < MENDED_TICK + 15
    assert {frame.right_offset_ns for frame in frames} == {0}
    knocked = frames[MENDED_TICK - 1]
    assert knocked.checks.alignment.pitch_deg == pytest.approx(pitch_deg, rel=0.1, abs=0.1)
    assert knocked.checks.alignment.roll_deg == pytest.approx(roll_deg, abs=0.15)
    during, after = map(Perceiver(Config()).perceive, (knocked, frames[-1]))
    assert np.isnan(during.depth.depth_m).all() and during.segmentation.rock_mask.any()
    assert np.isfinite(after.depth.depth_m).mean() > 0.5


def test_swapped_cameras_are_named_and_never_give_depth():
    reasons = [frame.checks.withheld for frame in watch(swap=True)]
    assert all(reasons) and set(reasons[10:]) == {Withheld.SWAPPED}


@pytest.mark.parametrize(('min_range_m', 'withheld'), [(0.7, Withheld.UNMATCHED), (0.3, None)])
def test_the_checks_look_as_near_as_stereo_does(min_range_m, withheld):
    world, packets = simulated()
    # The same pictures, as a much narrower pair would give them of a roof at 0.4 m.
    pair = replace(world.rectification, baseline_m=world.rectification.baseline_m / 4)
    accumulator = Pipeline(Config(stereo={'min_range_m': min_range_m}), pair).accumulator
    frames = [frame for _, *packet in packets[:200] for frame in accumulator.add(*packet)]
    assert frames[-1].checks.withheld is withheld


def test_a_clock_is_corrected_by_its_nearest_fix_and_its_drift_is_found():
    times_ns = [START_NS + 20 * i * SECOND_NS for i in range(10)]
    drifting = [Fix(ns, 100 * MS + (ns - START_NS) // 20_000) for ns in times_ns]
    reset = Fix(START_NS - 20 * SECOND_NS, -4250 * SECOND_NS)
    clock = ClockOffset((reset, *drifting))
    assert clock.drift_ppm == pytest.approx(50)
    for fix in clock.fixes:
        assert clock.from_event_time(fix.event_ns + 5) == fix.event_ns + 5 + fix.lead_ns
        assert clock.to_event_time(fix.event_ns + fix.lead_ns) == fix.event_ns
    assert ClockOffset(tuple(drifting[:3])).drift_ppm is None
    for unsure in ClockOffset(), ClockOffset((Fix(START_NS, 9 * MS),)):
        assert unsure.from_event_time(START_NS) == START_NS and not unsure.is_corrected


@pytest.mark.parametrize('withheld', [None, *Withheld])
def test_a_depth_status_carries_the_verdict_and_the_clocks(withheld):
    host, l515 = (ClockOffset((Fix(START_NS, lead * MS),)) for lead in (150, -80))
    checks = Checks(withheld, Clocks(7 * MS, host, l515))
    message = deserialize(depth_status_message(checks, START_NS, 'left'), DIAGNOSTIC_ARRAY)
    assert checks_of(message) == checks
    assert bool(message.status[0].message) == bool(message.status[0].level) == bool(withheld)


@pytest.mark.parametrize('first', [Checks(Withheld.UNMATCHED), Checks(None, Clocks(SECOND_NS))])
def test_a_trial_that_finds_nothing_overturns_no_verdict(first, tmp_path, monkeypatch):
    monkeypatch.setattr(look_ahead, '_offset_by_rates', lambda _: SECOND_NS)
    monkeypatch.setattr(look_ahead, '_watch', lambda *given: Checks() if given[-1] else first)
    with open_recording(write_bag(tmp_path / 'bag', stereo_rows()), TopicsConfig()) as bag:
        assert look_ahead.check_opening(bag, Config(), stereo_rig()) == first


def event_rows(offset_ns=0, logged_late_ns=0, end_ns=END_NS, keep=None):
    for at_ns, side, packet in simulated()[1]:
        if at_ns <= end_ns:
            is_right = side == 'right'
            packet = replace(packet, events=packet.events[keep(packet.events)]) if keep else packet
            data = encode_events(packet.earlier(-offset_ns * is_right))
            yield f'/davis/{side}/events', EVENT_ARRAY, at_ns + logged_late_ns * is_right, data


@cache
def l515_rows(lead_ns=0, end_ns=END_NS):
    world, _ = simulated()
    sensor = world.rig.sensors['depth']
    rows = [info_row('/camera/depth', sensor.camera, sensor.frame)]
    for at_ns in range(START_NS, end_ns, 200 * MS):
        data = image_message(world.lidar_depth(at_ns), at_ns + lead_ns, sensor.frame)
        rows.append(('/camera/depth/image_rect_raw', IMAGE, at_ns, data))
    return rows


def turned_rig(*right_deg):
    rig, turn = simulated()[0].rig, np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(right_deg, degrees=True).as_matrix()
    right = rig.sensors['right']
    right = replace(right, rig_from_optical=right.rig_from_optical @ turn)
    return Rig(rig.frame, rig.sensors | {'right': right})


@pytest.fixture(scope='module')
def run(tmp_path_factory):
    def run(rows, rig=None):
        folder = tmp_path_factory.mktemp('run')
        run.bag, run.out = write_bag(folder / 'bag', rows), folder / 'out'
        summary = process_recording(run.bag, run.out, rig=rig or simulated()[0].rig)
        return summary, read_bag(run.out / 'bag')

    return run


@pytest.fixture(scope='module')
def sound(run):
    return run(event_rows())


def test_a_sound_rig_has_no_warning_and_the_same_depth_with_the_l515(run, sound):
    summary, out = run([*event_rows(), *l515_rows()])
    assert images(out) == images(sound[1])
    assert (summary.warnings, summary.rig.withheld_ticks, summary.right_offset_ns) == ([], {}, 0)
    assert abs(summary.rig.lidar_error.disparity_px) < 0.3


def test_events_too_sparse_for_any_check_still_give_depth(run):
    summary, out = run(event_rows(keep=lambda events: abs(events['y'] - 64.0) < 7))
    assert (summary.rig.alignment, summary.rig.withheld_ticks) == (None, {})
    assert np.isfinite(pixels_of(out['left/depth'][10])).any()


@pytest.mark.parametrize(
    ('offset_ms', 'logged_late_ms', 'said'),
    [(7, 0, ' ms ahead of'), (2000, 0, '2.0 s ahead of'), (-60_000, -60_000, '60.0 s behind')],
)
def test_a_short_recording_is_corrected_from_its_first_frame(
    run, sound, offset_ms, logged_late_ms, said
):
    summary, out = run(event_rows(offset_ms * MS, logged_late_ms * MS))
    assert summary.right_offset_ns / MS == pytest.approx(offset_ms, abs=1.5)
    (warning,) = summary.warnings
    assert said in warning and 'corrected from the start' in warning
    expected = {stamp_ns_of(m): pixels_of(m) for m in sound[1]['left/depth']}
    assert len(out['left/depth']) >= len(expected) - 1 and not summary.rig.withheld_ticks
    for message in out['left/depth'][4:-1]:
        ratio = pixels_of(message) / expected[stamp_ns_of(message)]
        assert np.nanmedian(ratio) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ('right_deg', 'reason', 'said'),
    [
        ((0.3, 0, 0), 'misaligned', 'degrees of pitch'),
        ((0, 0.3, 0), 'lidar', 'than the L515'),
    ],
)
def test_a_calibration_that_is_wrong_gives_no_depth_at_all(run, right_deg, reason, said):
    summary, out = run([*event_rows(), *l515_rows()], turned_rig(*right_deg))
    assert all(np.isnan(pixels_of(message)).all() for message in out['left/depth'])
    assert summary.depth_ticks == 0 and said in summary.why_no_depth
    assert said in (run.out / 'report.html').read_text('utf-8')
    (span,) = json.loads((run.out / 'summary.json').read_text())['rig']['withheld_spans']
    assert (span['reason'], span['from_s']) == (reason, 0)


def test_the_clocks_of_tf_and_the_l515_are_measured_and_corrected(run):
    world, end_ns = simulated()[0], START_NS + 2200 * MS
    base = np.eye(4)
    base[:3, 3] = 5, 0, 1
    poses = [
        tf_row(link, topic='/tf', at_ns=at_ns + 300 * MS)
        for at_ns in range(START_NS, end_ns, 20 * MS)
        for link in (
            ('odom', 'base', base),
            ('base', world.rig.frame, np.linalg.inv(base) @ world.pose(at_ns)),
        )
    ]
    summary, out = run([*event_rows(end_ns=end_ns), *l515_rows(-150 * MS, end_ns), *poses])
    assert summary.rig.host_clock.lead_ms == pytest.approx(300, abs=15)
    assert summary.rig.l515_clock.lead_ms == pytest.approx(-150, abs=15)
    assert len(summary.warnings) == 2 and not summary.rig.withheld_ticks
    stamps_ms = [(stamp_ns_of(message) - START_NS) / MS for message in out['left/lidar_depth']]
    np.testing.assert_allclose(stamps_ms, range(0, 2200, 200), atol=20)
