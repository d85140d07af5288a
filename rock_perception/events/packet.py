"""Events as arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Side = Literal['left', 'right']
SIDES: tuple[Side, Side] = ('left', 'right')

EVENT = np.dtype([('stamp_ns', '<i8'), ('x', '<u2'), ('y', '<u2'), ('on', 'u1')], align=True)


@dataclass(frozen=True)
class EventPacket:
    """Some of one camera's events, roughly in time order. Coordinates are not yet checked."""

    events: np.ndarray  # of EVENT
    width: int
    height: int


def joined(parts: list[np.ndarray]) -> np.ndarray:
    """Arrays of EVENT as one. NumPy copies plain bytes many times faster than records."""
    raw = [np.ascontiguousarray(part).view(np.uint8) for part in parts]
    return np.concatenate(raw or [np.empty(0, np.uint8)]).view(EVENT)
