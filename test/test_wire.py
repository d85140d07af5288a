import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.wire import EVENT_ARRAY, decode_events, encode_events
from rock_perception.recordings.message_types import TYPESTORE, deserialize

# As Fast CDR writes it: ee is padding, which it does not clear.
THREE_EVENTS = bytes.fromhex(
    '00010000 01000000 02000000 01000000 00eeeeee 04010000 5a010000 03000000 '
    '01011100 00000061 00200000 01ee0201 1200eeee 01000061 01200000 01ee0301 '
    '1300eeee 02000061 02200000 01'
)
seeded = settings(derandomize=True, deadline=None)
coordinates = st.integers(0, 65535)
event_lists = st.lists(
    st.tuples(st.integers(0, 2**31 * 10**9 - 1), coordinates, coordinates, st.integers(0, 1))
)


@pytest.mark.parametrize('padding', range(4))
def test_decodes_a_drivers_bytes(padding):
    packet = decode_events(THREE_EVENTS + b'\xee' * padding)
    assert (packet.width, packet.height) == (346, 260)
    expected = [((0x61000000 + i) * 10**9 + 0x2000 + i, 257 + i, 17 + i, 1) for i in range(3)]
    assert packet.events.tolist() == expected


@seeded
@given(event_lists, st.text('abc/', max_size=9), st.booleans())
def test_agrees_with_rosbags_in_both_directions(events, frame_id, little_endian):
    data = encode_events(EventPacket(np.array(events, EVENT), 346, 260), 5, frame_id)
    message = deserialize(data, EVENT_ARRAY)
    assert (message.header.frame_id, message.width, message.height) == (frame_id, 346, 260)
    assert [
        (e.ts.sec * 10**9 + e.ts.nanosec, e.x, e.y, e.polarity) for e in message.events
    ] == events
    theirs = TYPESTORE.serialize_cdr(message, EVENT_ARRAY, little_endian=little_endian)
    assert decode_events(theirs).events.tolist() == events


@pytest.mark.parametrize(
    ('offset', 'value', 'cause'),
    [
        (28, 4, 'cannot hold'), (28, 2, 'cannot hold'), (28, 2**32 - 1, 'cannot hold'),
        (24, 0, '0x260'), (20, 100_000, '346x100000'), (12, 2**32 - 1, 'cut short'), (0, 7, 'CDR'),
    ],
)  # fmt: skip
def test_refuses_impossible_fields(offset, value, cause):
    data = bytearray(THREE_EVENTS)
    struct.pack_into('<I', data, offset, value)
    with pytest.raises(InputError, match=cause):
        decode_events(bytes(data))


def test_refuses_every_cut():
    for length in range(len(THREE_EVENTS)):
        with pytest.raises(InputError):
            decode_events(THREE_EVENTS[:length])


@seeded
@given(st.dictionaries(st.integers(0, len(THREE_EVENTS) - 1), st.integers(0, 255), max_size=4))
def test_damage_never_gives_more_events_than_there_are_bytes_for(damage):
    data = bytes(damage.get(at, byte) for at, byte in enumerate(THREE_EVENTS))
    with suppress(InputError):
        assert len(decode_events(data).events) <= 3
