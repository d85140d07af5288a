import tracemalloc

import pytest
from small_recordings import PACKET_NS, START_NS, event_rows, write_bag

from rock_perception.config import EventsConfig, TopicsConfig
from rock_perception.events.windows import SECOND_NS, StereoWindows
from rock_perception.recordings import bag_reader
from rock_perception.recordings.opening import open_recording

PACKETS, TICKS = 300, 90
LEFT, RIGHT = event_rows('left', PACKETS), event_rows('right', PACKETS)


def logged(rows, when):
    return [(topic, msgtype, int(when(at_ns)), data) for topic, msgtype, at_ns, data in rows]


def late(rows, lag_s):
    return logged(rows, lambda at_ns: at_ns + int(lag_s * SECOND_NS))


def looped(rows):
    return rows + late(rows, PACKETS * PACKET_NS / SECOND_NS)


@pytest.fixture
def paired(tmp_path, monkeypatch):
    """Gives how many windows had both cameras' events."""
    monkeypatch.setattr('rock_perception.recordings.pairing.MAX_HELD_BYTES', 100_000)

    def paired(bag):
        windows = StereoWindows(EventsConfig())
        path = write_bag(tmp_path / 'bag', bag) if isinstance(bag, list) else bag
        with open_recording(path, TopicsConfig()) as recording:
            cut = (
                w for item in recording.items(set()) for w in windows.add(item.side, item.packet)
            )
            count = sum(bool(w.right and w.right.count) for w in cut)
            paired.warnings, paired.counts = recording.sources.warnings, windows.counts
            return count + sum(bool(w.right) for w in windows.flush())

    return paired


@pytest.mark.parametrize(
    ('rows', 'ticks'),
    [
        (LEFT + late(RIGHT, 0.45), TICKS),
        (late(LEFT, 2) + RIGHT, TICKS),
        (LEFT + late(RIGHT, 60), TICKS),
        (logged(LEFT + RIGHT, lambda _: START_NS), TICKS),
        (LEFT + logged(RIGHT, lambda at_ns: 2 * at_ns - START_NS), TICKS),
        (looped(LEFT) + late(looped(RIGHT), 0.45), 2 * TICKS),
        (looped(LEFT) + looped(RIGHT[:100]), 60),
        (LEFT + late(RIGHT[:100], 0.45), 30),
        (LEFT + RIGHT[100:], 58),  # a new clock takes two ticks to be believed
        (LEFT + late(RIGHT[100:], 0.45), 58),
    ],
)
def test_pairs_by_event_time_and_gives_each_packet_once(paired, rows, ticks):
    assert paired(rows) == pytest.approx(ticks, abs=1 + (len(rows) > 2 * PACKETS))
    assert sum(counts['events'] for counts in paired.counts.values()) == 400 * len(rows)


def test_a_mistimed_packet_holds_nothing_up(paired):
    stray = event_rows('right', PACKETS, offset_ns=100 * SECOND_NS)[50]
    assert paired(LEFT + late([*RIGHT[:50], stray, *RIGHT[51:]], 0.45)) == TICKS


@pytest.mark.parametrize('offset_s', [-2, 2])
@pytest.mark.parametrize('steady', [0, 30])
def test_clocks_that_are_far_apart_are_not_forced_together(paired, offset_s, steady):
    apart = event_rows('right', PACKETS, offset_ns=offset_s * SECOND_NS)
    assert paired(LEFT + RIGHT[:steady] + apart[steady:]) <= steady * TICKS / PACKETS + 1


def test_an_ordinary_bag_is_read_once(paired, monkeypatch):
    monkeypatch.setattr(bag_reader.BagRecording, '_read_again', lambda *_: pytest.fail('twice'))
    assert (paired(LEFT + RIGHT), paired.warnings) == (TICKS, [])


def test_a_long_lag_takes_little_memory_and_is_reported(paired, tmp_path):
    peaks = []
    for count in 30, 600, 1800:  # the first run loads the code
        rows = event_rows('left', count) + late(event_rows('right', count), 60)
        bag = write_bag(tmp_path / str(count), rows)
        tracemalloc.start()
        paired(bag)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 2e6  # each camera's extra packets are 7.7 MB
    assert 'logged up to 60.0 s apart' in paired.warnings[0]
