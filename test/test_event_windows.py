"""Windows depend on the events' own times, and on nothing about how they were delivered."""

import numpy as np
import pytest

from rock_perception.config import EventsConfig
from rock_perception.errors import InputError
from rock_perception.events import queues
from rock_perception.events.packet import EVENT, SIDES, EventPacket, joined
from rock_perception.events.windows import (
    LONGEST_GAP_TICKS,
    StereoWindows,
    closing_ns,
    tick_holding,
    tick_stamp_ns,
)

START_NS = 1_700_000_000 * 10**9
YEAR_S = 365 * 86400


def events_at(times_s, label=0):
    events = np.zeros(len(times_s), EVENT)
    events['stamp_ns'] = START_NS + np.round(np.multiply(times_s, 1e6)).astype(np.int64) * 1000
    events['x'] = label
    return events


def stream(begin_s, end_s, seed=0, label=0):
    count = round(4000 * (end_s - begin_s))
    return events_at(np.sort(np.random.default_rng(seed).uniform(begin_s, end_s, count)), label)


def packets(side, events, length_s=0.01, delay_s=0.0):
    """(arrival, side, events) for each packet, which is sent when it is full."""
    slots = (events['stamp_ns'] - START_NS) // round(length_s * 1e9)
    numbers, starts = np.unique(slots, return_index=True)
    parts = np.split(events, starts[1:])
    return [((n + 1) * length_s + delay_s, side, p) for n, p in zip(numbers, parts, strict=True)]


def in_turn(parts):
    return [(n, 'left', part) for n, part in enumerate(parts)]


def play(deliveries, flush=True):
    cutter, windows = StereoWindows(EventsConfig()), []
    for _, side, events in sorted(deliveries, key=lambda delivery: delivery[0]):
        windows += cutter.add(side, EventPacket(events, 346, 260))
    return windows + (list(cutter.flush()) if flush else []), cutter.counts


def content(windows):
    def stamps(share):
        return share and sorted(joined(share.runs)['stamp_ns'].tolist())

    return [(window.tick, stamps(window.left), stamps(window.right)) for window in windows]


def taken(windows, side='left'):
    return sum(getattr(w, side).count for w in windows if getattr(w, side))


def still_queued(windows, counts, side):
    count = counts[side]
    return count['events'] - count['mistimed'] - count['unused'] - taken(windows, side)


def test_a_window_holds_its_start_and_not_its_end():
    first = tick_holding(START_NS)
    for tick in [*range(-3, 40), *range(first, first + 40)]:
        assert tick_holding(closing_ns(tick - 1)) == tick_holding(closing_ns(tick) - 1) == tick


@pytest.mark.parametrize('left_s', [0.001, 0.007, 0.033, 0.25, 1.0])
@pytest.mark.parametrize('right_s', [0.001, 0.05, 0.2, 1.0])
@pytest.mark.parametrize('right_delay_s', [-0.06, 0.06])
def test_each_event_is_in_its_own_window_for_any_packets(left_s, right_s, right_delay_s):
    left, right = stream(0, 3.02, 1), stream(0, 3.02, 2)
    windows, _ = play(
        packets('left', left, left_s) + packets('right', right, right_s, right_delay_s)
    )

    def between(events, tick):
        stamps = events['stamp_ns']
        return stamps[(closing_ns(tick - 1) <= stamps) & (stamps < closing_ns(tick))].tolist()

    ticks = range(tick_holding(START_NS), tick_holding(START_NS) + 91)
    expected = [(tick, between(left, tick), between(right, tick)) for tick in ticks]
    assert [row[:2] for row in content(windows)] == [row[:2] for row in expected]
    # Until its first packet, a camera with long packets cannot be told from an absent one.
    settled = 32 if right_s > EventsConfig().max_wait_s else 0
    assert content(windows)[settled:] == expected[settled:]


@pytest.mark.parametrize('error_s', [-1.7e9, -1, -0.3, 0.3, 5, 3600, YEAR_S])
@pytest.mark.parametrize('in_a_row', [1, 3])
@pytest.mark.parametrize('packet_size', [1, 2, 50])
def test_stray_stamps_change_nothing(error_s, in_a_row, packet_size):
    clean = stream(0, 0.12)
    expected = content(play(in_turn([clean]))[0])
    for place in 0, 1, 2, 99, 100, 101, 125, len(clean) - 1, len(clean):
        strays = events_at([place / 4000 + error_s] * in_a_row)
        events = np.concatenate([clean[:place], strays, clean[place:]]).astype(EVENT)
        windows, counts = play(in_turn(np.split(events, range(0, len(events), packet_size))))
        assert content(windows) == expected, place
        assert (counts['left']['mistimed'], counts['left']['clock_resets']) == (in_a_row, 0)


def test_a_stamp_slightly_ahead_closes_no_window_early():
    events = stream(0, 0.5)
    events['stamp_ns'][399] += 200_000_000
    windows, counts = play(in_turn(np.split(events, 20)))
    assert counts['left']['mistimed'] == 0
    assert taken(windows) == (events['stamp_ns'] < closing_ns(windows[-1].tick)).sum()


@pytest.mark.parametrize('error_s', [-100, YEAR_S])
def test_a_whole_mistimed_packet_is_dropped(error_s):
    parts = np.split(stream(0, 0.5), 50)
    expected = content(play(in_turn(parts))[0])
    parts.insert(20, stream(error_s, error_s + 0.01))
    assert content(play(in_turn(parts))[0]) == expected


@pytest.mark.parametrize('seed', range(20))
def test_sparse_packets_lose_nothing(seed):
    rng = np.random.default_rng(seed)
    events = events_at(np.cumsum(rng.choice([1e-4, 0.02, 0.4, 3, 40], 40)))
    events['stamp_ns'][-1] = tick_stamp_ns(tick_holding(int(events['stamp_ns'][-1])) + 1)
    windows, _ = play(in_turn(np.split(events, np.cumsum(rng.integers(1, 5, 40)))))
    assert [s for _, stamps, _ in content(windows) for s in stamps] == events['stamp_ns'].tolist()


@pytest.mark.parametrize('right_delay_s', [-0.15, -0.004, 0.004, 0.15])
@pytest.mark.parametrize('length_s', [0.003, 0.1, 0.6])
def test_every_pass_of_a_loop_is_the_same(right_delay_s, length_s):
    def one_pass(n):
        left, right = stream(0, 1.2, 1, label=n), stream(0, 1.2, 2, label=n)
        return packets('left', left, length_s, 1.2 * n) + packets(
            'right', right, length_s, 1.2 * n + right_delay_s
        )

    windows, counts = play(one_pass(0) + one_pass(1) + one_pass(2))
    assert content(windows) == 3 * content(play(one_pass(0))[0])
    assert all(len({*joined(w.left.runs + w.right.runs)['x']}) == 1 for w in windows)
    assert [counts[side]['clock_resets'] for side in SIDES] == [2, 2]


def right_camera(*spells):
    """Each spell is its begin and end by the left's clock, and the right clock's lead."""
    return [
        delivery
        for begin_s, end_s, lead_s in spells
        for delivery in packets('right', stream(begin_s + lead_s, end_s + lead_s), 0.01, -lead_s)
    ]


@pytest.mark.parametrize(
    'spells',
    [
        [],
        [(0, 2, 0)],
        [(0, 2, 0), (4, 8, 0)],
        [(0, 2, 0), (2, 8, -1000)],
        [(0, 2, 0), (2, 4, -1000), (4, 8, 0)],
        [(0, 2, 0), (2, 4, 1000), (4, 8, 0)],
        [(0, 8, 2)],
        [(0, 4, 2)],
        [(0, 8, -2)],
    ],
)
def test_a_faulty_right_camera_is_paired_only_while_it_is_on_time(spells):
    left = packets('left', stream(0, 8))
    windows, counts = play(left + right_camera(*spells), flush=False)
    assert len(windows) >= 30 * (8 - 0.35)
    assert [row[:2] for row in content(windows)] == [
        row[:2] for row in content(play(left)[0])[: len(windows)]
    ]
    assert still_queued(windows, counts, 'right') < 4000 * 1.6
    for window in windows:
        time_s = (tick_stamp_ns(window.tick) - START_NS) / 1e9
        inside_s = max([min(time_s - a, b - time_s) for a, b, lead in spells if not lead] or [-1])
        if abs(inside_s) > 0.1:
            assert bool(window.right and window.right.count) == (inside_s > 0), time_s


def test_a_right_camera_that_died_in_one_pass_is_not_seen_in_the_next():
    left = stream(0, 1)
    first = packets('left', left[:2000]) + packets('right', stream(0, 1), delay_s=-0.5)
    windows, _ = play(first + packets('left', left, delay_s=1))
    assert windows[5].right
    assert not any(window.right for window in windows[-30:])


def test_a_dead_left_camera_does_not_grow_the_queue():
    windows, counts = play(packets('left', stream(0, 1)) + right_camera((0, 20, 0)), flush=False)
    assert still_queued(windows, counts, 'right') < 4000 * 1.6


@pytest.mark.parametrize('side', SIDES)
def test_a_stuck_clock_does_not_grow_the_queue(side, monkeypatch):
    monkeypatch.setattr(queues, 'MAX_QUEUED_EVENTS', 1000)
    stuck = [(n + 1, side, events_at([0.2] * 100)) for n in range(100)]
    windows, counts = play(packets(side, stream(0, 0.2)) + stuck, flush=False)
    assert still_queued(windows, counts, side) <= 1000


@pytest.mark.parametrize('right_delay_s', [-0.05, 0.05])
@pytest.mark.parametrize('gap_s', [2, YEAR_S])
def test_a_gap_is_crossed_at_once(gap_s, right_delay_s):
    events = np.concatenate([stream(0, 0.5), stream(gap_s, gap_s + 0.5)]).astype(EVENT)
    windows, _ = play(packets('left', events) + packets('right', events, delay_s=right_delay_s))
    assert len(windows) <= LONGEST_GAP_TICKS + 32
    assert all(left == right for _, left, right in content(windows))
    assert taken(windows) == (events['stamp_ns'] < closing_ns(windows[-1].tick)).sum() > 3800


@pytest.mark.parametrize('seed', range(30))
def test_every_event_of_a_chaotic_stream_is_accounted_for(seed):
    rng, deliveries = np.random.default_rng(seed), []
    for side in SIDES:
        leaps_s = rng.choice([-50, -0.6, -0.1, 0.1, 0.6, 50], 3000) * (rng.random(3000) < 0.004)
        events = events_at(np.cumsum(leaps_s + 0.001))
        events['stamp_ns'][rng.integers(0, 3000, 30)] = rng.integers(-(2**63), 2**63 - 1, 30)
        parts = np.split(events, np.sort(rng.integers(0, 3000, 60)))
        deliveries += [(n + rng.random(), side, part) for n, part in enumerate(parts)]
    windows, counts = play(deliveries)
    assert [still_queued(windows, counts, side) for side in SIDES] == [0, 0]
    assert taken(windows) > 1500
    for tick, left, right in content(windows):
        assert all(tick_holding(stamp_ns) == tick for stamp_ns in left + (right or []))


@pytest.mark.parametrize('size', [(0, 0), (346, 2**31)])
def test_an_impossible_sensor_is_refused(size):
    with pytest.raises(InputError, match=str(size[1])):
        StereoWindows(EventsConfig()).add('left', EventPacket(stream(0, 0.1), *size))
