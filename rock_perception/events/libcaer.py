"""The two encodings in which libcaer_driver packs a DAVIS's events. Both count microseconds."""

import numba
import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.packet import LAST_STAMP_NS, UnsupportedCamera, empty_events

_PLAIN_EVENT = np.dtype([('address', '<u4'), ('time_us', '<i4')])
_WRAP_US = 2**31  # where the plain encoding's time starts again
# The compressed encoding has 16-bit words: one of these in the top 4 bits, and then its value.
_TIME_HIGH, _TIME_LOW, _COLUMN, _EVENT, _FIRST_ROW, _EIGHT_ROWS = range(6)
_NOWHERE = 0xFFFF  # off every sensor, so an event that precedes its address is counted and dropped


def decode_libcaer(encoding: str, payload: np.ndarray, base_ns: int) -> np.ndarray:
    """An array of EVENT, from the bytes of an EventPacket and its `time_base`."""
    if encoding not in _DECODERS:
        raise UnsupportedCamera(
            f"The events have the encoding {encoding[:20]!r}, which is not a DAVIS camera's. "
            f'Only {" and ".join(_DECODERS)} are supported.'
        )
    unit, decode = _DECODERS[encoding]
    if len(payload) % unit.itemsize or not 0 <= base_ns < LAST_STAMP_NS:
        raise InputError('An event packet has half an event, or an impossible time.')
    return decode(np.frombuffer(payload.tobytes(), unit), base_ns)  # the copy is aligned


def _plain(packed: np.ndarray, base_ns: int) -> np.ndarray:
    events, address = empty_events(len(packed)), packed['address']
    times_us = packed['time_us'].astype(np.int64)
    times_us[times_us < times_us[:1] - _WRAP_US // 2] += _WRAP_US
    events['stamp_ns'] = base_ns + 1000 * times_us
    events['x'], events['y'], events['on'] = address >> 17, address >> 2 & 0x7FFF, address >> 1 & 1
    return events


def _compressed(words: np.ndarray, base_ns: int) -> np.ndarray:
    if len(words) and words.max() >> 12 > _EIGHT_ROWS:
        raise InputError('An event packet holds a code that libcaer_cmp does not have.')
    events = empty_events(_unpack(words, base_ns, empty_events(0)))
    _unpack(words, base_ns, events)
    return events


@numba.njit(cache=True, nogil=True)
def _unpack(words: np.ndarray, base_ns: int, events: np.ndarray) -> int:
    """Counts the events, and writes as many as there is room for."""
    count = high_us = low_us = rows_on = 0
    x = first_row = _NOWHERE
    for word in words:
        code, value = int(word) >> 12, int(word) & 0xFFF
        rows = y = on = 0  # each bit of `rows` is an event, from row y on
        if code == _TIME_HIGH:
            high_us = value << 12
        elif code == _TIME_LOW:
            low_us = value
        elif code == _COLUMN:
            x = value & 0x7FF
        elif code == _EVENT:
            rows, y, on = 1, value & 0x7FF, value >> 11
        elif code == _FIRST_ROW:
            first_row, rows_on = value & 0x7FF, value >> 11
        else:
            rows, y, on = value & 0xFF, first_row, rows_on
            first_row += 8
        while rows:
            if rows & 1 and count < len(events):
                event = events[count]
                event.stamp_ns = base_ns + 1000 * (high_us + low_us)
                event.x, event.y, event.on = x, min(y, _NOWHERE), on
            count, rows, y = count + (rows & 1), rows >> 1, y + 1
    return count


_DECODERS = {'libcaer': (_PLAIN_EVENT, _plain), 'libcaer_cmp': (np.dtype('<u2'), _compressed)}
