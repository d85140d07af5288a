"""The filters keep what moves and drop the rest; a stack shows the present, or nothing."""

import numpy as np
import pytest

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.counting import PULSE_BIN_NS, SLICE_NS, SLICES, count_events
from rock_perception.events.filters import EventFilter
from rock_perception.events.packet import EVENT, EventPacket, joined
from rock_perception.events.stack import KEPT_PER_SLICE, STEPS_PER_EVENT, EventMemory, event_image
from rock_perception.events.windows import RAMP_NS, Share, closing_ns
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rectification import rectify_single

WIDTH, HEIGHT = 80, 60
CAMERA = Camera(WIDTH, HEIGHT, 70, 70, 40, 30, distortion=(-0.2, 0, 0, 0, 0))


def events_of(times_s, x, y, on):
    events = np.zeros(len(times_s), EVENT)
    events['stamp_ns'] = 1_700_000_000 * 10**9 + np.multiply(times_s, 1e9).astype(np.int64)
    events['x'], events['y'], events['on'] = x, y, on
    return events


def merged(*parts):
    events = joined(list(parts))
    return events[np.argsort(events['stamp_ns'], kind='stable')]


def noise(begin_s, end_s, hz_per_pixel, seed=0):
    rng, n = np.random.default_rng(seed), int((end_s - begin_s) * hz_per_pixel * WIDTH * HEIGHT)
    times_s = np.sort(rng.uniform(begin_s, end_s, n))
    return events_of(times_s, *rng.integers(0, (WIDTH, HEIGHT, 2), (n, 3)).T)


def edge(end_s):
    """A brightening of three events that reaches column 40 at `end_s`, at 100 pixels a second."""
    x, y, step = np.mgrid[:40, :HEIGHT, :3].reshape(3, -1)
    return events_of(end_s - (40 - x - step / 3) / 100, x, y, 1)


def flicker(end_s, hz):
    """What pixels with unequal thresholds make of a lamp."""
    up, down = np.random.default_rng(0).normal([[0.2], [0.24]], 0.02, (2, WIDTH * HEIGHT))
    level, parts = np.zeros(WIDTH * HEIGHT), []
    for time_s in np.arange(0, end_s, 1 / 2000):
        light = 0.35 * np.sin(2 * np.pi * hz * time_s)
        on, off = light - level > up, level - light > down
        level += on * up - off * down
        (fired,) = np.nonzero(on | off)
        parts.append(events_of([time_s] * len(fired), fired % WIDTH, fired // WIDTH, on[fired]))
    return joined(parts)


def frames_of(left, right=None, packets=(40, 40), rectification=None):
    accumulator, deliveries, frames = EventAccumulator(EventsConfig(), rectification), [], []
    for side, events, count in zip(('left', 'right'), (left, right), packets, strict=True):
        if events is not None:
            deliveries += [(p['stamp_ns'][-1], side, p) for p in np.array_split(events, count)]
    for _, side, part in sorted(deliveries, key=lambda delivery: delivery[0]):
        frames += accumulator.add(side, EventPacket(part, WIDTH, HEIGHT))
    return frames + list(accumulator.flush())


def test_each_channel_fades_at_its_own_rate_and_saturates():
    memory, change = EventMemory(2, 1), np.float32([[[0, -90]], [[4, -90]]])
    assert memory.add(change)[:6, 0].tolist() == [[40, -127]] * 6
    faded = memory.add(0 * change)[:6, 0, 0]
    assert faded.tolist() == [round(40 * kept**2) for kept in KEPT_PER_SLICE]
    assert event_image(np.float32([[[0, 1, -9]], [[0, 0, 0]]])).tolist() == [[128, 176, 0]]


@pytest.mark.parametrize('packets', [(1000, 7), (1, 1000), (1, 1), (33, 100)])
def test_stacks_do_not_depend_on_packets(packets):
    left, right, view = noise(0, 1, 20, 1), noise(0, 1, 20, 2), rectify_single(CAMERA)
    expected, frames = (frames_of(left, right, p, view) for p in ((40, 40), packets))
    assert len(frames) == 30
    for frame, same in zip(frames, expected, strict=True):
        assert frame.left.stack.any()
        assert np.array_equal(frame.left.stack, same.left.stack)
        assert np.array_equal(frame.right.stack, same.right.stack)


def test_an_edge_is_counted_once_across_windows():
    frames = frames_of(merged(edge(0.5), events_of([0.6] * 9, 70, 5, 1)))
    total = sum(frame.left.change.sum(axis=0) for frame in frames)
    assert total[:, :40] == pytest.approx(3, rel=0.08)  # less what balancing the thresholds takes
    assert not total[:, 40:].any()


def test_hot_pixels_and_noise_go_and_an_edge_stays():
    times_s = np.arange(0, 1.01, 0.001)
    hot = [events_of(times_s, x, y, 1) for x, y in ((60, 10), (61, 10), (79, 59), (50, 30))]
    background = noise(0, 1.01, 0.3)
    frames = frames_of(merged(edge(1), background, *hot))
    last = frames[-1].left
    assert last.health.hot_pixels == 4
    assert np.abs(last.stack[:7, [10, 10, 59, 30], [60, 61, 79, 50]]).max() < 10  # one event
    assert np.median(last.stack[5, :, 36:39]) > 24
    assert sum(f.left.health.noise for f in frames_of(background)) > 0.8 * len(background)


@pytest.mark.parametrize('hz', [100, 120])
def test_flicker_goes_and_an_edge_stays(hz):
    lamp = flicker(1.51, hz)
    last = frames_of(merged(lamp, edge(1.5)))[-1].left
    assert last.health.flicker > 0.7
    assert len(lamp) > 1.5 * 200 * WIDTH * HEIGHT
    stack = last.stack[:6].astype(float)
    contrast = stack[:, :, 37:39].mean(axis=(1, 2)) - stack[:, :, 45:].mean(axis=(1, 2))
    clutter = np.sqrt((stack[:, :, 45:] ** 2).mean(axis=(1, 2)))
    assert (contrast[2:] > 18).all()
    assert (clutter[2:5] < contrast[2:5] / 3).all()
    # Unbalanced, the slowest channel would hold 0.55 s of each pixel's surplus, and saturate.
    surplus = np.bincount(lamp['y'] * WIDTH + lamp['x'], 2.0 * lamp['on'] - 1) / 1.51
    assert clutter[-1] < 0.15 * STEPS_PER_EVENT * 0.55 * surplus.std()


def test_motion_is_not_called_flicker():
    assert max(frame.left.health.flicker for frame in frames_of(noise(0, 0.5, 30))[1:]) < 0.05


@pytest.mark.parametrize('in_order', [True, False])
def test_each_event_is_shared_between_two_slices_and_counted_in_its_instant(in_order):
    random, events = np.random.default_rng(0), np.zeros(20_001, EVENT)
    since_ns = random.integers(0, SLICES * SLICE_NS, len(events))
    events['stamp_ns'] = since_ns = np.sort(since_ns) if in_order else since_ns
    events['x'], events['y'], events['on'] = x, y, on = random.integers(0, (7, 5, 2), (20_001, 3)).T
    counts, true_counts = np.zeros((2, 2, SLICES + 1, 5, 7), np.float32)
    pulses = count_events(Share(np.split(events, [0, 777]), 0, (7, 5)), counts)
    stays = np.minimum((SLICE_NS - since_ns % SLICE_NS) / RAMP_NS, 1)
    np.add.at(true_counts, (on, since_ns // SLICE_NS, y, x), stays)
    np.add.at(true_counts, (on, since_ns // SLICE_NS + 1, y, x), 1 - stays)
    assert counts == pytest.approx(true_counts, rel=1e-5)
    np.subtract.at(pulses, (on, since_ns // PULSE_BIN_NS), 1)
    assert not pulses.any()


def test_events_off_the_sensor_or_the_window_are_counted_and_ignored():
    events = events_of([0, 0, 0, 5, -5], [WIDTH, 0, 65535, 1, 1], [0, HEIGHT, 65535, 1, 1], 255)
    share = Share([events], closing_ns(1_700_000_000 * 30 - 1), (WIDTH, HEIGHT))
    change, health = EventFilter(WIDTH, HEIGHT)(share, EventsConfig())
    assert health.outside == 5
    assert not change.any()


@pytest.mark.parametrize('silence_s', [0.1, 1.0])
def test_a_right_camera_that_returns_remembers_the_same_past_as_the_left(silence_s):
    left = noise(0, 2, 20)
    times_s = (left['stamp_ns'] - left['stamp_ns'][0]) / 1e9
    frames = frames_of(left, left[(times_s < 0.5) | (times_s > 0.5 + silence_s)], (200, 200))
    live = [frame for frame in frames if frame.right and frame.right.stack.any()]
    assert len(live) == pytest.approx(30 * (2 - silence_s), abs=3)
    assert all(frame.left.stack.any() for frame in frames)
    for frame in live:
        assert np.corrcoef(frame.left.stack[5].flat, frame.right.stack[5].flat)[0, 1] > 0.97


def test_a_silent_camera_shows_nothing():
    frames = frames_of(merged(noise(0, 0.5, 20), noise(1, 1.2, 20)))
    assert frames[14].left.stack.any()
    assert not any(frame.left.stack.any() for frame in frames[16:30])


def test_a_loop_gives_the_same_stacks():
    events = noise(0, 0.5, 20)
    accumulator, packet = EventAccumulator(EventsConfig()), EventPacket(events, WIDTH, HEIGHT)
    frames = [*accumulator.add('left', packet), *accumulator.add('left', packet)]
    stacks = [frame.left.stack for frame in [*frames, *accumulator.flush()]]
    assert len(stacks) == 30
    assert np.array_equal(stacks[:15], stacks[15:])


def test_a_calibration_for_another_sensor_is_not_used():
    other = rectify_single(Camera(346, 260, 300, 300, 173, 130))
    frame = frames_of(noise(0, 0.2, 20), rectification=other)[-1]
    assert frame.rectification is None
    assert frame.left.image.shape == (HEIGHT, WIDTH)
