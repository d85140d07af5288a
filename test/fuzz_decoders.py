"""Damaged packets for each event decoder: NUMBA_BOUNDSCHECK=1 python fuzz_decoders.py ROUNDS"""

import sys
from collections import Counter
from functools import partial

import numpy as np
from recording_formats import as_libcaer, event_packet
from small_recordings import packets

from rock_perception.errors import InputError
from rock_perception.events.packet import EventPacket
from rock_perception.events.wire import (
    EVENT_ARRAY,
    EVENT_PACKET,
    decode_events,
    encode_events,
    events_from_ros1,
)
from rock_perception.recordings.event_messages import decode_event_message
from rock_perception.recordings.message_types import TYPESTORE

MOST_EVENTS_PER_BYTE = 4


def damaged(data, random):
    array = np.frombuffer(data, np.uint8).copy()
    places = random.integers(len(array), size=random.integers(4))
    array[places] = random.choice([0, 1, 127, 128, 255, random.integers(256)], len(places))
    length = random.choice([len(array), len(array), random.integers(len(array) + 9)])
    return np.resize(array, length).tobytes()


def main(rounds):
    random, outcomes = np.random.default_rng(0), Counter()
    cdr = encode_events(EventPacket(next(packets()).events[:5], 346, 260), 1, 'camera')
    row, of_libcaer = ('', EVENT_ARRAY, 0, cdr), partial(decode_event_message, msgtype=EVENT_PACKET)
    ros1 = bytes(TYPESTORE.cdr_to_ros1(cdr, EVENT_ARRAY))
    for _ in range(rounds):
        words = random.integers(0x6000, size=random.integers(99)).astype('<u2').tobytes()
        for name, decode, sound in (
            ('CDR', decode_events, cdr),
            ('ROS 1', lambda data: decode_events(events_from_ros1(data)), ros1),
            ('libcaer', of_libcaer, as_libcaer(row, 'libcaer')[3]),
            ('libcaer_cmp', of_libcaer, event_packet('libcaer_cmp', words, 1)),
        ):
            data = damaged(sound, random)
            try:
                assert len(decode(data).events) <= MOST_EVENTS_PER_BYTE * len(data)
                outcomes[name, 'decoded'] += 1
            except InputError:
                outcomes[name, 'refused'] += 1
    print(*sorted(outcomes.items()), sep='\n')
    assert len(outcomes) == 8


if __name__ == '__main__':
    main(int(sys.argv[1]))
