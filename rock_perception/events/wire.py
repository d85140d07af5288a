"""EventArray in ROS 2's CDR encoding, with no Python object per event.

CDR aligns each field and not each event, so an event's x sits in the padding of the one before:

    event 0:  x y sec nanosec on _ | event 1:  x y _ _ sec nanosec on _ | ...

Every field thus has a stride of 16 bytes, but for the first event's x and y.
"""

import struct
from collections.abc import Sequence

import numba
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.packet import EventPacket, check_sensor_size, empty_events, words_of
from rock_perception.events.windows import SECOND_NS

EVENT_ARRAY = 'dv_ros2_msgs/msg/EventArray'
# One layout under three names.
EVENT_ARRAY_TYPES = (EVENT_ARRAY, 'dvs_msgs/msg/EventArray', 'dv_ros_msgs/msg/EventArray')
EVENT_PACKET = 'event_camera_msgs/msg/EventPacket'  # libcaer_driver's
EVENT_TYPES = (*EVENT_ARRAY_TYPES, EVENT_PACKET)

_BYTE_ORDERS = {b'\0\0': '>', b'\0\1': '<'}
_FRAME_ID_AT = 16
_STRIDE = 16
_FIELDS = (('u2', -2), ('u2', 0), ('i4', 4), ('u4', 8), ('u1', 12))  # x, y, sec, nanosec, on
_MAX_TRAILING_BYTES = 7  # transports pad a message to a whole word
_ROS1_EVENT = np.dtype('<u2, <u2, <u4, <u4, u1')  # the same fields, with no padding


def decode_events(data: bytes | memoryview) -> EventPacket:
    """The events of a serialised EventArray. Its header is skipped: drivers stamp it wrongly."""
    try:
        order = _BYTE_ORDERS[bytes(data[:2])]
        (frame_id_bytes,) = struct.unpack_from(order + 'I', data, _FRAME_ID_AT - 4)
        start = _events_start(frame_id_bytes)
        height, width, count = struct.unpack_from(order + '3I', data, start - 12)
    except (KeyError, struct.error):
        raise InputError('An event packet is cut short, or is not in CDR encoding.') from None
    if not 0 <= len(data) - _message_bytes(start, count) <= _MAX_TRAILING_BYTES:
        raise InputError(f'An event packet of {len(data)} bytes cannot hold its {count} events.')
    check_sensor_size(width, height)
    events = empty_events(count)
    if count:
        little = data if order == '<' else _swapped(data, start, count)
        _gather(np.frombuffer(little, np.uint32, 4 * count, start - 4), words_of(events))
        events['on'][-1] = data[_message_bytes(start, count) - 1] != 0
        events['x'][0], events['y'][0] = struct.unpack_from(order + '2H', data, start)
    return EventPacket(events, width, height)


def encode_events(packet: EventPacket, stamp_ns: int = 0, frame_id: str = '') -> bytes:
    """A packet as a driver would send it. The last two arguments fill its header."""
    events = packet.events
    columns = events['x'], events['y'], *np.divmod(events['stamp_ns'], SECOND_NS), events['on'] != 0
    return _encode(columns, packet.width, packet.height, stamp_ns, frame_id)


def events_from_ros1(data: bytes) -> bytes:
    """A ROS 1 EventArray in CDR, with an empty header."""
    try:
        (frame_id_bytes,) = struct.unpack_from('<I', data, _FRAME_ID_AT - 4)
        start = _FRAME_ID_AT + frame_id_bytes + 12
        height, width, count = struct.unpack_from('<3I', data, start - 12)
    except struct.error:
        raise InputError('An event packet is cut short.') from None
    if len(data) != start + count * _ROS1_EVENT.itemsize:
        raise InputError(f'An event packet of {len(data)} bytes cannot hold its {count} events.')
    events = np.frombuffer(data, _ROS1_EVENT, count, start)
    return _encode([events[name] for name in _ROS1_EVENT.names or ()], width, height, 0, '')


def _encode(
    columns: Sequence[np.ndarray], width: int, height: int, stamp_ns: int, frame_id: str
) -> bytes:
    count, name = len(columns[0]), frame_id.encode() + b'\0'
    start = _events_start(len(name))
    data = bytearray(_message_bytes(start, count))
    struct.pack_into(
        f'<xBxxiII{len(name)}s', data, 0, 1, *divmod(stamp_ns, SECOND_NS), len(name), name
    )
    if count:
        for field, column in zip(_fields(data, '<', start, count), columns, strict=True):
            field[:] = column
        struct.pack_into('<2H', data, start, columns[0][0], columns[1][0])
    struct.pack_into('<3I', data, start - 12, height, width, count)
    return bytes(data)


def _events_start(frame_id_bytes: int) -> int:
    return _FRAME_ID_AT + (frame_id_bytes + 3) // 4 * 4 + 12


def _message_bytes(start: int, count: int) -> int:
    return start + max(_STRIDE * count - 3, 0)  # the last event is not padded


def _fields(
    data: bytes | bytearray | memoryview, order: str, start: int, count: int
) -> list[np.ndarray]:
    return [np.ndarray(count, order + kind, data, start + at, (_STRIDE,)) for kind, at in _FIELDS]


def _swapped(data: bytes | memoryview, start: int, count: int) -> bytes:
    """A big-endian message's events, but for the first one's x and y, as little-endian."""
    swapped = bytearray(data)
    for field in _fields(swapped, '>', start, count):
        field.byteswap(inplace=True)
    return bytes(swapped)


@numba.njit(cache=True, nogil=True)
def _gather(wire: np.ndarray, words: np.ndarray) -> None:
    """`wire` has four words for each event: the last one's polarity with x, y, sec and nanosec."""
    last = len(wire) // 4 - 1
    for i in range(last):
        _pack(wire, i, wire[4 * i + 4] & 0xFF != 0, words)
    _pack(wire, last, False, words)


@numba.njit(inline='always')
def _pack(wire: np.ndarray, i: int, on: bool, words: np.ndarray) -> None:
    x, y = np.int64(wire[4 * i] >> 16), np.int64(wire[4 * i + 1] & 0xFFFF)
    words[2 * i] = np.int64(np.int32(wire[4 * i + 2])) * SECOND_NS + np.int64(wire[4 * i + 3])
    words[2 * i + 1] = x | y << 16 | np.int64(on) << 32
