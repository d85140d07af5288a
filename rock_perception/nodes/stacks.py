"""Reading the accumulator's event stacks, and the camera that they are of."""

from functools import lru_cache
from typing import Any

import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.packet import Side
from rock_perception.geometry.camera import Camera
from rock_perception.recordings.conversions import camera_of, event_stack_of
from rock_perception.recordings.outputs import SENT_CHANNELS

NO_STACKS = "See the event_accumulator's diagnostics."


def stack_of(image: Any, side: Side = 'left') -> np.ndarray:
    stack = event_stack_of(image)
    if len(stack) != SENT_CHANNELS[side]:
        raise InputError(
            f'An event stack has {len(stack)} channels, not {SENT_CHANNELS[side]}. '
            'Run every node from one release.'
        )
    return stack


def kept_camera_of(info: Any) -> Camera:
    return _kept(camera_of(info))


@lru_cache(maxsize=1)
def _kept(camera: Camera) -> Camera:
    """The first of equal cameras, which has already worked out its rays."""
    return camera
