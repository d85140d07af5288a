"""EventArray in ROS 2's CDR encoding, with no Python object per event.

CDR aligns each field and not each event, so an event's x sits in the padding of the one before:

    event 0:  x y sec nanosec on _ | event 1:  x y _ _ sec nanosec on _ | ...

Every field thus has a stride of 16 bytes, but for the first event's x and y.
"""

import struct

import numba
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.packet import EVENT, EventPacket, check_sensor_size
from rock_perception.events.windows import SECOND_NS

EVENT_ARRAY = 'dv_ros2_msgs/msg/EventArray'
EVENT_ARRAY_TYPES = (EVENT_ARRAY, 'dvs_msgs/msg/EventArray')  # one layout under two names

_BYTE_ORDERS = {b'\0\0': '>', b'\0\1': '<'}
_FRAME_ID_AT = 16
_STRIDE = 16
_FIELDS = (('u2', -2), ('u2', 0), ('i4', 4), ('u4', 8), ('u1', 12))  # x, y, sec, nanosec, on
_MAX_TRAILING_BYTES = 7  # transports pad a message to a whole word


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
    events = np.empty(count, EVENT)
    if count:
        fields = _fields(data, order, start, count)
        _gather(*(f.astype(f.dtype.newbyteorder('='), copy=False) for f in fields), events)
        events['x'][0], events['y'][0] = struct.unpack_from(order + '2H', data, start)
    return EventPacket(events, width, height)


def encode_events(packet: EventPacket, stamp_ns: int = 0, frame_id: str = '') -> bytes:
    """A packet as a driver would send it. The last two arguments fill its header."""
    events, name = packet.events, frame_id.encode() + b'\0'
    start = _events_start(len(name))
    data = bytearray(_message_bytes(start, len(events)))
    struct.pack_into(
        f'<xBxxiII{len(name)}s', data, 0, 1, *divmod(stamp_ns, SECOND_NS), len(name), name
    )
    if len(events):
        x, y, sec, nanosec, on = _fields(data, '<', start, len(events))
        x[:], y[:], on[:] = events['x'], events['y'], events['on'] != 0
        sec[:], nanosec[:] = np.divmod(events['stamp_ns'], SECOND_NS)
        struct.pack_into('<2H', data, start, events['x'][0], events['y'][0])
    struct.pack_into('<3I', data, start - 12, packet.height, packet.width, len(events))
    return bytes(data)


def _events_start(frame_id_bytes: int) -> int:
    return _FRAME_ID_AT + (frame_id_bytes + 3) // 4 * 4 + 12


def _message_bytes(start: int, count: int) -> int:
    return start + max(_STRIDE * count - 3, 0)  # the last event is not padded


def _fields(
    data: bytes | bytearray | memoryview, order: str, start: int, count: int
) -> list[np.ndarray]:
    return [np.ndarray(count, order + kind, data, start + at, (_STRIDE,)) for kind, at in _FIELDS]


@numba.njit(cache=True, nogil=True)
def _gather(
    x: np.ndarray, y: np.ndarray, sec: np.ndarray, nanosec: np.ndarray, on: np.ndarray,
    events: np.ndarray,
) -> None:  # fmt: skip
    for i in range(len(events)):
        event = events[i]
        event.stamp_ns = np.int64(sec[i]) * SECOND_NS + np.int64(nanosec[i])
        event.x, event.y, event.on = x[i], y[i], on[i] != 0
