"""Faults that users of these cameras and of ROS have met, and that no other test has in full."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from recording_formats import as_libcaer
from small_recordings import (
    LENS,
    PACKET_NS,
    START_NS,
    event_rows,
    images,
    packets,
    read_bag,
    write_bag,
)

from rock_perception.events.packet import EVENT, EventPacket, joined
from rock_perception.events.wire import EVENT_ARRAY, encode_events, events_from_ros1
from rock_perception.recordings.event_messages import decode_event_message
from rock_perception.recordings.message_types import TYPESTORE
from rock_perception.recordings.messages import image_message
from rock_perception.replay import process_recording


@pytest.fixture
def run(tmp_path_factory):
    def run(sent, header_ns=lambda at_ns: 0):
        folder, times_ns = tmp_path_factory.mktemp('run'), range(START_NS, 2**63, PACKET_NS)
        rows = [
            ('/events', EVENT_ARRAY, at_ns, encode_events(packet, header_ns(at_ns)))
            for packet, at_ns in zip(sent, times_ns, strict=False)
        ]
        summary = process_recording(write_bag(folder / 'bag', rows), folder / 'out')
        return summary, read_bag(folder / 'out/bag')

    return run


def test_a_packets_header_has_no_say_in_where_its_events_land(run):
    stamps = lambda _: 0, lambda _: 1_800_000_000, lambda at_ns: at_ns + 20_000_000
    first, *others = (images(run(packets(), stamp)[1]) for stamp in stamps)
    assert first['left/event_image'] and others == [first, first]


def test_an_event_that_is_a_second_early_is_counted_and_changes_nothing(run):
    sent = list(packets())
    events = sent[12].events
    sent[12] = EventPacket(np.insert(events, 200, events[200]), *LENS.size)
    sent[12].events['stamp_ns'][200] -= 999_000_000
    summary, out = run(sent)
    camera = summary.cameras['left']
    assert (camera.mistimed_events, camera.clock_resets) == (1, 0)
    assert images(out) == images(run(packets())[1])


@pytest.mark.parametrize('period_packets', [2, 5, 10])
def test_bursts_over_the_whole_sensor_are_reported_and_never_rock(run, period_packets):
    """As the camera's own exposures cause them, on a rig that stands still."""
    random, sent = np.random.default_rng(0), []
    for index in range(100):
        fired = random.random((LENS.height, LENS.width)) < 0.8 * (index % period_packets == 0)
        burst, hot = np.zeros(fired.sum(), EVENT), np.zeros(20, EVENT)
        (burst['y'], burst['x']), burst['on'] = fired.nonzero(), 1
        burst['stamp_ns'], hot['stamp_ns'] = (
            random.integers(10**6, size=len(burst)),
            range(0, PACKET_NS, PACKET_NS // 20),
        )
        events = np.sort(joined([burst, hot]), order='stamp_ns')
        events['stamp_ns'] += START_NS + index * PACKET_NS
        sent.append(EventPacket(events, *LENS.size))
    summary, out = run(sent)
    assert 'flicker' in ' '.join(summary.warnings) and summary.cameras['left'].hot_pixels == 1
    assert not any(mask.data.any() for mask in out['left/rock_mask'])


def python_lines(work):
    lines = []

    def trace(*_):
        lines.append(None)
        return trace

    work()  # compiling does not count
    before = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(before)
    return len(lines)


def test_python_does_no_work_for_each_event_or_pixel():
    events = np.tile(next(packets()).events, 25)
    row = *event_rows('left', 1)[0][:3], encode_events(EventPacket(events, *LENS.size))
    for _, msgtype, _, data in row, as_libcaer(row, 'libcaer'), as_libcaer(row, 'libcaer_cmp'):
        assert python_lines(lambda d=data, t=msgtype: decode_event_message(d, t)) < 1000
    ros1 = bytes(TYPESTORE.cdr_to_ros1(row[3], EVENT_ARRAY))
    assert python_lines(lambda: events_from_ros1(ros1)) < 1000
    assert python_lines(lambda: image_message(np.ones((768, 1024), np.float32), 0, '')) < 1000


def test_the_rigs_install_command_keeps_numpy_below_2():
    manual = (Path(__file__).parents[1] / 'docs/rig.md').read_text()
    commands = re.findall(r'^.*pip install.*rock_perception.*$', manual, re.MULTILINE)
    assert commands and all('"numpy<2"' in command for command in commands)
