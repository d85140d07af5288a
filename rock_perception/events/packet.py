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
