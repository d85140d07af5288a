"""Events as arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rock_perception.errors import InputError

Side = Literal['left', 'right']
SIDES: tuple[Side, Side] = ('left', 'right')

EVENT = np.dtype([('stamp_ns', '<i8'), ('x', '<u2'), ('y', '<u2'), ('on', 'u1')], align=True)
MAX_SENSOR_SIDE_PX = 2048
MAX_PACKET_EVENTS = 16_000_000  # over a second of a DAVIS346 at its peak rate
LAST_STAMP_NS = 2**31 * 10**9  # ROS time ends here


class UnsupportedCamera(InputError):
    """Not just one packet is unusable, but all that this camera sends."""


@dataclass(frozen=True)
class EventPacket:
    """Some of one camera's events, roughly in time order. Coordinates are not yet checked."""

    events: np.ndarray  # of EVENT
    width: int
    height: int

    def earlier(self, by_ns: int) -> 'EventPacket':
        if not by_ns:
            return self
        events = joined([self.events])
        events['stamp_ns'] -= by_ns
        return EventPacket(events, self.width, self.height)


def check_sensor_size(width: int, height: int) -> None:
    if not (0 < width <= MAX_SENSOR_SIDE_PX and 0 < height <= MAX_SENSOR_SIDE_PX):
        raise UnsupportedCamera(
            f'The events claim a sensor of {width}x{height} pixels, but each side must be 1 to '
            f'{MAX_SENSOR_SIDE_PX}. Check that the driver fills in the width and height.'
        )


def empty_events(count: int) -> np.ndarray:
    """Room for as many events as a packet claims."""
    if count > MAX_PACKET_EVENTS:
        raise InputError(
            f'An event packet has {count:,} events, and the limit is {MAX_PACKET_EVENTS:,}. '
            'Set the driver to send shorter packets.'
        )
    return np.empty(count, EVENT)


def words_of(events: np.ndarray) -> np.ndarray:
    """Two for each event: its stamp, and then x, y and on from the lowest bits up.

    A loop over these is compiled to vector instructions, and one over records is not.
    """
    return events.view(np.int64)


def joined(parts: list[np.ndarray]) -> np.ndarray:
    """Arrays of EVENT as one. NumPy copies plain bytes many times faster than records."""
    raw = [np.ascontiguousarray(part).view(np.uint8) for part in parts]
    return np.concatenate(raw or [np.empty(0, np.uint8)]).view(EVENT)
