"""Small recordings with known contents, and a way to read the results."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.wire import EVENT_ARRAY, encode_events
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rig import Rig, Sensor
from rock_perception.geometry.transforms import Link
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.message_types import CAMERA_INFO, TF_MESSAGE
from rock_perception.recordings.messages import camera_info_message, tf_message

START_NS = 1_700_000_000 * 10**9
PACKET_NS = 10**7
PACKETS, EVENTS_PER_PACKET, TICKS = 30, 400, 9
LENS = Camera(64, 48, 60.0, 60.0, 32.0, 24.0)
BASELINE_M = 0.1
LEFT, RIGHT = 'davis_left_optical_frame', 'davis_right_optical_frame'


def real_data(name):
    if 'ROCK_PERCEPTION_REAL_DATA' not in os.environ:
        pytest.skip('ROCK_PERCEPTION_REAL_DATA is not set')
    return Path(os.environ['ROCK_PERCEPTION_REAL_DATA'], name)


def shifted(x=0.0, y=0.0, z=0.0):
    pose = np.eye(4)
    pose[:3, 3] = x, y, z
    return pose


def stereo_rig(baseline_m=BASELINE_M, lens=LENS):
    left, right = Sensor(LEFT, lens, shifted()), Sensor(RIGHT, lens, shifted(baseline_m))
    return Rig('rig_link', {'left': left, 'right': right})


def packets(count=PACKETS, start_ns=START_NS):
    """The same random events every time, on whole microseconds."""
    random = np.random.default_rng(0)
    for index in range(count):
        events = np.zeros(EVENTS_PER_PACKET, EVENT)
        within_us = np.sort(random.integers(1, PACKET_NS // 1000, len(events)))
        events['stamp_ns'] = start_ns + index * PACKET_NS + 1000 * within_us
        for field, limit in ('x', LENS.width), ('y', LENS.height), ('on', 2):
            events[field] = random.integers(0, limit, len(events))
        yield EventPacket(events, *LENS.size)


def event_rows(side, count=PACKETS, offset_ns=0, msgtype=EVENT_ARRAY, edit=None):
    """Rows are (topic, type, the time of recording, bytes)."""
    rows = []
    for index, packet in enumerate(packets(count, START_NS + offset_ns), 1):
        if edit:
            edit(packet.events)
        data = encode_events(packet)
        rows.append((f'/davis/{side}/events', msgtype, START_NS + index * PACKET_NS, data))
    return rows


def info_row(namespace, lens=LENS, frame='', at_ns=START_NS):
    return f'{namespace}/camera_info', CAMERA_INFO, at_ns, camera_info_message(lens, at_ns, frame)


def tf_row(*links, topic='/tf_static', at_ns=START_NS):
    return topic, TF_MESSAGE, at_ns, tf_message([Link(*link) for link in links], at_ns)


def calibration_rows(at_ns=START_NS, baseline_m=BASELINE_M, lens=LENS):
    links = ('rig_link', LEFT, shifted()), ('rig_link', RIGHT, shifted(baseline_m))
    infos = [info_row(f'/davis/{side}', lens, at_ns=at_ns) for side in ('left', 'right')]
    return [*infos, tf_row(*links, at_ns=at_ns)]


def stereo_rows():
    return event_rows('left') + event_rows('right')


def write_bag(path, rows):
    with BagWriter(path) as bag:
        for row in sorted(rows, key=lambda row: row[2]):
            bag.write(*row)
    return path


def read_bag(path):
    """Each topic's messages, by the definitions in the bag, and without our namespace."""
    messages = defaultdict(list)
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            topic = connection.topic.removeprefix('/rock_perception/')
            messages[topic].append(reader.deserialize(data, connection.msgtype))
    return messages


def images(messages, topics=('left/event_image', 'left/rock_mask', 'left/depth')):
    return {t: [(m.header.stamp, m.data.tobytes()) for m in messages[t]] for t in topics}
