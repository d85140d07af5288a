"""Made-up input for a rehearsal. A stage's first call compiles it, and would lose real frames."""

import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import EVENT, EventPacket
from rock_perception.events.stack import CHANNELS
from rock_perception.events.windows import SECOND_NS
from rock_perception.events.wire import decode_events, encode_events
from rock_perception.geometry.camera import Camera

DAVIS = Camera(346, 260, 320.0, 320.0, 172.5, 129.5)
BASELINE_M = 0.1


def rehearsed_frame() -> EventFrame:
    """Random events, taken from the wire through to a frame."""
    random, events = np.random.default_rng(0), np.zeros(20_000, EVENT)
    events['stamp_ns'] = np.linspace(SECOND_NS, 1.1 * SECOND_NS, len(events))
    for field, limit in ('x', DAVIS.width), ('y', DAVIS.height), ('on', 2):
        events[field] = random.integers(0, limit, len(events))
    packet = decode_events(encode_events(EventPacket(events, *DAVIS.size)))
    accumulator = EventAccumulator(EventsConfig())
    return [*accumulator.add('left', packet), *accumulator.flush()][-1]


def rehearsal_stack() -> np.ndarray:
    return np.random.default_rng(0).integers(-20, 20, (CHANNELS, *DAVIS.size[::-1]), np.int8)
